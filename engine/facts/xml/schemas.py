"""Reads fact types from an XSD or from a sample document.

Either is first reduced to an outline, a tree of `OutlineNode`, from which the types are built.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from lxml import etree

from engine.facts.json_codec import json_value
from engine.facts.xml.documents import read_xml
from engine.facts.xml.lexical import SPACE, text_reader
from engine.facts.xml.nodes import is_nil
from engine.facts.xml.parsing import Element, child_elements, inner_text, local_name
from engine.library.xpaths import XSI
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.process import warnings_ignored
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, Schema, Type, or_null
from engine.model.words import counted, free_name

if TYPE_CHECKING:
    from xmlschema import XMLSchema

_MAX_PLACES = 2000  # a large schema uses a few hundred types in millions of places

# Narrower than what each type can read: 007 is a code, and 1 or 2024 a number.
_SAMPLE_PATTERNS: dict[Type, str] = {
    types.BOOL: "true|false",
    types.DECIMAL: r"-?(0|[1-9][0-9]*)(\.[0-9]+)?",
    types.DATETIME: r"[0-9]{4}-[0-9]{2}-[0-9]{2}.*",
}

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
_LIMITS = frozenset(
    {"pattern", "enumeration", "length", "minLength", "maxLength", "totalDigits", "fractionDigits"}
    | {"minInclusive", "maxInclusive", "minExclusive", "maxExclusive"}
)
_REFERENCES = ("type", "base", "ref", "itemType", "memberTypes", "substitutionGroup")
_SWIFT_FOLDER = "Base Schemas"  # where BizTalk's SWIFT accelerator keeps what each message's schema imports
_SPACES = ("", "replace", "collapse")  # the least change first
_BY_TAG = {_XS + name: type_ for name, type_ in _BUILT_IN.items()}
# A URL, or a Windows share in any spelling. A drive letter is too short for a scheme.
_IS_REMOTE = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:|(file:)?[/\\]{2}(?![/\\][^/\\])", re.IGNORECASE).match


@dataclass(eq=False)
class ElementContent:
    """What an element or an attribute holds."""

    value: Type | None = None
    parts: list[OutlineNode] = field(default_factory=list)
    spaces: str = ""  # this and `form` are as in `FactMember`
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


def read_xml_schema(path: str | os.PathLike[str], notify: Callable[[str], object] = lambda _: None) -> Schema:
    """Reads an XSD or a sample, whichever the file is. Each root element names a type of document. Raises FileError.

    `notify` is told what was passed over, and which imports were found in another place.
    """
    root = read_xml(path).root
    is_xsd = root.tag == XSD_ROOT
    outlines = _xsd_roots(Path(path), notify) if is_xsd else [OutlineNode(root.tag, _sample_content([root]))]
    builder = _TypeBuilder()
    documents = [builder.document(each) for each in outlines]
    builder.fill()
    return Schema(documents[0], tuple(builder.types.values()))


class _TypeBuilder:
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


def _sample_content(elements: Sequence[Element]) -> ElementContent:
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
        OutlineNode(
            name, ElementContent(_sample_type(values)), is_attribute=True, is_optional=len(values) < len(filled)
        )
        for name, values in attributes.items()
    ]
    for tag, by_parent in children.items():
        found = [child for each in by_parent.values() for child in each]
        part = OutlineNode(tag, _sample_content(found), is_nillable=any(map(is_nil, found)))
        part.is_optional = len(by_parent) < len(filled)
        part.repeats = len(found) > len(by_parent)
        parts.append(part)
    texts = [] if children else [inner_text(each) for each in filled]
    return ElementContent(_sample_type(texts) if any(texts) or not parts else None, parts)


def _sample_type(texts: Sequence[str]) -> Type:
    values = {each.strip(SPACE) for each in texts}
    fitting = (type_ for type_ in _SAMPLE_PATTERNS if values and all(_fits(type_, each) for each in values))
    return next(fitting, types.STRING)


def _fits(type_: Type, text: str) -> bool:
    try:
        return bool(re.fullmatch(_SAMPLE_PATTERNS[type_], text)) and text_reader(type_)(text) is not None
    except (ValueError, OverflowError):
        return False


def _xsd_roots(path: Path, notify: Callable[[str], object]) -> list[OutlineNode]:
    """The global elements that no other element holds."""
    schema = _loaded(path, notify)
    elements = [each for each in schema.maps.elements.values() if not each.name.startswith(_XS) and not each.abstract]
    own = [each for each in elements if each.target_namespace == schema.target_namespace]
    own.sort(key=lambda each: each.schema is not schema)
    reader = _XsdReader()
    roots = [reader.element(each) for each in own]
    if not roots:
        raise FileError("The schema declares no element that a document could start with.", Place(str(path)))
    reader.fill()
    roots = [each for each in roots if each.content.parts] or roots
    return [each for each in roots if each.tag not in reader.inner_tags] or roots


def _loaded(path: Path, notify: Callable[[str], object]) -> XMLSchema:
    import xmlschema  # slow to import, and a sample does without it

    remote: list[str] = []
    asked: list[str] = []
    moved: dict[Path, None] = {}
    share = path.resolve().drive.replace("\\", "/").strip("/").casefold()  # the schema itself may lie on one

    def local_only(location: str) -> str:
        plain_path = unquote(location).replace("\\", "/").removeprefix("file:").lstrip("/").casefold()
        if _IS_REMOTE(location.strip()) and not (share and plain_path.startswith(f"{share}/")):
            remote.append(location.rstrip("/"))
            return str(path.resolve() / "not fetched")  # nothing can lie below a file
        location = location.replace("\\", "/")  # as BizTalk's editor writes it
        if found := _elsewhere(path.resolve().parent / _file_at(location)):
            moved[found] = None
            return str(found)
        asked.append(location)
        return location

    def lost() -> list[Path]:
        return [each for each in map(_file_at, asked) if not (path.parent / each).exists()]

    # An import that fails gives a warning, and an error only if the schema needs something from it.
    with warnings_ignored():
        try:
            options: Any = {"allow": "local", "defuse": "always", "uri_mapper": local_only}
            schema = xmlschema.XMLSchema(str(path.resolve()), validation="lax", **options)
            notices = [
                *(f"The import {each.name} was read from {each.parent}." for each in moved),
                *(f"The import {each} was passed over: it is not needed, and is never fetched." for each in remote),
                *(f"The import {each.name} was passed over: it is not needed, and is not there." for each in lost()),
                *_harmless_faults(schema),
            ]
            for notice in dict.fromkeys(notices):
                notify(notice)
            return schema
        except Exception as error:  # xmlschema meets some faulty schemas with errors that are not its own
            cause = f"The schema cannot be read: {str(getattr(error, 'message', error)).strip().rstrip('.:')}."
    if remote:
        cause += (
            f" It refers to {remote[0]}, which is never fetched. Save a copy beside it, and put that in schemaLocation."
        )
    elif lost():
        cause += f" It refers to {lost()[0].name}, which is not there. Put that file where schemaLocation says."
    raise FileError(cause, Place(str(path)))


def _elsewhere(file: Path) -> Path | None:
    """A file that is not where it is named: in other capitals, as Windows allows, or among SWIFT's base schemas."""
    with suppress(OSError):
        if not file.exists():
            for folder in (file.parent, *(each / _SWIFT_FOLDER for each in file.parents[:3])):
                files = sorted(folder.iterdir()) if folder.is_dir() else []
                if found := next((each for each in files if each.name.casefold() == file.name.casefold()), None):
                    return found
    return None


