"""The rule book: a ruleset in plain language, as a page to read and sign."""

from __future__ import annotations

import json
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import resources
from itertools import count, product
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from engine.background import paced
from engine.formats.plain_language.sentences import Paraphraser, term_title, type_words
from engine.language.ordering import firing_order
from engine.language.periods import period_words
from engine.language.syntax.cells import BLANKS
from engine.language.terms import missing_vocabularies, used_terms
from engine.model.documents import FactDeclaration, Rule, RuleSet, Scenario, Vocabulary
from engine.model.folders import SEPARATOR, lineage, name_of, parent_of
from engine.model.matrices import Matrix
from engine.model.outline import Outline
from engine.model.settings import EFFECTIVE, PRIORITY, SETTINGS
from engine.model.tables import DecisionTable, Row
from engine.model.words import counted, table_summary

_CELLS_IN_A_PIECE = 1200
_MOST_COLUMNS = 7
_MOST_IN_CONTENTS = 40  # of more rules, the contents list only the folders and the tables
_WITH_FACTS = "Test facts, and what is expected of them."
_WITHOUT_FACTS = "What each test expects. Its facts are left out, as they may be personal data."
_BY_FOLDER = "They are set out by folder. Each has its number in the firing order, which follows them."
_MODES = {
    "chaining": "Rules are tried in this order. A rule is tried again whenever something that it tests is changed.",
    "explicit": "Rules are tried in this order. A rule is tried again only when an action asks for a recheck.",
    "sequential": "Each rule is tried once, in this order.",
    "inference": "A rule acts once for each match among the facts. Where several could act, they go in this order.",
}


PAGE_ENDINGS = {".pdf": "PDF document", ".html": "Web page"}

# The parts that a book can have, by the names that choose them.
BOOK_PARTS = {
    "contents": "Contents",
    "rules": "Rules",
    "periods": "Periods",
    "conditions": "Named conditions",
    "terms": "Terms",
    "types": "Fact types",
    "scenarios": "Scenarios",
    "sign-off": "Sign-off",
}


class BookPiece(NamedTuple):
    """HTML that should stay on one printed page, if it fits."""

    html: str
    starts_page: bool = False
    anchor: str = ""  # by which the contents refer to it
    paged: Callable[[Mapping[str, int]], str] | None = None  # its HTML, given the page of each anchor


class _Passage(NamedTuple):
    """A piece's HTML, with the depth and the title of each heading in it that the contents list."""

    html: str
    headings: tuple[tuple[int, str], ...] = ()


def book_html(
    rulesets: Sequence[RuleSet], state: str = "", *, with_facts: bool = False, parts: Container[str] = BOOK_PARTS
) -> str:
    """The rule book as one web page.

    `state` is where the version stands in a repository, such as "published". `with_facts` adds the scenarios' facts.
    """
    pieces = book_pieces(rulesets, state, with_facts=with_facts, parts=parts)
    return web_page(f"{', '.join(each.name for each in rulesets)}: rule book", pieces)


def web_page(title: str, pieces: Iterable[BookPiece]) -> str:
    return str(page_macros().page(title, pieces))


def book_style() -> str:
    return str(page_macros().style())


def book_pieces(
    rulesets: Sequence[RuleSet], state: str = "", *, with_facts: bool = False, parts: Container[str] = BOOK_PARTS
) -> Iterator[BookPiece]:
    """The book in pieces, for a printer to lay out."""
    macros, anchors = page_macros(), (f"p{each}" for each in count(1))
    for ruleset in rulesets:
        notes = [state, *_setting_notes(ruleset)]
        yield BookPiece(macros.title(ruleset, notes, missing_vocabularies(ruleset)), starts_page=True)
        body, entries = list[BookPiece](), list[tuple[int, str, str]]()
        for html, headings in paced(_passages(ruleset, with_facts, parts)):
            body.append(BookPiece(html, anchor=next(anchors) if headings else ""))
            entries += ((*each, body[-1].anchor) for each in headings)
        if "contents" in parts and body:
            yield BookPiece(macros.contents(entries, {}), paged=partial(macros.contents, entries))
            body[0] = body[0]._replace(starts_page=True)
        yield from body


