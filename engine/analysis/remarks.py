"""The comments of `.ruleset` text, which the model leaves to an item's origin, and their places in a merged file."""

from __future__ import annotations

from collections.abc import Iterable

from engine.formats.ruleset.blocks import Block, FileLine
from engine.formats.ruleset.reading import RulesetFile
from engine.language.syntax.lexer import scan
from engine.model.documents import Clause


def comments_in(value: object) -> tuple[str, ...]:
    """Those of a field, or of an origin. An origin's leave out the ones that its item's fields hold."""
    match value:
        case Clause(text=str(text)) if "#" in text:
            return tuple(each.text.rstrip() for each in scan(text) if each.type == "COMMENT")
        case Block():
            return _comments(
                [*value.lead, *(line for each in value.entries if not each.holds_text for line in each.lines)]
            )
        case RulesetFile():
            return tuple(each.strip() for each in value.preamble.splitlines() if "#" in each)
    return ()


def _comments(lines: Iterable[FileLine]) -> tuple[str, ...]:
    return tuple(line.comment.strip() for line in lines if "#" in line.text and line.comment)