def _harmless_faults(schema: XMLSchema) -> Iterator[str]:
    """Words for the faults that bear on no type, since no document is validated here. Any other is raised."""
    needed: set[Any] | None = None
    limits = 0
    for fault in schema.maps.all_errors:
        if getattr(fault.elem, "tag", "").removeprefix(_XS) in _LIMITS:
            limits += 1
            continue
        needed = _needed_parts(schema) if needed is None else needed
        if fault.elem is None or fault.elem in needed:
            raise fault
        yield f"A part that no element uses was passed over: {fault.message.strip().rstrip('.:')}."
    if limits:
        yield f"Passed over: {counted(limits, 'faulty limit')} on values, such as a pattern."


def _needed_parts(schema: XMLSchema) -> set[Any]:
    """The XML of all but those named types, groups and foreign elements that the schema's elements never reach."""
    roots = [(each.source.root, each.target_namespace) for each in schema.maps.iter_schemas()]
    unreached: dict[str, list[Any]] = defaultdict(list)
    pending: list[Any] = []
    for root, namespace in roots:
        for part in root:
            is_start = part.tag == f"{_XS}element" and (
                namespace == schema.target_namespace or part.get("substitutionGroup")
            )
            (unreached[part.get("name", "")] if part.get("name") and not is_start else pending).append(part)
    needed = {root for root, _ in roots}
    while pending:
        for part in pending.pop().iter():
            needed.add(part)
            for name in " ".join(part.get(each, "") for each in _REFERENCES).split():
                pending += unreached.pop(name.rpartition(":")[2], ())
    return needed


def _file_at(location: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(location).path) if location.startswith("file:") else location)


class _XsdReader:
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
            return json_value(text_reader(type_, content.spaces)(text), type_)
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
    if type_ is types.STRING:
        return ElementContent(type_, spaces=spaces)
    return ElementContent(type_, form=form if form in ("date", "time") else "")


def _spaces(xsd_type: Any) -> str:
    """The whiteSpace facet. A union has none of its own, so it changes only what all its members would."""
    while xsd_type.is_union() and not hasattr(xsd_type, "member_types"):
        xsd_type = xsd_type.base_type
    if xsd_type.is_union():
        return min(map(_spaces, xsd_type.member_types), key=_SPACES.index, default="")
    return xsd_type.white_space if xsd_type.white_space in _SPACES else ""
