"""Turns edited `.ruleset` text back into the document that it was written from."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from engine.formats.files import ruleset_text
from engine.formats.ruleset.blocks import Line
from engine.formats.ruleset.declarations import for_text
from engine.formats.source import Source
from engine.model.documents import Document, Item, NamedCondition, Rule
from engine.model.errors import FileError


def with_text(content: Document, text: str, *, is_text_file: bool) -> Document:
    """Raises FileError. An XML file holds more than its text shows, so only what was changed is taken over."""
    if is_text_file:
        source = _text_source(content) or Source()
        return _read(replace(source, text=text.replace("\n", source.newline)))
    shown, typed = ruleset_text(content), _read(Source(text))
    if comment := min(_homeless_comments(text, typed, shown), default=""):
        raise FileError(
            f"This file keeps comments only inside an If, Then or Else. Move “{comment}” into one, or remove it."
        )
    merged: Document = _merged(content, _read(Source(shown)), typed)
    return merged


def differs(first: Document, second: Document) -> bool:
    """Comments and layout count too, which the model leaves to the origin."""
    return first != second or _text_source(first) != _text_source(second)


def _text_source(content: Document) -> Source | None:
    return content.origin.source if content.origin and content.origin.ending == ".ruleset" else None


def _read(source: Source) -> Document:
    from engine.formats.ruleset.reading import read_ruleset_file  # the parser is slow to import

    return read_ruleset_file(source)


def _homeless_comments(text: str, typed: Document, shown: str) -> set[str]:
    """The new comments of the text that are part of nothing in the model."""
    held = [shown]
    for ruleset in typed.rulesets:
        items: list[Rule | NamedCondition] = [*ruleset.rules, *ruleset.conditions]
        held += [clause.text or "" for item in items for clause in item.clauses.values()]
        held += [for_text(each.slots) for each in ruleset.rules] + [each.text for each in ruleset.unread]
        held += [part for each in ruleset.scenarios for part in (each.given, *each.expectations)]
    return _comments(text) - _comments("\n".join(held))


def _comments(text: str) -> set[str]:
    return {Line(0, each, "").comment.strip() for each in text.splitlines() if "#" in each} - {""}


def _merged(own: Any, before: Any, after: Any) -> Any:
    """`own`, with the changes that lead from `before`, which is how its text reads, to `after`."""
    if before == after:
        return own
    if isinstance(after, Item):
        names = (each.name for each in fields(after) if each.compare)
        return replace(own, **{n: _merged(getattr(own, n), getattr(before, n), getattr(after, n)) for n in names})
    if isinstance(after, tuple) and len(own) == len(before) and all(isinstance(each, Item) for each in after):
        pairs = zip(_former_places(before, after), after, strict=True)
        return tuple(new if at is None else _merged(own[at], before[at], new) for at, new in pairs)
    return after


def _former_places(before: tuple[Item, ...], after: tuple[Item, ...]) -> list[int | None]:
    """By name. An item with a new name that stands where a name has gone was renamed."""
    unclaimed: dict[object, list[int]] = {}
    for at, each in enumerate(before):
        unclaimed.setdefault(_identity(each), []).append(at)
    places = [found.pop(0) if (found := unclaimed.get(_identity(each))) else None for each in after]
    gone = {at for found in unclaimed.values() for at in found}
    return [at if place is None and at in gone else place for at, place in enumerate(places)]


def _identity(item: Item) -> object:
    return tuple(getattr(item, each, None) for each in ("name", "version", "path"))
