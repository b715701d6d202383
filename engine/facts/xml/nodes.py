"""An element of a document as a fact: reads and writes its members, adds nodes to it, and finds what has changed.

Each change checks its input first, so one that fails leaves the tree as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

from lxml import etree

from engine.facts.values import ABSENT, CopiedList, default_maker
from engine.facts.xml.lexical import SPACE, expected_form, moment_in_form, text_reader, xml_text
from engine.facts.xml.parsing import Element, child_elements, inner_text, is_element, local_name
from engine.facts.xml.xpath import NodeLabels, child_tag, climb_of, path_of
from engine.library.errors import null_argument, quoted
from engine.library.xpaths import XSI, gives_value, readable_xpath
from engine.model.errors import RunError
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.types import NO_DEFAULT, UNKNOWN, FactMember, FactType, ListType, MapType, NodeFact, Nullable, Type

_MANY_CHILDREN = 32
_ATTRIBUTES: Callable[[Element], Any] = etree.XPath("@*")
_NIL = f"{{{XSI}}}nil"


class _Document(Protocol):
    """What a node needs of its `XmlDocument`."""

    root: Element
    labels: NodeLabels

    @property
    def is_from_text(self) -> bool: ...

    def node(self, element: Element | None, fact: FactType | None) -> XmlNode: ...


class XmlNode(NodeFact):
    """An element as a fact, whose reads and writes go straight to the document. `element` is None for the document."""

    __slots__ = ("document", "element", "fact", "is_wide", "is_written")

    def __init__(self, document: _Document, element: Element | None, fact: FactType | None) -> None:
        self.document = document
        self.element = element
        self.fact = fact
        self.is_wide = element is not None and len(element) > _MANY_CHILDREN
        self.is_written = False

    def __repr__(self) -> str:
        return f"XmlNode({self.label})"

    @property
    def label(self) -> str:
        return self.document.labels.of(self.element)

    def read(self, member: FactMember) -> Any:
        return _field_of(member).read(self)

    def write(self, member: FactMember, value: Any) -> None:
        _field_of(member).write(self, value)
        self.is_written = True

    def has(self, member: FactMember) -> bool:
        return _field_of(member).first(self) is not None

    def find(self, xpath: str) -> list[Any]:
        return path_of(xpath).nodes(self.document.root, self.element)

    def first(self, xpath: str) -> Any:
        """The first node that a path finds, or None. A search that every line would repeat is made once."""
        climb, element = climb_of(xpath), self.element

        def search() -> Any:
            return next(iter(self.find(xpath)), None)

        if climb is None or not (climb or self.is_wide or element is None):
            return search()
        start = None if climb < 0 else element
        if climb > 0 and element is not None:
            start = next(islice(element.iterancestors(), climb - 1, None), None)
            if start is None:  # the path climbs past the root
                return search()
        if (node := self.remembered(xpath, start, search)) is None:
            return None
        holder = node if is_element(node) else node.getparent()
        if holder is not self.document.root and self.document.root not in holder.iterancestors():
            return search()  # the host has taken it out
        if holder is node:
            return node
        # An attribute's text may have changed since.
        return next((each for each in _ATTRIBUTES(holder) if each.attrname == node.attrname), None)

    def remembered(self, path: str, start: Element | None, search: Callable[[], Any]) -> Any:
        """What a search gives, until a node that the path names is added. A host can add to its own tree unseen."""
        found = self.document.labels.found.setdefault(path, {})
        if start in found:
            return found[start]
        if (result := search()) is not None or self.document.is_from_text:
            found[start] = result
        return result

    def exists(self, xpath: str) -> bool:
        if climb_of(xpath) is not None:
            return self.first(xpath) is not None
        return path_of(xpath).exists(self.document.root, self.element)

    def add_node(
        self, xpath: str, name: str, namespace: str = "", value: Any = None, only_if_absent: bool = False
    ) -> None:
        """Appends an element to the first one that `xpath` finds."""
        parent = self._parent(xpath, name)
        if not (only_if_absent and _has_child(parent, name, namespace)):
            _append_element(parent, name, namespace, value)
            self.document.labels.forget(name)
            self.is_written = True

    def add_attribute(self, xpath: str, name: str, value: Any) -> None:
        element = self._parent(xpath, name)
        element.set(_qualified(element, name, ""), "" if value is None else _spelled(value, name))
        self.document.labels.forget(name)
        self.is_written = True

    def _parent(self, xpath: str, name: str) -> Element:
        if xpath is None or name is None:
            raise null_argument("The XPath" if xpath is None else "The name")
        parent = self.first(xpath or ".")
        if not is_element(parent):
            raise RunError("MissingValue", f'"{xpath}" finds no element from {self.label}, so {name} cannot be added.')
        return parent


class _RepeatedValues(CopiedList):
    advice = "A list of XML elements cannot be changed. Add one with XmlHelper.AddNode."


class _XmlField:
    """Reads and writes one member. A node here is an element, or an attribute or text as lxml's XPath gives it."""

    def __init__(self, member: FactMember) -> None:
        self._member = member
        self._type: Type = member.type.item if isinstance(member.type, ListType) else member.type
        self._tag = child_tag(member.source or member.name)
        self._attribute = _attribute_key(member.source or f"@{member.name}")
        self._convert = text_reader(self._type, member.spaces)
        self._takes_null = member.accepts_null or self._type is UNKNOWN or isinstance(self._type, Nullable)
        self.read: Callable[[XmlNode], Any] = self._read_all if isinstance(member.type, ListType) else self._read_one
        self._is_worked_out = bool(member.source) and not self._tag and gives_value(member.source)
        if self._is_worked_out and not isinstance(member.type, ListType | FactType):
            self.read = self._work_out
        if isinstance(self._type, ListType | MapType):
            raise RunError("NotSupported", f"{member.name} is a {member.type}, which XML facts cannot hold.")

    def nodes(self, owner: XmlNode) -> list[Any]:
        member, element = self._member, owner.element
        if self._tag is None or element is None:
            return owner.find(member.source or member.name) if member.source or self._tag else []
        children = list(element.iterchildren(self._tag))
        return children if children or member.source else owner.find(f"@{member.name}")

    def first(self, owner: XmlNode) -> Any:
        member = self._member
        if member.source and not self._tag:
            return owner.first(member.source)
        if owner.is_wide and self._tag:
            node = owner.first(member.source or member.name)
            return owner.first(f"@{member.name}") if node is None and not member.source else node
        return next(iter(self.nodes(owner)), None)

    def _read_one(self, owner: XmlNode) -> Any:
        if (element := owner.element) is not None and not owner.is_wide:
            if self._tag:
                for child in element.iterchildren(self._tag):
                    return self._value(owner, child)
            if self._attribute and (text := element.get(self._attribute)) is not None:
                try:
                    return self._convert(text)
                except (ValueError, OverflowError):
                    pass  # it fails again below, where the error can name the node
        if (node := self.first(owner)) is not None:
            return self._value(owner, node)
        member = self._member
        if (member.default is NO_DEFAULT and not member.is_optional) or self._in_other_case(owner):
            raise self._missing(owner, "Test for it with Exists in another rule, or declare it optional.")
        return None if member.default is NO_DEFAULT else default_maker(member)()

    def _work_out(self, owner: XmlNode) -> Any:
        path = self._member.source
        text = path_of(path).text(owner.document.root, owner.element)
        try:
            return self._convert(text)
        except (ValueError, OverflowError):
            cause = f"gives {quoted(text)} at {owner.label}, but its type is {self._type}"
            raise RunError("Format", f'The XPath "{readable_xpath(path)}" {cause}.') from None

    def _read_all(self, owner: XmlNode) -> _RepeatedValues:
        nodes = self.nodes(owner)
        if not self._member.source and owner.element is not None:
            if not nodes and self._in_other_case(owner):
                raise self._missing(owner, "")
            nodes = self._items(owner.element, nodes)
        return _RepeatedValues(self._value(owner, each) for each in nodes)

    def _items(self, parent: Element, named: list[Any]) -> list[Any]:
        """The items of a list. `Lines: list of Line` may also stand as <Line/><Line/>, or inside <Lines>."""
        name, item = self._member.name, self._type
        if not named and isinstance(item, FactType):
            return [each for each in child_elements(parent) if local_name(each.tag) == item.name]
        is_declared_so = isinstance(item, FactType) and not item.is_open and item.name == name
        if len(named) != 1 or not is_element(named[0]) or is_declared_so:
            return named
        inner = child_elements(named[0])
        if not inner:
            return named if _text_of(named[0]).strip(SPACE) or (named[0].attrib and not is_nil(named[0])) else []
        if not isinstance(item, FactType):
            return inner
        first, *others = {local_name(each.tag) for each in inner}
        # A name is compared without its last letter, so that <Entries> may hold <Entry>.
        is_item = first == item.name or (first != name and name.startswith(first[:-1] or first))
        return inner if is_item and not others and first not in item.members else named

    def _value(self, owner: XmlNode, node: Any) -> Any:
        if not isinstance(node, str) and node.keys() and is_nil(node):
            if self._takes_null:
                return None
            cause = f"is nil, but {self._member.name} cannot be null. Declare it `{self._type}?`"
            raise RunError("MissingValue", f"{_label(owner, node)} {cause}.")
        if isinstance(self._type, FactType):
            return self._fact(owner, node, self._type)
        text = _text_of(node) or ("" if isinstance(node, str) else self._member.when_empty)
        try:
            return self._convert(text)
        except (ValueError, OverflowError) as error:
            raise RunError(
                "Overflow" if isinstance(error, OverflowError) else "Format",
                f"{_label(owner, node)} is {quoted(text) if text else 'empty'}, but its type is {self._type}. "
                f"Write {expected_form(self._type)}.",
            ) from None

    def _fact(self, owner: XmlNode, node: Any, fact: FactType) -> Any:
        is_plain = not is_element(node) or (not len(node) and not node.attrib and _text_of(node).strip(SPACE))
        if fact.is_open and is_plain:  # the rules were using the members of text
            return _text_of(node)
        if not is_element(node):
            raise RunError("InvalidCast", f"{_label(owner, node)} is not an element, so it cannot be a {fact}.")
        return owner.document.node(node, fact)

    def write(self, owner: XmlNode, value: Any) -> None:
        member = self._member
        if isinstance(member.type, ListType | FactType):
            raise RunError("NotSupported", f"{member.name} is a part of an XML document. Assign to its fields instead.")
        if self._is_worked_out:
            raise RunError("NotSupported", f"{member.name} is worked out by its XPath, so it cannot be set.")
        if (node := self.first(owner)) is None:
            if value is None and member.is_optional and member.default in (None, NO_DEFAULT):
                return
            raise self._missing(owner, "An assignment adds no nodes: add it first with XmlHelper.AddNodeIfNotThere.")
        if value is None and not (member.accepts_null and is_element(node)):
            raise RunError("ArgumentNull", f"{_label(owner, node)} cannot be set to null.")
        text = None if value is None else self._spelled(owner, node, value)
        if not isinstance(node, str):
            if len(node) and child_elements(node):
                raise RunError("NotSupported", f"{_label(owner, node)} holds elements, which a value would wipe out.")
            _set_text(node, text)
        else:
            _replace_string(node, text)

    def _spelled(self, owner: XmlNode, node: Any, value: Any) -> str:
        form = self._member.form
        if not (form and isinstance(value, datetime)):
            return _spelled(value, self._member.name, self._type, _text_of(node))
        try:
            return moment_in_form(value, form, _text_of(node))
        except ValueError:
            advice = "Add .Date to the value." if form == "date" else "Write new DateTime() + the value's TimeOfDay."
            raise RunError("InvalidCast", f"{_label(owner, node)} holds only a {form}, not {value}. {advice}") from None

    def _in_other_case(self, owner: XmlNode) -> str | None:
        """The name of a node that differs only in capitals. Such a slip must not pass for a member left out."""
        if self._member.source or owner.element is None:
            return None
        element, wanted = owner.element, self._member.name.casefold()

        def spellings() -> list[str] | None:
            names = [each.tag for each in child_elements(element)] + [str(each) for each in element.attrib]
            return [local_name(x) for x in names if XSI not in x and local_name(x).casefold() == wanted] or None

        found = owner.remembered(f"~{wanted}", element, spellings) if owner.is_wide else spellings()
        declared = owner.fact.members if owner.fact else ()
        return next((each for each in found or () if each not in declared), None)

    def _missing(self, owner: XmlNode, advice: str) -> RunError:
        member = self._member
        path = readable_xpath(member.source)
        field = f"{member.name} ({path})" if path not in ("", member.name) else member.name
        if slip := self._in_other_case(owner):
            advice = f'It has {slip}: spell them alike, or declare the member with `from "{slip}"`.'
        return RunError("MissingValue", f"The field {field} is missing from {owner.label}. {advice}")


