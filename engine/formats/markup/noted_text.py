"""Rules and declarations as the text of a note."""

from __future__ import annotations

from engine.formats.ruleset.reading import read_ruleset_file
from engine.formats.ruleset.writing import document_text
from engine.model.documents import Document, RuleSet
from engine.model.source import Source


def note_text(ruleset: RuleSet) -> str:
    return document_text(Document((ruleset,)), brief=True).replace("\r\n", "\n").rstrip("\n")


def noted_ruleset(text: str, first_line: int = 1) -> RuleSet:
    return next(iter(read_ruleset_file(Source(text), first_line).rulesets), RuleSet(""))
