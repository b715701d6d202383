"""The rule book: a ruleset in plain language, as a page to read and sign."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from engine.formats.plain_language.sentences import Paraphraser, term_title, type_words
from engine.language.ordering import firing_order
from engine.language.periods import period_words
from engine.language.syntax.cells import BLANKS
from engine.language.terms import missing_vocabularies, used_terms
from engine.model.documents import FactDeclaration, Rule, RuleSet, Scenario, Vocabulary
from engine.model.folders import SEPARATOR, lineage, name_of, parent_of
from engine.model.outline import Outline
from engine.model.settings import EFFECTIVE, PRIORITY, SETTINGS
from engine.model.tables import DecisionTable, Row
from engine.model.words import counted, table_summary

_CELLS_IN_A_PIECE = 1200
_MOST_COLUMNS = 7
_WITH_FACTS = "Test facts, and what is expected of them."
_WITHOUT_FACTS = "What each test expects. Its facts are left out, as they may be personal data."
_BY_FOLDER = "They are set out by folder. Each has its number in the firing order, which follows them."
_MODES = {
    "chaining": "Rules are tried in this order. A rule is tried again whenever something that it tests is changed.",
    "explicit": "Rules are tried in this order. A rule is tried again only when an action asks for a recheck.",
    "sequential": "Each rule is tried once, in this order.",
    "inference": "A rule acts once for each match among the facts. Where several could act, they go in this order.",
}


class BookPiece(NamedTuple):
    """HTML that should stay on one printed page, if it fits."""

    html: str
    starts_page: bool = False


def book_html(rulesets: Sequence[RuleSet], state: str = "", *, with_facts: bool = False) -> str:
    """The rule book as one web page.

    `state` is where the version stands in a repository, such as "published". `with_facts` adds the scenarios' facts.
    """
    pieces = (piece.html for each in rulesets for piece in book_pieces(each, state, with_facts=with_facts))
    return str(_macros().page(", ".join(each.name for each in rulesets), pieces))


def book_style() -> str:
    return str(_macros().style())


def book_pieces(ruleset: RuleSet, state: str = "", *, with_facts: bool = False) -> Iterator[BookPiece]:
    """One ruleset's part of the book, in pieces for a printer to lay out."""
    macros, reader = _macros(), Paraphraser(ruleset)
    rules = [ruleset.rules[each] for each in firing_order(ruleset.rules, ruleset.mode)]
    outline = Outline(replace(ruleset, rules=tuple(rules), conditions=()))
    listed = _by_folder(rules, outline)
    is_in_order = listed == sorted(listed)
    notes = [state, *_setting_notes(ruleset)]
    yield BookPiece(macros.title(ruleset, notes, missing_vocabularies(ruleset)), starts_page=True)
    sections: dict[tuple[str, str], Iterator[str]] = {
        ("Rules", _MODES[ruleset.mode] if is_in_order else _BY_FOLDER): _rules(reader, rules, listed, outline),
        ("Firing order", _MODES[ruleset.mode]): iter(()) if is_in_order else _firing_order(rules),
        ("Named conditions", ""): (
            macros.item(each.name, [], "", reader.sentences(each)) for each in ruleset.conditions
        ),
        ("Terms", ""): _terms(ruleset, reader),
        ("Fact types", ""): _types(ruleset),
        ("Scenarios", _WITH_FACTS if with_facts else _WITHOUT_FACTS): (
            macros.item(each.name, [], "", [each for each in _scenario(reader, each, with_facts) if each[1]])
            for each in ruleset.scenarios
            if with_facts or each.expectations
        ),
        ("Not read", "These lines could not be read, so the ruleset does not run."): (
            macros.item(each.message, [], each.text, []) for each in ruleset.unread
        ),
    }
    for (title, introduction), pieces in sections.items():
        for number, piece in enumerate(pieces):
            yield BookPiece(piece if number else macros.heading(title, introduction) + piece)
    yield BookPiece(macros.sign_off(ruleset))


@cache
def _macros() -> Any:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(resources.files(__package__).joinpath("book.jinja").read_text("utf-8")).module


def _by_folder(rules: Sequence[Rule], outline: Outline) -> list[int]:
    """The rules' indexes. A folder's own come before its folders, or they would seem to be under the last of those."""
    folders = ["", *(each for each in outline.entries() if isinstance(each, str))]
    places = {folder: place for place, folder in enumerate(folders)}
    return sorted(range(len(rules)), key=lambda at: places[rules[at].folder])


def _rules(reader: Paraphraser, rules: Sequence[Rule], listed: Sequence[int], outline: Outline) -> Iterator[str]:
    """The rules' pieces. A folder's heading is part of its first rule's, so that it never ends a page."""
    headed: set[str] = set()
    for at in listed:
        headings = ""
        for depth, folder in enumerate(lineage(rules[at].folder)):
            if folder not in headed:
                headed.add(folder)
                above = f"{parent_of(folder)}{SEPARATOR}".replace(SEPARATOR, f" {SEPARATOR} ") if depth else ""
                headings += _macros().folder(above, name_of(folder), counted(outline.sizes[folder], "rule"), depth)
        pieces = _rule(reader, at + 1, rules[at])
        yield headings + next(pieces)
        yield from pieces


def _firing_order(rules: Sequence[Rule]) -> Iterator[str]:
    headings = "Number", "Rule", "Folder", "Priority"
    rows = [
        (number, each.name if each.active else f"{each.name} (switched off)", each.folder, each.priority)
        for number, each in enumerate(rules, 1)
    ]
    size = _CELLS_IN_A_PIECE // len(headings)
    return (_macros().grid("", headings, rows[start : start + size]) for start in range(0, len(rows), size))


