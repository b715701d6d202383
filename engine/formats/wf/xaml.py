"""The XAML of `.rules` files: its names, how it spells properties and .NET types, and the origins of what is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from engine.formats.markup.editing import ElementEdit, ElementOrigin, ItemT
from engine.formats.markup.tree import Element, ElementError
from engine.formats.markup.writing import Markup, NewElement, XmlLayout
from engine.language.syntax.lexer import MAX_TYPE_DEPTH
from engine.library.clr_types import MSCORLIB
from engine.model.documents import FileOrigin, Mode, NamedCondition, Rule, RuleSet
from engine.model.source import Source
from engine.model.syntax import ARRAY, Action, Opaque, TypeName

WORKFLOW = "http://schemas.microsoft.com/winfx/2006/xaml/workflow"
XAML = "http://schemas.microsoft.com/winfx/2006/xaml"
# Each of these two is followed by an assembly, which differs between versions of .NET.
CODE_DOM = "clr-namespace:System.CodeDom;"
SYSTEM = "clr-namespace:System;"
FRAMEWORK_CODE_DOM = f"{CODE_DOM}Assembly={MSCORLIB.replace('mscorlib', 'System')}"
FRAMEWORK_SYSTEM = f"{SYSTEM}Assembly={MSCORLIB}"

MODES: dict[str, Mode] = {"Full": "chaining", "UpdateOnly": "explicit", "None": "sequential"}
OPERATORS = {
    "Add": "+",
    "Subtract": "-",
    "Multiply": "*",
    "Divide": "/",
    "Modulus": "%",
    "BitwiseAnd": "&",
    "BitwiseOr": "|",
    "BooleanAnd": "and",
    "BooleanOr": "or",
    "ValueEquality": "==",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
}
CLAUSE_PROPERTIES = {"if": "Condition", "then": "ThenActions", "else": "ElseActions"}
EXTENSION_KEY = "QualifiedName"  # in a call's UserData
HOLDER = "Conditions"  # names the ruleset that stands in for none, in a file of named conditions
# WF's reader limits nesting, so a longer chain of `and` or `or` is stored as groups.
LONG_CHAIN = 100
NO_CONDITION = Opaque("condition", "")

_NULL = re.compile(r"\{\s*(?:([\w.-]+):)?Null(?:Extension)?\s*\}")

# An attribute's text, or the element named `Owner.Property`. Null properties are left out.
Properties: TypeAlias = dict[str, str | Element]

_NAME = re.compile(r"\s*([^\[\],*&\s][^\[\],*&]*)")
_ASSEMBLY = re.compile(r"\s*,([^\[\]]*)")
_ARITY = re.compile(r"`\d+")

_PREFIXES = {CODE_DOM: "ns0", SYSTEM: "ns1", XAML: "x"}


def properties(element: Element) -> Properties:
    """The properties of an element, whether attributes or children. Other children come under the name ""."""
    found: Properties = {}
    for name, value in element.attributes.items():
        if not (value[:1] == "{" and _NULL.fullmatch(value)):
            found[name] = unescaped(value)
    for child in element.children():
        found[child.name.partition(".")[2]] = child
    return found


def objects(found: Properties, name: str) -> list[Element]:
    """The elements that a property holds."""
    holder = found.get(name)
    if isinstance(holder, str):
        raise ElementError(f"{name} must be an element, not an attribute.")
    return [each for each in holder.children() if not _is_null(each)] if holder else []


def _is_null(element: Element) -> bool:
    return element.namespace == XAML and element.name in ("Null", "NullExtension")


def text_of(found: Properties, name: str) -> str | None:
    """A simple property, however it is spelled."""
    value = found.get(name)
    if not isinstance(value, Element):
        return value
    inner = next(iter(value.children()), value)
    return None if _is_null(inner) else unescaped(inner.text)


def unescaped(text: str) -> str:
    return text.removeprefix("{}")


def owner(namespace: str, name: str, attributes: Mapping[str, str | None], **held: Sequence[Markup]) -> NewElement:
    """An element with an `Owner.Property` child for each property that holds something."""
    holders = [NewElement(namespace, f"{name}.{each}", children=items) for each, items in held.items() if items]
    return NewElement(namespace, name, attributes, holders)


class XamlLayout(XmlLayout):
    """A layout with XAML's escapes, prefixes and null."""

    def _escaped(self, text: str) -> str:
        is_extension = text.startswith("{") and text.rstrip().endswith("}")
        return f"{{}}{text}" if is_extension or text.startswith("{}") else text

    def _usual_prefix(self, namespace: str) -> str:
        return _PREFIXES.get("".join(namespace.partition(";")[:2]), "")

    def _null(self, qualified: Callable[[str, str], str]) -> str:
        return f'"{{{qualified(XAML, "Null")}}}"'


