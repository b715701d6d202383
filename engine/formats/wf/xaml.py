"""The names that `.rules` files use, and how their XAML spells properties and values."""

from __future__ import annotations

import re
from typing import TypeAlias

from engine.formats.markup.tree import Element, NotUnderstood
from engine.library.clr_types import MSCORLIB
from engine.model.documents import Mode
from engine.model.syntax import Opaque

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


def properties(element: Element) -> Properties:
    """Children that are not properties come under the name ""."""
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
        raise NotUnderstood(f"{name} must be an element, not an attribute.")
    return [each for each in holder.children() if not is_null(each)] if holder else []


def is_null(element: Element) -> bool:
    return element.namespace == XAML and element.name in ("Null", "NullExtension")


def text_of(found: Properties, name: str) -> str | None:
    """A simple property, however it is spelled."""
    value = found.get(name)
    if not isinstance(value, Element):
        return value
    inner = next(iter(value.children()), value)
    return None if is_null(inner) else unescaped(inner.text)


def unescaped(text: str) -> str:
    return text.removeprefix("{}")


def escaped(text: str) -> str:
    return f"{{}}{text}" if text.startswith("{}") or (text.startswith("{") and text.rstrip().endswith("}")) else text