def _rule(reader: Paraphraser, number: int, rule: Rule) -> Iterator[str]:
    notes = [PRIORITY.phrase.format(rule.priority), *_setting_notes(rule)]
    if rule.table:
        notes += [table_summary(rule.table), *_setting_notes(rule.table)]
    title, depth = f"{number}. {rule.name}", len(lineage(rule.folder))
    head = _macros().item(title, notes, rule.description, reader.sentences(rule), not rule.active, depth)
    grids = _grids(reader, rule.name, rule.table) if rule.table else iter(())
    yield head + next(grids, "")
    yield from grids


def _setting_notes(item: object) -> list[str]:
    """The phrases of the settings that the item states, but for the priority, which every rule shows."""
    stated = (each for each in SETTINGS[type(item)] if each.phrase and each is not PRIORITY and each.is_stated_in(item))
    values = ((each, each.value_in(item)) for each in stated)
    return [each.phrase.format(period_words(value) if each is EFFECTIVE else value) for each, value in values]


def _grids(reader: Paraphraser, name: str, table: DecisionTable) -> Iterator[str]:
    """The HTML tables for a decision table. One too wide for a page lists each row's tests and results instead."""
    subjects, read = [reader.column(each) for each in table.columns], cache(reader.cell)
    is_wide = len(table.columns) > _MOST_COLUMNS
    subjects = [f"{e}, ranked {c.ranks}" if c.ranks else e for c, e in zip(table.columns, subjects, strict=True)]
    headings = [f"{column.part.capitalize()} {each}" for column, each in zip(table.columns, subjects, strict=True)]

    def cells(row: Row) -> list[str]:
        if not is_wide:
            return [read(column.part, cell) for column, cell in zip(table.columns, row, strict=True)]
        filled = [each for each in zip(table.columns, subjects, row, strict=True) if each[2] not in BLANKS]
        return [
            "\n".join(f"{subject}: {read(part, cell)}" for column, subject, cell in filled if column.part == part)
            or read(part, "")
            for part in ("if", "then")
        ]

    size = _CELLS_IN_A_PIECE // (len(table.columns) + 1) + 1
    for start in range(0, len(table.rows) or 1, size):
        rows = [(number, *cells(row)) for number, row in enumerate(table.rows[start : start + size], start + 1)]
        rows = [(*each, table.note(at)) for at, each in enumerate(rows, start)] if table.notes else rows
        caption = f"{name}, continued" if start else table.policy.sentence
        yield _macros().grid(
            caption, ["Row", *(("If", "Then") if is_wide else headings), *["Note"] * bool(table.notes)], rows
        )


def _terms(ruleset: RuleSet, reader: Paraphraser) -> Iterator[str]:
    """The entries for a ruleset's own terms and value sets, and for those of its vocabularies that it uses."""
    used = {id(each) for each in (*ruleset.terms, *used_terms(ruleset), *reader.imported_terms(ruleset.rules))}
    holders: list[RuleSet | Vocabulary] = [ruleset, *ruleset.shared]
    for holder in holders:
        source = [] if holder is ruleset else [f"From {holder.name} {holder.version}".strip()]
        terms = [each for each in holder.terms if id(each) in used]
        for term in terms:
            notes = [f"{each.name}: {type_words(each.type)}" for each in term.parameters]
            yield _macros().item(term_title(term), source + notes, term.description, reader.sentences(term))
        for values in holder.value_sets:
            allowed = [("allows", [reader.cell("if", values.test)])]
            yield _macros().item(values.name, [*source, type_words(values.type)], values.description, allowed)


def _types(ruleset: RuleSet) -> Iterator[str]:
    for enum in ruleset.enums:
        yield _macros().item(enum.name, [], "", [("one of", [", ".join(name for name, _ in enum.values)])])
    for fact in ruleset.facts:
        rows = [
            (".".join(each.path), type_words(each.type) if each.type else "", each.default or "")
            for each in fact.members
        ]
        grid = _macros().grid("", ("Member", "Type", "Default"), rows) if rows else ""
        yield _macros().item(fact.name, _fact_notes(fact), "", []) + grid


def _fact_notes(fact: FactDeclaration) -> list[str]:
    notes = {"A kind of": fact.base, "XML document": fact.document, "Table": fact.table, ".NET class": fact.clr}
    return [f"{label} {value.partition(',')[0]}" for label, value in notes.items() if value]


def _scenario(reader: Paraphraser, scenario: Scenario, with_facts: bool) -> list[tuple[str, list[str]]]:
    expected = ("expect", [reader.expectation(each) for each in scenario.expectations])
    if not with_facts:
        return [expected]
    given = [scenario.given]
    with suppress(ValueError, RecursionError):
        facts = json.loads(scenario.given, parse_float=_Digits, parse_int=_Digits)
        given = [f"{name}: {_fact_words(value)}" for name, value in facts.items()] if isinstance(facts, dict) else given
    return [("given", given), expected]


class _Digits(str):
    """A number as it was written."""


def _fact_words(value: object) -> str:
    match value:
        case _Digits():
            return value
        case dict():
            return f"({', '.join(f'{name}: {_fact_words(each)}' for name, each in value.items())})"
        case list():
            return f"[{', '.join(map(_fact_words, value))}]" if value else "none"
    return "no value" if value is None else json.dumps(value, ensure_ascii=False)
