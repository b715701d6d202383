"""Fact types from an XSD or from a sample document."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from engine.facts.json_writing import json_value
from engine.facts.xml.documents import read_xml
from engine.facts.xml.lexical import normalized, text_reader
from engine.facts.xml.outlines import ElementContent, OutlineNode, sample_root, schema_of
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.process import warnings_ignored
from engine.model.types import NO_DEFAULT, Schema, Type

if TYPE_CHECKING:
    from xmlschema import XMLSchema

_XS = "{http://www.w3.org/2001/XMLSchema}"
XSD_ROOT = f"{_XS}schema"

_BUILT_IN: dict[str, Type] = {
    "boolean": types.BOOL,
    "byte": types.SBYTE,
    "unsignedByte": types.BYTE,
    "short": types.SHORT,
    "unsignedShort": types.USHORT,
    "int": types.INT,
    "unsignedInt": types.UINT,
    "long": types.LONG,
    "unsignedLong": types.ULONG,
    "integer": types.INTEGER,
    "decimal": types.DECIMAL,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "duration": types.TIMESPAN,
    **dict.fromkeys(("dateTime", "date", "time"), types.DATETIME),
}
_SPACES = ("", "replace", "collapse")  # the least change first
_BY_TAG = {_XS + name: type_ for name, type_ in _BUILT_IN.items()}
# A URL, or a Windows share in any spelling. A drive letter is too short for a scheme.
_IS_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:|(file:)?[/\\]{2}(?![/\\][^/\\])", re.IGNORECASE).match


def read_xml_schema(path: str | os.PathLike[str]) -> Schema:
    """Reads an XSD or a sample, whichever the file is. Raises FileError."""
    root = read_xml(path).root
    return schema_of(_xsd_roots(Path(path)) if root.tag == XSD_ROOT else [sample_root(root)])


def _xsd_roots(path: Path) -> list[OutlineNode]:
    """The global elements that no other element holds."""
    schema = _loaded(path)
    elements = [each for each in schema.maps.elements.values() if not each.name.startswith(_XS) and not each.abstract]
    own = [each for each in elements if each.target_namespace == schema.target_namespace]
    own.sort(key=lambda each: each.schema is not schema)
    reader = _Reader()
    roots = [reader.element(each) for each in own]
    if not roots:
        raise FileError("The schema declares no element that a document could start with.", Place(str(path)))
    reader.fill()
    roots = [each for each in roots if each.content.parts] or roots
    return [each for each in roots if each.tag not in reader.inner_tags] or roots


def _loaded(path: Path) -> XMLSchema:
    import xmlschema  # slow to import, and a sample does without it

    remote: list[str] = []
    asked: list[str] = []
    share = path.resolve().drive.replace("\\", "/").strip("/").casefold()  # the schema itself may lie on one

    def local_only(location: str) -> str:
        plain_path = unquote(location).replace("\\", "/").removeprefix("file:").lstrip("/").casefold()
        if _IS_REMOTE(location.strip()) and not (share and plain_path.startswith(f"{share}/")):
            remote.append(location.rstrip("/"))
            return str(path.resolve() / "not fetched")  # nothing can lie below a file
        asked.append(location := location.replace("\\", "/"))  # as BizTalk's editor writes it
        return location

    # An import that fails gives a warning, and an error only if the schema needs something from it.
    with warnings_ignored():
        try:
            options: Any = {"allow": "local", "defuse": "always", "uri_mapper": local_only}
            schema = xmlschema.XMLSchema(str(path.resolve()), validation="lax", **options)
            # .NET takes patterns that the standard does not, and no document is validated here.
            for fault in schema.maps.all_errors:
                if getattr(fault.elem, "tag", "") != f"{_XS}pattern":
                    raise fault
            return schema
        except Exception as error:  # xmlschema meets some faulty schemas with errors that are not its own
            cause = f"The schema cannot be read: {str(getattr(error, 'message', error)).strip().rstrip('.:')}."
    if remote:
        cause += (
            f" It refers to {remote[0]}, which is never fetched. Save a copy beside it, and put that in schemaLocation."
        )
    elif lost := [each for each in map(_file_at, asked) if not (path.parent / each).exists()]:
        cause += f" It refers to {lost[0].name}, which is not there. Put that file where schemaLocation says."
    raise FileError(cause, Place(str(path)))


def _file_at(location: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location)


class _Reader:
    def __init__(self) -> None:
        self.inner_tags: set[str] = set()
        self._contents: dict[Any, ElementContent] = {}
        self._unfilled: list[Any] = []

    def content(self, xsd_type: Any) -> ElementContent:
        if xsd_type not in self._contents:
            self._contents[xsd_type] = _simple_content(xsd_type)
            if xsd_type.is_complex():
                self._unfilled.append(xsd_type)
        return self._contents[xsd_type]

    def element(self, element: Any) -> OutlineNode:
        """An element of the outline. A default or a fixed value stands for one that is empty, and not left out."""
        content, text = self.content(element.type), element.value_constraint or ""
        return OutlineNode(element.name, content, is_nillable=element.nillable, when_empty=text)

    def fill(self) -> None:
        while self._unfilled:
            xsd_type = self._unfilled.pop()
            content = self._contents[xsd_type]
            if not xsd_type.has_simple_content():
                content.parts += self._particles(xsd_type.content).values()
            content.parts += self._attributes(xsd_type)
            if not content.parts and content.value is None:
                content.value = types.STRING

    def _particles(self, particle: Any) -> dict[str, OutlineNode]:
        """The elements that a particle allows, each once."""
        from xmlschema.validators import XsdAnyElement, XsdElement

        parts: dict[str, OutlineNode] = {}
        if particle.max_occurs == 0 or isinstance(particle, XsdAnyElement):
            return parts
        if isinstance(particle, XsdElement):
            choices = [each for each in (particle, *particle.iter_substitutes()) if not each.abstract]
            for each in choices:
                part = parts[each.name] = self.element(each)
                part.is_optional = len(choices) > 1
            self.inner_tags.update(parts)
        else:
            branches = [self._particles(each) for each in particle]
            for part in (each for branch in branches for each in branch.values()):
                first = parts.setdefault(part.tag, part)
                if particle.model == "choice":
                    first.is_optional |= part.is_optional or not all(part.tag in each for each in branches)
                    first.repeats |= part.repeats
                else:
                    first.repeats |= first is not part
        for part in parts.values():
            part.is_optional |= particle.min_occurs == 0
            part.repeats |= particle.max_occurs != 1
        return parts

    def _attributes(self, xsd_type: Any) -> Iterator[OutlineNode]:
        for name, attribute in xsd_type.attributes.items():
            if name is not None and attribute.use != "prohibited":  # None is xs:anyAttribute
                content = self.content(attribute.type)
                is_optional = attribute.use != "required"
                default = _default(attribute.value_constraint, content) if is_optional else NO_DEFAULT
                yield OutlineNode(name, content, is_attribute=True, is_optional=is_optional, default=default)


def _default(text: str | None, content: ElementContent) -> Any:
    if text is not None and (type_ := content.value) is not None:
        with suppress(ValueError, OverflowError):
            return json_value(text_reader(type_)(normalized(content.spaces, text) if content.spaces else text), type_)
    return NO_DEFAULT


def _simple_content(xsd_type: Any) -> ElementContent:
    """The content by the nearest built-in type that it derives from. Lists, unions and all else are text."""
    if xsd_type.is_complex():
        if not xsd_type.has_simple_content():
            return ElementContent(types.STRING if xsd_type.mixed else None)
        xsd_type = xsd_type.content
    spaces = _spaces(xsd_type)
    while xsd_type is not None and not xsd_type.is_list() and xsd_type.name not in _BY_TAG:
        xsd_type = xsd_type.base_type
    name = getattr(xsd_type, "name", None) or ""
    type_, form = _BY_TAG.get(name, types.STRING), name.removeprefix(_XS)
    return ElementContent(
        type_, spaces=spaces if type_ is types.STRING else "", form=form if form in ("date", "time") else ""
    )


def _spaces(xsd_type: Any) -> str:
    """The whiteSpace facet. A union has none of its own, so it changes only what all its members would."""
    while xsd_type.is_union() and not hasattr(xsd_type, "member_types"):
        xsd_type = xsd_type.base_type
    if xsd_type.is_union():
        return min(map(_spaces, xsd_type.member_types), key=_SPACES.index, default="")
    return xsd_type.white_space if xsd_type.white_space in _SPACES else ""
