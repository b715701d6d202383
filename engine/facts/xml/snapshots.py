"""The values in a document at one moment, to compare with those of another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from engine.facts.access import ABSENT
from engine.facts.xml.editing import NIL, is_nil
from engine.facts.xml.labels import Labels
from engine.facts.xml.lexical import SPACE
from engine.facts.xml.parsing import Element, local_name


class Snapshot:
    def __init__(self, root: Element) -> None:
        self._labels = Labels(root)
        self._values: dict[tuple[Element, str], str | None] = {}  # by element and attribute; None is xsi:nil
        for element in root.iter("*"):
            text = "".join([element.text or "", *(each.tail or "" for each in element)])
            self._values[element, ""] = None if is_nil(element) else text.strip(SPACE) if len(element) else text
            self._values |= {(element, str(name)): str(value) for name, value in element.items() if name != NIL}

    def changes_to(self, later: Snapshot) -> Iterator[tuple[str, Any, Any]]:
        """The label of each node that differs, with its old and its new value, either of which may be ABSENT."""
        for key in later._values | self._values:
            old, new = self._values.get(key, ABSENT), later._values.get(key, ABSENT)
            if old != new:
                element, attribute = key
                yield later._labels.of(element) + (attribute and f"/@{local_name(attribute)}"), old, new
