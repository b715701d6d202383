"""Proposes the outline of a kind of document from one sample."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from engine.facts.xml.editing import is_nil
from engine.facts.xml.lexical import SPACE, text_reader
from engine.facts.xml.outlines import Content, Part
from engine.facts.xml.parsing import Element, child_elements, inner_text
from engine.library.xpaths import XSI
from engine.model import types
from engine.model.types import Type

# Narrower than what each type can read: 007 is a code, and 1 or 2024 a number.
_LOOKS: dict[Type, str] = {
    types.BOOL: "true|false",
    types.DECIMAL: r"-?(0|[1-9][0-9]*)(\.[0-9]+)?",
    types.DATETIME: r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*",
}


def sample_root(root: Element) -> Part:
    return Part(root.tag, _content([root]))


def _content(elements: Sequence[Element]) -> Content:
    """Of all the elements that stand in one place."""
    filled = [each for each in elements if not is_nil(each)]
    attributes: dict[str, list[str]] = defaultdict(list)
    children: dict[str, dict[Element, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for element in elements:
        for name, value in element.items():
            if not str(name).startswith(f"{{{XSI}}}"):
                attributes[str(name)].append(str(value))
        for child in child_elements(element):
            children[child.tag][element].append(child)

    parts = [
        Part(name, Content(_proposed(values)), is_attribute=True, is_optional=len(values) < len(filled))
        for name, values in attributes.items()
    ]
    for tag, by_parent in children.items():
        found = [child for each in by_parent.values() for child in each]
        part = Part(tag, _content(found), is_optional=len(by_parent) < len(filled), repeats=len(found) > len(by_parent))
        part.is_nillable = any(map(is_nil, found))
        parts.append(part)
    texts = [] if children else [inner_text(each) for each in filled]
    return Content(_proposed(texts) if any(texts) or not parts else None, parts)


def _proposed(texts: Sequence[str]) -> Type:
    fitting = (type_ for type_ in _LOOKS if texts and all(_fits(type_, each.strip(SPACE)) for each in set(texts)))
    return next(fitting, types.STRING)


def _fits(type_: Type, text: str) -> bool:
    try:
        return bool(re.fullmatch(_LOOKS[type_], text)) and text_reader(type_)(text) is not None
    except (ValueError, OverflowError):
        return False