_field_of = lru_cache(maxsize=16384)(_XmlField)


def _attribute_key(xpath: str) -> str | None:
    """The key of the attribute that the path prefers, if it is one plain step."""
    tag = child_tag(xpath[1:]) if xpath.startswith("@") else None
    return tag and tag.removeprefix("{*}").removeprefix("{}")


def _text_of(node: Any) -> str:
    return str(node) if isinstance(node, str) else inner_text(node)


def _replace_string(node: Any, text: str | None) -> None:
    parent = node.getparent()
    if node.is_attribute:
        parent.set(node.attrname, text)
    elif node.is_tail:
        parent.tail = text
    else:
        parent.text = text


def _label(owner: XmlNode, node: Any) -> str:
    if not isinstance(node, str):
        return owner.document.labels.of(node)
    found: Any = node
    parent = owner.document.labels.of(found.getparent().getparent() if found.is_tail else found.getparent())
    return f"{parent}/@{local_name(found.attrname)}" if found.is_attribute else f"{parent}/text()"


def _spelled(value: Any, name: str, type_: Type = UNKNOWN, old: str = "") -> str:
    """A value as the text of the node `name`. Raises RunError if XML cannot hold it."""
    try:
        text = xml_text(value, type_, old)
    except ValueError:
        raise RunError("Argument", f"{name} can hold only text, a number, a date, a duration, true or false.") from None
    if found := FORBIDDEN_IN_XML.search(text):
        raise RunError("Argument", f"The text for {name} has the character U+{ord(found[0]):04X}, which XML forbids.")
    return text