def _passages(ruleset: RuleSet, with_facts: bool, parts: Container[str]) -> Iterator[_Passage]:
    macros, reader = page_macros(), Paraphraser(ruleset)
    rules = [ruleset.rules[each] for each in firing_order(ruleset.rules, ruleset.mode)]
    outline = Outline(replace(ruleset, rules=tuple(rules), conditions=()))
    listed = _by_folder(rules, outline)
    is_in_order = listed == sorted(listed)
    conditions = (macros.item(each.name, [], "", reader.sentences(each)) for each in ruleset.conditions)
    scenarios = (
        macros.item(each.name, [], "", [each for each in _scenario(reader, each, with_facts) if each[1]])
        for each in ruleset.scenarios
        if with_facts or each.expectations
    )
    unread = (macros.item(each.message, [], each.text, []) for each in ruleset.unread)
    # Each has its part, a title if not that part's, an introduction and its pieces.
    sections: list[tuple[str, str, str, Iterable[_Passage | str]]] = [
        ("rules", "", _MODES[ruleset.mode] if is_in_order else _BY_FOLDER, _rules(reader, rules, listed, outline)),
        ("rules", "Firing order", _MODES[ruleset.mode], () if is_in_order else _firing_order(rules)),
        ("periods", "", f"These rules act only when {ruleset.dated_by} lies in their period.", _periods(rules)),
        ("conditions", "", "", conditions),
        ("terms", "", "", _terms(ruleset, reader)),
        ("types", "", "", _types(ruleset)),
        ("scenarios", "", _WITH_FACTS if with_facts else _WITHOUT_FACTS, scenarios),
        ("", "Not read", "These lines could not be read, so the ruleset does not run.", unread),
        (
            "sign-off",
            "",
            f"The rules of {ruleset.name} {ruleset.version}".strip() + ", as set out above.",
            [macros.sign_off()],
        ),
    ]
    for part, title, introduction, pieces in sections:
        for number, piece in enumerate(pieces if not part or part in parts else ()):
            html, headings = piece if isinstance(piece, _Passage) else (piece, ())
            if not number:
                name = title or BOOK_PARTS[part]
                html, headings = macros.heading(name, introduction) + html, ((0, name), *headings)
            yield _Passage(html, headings)


@cache
def page_macros() -> Any:
    """The macros of book.jinja. They escape whatever they are given."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(resources.files(__package__).joinpath("book.jinja").read_text("utf-8")).module


def _by_folder(rules: Sequence[Rule], outline: Outline) -> list[int]:
    """The rules' indexes. A folder's own come before its folders, or they would seem to be under the last of those."""
    folders = ["", *(each for each in outline.entries() if isinstance(each, str))]
    places = {folder: place for place, folder in enumerate(folders)}
    return sorted(range(len(rules)), key=lambda at: places[rules[at].folder])


def _rules(
    reader: Paraphraser, rules: Sequence[Rule], listed: Sequence[int], outline: Outline
) -> Iterator[_Passage | str]:
    """The rules' pieces. A folder's heading is part of its first rule's, so that it never ends a page."""
    headed: set[str] = set()
    for at in listed:
        rule, headings, entries = rules[at], "", list[tuple[int, str]]()
        for depth, folder in enumerate(lineage(rule.folder)):
            if folder not in headed:
                headed.add(folder)
                above = f"{parent_of(folder)}{SEPARATOR}".replace(SEPARATOR, f" {SEPARATOR} ") if depth else ""
                headings += page_macros().folder(above, name_of(folder), counted(outline.sizes[folder], "rule"), depth)
                entries.append((depth + 1, name_of(folder)))
        if len(rules) <= _MOST_IN_CONTENTS or rule.table:
            entries.append((len(lineage(rule.folder)) + 1, f"{at + 1}. {rule.name}"))
        pieces = _rule(reader, at + 1, rule)
        yield _Passage(headings + next(pieces), tuple(entries))
        yield from pieces


def _firing_order(rules: Sequence[Rule]) -> Iterator[str]:
    headings = "Number", "Rule", "Folder", "Priority"
    rows = [
        (number, each.name if each.active else f"{each.name} (switched off)", each.folder, each.priority)
        for number, each in enumerate(rules, 1)
    ]
    return _long_grid(headings, rows)


def _periods(rules: Sequence[Rule]) -> Iterator[str]:
    rows = [(at, each.name, period_words(each.effective)) for at, each in enumerate(rules, 1) if each.effective]
    return _long_grid(("Number", "Rule", "In effect"), rows)


