"""Short, readable names for what a policy knows only by XPath, class or number."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container

from engine.formats.brl.bindings import split_clr
from engine.language.syntax.lexer import TYPE_WORDS, is_keyword
from engine.model.documents import FactDeclaration
from engine.model.words import free_name

# A fact of such a name would hide something that rules are written with.
_RESERVED = frozenset(
    {"Assert", "Retract", "RetractByType", "Clear", "Run", "Exists", "Match", "FindFirst", "FindAll", "Range"}
    | {"Between", "Before", "After", "Power", "XmlHelper", "DateTime", "TimeSpan", "System", "datetime", "timespan"}
)
_LOCAL_NAME = re.compile(r"""\*\s*\[\s*local-name\(\)\s*=\s*["']([^"']+)["']""")
_FILTER = re.compile(r"""\[(?:[^\[\]"']|"[^"]*"|'[^']*')*\]""")


def fact_name(fact: FactDeclaration, taken: Container[str]) -> str:
    """The last step of the fact's path, with the steps before it where that is taken."""
    if fact.selector:
        path = [fact.document.rpartition(".")[2], *steps(fact.selector)]
    else:
        path = re.split(r"[.+]", fact.table or split_clr(fact.clr)[0])
    names = [word("".join(path[-size:]), "Fact") for size in (1, 2)]
    is_hiding = names[0] in _RESERVED or names[0].lower() in TYPE_WORDS or is_keyword(names[0])
    return free_name([f"{names[0]}Fact"] if is_hiding else names, taken)


def member_name(alias: str, source: str, type_: str, taken: Container[str]) -> str:
    """`type_` tells apart two members that read the same field."""
    name = word(next(reversed(steps(alias) or steps(source)), ""), "Value")
    return free_name([name, f"{name}As{type_.capitalize()}"] if type_ else [name], taken)


def slot_name(type_: str, instance: int, facts: Container[str]) -> str:
    name = f"{type_[0].lower()}{type_[1:]}{'_' * type_[-1].isdigit()}{instance}" if instance else f"{type_}Value"
    name = "text" if name == "stringValue" else name
    while name in facts:
        name = f"_{name}"
    return name


def steps(xpath: str) -> list[str]:
    """The name in each step of a path."""
    plain, removed = _LOCAL_NAME.subn(r"\1[", xpath)[0], 1
    while removed:
        plain, removed = _FILTER.subn("", plain)
    names = (each.rpartition(":")[2].strip("@*. ") for each in plain.rpartition("|")[2].split("/"))
    return [each for each in names if each and each != "text()"]


def word(text: str, otherwise: str) -> str:
    first, *rest = re.findall(r"\w+", unicodedata.normalize("NFC", text)) or [otherwise]
    joined: str = first + "".join(each[0].upper() + each[1:] for each in rest)
    return f"_{joined}" if joined[0].isdigit() else joined