def _set_text(element: Element, text: str | None) -> None:
    """Replaces an element's text, and keeps its comments. None makes it xsi:nil."""
    if text is None:
        element.set(_NIL, "true")
    elif is_nil(element):
        del element.attrib[_NIL]
    if len(element) or (element.text or "") != (text or ""):
        element.text = text or None
        for comment in element:
            comment.tail = None


def is_nil(element: Element) -> bool:
    return element.get(_NIL, "").strip(SPACE) in ("true", "1")


def _has_child(parent: Element, name: str, namespace: str) -> bool:
    tag = _qualified(parent, name, namespace)
    wanted = tag if namespace or ":" in name else f"{{*}}{local_name(tag)}"
    return next(parent.iterchildren(wanted), None) is not None


def _append_element(parent: Element, name: str, namespace: str, value: Any) -> None:
    """Adds a last child. Without a namespace, the name means what it would if it were typed there."""
    tag = _qualified(parent, name, namespace or ("" if ":" in name else parent.nsmap.get(None, "")))
    text = None if value is None else _spelled(value, name)
    prefix = name.rpartition(":")[0] or None
    is_declared = not namespace or (
        parent.nsmap.get(prefix) == namespace if prefix else namespace in parent.nsmap.values()
    )
    declarations: Any = None if is_declared else {prefix: namespace}
    last = next(parent.iterchildren(reversed=True), None)
    try:
        added = etree.SubElement(parent, tag, nsmap=declarations)
    except ValueError:
        raise RunError("Argument", f"{quoted(name)} cannot be added in the namespace {quoted(namespace)}.") from None
    added.text = text or None
    if is_nil(parent):
        del parent.attrib[_NIL]
    if last is not None:
        _line_up(added, last, parent)