def _long_grid(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    size = _CELLS_IN_A_PIECE // len(headings)
    return (page_macros().grid("", headings, rows[start : start + size]) for start in range(0, len(rows), size))


def _rule(reader: Paraphraser, number: int, rule: Rule) -> Iterator[str]:
    notes = [PRIORITY.phrase.format(rule.priority), *_setting_notes(rule)]
    if rule.table:
        notes += [table_summary(rule.table), *_setting_notes(rule.table)]
    title, depth = f"{number}. {rule.name}", len(lineage(rule.folder))
    head = page_macros().item(title, notes, rule.description, reader.sentences(rule), not rule.active, depth)
    grids = table_grids(reader, rule)
    yield head + next(grids, "")
    yield from grids


def _setting_notes(item: object) -> list[str]:
    """The phrases of the settings that the item states, but for the priority, which every rule shows."""
    stated = (each for each in SETTINGS[type(item)] if each.phrase and each is not PRIORITY and each.is_stated_in(item))
    values = ((each, each.value_in(item)) for each in stated)
    return [each.phrase.format(period_words(value) if each is EFFECTIVE else value) for each, value in values]


def table_grids(reader: Paraphraser, rule: Rule) -> Iterator[str]:
    """The HTML tables for a rule's decision table: as a matrix if it is one, unless that would hide which row wins."""
    if (table := rule.table) is None:
        return iter(())
    subjects, readers = [reader.column(each) for each in table.columns], reader.cell_readers(rule)
    with suppress(ValueError):
        matrix = Matrix(table)
        is_faithful = matrix.is_in_order or table.policy.refuses_overlap or table.policy.totals
        if table.rows and is_faithful and len(matrix.keys) < _MOST_COLUMNS - 1 and not table.policy.is_ranked:
            return _matrix_grids(rule.name, table, matrix, subjects, readers)
    return _row_grids(rule.name, table, subjects, readers)


def _matrix_grids(
    name: str, table: DecisionTable, matrix: Matrix, subjects: Sequence[str], readers: Sequence[Callable[[str], str]]
) -> Iterator[str]:
    """A matrix that is too wide for a page goes on below, with its left columns again."""

    def cell(line: Row, value: str) -> str:
        if (at := matrix.rows.get((line, value))) is None:
            return "no row"
        labels = {each: f"{subjects[each]}: " if matrix.results[1:] else "" for each in matrix.results}
        lines = [label + readers[each](table.rows[at][each]) for each, label in labels.items()]
        return "\n".join([*lines, f"({table.note(at)})"] if table.note(at) else lines)

    results = ", ".join(subjects[each] for each in matrix.results)
    order = " Read it column by column." if matrix.is_by_column else ""
    width, size = _MOST_COLUMNS + 1 - len(matrix.keys), _CELLS_IN_A_PIECE // _MOST_COLUMNS
    for left, top in product(range(0, len(matrix.values), width), range(0, len(matrix.lines), size)):
        values = matrix.values[left : left + width]
        rows = [
            [*(readers[at](text) for at, text in zip(matrix.keys, line, strict=True)), *(cell(line, e) for e in values)]
            for line in matrix.lines[top : top + size]
        ]
        caption = f"{name}, continued" if left or top else f"The cells give {results}. {table.policy.sentence}{order}"
        across = [*map(readers[matrix.across], values)]
        yield page_macros().matrix(caption, [subjects[at] for at in matrix.keys], subjects[matrix.across], across, rows)


def _row_grids(
    name: str, table: DecisionTable, subjects: Sequence[str], readers: Sequence[Callable[[str], str]]
) -> Iterator[str]:
    """A table that is too wide for a page lists each row's tests and results, in place of its columns."""
    is_wide = len(table.columns) > _MOST_COLUMNS
    subjects = [f"{e}, ranked {c.ranks}" if c.ranks else e for c, e in zip(table.columns, subjects, strict=True)]
    headings = [f"{column.part.capitalize()} {each}" for column, each in zip(table.columns, subjects, strict=True)]

    def cells(row: Row) -> list[str]:
        if not is_wide:
            return [read(cell) for read, cell in zip(readers, row, strict=True)]
        filled = [each for each in zip(table.columns, subjects, readers, row, strict=True) if each[3] not in BLANKS]
        return [
            "\n".join(f"{subject}: {read(cell)}" for column, subject, read, cell in filled if column.part == part)
            or ("any" if part == "if" else "no change")
            for part in ("if", "then")
        ]

    size = _CELLS_IN_A_PIECE // (len(table.columns) + 1) + 1
    for start in range(0, len(table.rows) or 1, size):
        rows = [(number, *cells(row)) for number, row in enumerate(table.rows[start : start + size], start + 1)]
        rows = [(*each, table.note(at)) for at, each in enumerate(rows, start)] if table.notes else rows
        caption = f"{name}, continued" if start else table.policy.sentence
        yield page_macros().grid(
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
            yield page_macros().item(term_title(term), source + notes, term.description, reader.sentences(term))
        for values in holder.value_sets:
            allowed = [("allows", [reader.cell("if", values.test)])]
            yield page_macros().item(values.name, [*source, type_words(values.type)], values.description, allowed)


def _types(ruleset: RuleSet) -> Iterator[str]:
    for enum in ruleset.enums:
        yield page_macros().item(enum.name, [], "", [("one of", [", ".join(name for name, _ in enum.values)])])
    for fact in ruleset.facts:
        rows = [
            (".".join(each.path), type_words(each.type) if each.type else "", each.default or "")
            for each in fact.members
        ]
        grid = page_macros().grid("", ("Member", "Type", "Default"), rows) if rows else ""
        yield page_macros().item(fact.name, _fact_notes(fact), "", []) + grid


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
