"""The outline of a kind of document, the fact types that it gives, and how it is inferred from a sample."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from engine.facts.xml.editing import is_nil
from engine.facts.xml.lexical import SPACE, text_reader
from engine.facts.xml.parsing import Element, child_elements, inner_text, local_name
from engine.library.xpaths import XSI
from engine.model import types
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, Schema, Type, or_null
from engine.model.words import free_name

_MAX_PLACES = 2000  # a large schema uses a few hundred types in millions of places

# Narrower than what each type can read: 007 is a code, and 1 or 2024 a number.
_SAMPLE_PATTERNS: dict[Type, str] = {
    types.BOOL: "true|false",
    types.DECIMAL: r"-?(0|[1-9][0-9]*)(\.[0-9]+)?",
    types.DATETIME: r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*",
}


@dataclass(eq=False)
class ElementContent:
    """What an element or an attribute holds."""

    value: Type | None = None
    parts: list[OutlineNode] = field(default_factory=list)
    spaces: str = ""  # this and `form` are a member's
    form: str = ""


@dataclass
class OutlineNode:
    """An element or an attribute, as it occurs in its parent."""

    tag: str
    content: ElementContent
    is_attribute: bool = False
    is_optional: bool = False
    is_nillable: bool = False
    repeats: bool = False
    default: Any = NO_DEFAULT
    when_empty: str = ""

    @property
    def step(self) -> str:
        name = etree.QName(self.tag)
        quote = '"' if "'" in (name.namespace or "") else "'"
        test = f"local-name()='{name.localname}' and namespace-uri()={quote}{name.namespace or ''}{quote}"
        return f"{'@' * self.is_attribute}*[{test}]"


def schema_of(roots: Sequence[OutlineNode]) -> Schema:
    """The fact types of an outline. Each root element names a type of document."""
    builder = _Builder()
    tops = [builder.document(each) for each in roots]
    builder.fill()
    return Schema(tops[0], tuple(builder.types.values()))


class _Builder:
    """Gives an element a type for each place that it stands in, as each has its own selector."""

    def __init__(self) -> None:
        self.types: dict[str, FactType] = {}
        self._first_types: dict[ElementContent, FactType] = {}
        self._unfilled: deque[tuple[FactType, OutlineNode, dict[ElementContent, FactType]]] = deque()

    def document(self, root: OutlineNode) -> FactType:
        name = _unused(self.types, local_name(root.tag))
        top = self._added(name, name, f"/{root.step}", root, {})
        whole = FactType(_unused(self.types, f"{name}Document"), document=name, selector="/")
        whole.members[name] = FactMember(name, top, source=root.step)
        self.types[whole.name] = whole
        return top

    def fill(self) -> None:
        """Adds the members level by level, so that the elements nearest the root get the plain names."""
        while self._unfilled:
            fact, own, around = self._unfilled.popleft()
            content = own.content
            for part in sorted(content.parts, key=lambda each: each.is_attribute):
                name = local_name(part.tag)
                name = _unused(fact.members, name, *[f"{name}Attribute"] * part.is_attribute)
                fact.members[name] = _member(name, part, self._type(part, fact, around))
            if content.value is not None:
                name = _unused(fact.members, "Value", "Text")
                fact.members[name] = FactMember(name, content.value, source=".", **_text_traits(own))

    def _type(self, part: OutlineNode, parent: FactType, around: dict[ElementContent, FactType]) -> Type:
        content = part.content
        if content.value is not None and not content.parts:
            return content.value
        if known := (self._first_types if len(self.types) > _MAX_PLACES else around).get(content):
            return known
        name = _unused(self.types, local_name(part.tag), parent.name + local_name(part.tag))
        return self._added(name, parent.document, f"{parent.selector}/{part.step}", part, around)

    def _added(
        self, name: str, document: str, selector: str, part: OutlineNode, around: dict[ElementContent, FactType]
    ) -> FactType:
        fact = self.types[name] = FactType(name, document=document, selector=selector)
        self._first_types.setdefault(part.content, fact)
        self._unfilled.append((fact, part, around | {part.content: fact}))
        return fact


def _member(name: str, part: OutlineNode, type_: Type) -> FactMember:
    is_optional = part.is_optional and part.default is NO_DEFAULT and not part.repeats
    if is_optional or part.is_nillable:
        type_ = or_null(type_)
    return FactMember(
        name,
        ListType(type_) if part.repeats else type_,
        accepts_null=part.is_nillable,
        is_optional=is_optional,
        default=part.default,
        source=part.step,
        **({} if part.content.parts else _text_traits(part)),
    )


def _text_traits(part: OutlineNode) -> dict[str, Any]:
    return {"spaces": part.content.spaces, "form": part.content.form, "when_empty": part.when_empty}


def _unused(taken: Container[str], *names: str) -> str:
    return free_name(names, taken, names[-1])


def sample_root(root: Element) -> OutlineNode:
    """The outline that one sample suggests."""
    return OutlineNode(root.tag, _content([root]))


def _content(elements: Sequence[Element]) -> ElementContent:
    """What all the elements that stand in one place hold."""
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
        OutlineNode(name, ElementContent(_proposed(values)), is_attribute=True, is_optional=len(values) < len(filled))
        for name, values in attributes.items()
    ]
    for tag, by_parent in children.items():
        found = [child for each in by_parent.values() for child in each]
        part = OutlineNode(
            tag, _content(found), is_optional=len(by_parent) < len(filled), repeats=len(found) > len(by_parent)
        )
        part.is_nillable = any(map(is_nil, found))
        parts.append(part)
    texts = [] if children else [inner_text(each) for each in filled]
    return ElementContent(_proposed(texts) if any(texts) or not parts else None, parts)


def _proposed(texts: Sequence[str]) -> Type:
    fitting = (
        type_ for type_ in _SAMPLE_PATTERNS if texts and all(_fits(type_, each.strip(SPACE)) for each in set(texts))
    )
    return next(fitting, types.STRING)


def _fits(type_: Type, text: str) -> bool:
    try:
        return bool(re.fullmatch(_SAMPLE_PATTERNS[type_], text)) and text_reader(type_)(text) is not None
    except (ValueError, OverflowError):
        return False
