"""What we keep in XML comments, since Microsoft's tools refuse any element or attribute that is not their own."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from engine.formats.markup.tree import Element
from engine.model.documents import Document, NamedCondition, Rule, RuleSet
from engine.model.source import Source, with_plain_newlines

DECLARATIONS = "declarations"
AS_TYPED = "terms and tables"
RULE_FOLDER = "rule folder"

NotedT = TypeVar("NotedT", bound=Rule | NamedCondition)

_NOTE = re.compile(r"rule-composer ([\w ]+):\n(.*)\n", re.DOTALL)
# A comment cannot hold `--` or control characters, and XML does not read character references in it. We do.
_UNSAFE = re.compile(r"(?<=-)-|&(?=#)|[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#([0-9]{1,6}|10[0-9]{5});")


class Note(NamedTuple):
    """A comment of ours, with its position in the file."""

    label: str
    text: str
    start: int
    end: int


def is_note(comment: str) -> bool:
    return bool(_NOTE.fullmatch(comment))


def notes_in(element: Element) -> list[Note]:
    return [
        Note(match[1], _unescaped(match[2]), start, end)
        for comment, start, end in element.comments()
        if (match := _NOTE.fullmatch(comment))
    ]


def find_note(element: Element, label: str) -> Note | None:
    return next((each for each in notes_in(element) if each.label == label), None)


def note_xml(label: str, text: str, newline: str) -> str:
    safe = _UNSAFE.sub(lambda character: f"&#{ord(character[0])};", text)
    return f"<!--rule-composer {label}:\n{safe}\n-->".replace("\n", newline)


def split_last_note(xml: str) -> tuple[str, str | None]:
    """A file's text without the note of terms and tables that may end it, and the note's text."""
    start = xml.rfind(f"<!--rule-composer {AS_TYPED}:")
    comment, end, rest = xml[start + len("<!--") :].partition("-->") if start >= 0 else ("", "", "")
    match = _NOTE.fullmatch(with_plain_newlines(comment)) if end and not rest.strip() else None
    return (xml[:start], _unescaped(match[2])) if match else (xml, None)


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda reference: chr(int(reference[1])), text)


def note_text(ruleset: RuleSet) -> str:
    """Rules and declarations as the text of a note."""
    from engine.formats.ruleset.writing import document_text  # most of Microsoft's files have no notes

    return document_text(Document((ruleset,)), brief=True).replace("\r\n", "\n").rstrip("\n")


def noted_ruleset(text: str, first_line: int = 1) -> RuleSet:
    """What the text of a note says."""
    from engine.formats.ruleset.reading import read_ruleset_file

    return next(iter(read_ruleset_file(Source(text), first_line).rulesets), RuleSet(""))


def with_stored_clauses(noted: NotedT, stored: Rule | NamedCondition) -> NotedT:
    """An item from a note, with the XML's own clause wherever the note only repeats it, since nobody typed that."""
    from engine.language.syntax.printer import Printer

    printer = Printer(RuleSet(""))
    clauses = zip(("condition", "then", "otherwise"), noted.clauses.values(), stored.clauses.values(), strict=False)
    repeated: dict[str, Any] = {name: read for name, typed, read in clauses if typed.text == printer.text(read)}
    return replace(noted, **repeated)
