"""New XML, laid out like the file that it goes into. lxml cannot build it: WF's namespaces are not valid URIs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

from engine.formats.markup.tree import Element, declaration
from engine.model.source import FORBIDDEN_IN_XML, Source

_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#xD;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({"\n": "&#xA;", "\t": "&#x9;", '"': "&quot;"})
_DEEPEST_INDENT = 100
_WIDE_DECLARATION = re.compile(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])(?i:utf-?(?:16|32)|unicode)[\w-]*""")


class ExportError(Exception):
    """The file's format has no way to say this. The text says why."""


@dataclass(slots=True)
class NewElement:
    """An element to write. An attribute that is None is the format's null. With `text`, nothing inside is indented."""

    namespace: str
    name: str
    attributes: Mapping[str, str | None] = field(default_factory=dict)
    children: Sequence[Markup] = ()
    text: str | None = None


Markup: TypeAlias = NewElement | str  # a string is XML already


@dataclass(frozen=True, slots=True)
class XmlLayout:
    """A file's line ends and indentation, in which new elements are rendered."""

    newline: str = "\n"
    step: str = "\t"

    @classmethod
    def of(cls, source: Source, root: Element | None, step: str = "\t") -> Self:
        """The layout of the root's first child. Without one, `step` indents."""
        children = root.children() if root else []
        if not root or not children:
            return cls(source.newline, step)
        if not re.search(r"[\r\n]", source.text[root.content_start : children[0].start]):
            return cls("", "")
        return cls(source.newline, children[0].indent.removeprefix(root.indent))

    def attribute_value(self, text: str) -> str:
        return f'"{self._escaped(text).translate(_IN_ATTRIBUTE)}"'

    def deeper(self, indent: str) -> str:
        return indent if len(indent) >= _DEEPEST_INDENT else indent + self.step

    def render(self, markup: Markup, indent: str = "", namespaces: Mapping[str, str] | None = None) -> str:
        """The text of markup, whose first line the caller indents. `namespaces` maps the prefixes in force."""
        pieces = []
        tags: dict[object, tuple[str, str, Mapping[str, str]]] = {}  # a large file repeats a few
        outermost = namespaces or {}  # this and `tags` keep each mapping alive, so its id can stand for it
        pending: list[tuple[str, Markup, str, Mapping[str, str]]] = [("", markup, indent, outermost)]
        while pending:
            lead, markup, indent, namespaces = pending.pop()
            pieces.append(lead)
            if isinstance(markup, str):
                pieces.append(markup)
                continue
            key = markup.namespace, markup.name, id(namespaces), *markup.attributes.items()
            name, start_tag, namespaces = tags.get(key) or tags.setdefault(key, self._start_tag(markup, namespaces))
            if markup.text is None and not markup.children:
                pieces.append(f"{start_tag} />")
                continue
            pieces.append(f"{start_tag}>")
            if markup.text is not None:
                pieces.append(self._escaped(markup.text).translate(_IN_TEXT))
                pieces += [type(self)("", "").render(each, "", namespaces) for each in markup.children]
                pieces.append(f"</{name}>")
                continue
            inner = self.deeper(indent)
            pending.append((self.newline + indent, f"</{name}>", "", namespaces))
            lead = self.newline + inner
            for child in reversed(markup.children):
                pending.append((lead, child, inner, namespaces))
        return "".join(pieces)

    def _start_tag(self, element: NewElement, namespaces: Mapping[str, str]) -> tuple[str, str, Mapping[str, str]]:
        declared: dict[str, str] = {}

        def qualified(namespace: str, name: str) -> str:
            prefix = next((each for each, bound in namespaces.items() if bound == namespace), None)
            if prefix is None:
                prefix = self._usual_prefix(namespace)
                while prefix and prefix in namespaces:
                    prefix += "_"
                declared[prefix] = namespace
            return f"{prefix}:{name}" if prefix else name

        name = qualified(element.namespace, element.name)
        tag = f"<{name}"
        for attribute, value in element.attributes.items():
            tag += f" {attribute}={self._null(qualified) if value is None else self.attribute_value(value)}"
        for prefix, namespace in declared.items():
            tag += declaration(prefix, namespace)
        return name, tag, {**namespaces, **declared} if declared else namespaces

    def _escaped(self, text: str) -> str:
        """What the format does to text before XML's own escaping."""
        return text

    def _usual_prefix(self, namespace: str) -> str:
        return ""

    def _null(self, qualified: Callable[[str, str], str]) -> str:
        return '""'


def with_root(source: Source, root: Element | None, text: str) -> bytes:
    """The file's bytes, with this text as its root element."""
    text = source.text[: root.start] + text + source.text[root.end :] if root else f"{source.text}{text}\n"
    if source.codec == "utf-8" and text != source.text:
        # .NET cannot load a file whose declaration names the wrong encoding.
        text = _WIDE_DECLARATION.sub(r"\1utf-8", text)
    return source.encode(text, "xmlcharrefreplace")


def xml_text(text: str) -> str:
    """The text, if XML can hold it."""
    if found := FORBIDDEN_IN_XML.search(text):
        before = text[max(found.start() - 30, 0) : found.start()].rpartition("\n")[2].strip()
        raise ExportError(f"After `{before}` stands {found[0]!a}, a character that XML cannot hold. Remove it.")
    return text