class XamlEdit(ElementEdit):
    """An edit that knows that a property may be an attribute or a child element."""

    def set_attribute(self, name: str, value: str) -> None:
        if isinstance(holder := properties(self._element).get(name), Element):
            self._remove(holder.start, holder.end)
        super().set_attribute(name, value)

    def set_property(self, name: str, children: Sequence[Markup], untouched: Collection[int] = ()) -> None:
        """Makes these the elements of a property. Those that start at an `untouched` position stay too."""
        element = self._element
        holder = properties(element).get(name)
        if isinstance(holder, Element):
            edit = ElementEdit(holder, self._layout)
            edit.set_children(children, untouched)
            text = edit.text()
            is_emptied = not children and text.count("<") == 2 and holder.shape.parts
            if is_emptied:
                self._remove(holder.start, holder.end)
            else:
                self._replacements.append((holder.start, holder.end, text))
        elif children:
            self.remove_attribute(name)
            self._last.append(NewElement(element.namespace, f"{element.name}.{name}", {}, children))


def read_type(text: str) -> TypeName:
    """Reads a type name as .NET writes it, such as ``List`1[[System.String, mscorlib]][], mscorlib``."""
    type_, rest = _leading_type(text, 0, is_qualified=True)
    if rest.strip():
        raise ElementError
    return type_


def _leading_type(text: str, depth: int, *, is_qualified: bool) -> tuple[TypeName, str]:
    """The type at the start of the text, and the rest of the text. If it is qualified, an assembly may follow."""
    name = _NAME.match(text)
    if name is None or depth > MAX_TYPE_DEPTH // 2:
        raise ElementError
    rest = text[name.end() :]
    arguments: list[TypeName] = []
    if _ARITY.search(name[1]):
        while rest.startswith("," if arguments else "["):
            argument, rest = _argument(rest[1:].lstrip(), depth + 1)
            arguments.append(argument)
        rest = _after("]", rest)
    ranks = 0
    while rest.startswith(ARRAY):
        ranks, rest = ranks + 1, rest.removeprefix(ARRAY)
    if ranks > MAX_TYPE_DEPTH // 2:
        raise ElementError
    type_ = TypeName(_ARITY.sub("", name[1]).strip(), tuple(arguments))
    if is_qualified and (assembly := _ASSEMBLY.match(rest)):
        type_, rest = replace(type_, assembly=assembly[1].strip()), rest[assembly.end() :]
    for _ in range(ranks):
        type_ = TypeName(ARRAY, (type_,))
    return type_, rest


def _argument(text: str, depth: int) -> tuple[TypeName, str]:
    if not text.startswith("["):
        return _leading_type(text, depth, is_qualified=False)
    type_, rest = _leading_type(text[1:], depth, is_qualified=True)
    return type_, _after("]", rest)


def _after(sign: str, text: str) -> str:
    if not text.lstrip().startswith(sign):
        raise ElementError
    return text.lstrip()[1:]


def write_type(type_: TypeName) -> str:
    ranks = ""
    while type_.name == ARRAY:
        type_, ranks = type_.arguments[0], ranks + ARRAY
    name, assembly = type_.name, type_.assembly
    if type_.arguments:
        arguments = [write_type(each) for each in type_.arguments]
        listed = ",".join(f"[{each}]" if _has_assembly(each) else each for each in arguments)
        outer, plus, nested = name.partition("+") if name.startswith("System.") else (name, "", "")
        name = f"{outer}`{len(arguments)}{plus}{nested}[{listed}]"
    return f"{name}{ranks}, {assembly}" if assembly else name + ranks


def _has_assembly(text: str) -> bool:
    return "," in text.rpartition("]")[2]


def without_assemblies(type_: TypeName) -> TypeName:
    return TypeName(type_.name, tuple(map(without_assemblies, type_.arguments)))


@dataclass(frozen=True)
class WfFileOrigin(FileOrigin):
    """The origin of a document that was read from a `.rules` file."""

    ending = ".rules"

    source: Source = field(default_factory=Source)
    root: Element | None = None
    rulesets: tuple[RuleSet, ...] = ()
    code_dom: str = FRAMEWORK_CODE_DOM
    system: str = FRAMEWORK_SYSTEM
    type_spellings: dict[TypeName, str] = field(default_factory=dict)

    @property
    def workflow(self) -> str:
        return self.root.namespace if self.root else WORKFLOW

    @cached_property
    def layout(self) -> XamlLayout:
        return XamlLayout.of(self.source, self.root)


@dataclass(slots=True, eq=False)
class WfOrigin(ElementOrigin[ItemT]):
    """The origin of an item of a `.rules` file. `trees` holds the XML's nodes by part, whatever text is kept."""

    trees: dict[str, tuple[Action, ...]] = field(default_factory=dict)


def nodes_in_xml(item: Rule | NamedCondition) -> tuple[Action, ...]:
    """What the XML of an item's clauses said when it was read."""
    trees = item.origin.trees.values() if isinstance(item.origin, WfOrigin) else ()
    return tuple(node for nodes in trees for node in nodes)
