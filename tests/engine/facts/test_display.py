"""Values as people write them, and the display formats of members on their way through files."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from openpyxl import Workbook

import engine
from composer.document.type_changes import applied, type_changes, with_proposal_noted
from engine.analysis.comparison import compare
from engine.analysis.merging import merge
from engine.facts.declarations import with_formats
from engine.facts.display import display_text, exact_text, is_rounded
from engine.facts.proposing import propose
from engine.formats.files import read_bytes
from engine.formats.registry import BRL, READABLE
from engine.formats.ruleset.writing import document_text
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.library.excel_formats import FormatError, excel_format, format_fault
from engine.model.documents import Document
from engine.model.types import BOOL, DATETIME, DECIMAL, DOUBLE, INT, STRING, TIMESPAN, ListType
from engine.repository.repository import Repository
from tests.support import STORED, checked, document

QUOTE = STORED / "display-formats" / "quote.ruleset"
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
MOMENT = "2026-04-06T14:05:09.25"


@pytest.mark.parametrize(
    ("number", "shown", "text", "rounds"),
    [
        ("1234.565", "£#,##0.00", "£1,234.57", True),
        ("-1234.5", '"£"#,##0.00', "-£1,234.50", False),
        ("0.05", "0%", "5%", False),
        ("0.055", "0%", "6%", True),
        ("5", '0.0"%"', "5.0%", False),
        ("1234.5", "#,##0.00\\ [$€-407]", "1,234.50 €", False),
        ("-3", "#,##0.00;[Red]#,##0.00", "-3.00", False),
        ("-3", "0;;", "-3", False),
        ("0", "0;;", "0", False),
        ("0", "#,###", "0", False),
        ("-1234.5", ACCOUNTING, "$(1,234.50)", False),
        ("0", ACCOUNTING, "$-", False),
        ("0.001", ACCOUNTING, "$0.00", True),
        ("0", '0.00;-0.00;"nil"', "nil", False),
        ("1250000", '0.0,,"m"', "1.3m", True),
        ("1200000", '#,##0,"k"', "1,200k", False),
        ("12345", "0.00E+00", "1.23E+04", True),
        ("2.50", 'General" kg"', "2.50 kg", False),
        ("42", "00000", "00042", False),
        ("79228162514264337593543950335", "#,##0", "79,228,162,514,264,337,593,543,950,335", False),
    ],
)
def test_numbers(number, shown, text, rounds):
    value = Decimal(number)
    assert (display_text(value, DECIMAL, shown), is_rounded(value, DECIMAL, shown)) == (text, rounds)
    assert exact_text(value, DECIMAL, shown) == (number if rounds else text)


@pytest.mark.parametrize(
    ("value", "type_", "shown", "text", "rounds"),
    [
        ("2026-04-16T00:00:00", DATETIME, "", "16 Apr 2026", False),
        (datetime(2026, 4, 16, 10), DATETIME, "", "16 Apr 2026 10:00", False),
        (MOMENT, DATETIME, "", "6 Apr 2026 14:05:09.25", False),
        ("2026-04-16T23:30:00+02:00", DATETIME, "", "16 Apr 2026 23:30 +02:00", False),
        ("2026-04-06", DATETIME, "dd/mm/yyyy", "06/04/2026", False),
        ("2026-04-06", DATETIME, "mmm yy", "Apr 26", True),
        (MOMENT, DATETIME, "[$-409]dddd, mmmm d, yyyy;@", "Monday, April 6, 2026", True),
        (MOMENT, DATETIME, "h:mm AM/PM", "2:05 PM", True),
        (MOMENT, DATETIME, "yyyy-mm-dd hh:mm:ss.00", "2026-04-06 14:05:09.25", False),
        (timedelta(hours=36, minutes=5), TIMESPAN, "h:mm", "36:05", False),
        ("-01:02:03", TIMESPAN, "[mm]:ss", "-62:03", False),
        ("soon", DATETIME, "d mmm", "soon", False),
        (0.1 + 0.2, DOUBLE, "", "0.30000000000000004", False),
        (float("nan"), DOUBLE, "0.00", "NaN", False),
        (Decimal("12.50"), DECIMAL, "d mmm", "12.50", False),
        (2026, INT, "", "2026", False),
        (True, BOOL, "0", "yes", False),
        (None, DECIMAL, "0", "null", False),
        ([], ListType(STRING), "", "none", False),
        (["a", "b, c"], ListType(STRING), "", "a; b, c", False),
        ([1, Decimal("2.5")], ListType(DECIMAL), "£0", "£1, £3", True),
    ],
)
def test_other_values(value, type_, shown, text, rounds):
    assert (display_text(value, type_, shown), is_rounded(value, type_, shown)) == (text, rounds)


@pytest.mark.parametrize(
    "shown", ["# ?/?", "[>100]0;0.0", '0 "kg', "0 kg", "0 days", ";;;", "@", "#.##0,00", "0\\", '0 "\x01"']
)
def test_a_format_that_cannot_be_shown_is_a_warning_and_the_rules_still_run(shown):
    ruleset = document("fact Order\n    Total: decimal", "this Order").rulesets[0]
    fact = ruleset.facts[0]
    found = check(replace(ruleset, facts=(replace(fact, members=(replace(fact.members[0], shown=shown),)),)))
    (warning,) = found.diagnostics
    assert (warning.severity, warning.place.line, found.root.members["Total"].shown) == ("warning", 7, "")
    assert format_fault(shown) in warning.message


def test_any_text_is_refused_or_shows_any_value():
    chance = random.Random(15)
    pieces = [*'0#?.,%;@"\\_*[]$€-/: dmyhs', "E+00", "AM/PM", "[h]", "General", "[Red]", "0.00", "mm"]
    values = [(Decimal("-1234.5"), DECIMAL), (0, INT), (1e300, DOUBLE), (MOMENT, DATETIME), ("1.02:03:04", TIMESPAN)]
    for _ in range(4000):
        shown = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        with suppress(FormatError):
            excel_format(shown)
            for value, type_ in values:
                assert exact_text(value, type_, shown), shown
                display_text(value, type_, shown)


def formats(ruleset):
    found = check(ruleset)
    facts = found.fact_types.values() if ruleset.mode == "inference" else [found.root]
    return {name: each.shown for fact in facts for name, each in fact.members.items() if each.shown}


@pytest.mark.parametrize("is_save", [True, False])
@pytest.mark.parametrize("format_", READABLE, ids=lambda each: each.name)
def test_every_file_format_keeps_them(format_, is_save):
    header, order = ("mode inference", "Order.") if format_ is BRL else ("this Order", "")
    body = 'fact Order\n    clr "Shop.Order, Shop"\n    Fee: decimal shown "£0.00;--0 \\"<&>\\""\n    Due: int = 0\n'
    written = document(f'{body}rule "R"\n    if {order}Fee > 1\n    then {order}Due = 2', header)
    read = read_bytes(document_bytes(written, format_.ending, keep_drafts=is_save), f"a{format_.ending}")
    assert formats(read.rulesets[0]) == {"Fee": '£0.00;--0 "<&>"'}


def test_a_format_changes_no_result_and_is_a_passive_change():
    stored = read_bytes(QUOTE.read_bytes(), QUOTE.name)
    plain = Document((with_formats(check(stored.rulesets[0]), {("Premium",): ""}),))
    assert [(each.name, each.bears_on_runs) for each in compare(plain, stored)] == [("Quote.Premium", False)]
    facts = engine.load(stored).run({"Start": "2026-04-16"}).facts
    assert facts["Premium"] == Decimal("1234.567")
    assert display_text(facts["Premium"], DECIMAL, formats(stored.rulesets[0])["Premium"]) == "£1,234.57"


def test_a_format_merges_with_another_change_of_its_member():
    text = QUOTE.read_text("utf-8")
    edits = text, text.replace('"0%"', '"0.0%"'), text.replace("Discount: decimal = 0", "Discount: decimal = 0.1")
    merged = merge(*(read_bytes(each.encode(), QUOTE.name) for each in edits))
    assert not merged.clashes
    assert 'Discount: decimal = 0.1 shown "0.0%"' in document_text(merged.content)


def test_the_repository_keeps_them(tmp_path):
    stored = read_bytes(QUOTE.read_bytes(), QUOTE.name)
    with Repository(f"sqlite:///{tmp_path}/rules.db", author="A") as repository:
        repository.add(stored)
        assert formats(repository.open("Quote@1.0").document.rulesets[0]) == formats(stored.rulesets[0]) != {}


def test_a_member_that_only_the_rules_name_takes_a_format_and_keeps_its_type():
    before = checked('rule "R"\n    if Buyer.Age > 1\n    then Fee = 2.5')
    ruleset = with_formats(before, {("Fee",): "£0.00", ("Buyer", "Age"): '0 "years"', ("Gone",): "0"})
    text = document_text(Document((ruleset,)))
    after = check(read_bytes(text.encode(), "a.ruleset").rulesets[0])
    assert text.startswith("format 2") and after.diagnostics == before.diagnostics
    assert (after.root.members["Fee"].type, after.root.members["Fee"].shown) == (
        before.root.members["Fee"].type,
        "£0.00",
    )
    assert after.root.members["Buyer"].type.members["Age"].shown == '0 "years"'
    assert not any(each.bears_on_runs for each in compare(Document((before.ruleset,)), Document((ruleset,))))
    assert with_formats(after, {("Fee",): "", ("Buyer", "Age"): ""}).facts == ()


def workbook(path, headings, *rows):
    book = Workbook()
    book.active.append(headings)
    for number, row in enumerate(rows, 2):
        for column, (value, shown) in enumerate(row, 1):
            book.active.cell(number, column, value).number_format = shown
    book.save(path)
    return path


def test_a_sample_gives_its_formats_and_an_update_keeps_the_users_own(tmp_path):
    def sample(price, rate):
        day = datetime(2026, 4, 16)
        same = [(9.5, price), (0.05, rate), (day, "d\\ mmm\\ yyyy"), (day, "mm-dd-yy"), (0.5, "# ?/?"), (501, "00000")]
        rows = ([*same, (1, f'"{sign}"0')] for sign in "$€")
        headings = ["Price", "Rate", "Start", "End", "Half", "Zip", "Mixed"]
        return propose(workbook(tmp_path / "quotes.xlsx", headings, *rows)).ruleset

    first = sample('"£"#,##0.00', "0%")
    assert formats(first) == {"Price": "£#,##0.00", "Rate": "0%", "Start": "d mmm yyyy"}
    own = with_formats(check(with_proposal_noted(first, first)), {("Rate",): "0.00%"})
    second = sample('"€"#,##0', "0.0%")
    updated = applied(own, second, type_changes(own, second, is_sample=True))
    assert formats(updated) == {"Price": "€#,##0", "Rate": "0.00%", "Start": "d mmm yyyy"}


def test_a_tables_workbook_gives_the_formats_of_its_columns(tmp_path):
    rows = ([(age, '">= "0'), (fee, '"£"#,##0.00')] for age, fee in ((65, 10), (18, 12.5)))
    path = workbook(tmp_path / "fees.xlsx", ["if Age", "then Fee"], *rows)
    read = read_bytes(path.read_bytes(), path.name)
    assert formats(read.rulesets[0]) == {"Fee": "£#,##0.00"}
    assert engine.load(read).run({"Age": 20}).facts["Fee"] == Decimal("12.5")
