"""Which nodes of an XML document a step changed, and where they stand in its text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from engine.formats.markup.tree import Element, parse_xml
from engine.model.errors import FileError
from engine.model.syntax import Span

_ATTRIBUTE = re.compile(r"""([^\s=<]+)\s*=\s*("[^"]*"|'[^']*')""")
_DOCTYPE = re.compile(r"""<!DOCTYPE(?:[^>"']|"[^"]*"|'[^']*')*>""")


@dataclass(frozen=True, slots=True)
class NodeChange:
    """An element or an attribute that a step set or added."""

    path: str  # from below the root element, such as Line[2]/@price
    old: str | None  # None for a new node
    new: str
    span: Span  # in the new text


@lru_cache(maxsize=32)
def changed_nodes(old: str, new: str) -> tuple[NodeChange, ...]:
    """The nodes that differ. They pair up by name and position, since rules never remove or move one."""
    try:
        return tuple(_compare(_root(old), _root(new), ""))
    except FileError:
        return (NodeChange("text", old, new, (0, len(new))),)


def _root(text: str) -> Element:
    return parse_xml(_DOCTYPE.sub(lambda found: " " * len(found[0]), text, count=1))


def _compare(old: Element, new: Element, path: str) -> Iterator[NodeChange]:
    if old.source == new.source:
        return
    for found in _ATTRIBUTE.finditer(new.scope.text, new.start, new.content_start):
        name = found[1]
        if name in new.attributes and new.attributes[name] != old.attributes.get(name):
            yield NodeChange(f"{path}@{name}", old.attributes.get(name), new.attributes[name], found.span())
    before, after = _steps(old), _steps(new)
    if old.text.strip() != new.text.strip() or (not after and old.text != new.text):
        yield NodeChange(path.rstrip("/") or new.name, old.text, new.text, (new.start, new.end))
    for (name, number), child in after.items():
        step = f"{name}[{number}]" if (name, 2) in after else name
        if (name, number) in before:
            yield from _compare(before[name, number], child, f"{path}{step}/")
        else:
            yield NodeChange(path + step, None, child.text.strip(), (child.start, child.end))


def _steps(parent: Element) -> dict[tuple[str, int], Element]:
    counts: Counter[str] = Counter()
    found = {}
    for child in parent.children():
        counts[child.name] += 1
        found[child.name, counts[child.name]] = child
    return found
