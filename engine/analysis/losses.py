"""What would be lost if one document took the place of another, comments included."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from engine.analysis.comparison import Change, compare
from engine.formats.registry import XmlReader, format_of
from engine.formats.ruleset.blocks import Block, FileLine
from engine.formats.ruleset.reading import RulesetFile
from engine.formats.saving import ruleset_text
from engine.language.syntax.lexer import scan
from engine.model.documents import Clause, Document, RuleSet
from engine.model.words import shortened

_XML_COMMENT = re.compile(r"<!--(?!rule-composer )(.*?)-->", re.DOTALL)
_REMARK = "remark"
_SHOWN = 200  # characters of a comment


def comments_in(value: object) -> tuple[str, ...]:
    """The comments of a field, or of an origin. An origin's leave out those that its item's fields hold."""
    match value:
        case Clause(text=str(text)) if "#" in text:
            return tuple(each.text.rstrip() for each in scan(text) if each.type == "COMMENT")
        case Block():
            return _line_comments(
                [*value.lead, *(line for each in value.entries if not each.holds_text for line in each.lines)]
            )
        case RulesetFile():
            return tuple(each.strip() for each in value.preamble.splitlines() if "#" in each)
    return ()


def _line_comments(lines: Iterable[FileLine]) -> tuple[str, ...]:
    return tuple(line.comment.strip() for line in lines if "#" in line.text and line.comment)


def losses(old: Document, new: Document) -> list[str]:
    """A line for each thing that `old` says and `new` does not, or says otherwise. Whole items come first."""
    changes = sorted((each for each in compare(old, new) if not _is_gain(each)), key=lambda each: bool(each.part))
    comments = [*lost_comments(old, lambda: new), *lost_xml_comments(old, lambda: new)]
    return [*map(str, changes), *(f"Comment “{shortened(each, _SHOWN)}” removed" for each in comments)]


def gains(old: Document, new: Document) -> list[str]:
    """A line for each thing that only `new` says."""
    return [*map(str, filter(_is_gain, compare(old, new))), *lost_comments(new, lambda: old)]


def reversals(first: Document, saved: Document, theirs: Document) -> list[str]:
    """Where `theirs` goes back from `saved` to what `first` said, as an older copy does. Removals are left out."""
    back = set(map(str, compare(saved, first)))
    return [str(each) for each in compare(saved, theirs) if each.kind != "removed" and str(each) in back]


def _is_gain(change: Change) -> bool:
    return change.kind == "added" or ((change.kind == "changed" or change.is_refiling) and not change.old)


def lost_comments(old: Document, new: Callable[[], Document]) -> list[str]:
    """The `#` comments that `new` lacks. It is only asked for if there are comments to lose."""
    before = _comments(old)
    return [*(before - _comments(new()))] if before else []


def lost_xml_comments(old: Document, new: Callable[[], Document]) -> list[str]:
    """The comments that people wrote into the old file's XML, and that `new` lacks."""
    before = _xml_comments(old)
    return [*(before - _xml_comments(new()))] if before else []


def with_remarks(document: Document, comments: Iterable[str]) -> Document:
    """Makes these comments details, which XML keeps: of the rule that each stands at, or else of the first ruleset."""
    waiting = dict.fromkeys(comments)

    def remarked(item: Any, own: Iterable[str]) -> Any:
        added = tuple((f"{_REMARK} {n}", each) for n, each in enumerate(own, len(_remarks(item)) + 1))
        return replace(item, details=item.details + added) if added else item

    def with_rules(ruleset: RuleSet) -> RuleSet:
        found = ([one for one in comments_in(each.origin) if one in waiting] for each in ruleset.rules)
        return replace(ruleset, rules=tuple(map(remarked, ruleset.rules, found)))

    placed = replace(document, rulesets=tuple(map(with_rules, document.rulesets)))
    rest = _comments(document) - Counter(
        each for one in placed.rulesets for rule in one.rules for each in _remarks(rule)
    )
    first = (remarked(each, (one for one in rest.elements() if one in waiting)) for each in placed.rulesets[:1])
    return replace(placed, rulesets=(*first, *placed.rulesets[1:]))


def _comments(document: Document) -> Counter[str]:
    holders = (each for ruleset in document.rulesets for each in (ruleset, *ruleset.rules))
    return comments_of(ruleset_text(document)) + Counter(one for each in holders for one in _remarks(each))


def _remarks(item: Any) -> list[str]:
    return [text for name, text in item.details if name.partition(" ")[0] == _REMARK]


def comments_of(text: str) -> Counter[str]:
    """The `#` comments of `.ruleset` text."""
    return Counter(filter(None, (FileLine(0, each, "").comment.strip() for each in text.splitlines() if "#" in each)))


def _xml_comments(document: Document) -> Counter[str]:
    origin = document.origin
    xml = origin.source.text if origin and isinstance(format_of(document).reader, XmlReader) else ""
    return Counter(" ".join(each.split()) for each in _XML_COMMENT.findall(xml))
