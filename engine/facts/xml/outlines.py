"""The outline of a kind of document, whether it comes from an XSD or a sample, and the fact types that it gives."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from engine.facts.xml.parsing import local_name
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, Schema, Type, or_null
from engine.model.words import free_name

MAX_PLACES = 2000  # a large schema uses a few hundred types in millions of places


@dataclass(eq=False)
class Content:
    """What an element or an attribute holds."""

    value: Type | None = None
    parts: list[Part] = field(default_factory=list)
    spaces: str = ""  # this and `form` are a member's
    form: str = ""


@dataclass
class Part:
    """An element or an attribute, as it occurs in its parent."""

    tag: str
    content: Content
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


def schema_of(roots: Sequence[Part]) -> Schema:
    """Each root element names a type of document."""
    builder = _Builder()
    tops = [builder.document(each) for each in roots]
    builder.fill()
    return Schema(tops[0], tuple(builder.types.values()))


class _Builder:
    """Gives an element a type for each place that it stands in, as each has its own selector."""

    def __init__(self) -> None:
        self.types: dict[str, FactType] = {}
        self._first_types: dict[Content, FactType] = {}
        self._unfilled: deque[tuple[FactType, Part, dict[Content, FactType]]] = deque()

    def document(self, root: Part) -> FactType:
        name = _unused(self.types, local_name(root.tag))
        top = self._added(name, name, f"/{root.step}", root, {})
        whole = FactType(_unused(self.types, f"{name}Document"), document=name, selector="/")
        whole.members[name] = FactMember(name, top, source=root.step)
        self.types[whole.name] = whole
        return top

    def fill(self) -> None:
        """Level by level, so that the elements nearest the root get the plain names."""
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

    def _type(self, part: Part, parent: FactType, around: dict[Content, FactType]) -> Type:
        content = part.content
        if content.value is not None and not content.parts:
            return content.value
        if known := (self._first_types if len(self.types) > MAX_PLACES else around).get(content):
            return known
        name = _unused(self.types, local_name(part.tag), parent.name + local_name(part.tag))
        return self._added(name, parent.document, f"{parent.selector}/{part.step}", part, around)

    def _added(self, name: str, document: str, selector: str, part: Part, around: dict[Content, FactType]) -> FactType:
        fact = self.types[name] = FactType(name, document=document, selector=selector)
        self._first_types.setdefault(part.content, fact)
        self._unfilled.append((fact, part, around | {part.content: fact}))
        return fact


def _member(name: str, part: Part, type_: Type) -> FactMember:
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


def _text_traits(part: Part) -> dict[str, Any]:
    return {"spaces": part.content.spaces, "form": part.content.form, "when_empty": part.when_empty}


def _unused(taken: Container[str], *names: str) -> str:
    return free_name(names, taken, names[-1])