def _line_up(added: Element, last: Element, parent: Element) -> None:
    """Where the children stand on lines of their own, so does the new one."""
    previous = last.getprevious()
    before = (parent.text if previous is None else previous.tail) or ""
    if "\n" in before and not (before + (last.tail or "")).strip(SPACE):
        added.tail, last.tail = last.tail, before[before.rindex("\n") :]


def _qualified(parent: Element, name: str, namespace: str) -> str:
    prefix, _, local = name.rpartition(":")
    if prefix and not namespace:
        namespace = {"xml": "http://www.w3.org/XML/1998/namespace", "xsi": XSI, **parent.nsmap}.get(prefix, "")
        if not namespace:
            raise RunError("Argument", f"The document does not declare the prefix of {name}. Leave it out.")
    try:
        if "{" not in local and name != "xmlns":
            return etree.QName(namespace or None, local).text
    except ValueError:
        pass
    raise RunError("Argument", f"{quoted(name)} cannot be a name in XML. Start with a letter, and use no spaces.")


class XmlSnapshot:
    """The values in a document at one moment, to compare with those of another."""

    def __init__(self, root: Element) -> None:
        self._labels = NodeLabels(root)
        self._values: dict[tuple[Element, str], str | None] = {}  # by element and attribute; None is xsi:nil
        for element in root.iter("*"):
            text = "".join([element.text or "", *(each.tail or "" for each in element)])
            self._values[element, ""] = None if is_nil(element) else text.strip(SPACE) if len(element) else text
            self._values |= {(element, str(name)): str(value) for name, value in element.items() if name != _NIL}

    def changes_to(self, later: XmlSnapshot) -> Iterator[tuple[str, Any, Any]]:
        """The label of each node that differs, with its old and its new value, either of which may be ABSENT."""
        for key in later._values | self._values:
            old, new = self._values.get(key, ABSENT), later._values.get(key, ABSENT)
            if old != new:
                element, attribute = key
                yield later._labels.of(element) + (attribute and f"/@{local_name(attribute)}"), old, new
