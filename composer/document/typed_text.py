"""Turns edited `.ruleset` text back into the document that it was written from."""

from __future__ import annotations

from dataclasses import replace

from engine.formats.grafting import grafted
from engine.formats.registry import RULESET, format_of
from engine.formats.ruleset.declarations import for_text
from engine.model.documents import Document, NamedCondition, Rule
from engine.model.errors import FileError
from engine.model.source import Source


def with_text(content: Document, shown: str, text: str, *, is_text_file: bool) -> Document:
    """The content after its text was edited from `shown` to `text`. Raises FileError.

    An XML file holds more than its text shows, so only what was changed is taken over.
    """
    from engine.formats.ruleset.reading import pieces, read_around, reread, rules_by_piece  # slow to import

    before, after = pieces(shown), pieces(text)
    known = rules_by_piece(content, before)
    if is_text_file:
        source = _text_source(content) or Source()
        return reread(after, known, replace(source, text=text.replace("\n", source.newline)))
    known = {piece: known[piece] for piece in after if piece in known}
    typed = read_around(after, known)
    if comment := min(_homeless_comments(text, typed, shown), default=""):
        raise FileError(
            f"This file keeps comments only inside an If, Then or Else. Move “{comment}” into one, or remove it."
        )
    merged: Document = grafted(content, read_around(before, known), typed)
    return merged


def differs(first: Document, second: Document) -> bool:
    """Whether two documents differ, if only in comments or layout, which the model leaves to the origin."""
    return first != second or _text_source(first) != _text_source(second)


def _text_source(content: Document) -> Source | None:
    return content.origin.source if content.origin and format_of(content) is RULESET else None


def _homeless_comments(text: str, typed: Document, shown: str) -> set[str]:
    """The new comments of the text that are part of nothing in the model."""
    if "#" not in text:
        return set()
    held = [shown]
    for ruleset in typed.rulesets:
        items: list[Rule | NamedCondition] = [*ruleset.rules, *ruleset.conditions]
        held += [clause.text or "" for item in items for clause in item.clauses.values()]
        held += [for_text(each.slots) for each in ruleset.rules] + [each.text for each in ruleset.unread]
        held += [each.body.text or "" for each in ruleset.terms]
        held += [part for each in ruleset.scenarios for part in (each.given, *each.expectations)]
    from engine.analysis.losses import comments_of

    return comments_of(text).keys() - comments_of("\n".join(held)).keys()
