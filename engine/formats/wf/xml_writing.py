"""New XML, laid out like the file that it goes into. lxml cannot build it: WF's namespaces are not valid URIs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from engine.formats.wf import xaml
from engine.formats.wf.xml_tree import declaration

FORBIDDEN = re.compile(r"([\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff])")  # in any XML

_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#xD;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({"\n": "&#xA;", "\t": "&#x9;", '"': "&quot;"})
_PREFIXES = {xaml.CODE_DOM: "ns0", xaml.SYSTEM: "ns1", xaml.XAML: "x"}
_DEEPEST_INDENT = 100


@dataclass(slots=True)
class New:
    """An attribute whose value is None is written as XAML's null. With `text`, nothing inside is indented."""

    namespace: str
    name: str
    attributes: Mapping[str, str | None] = field(default_factory=dict)
    children: Sequence[Markup] = ()
    text: str | None = None


Markup: TypeAlias = New | str  # a string is XML already


def owner(namespace: str, name: str, attributes: Mapping[str, str | None], **held: Sequence[Markup]) -> New:
    """An element with an `Owner.Property` child for each property that holds something."""
    holders = [New(namespace, f"{name}.{each}", children=items) for each, items in held.items() if items]
    return New(namespace, name, attributes, holders)


def attribute_value(text: str) -> str:
    return f'"{xaml.escaped(text).translate(_IN_ATTRIBUTE)}"'


@dataclass(frozen=True, slots=True)
class Layout:
    newline: str = "\n"
    step: str = "\t"

    def deeper(self, indent: str) -> str:
        return indent if len(indent) >= _DEEPEST_INDENT else indent + self.step

    def render(self, markup: Markup, indent: str = "", namespaces: Mapping[str, str] | None = None) -> str:
        """`namespaces` maps the prefixes in force. The first line is left for the caller to indent."""
        pieces = []
        pending: list[tuple[Markup, str, Mapping[str, str]]] = [(markup, indent, namespaces or {})]
        while pending:
            markup, indent, namespaces = pending.pop()
            if isinstance(markup, str):
                pieces.append(markup)
                continue
            name, start_tag, namespaces = _start_tag(markup, namespaces)
            if markup.text is None and not markup.children:
                pieces.append(f"{start_tag} />")
                continue
            pieces.append(f"{start_tag}>{xaml.escaped(markup.text or '').translate(_IN_TEXT)}")
            if markup.text is not None:
                pieces += [Layout("", "").render(each, "", namespaces) for each in markup.children]
                pieces.append(f"</{name}>")
                continue
            inner = self.deeper(indent)
            pending.append((f"{self.newline}{indent}</{name}>", "", namespaces))
            for child in reversed(markup.children):
                pending += [(child, inner, namespaces), (self.newline + inner, "", namespaces)]
        return "".join(pieces)


def _start_tag(element: New, namespaces: Mapping[str, str]) -> tuple[str, str, Mapping[str, str]]:
    declared: dict[str, str] = {}

    def qualified(namespace: str, name: str) -> str:
        prefix = next((each for each, bound in namespaces.items() if bound == namespace), None)
        if prefix is None:
            prefix = _PREFIXES.get("".join(namespace.partition(";")[:2]), "")
            while prefix and prefix in namespaces:
                prefix += "_"
            declared[prefix] = namespace
        return f"{prefix}:{name}" if prefix else name

    name = qualified(element.namespace, element.name)
    tag = f"<{name}"
    for attribute, value in element.attributes.items():
        spelled = f'"{{{qualified(xaml.XAML, "Null")}}}"' if value is None else attribute_value(value)
        tag += f" {attribute}={spelled}"
    for prefix, namespace in declared.items():
        tag += declaration(prefix, namespace)
    return name, tag, {**namespaces, **declared} if declared else namespaces
