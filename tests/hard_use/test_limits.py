"""Past each limit of docs/limits.md comes a clear refusal, in a process whose memory and time are capped."""

import sys
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from engine.assistance.symbols import member_symbol
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from tests.engine.assistance.one_ruleset import renamed
from tests.hard_use.child import endings
from tests.support import load, rule

pytestmark = pytest.mark.slow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

HEAD = """ruleset "A"
fact this
    S: string = "ab"
    N: integer = 3
    I: int = 0
    L: list of string = ["a"]
    O: list of object = []
"""
REPEATS = "I = I + 1"


@pytest.fixture
def refuses(tmp_path):
    """Takes commands, each with words that its message must have."""
    (tmp_path / "a.ruleset").write_text(HEAD + rule("true", "I = 1"))
    (tmp_path / "a.json").write_text("{}")

    def refuses(cases):
        found, wrong = endings(tmp_path, *(each.split() for each in cases)), {}
        for (command, words), (status, _, errors) in zip(cases.items(), found, strict=True):
            if not (status in (1, 2) and words in errors and len(errors) < 2000 and "did not expect" not in errors):
                wrong[command] = errors[:300]
        assert not wrong

    return refuses


def test_a_huge_file_is_refused_unread(tmp_path, refuses):
    for ending in ("ruleset", "rules", "xml", "xsd", "json", "xlsx", "trace"):
        with (tmp_path / f"huge.{ending}").open("wb") as file:
            file.truncate(8 * 2**30)  # it takes no room on the disk
    for ending in ("jsonl", "csv"):
        (tmp_path / f"long.{ending}").write_text("1," * 33_000_000)
    too_large = (
        *(f"show huge.{each}" for each in ("ruleset", "rules", "xml", "xlsx")),
        *(f"run a.ruleset huge.{each}" for each in ("json", "xml")),
        *(f"run a.ruleset a.json --schema huge.{each}" for each in ("json", "xsd")),
        *("why a.ruleset huge.trace R", "flow huge.json"),
    )
    too_long = ("run a.ruleset long.jsonl", "run a.ruleset long.csv")
    refuses(dict.fromkeys(too_large, "limit of 256 MB") | dict.fromkeys(too_long, "limit of 64,000,000 characters"))


def write_workbook(path, added_rows="", after_rows=""):
    book, sound = Workbook(), BytesIO()
    book.active.append(["if I", "then N", "I"])
    book.active.append([1, 2, 3])
    book.save(sound)
    with ZipFile(sound) as old, ZipFile(path, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("</sheetData>", f"{added_rows}</sheetData>{after_rows}"))


@pytest.mark.slow
def test_a_small_workbook_cannot_stand_for_a_huge_one(tmp_path, refuses):
    def row(number, column):
        return f'<row r="{number}"><c r="{column}{number}"><v>1</v></c></row>'

    write_workbook(tmp_path / "packed.xlsx", " " * 40_000_000)
    write_workbook(tmp_path / "tall.xlsx", row(2_000_000_000, "A"))
    write_workbook(tmp_path / "wide.xlsx", "".join(row(each, "XFD") for each in range(3, 20_000)))
    merged = '<mergeCells><mergeCell ref="A2:XFD1000000"/></mergeCells>'
    write_workbook(tmp_path / "merged.xlsx", row(1_000_000, "XFD"), merged)
    refuses(
        dict.fromkeys(("show packed.xlsx", "run a.ruleset packed.xlsx"), "would unpack to 38 MB")
        | dict.fromkeys(("show tall.xlsx", "run a.ruleset tall.xlsx"), "limit of 1,048,576 rows")
        | dict.fromkeys(("show wide.xlsx", "show merged.xlsx"), "limit of 5,000,000 cells")
    )


@pytest.mark.slow
def test_deep_and_long_input_is_refused(tmp_path, refuses):
    terms = "".join(f"term [t{each + 1}] = [t{each}] + [t{each}]\n" for each in range(16))
    aliases = "".join(f"term [t{each + 1}] = [t{each}]\n" for each in range(200))
    xsd = '<schema xmlns="http://www.w3.org/2001/XMLSchema">{}</schema>'
    files = {
        "deep.ruleset": HEAD + rule("not " * 20_000 + "true"),
        "long.ruleset": HEAD + rule(" or ".join(["I == 1"] * 500_000)),
        "type.ruleset": f"{HEAD}    T: {'list of ' * 33}int\n{rule('true')}",
        "terms.ruleset": f"{HEAD}term [t0] = I\n{terms}{rule('[t16] > 0')}",
        "aliases.ruleset": f"{HEAD}term [t0] = I\n{aliases}{rule('[t200] > 0')}",
        "cells.ruleset": f'{HEAD}table "T"\n' + " " + "|if I" * 2500 + "|\n" + (" " + "|1" * 2500 + "|\n") * 2001,
        "default.ruleset": f"{HEAD}    D: list of object = {'[' * 101}{']' * 101}\n{rule('true')}",
        "heirs.ruleset": HEAD + "".join(f"fact F{each} extends F{each + 1}\n" for each in range(1200)) + "fact F1200\n",
        "deep.json": '{"a":' * 100_000 + "1" + "}" * 100_000,
        "deep.xml": "<a>" * 100_000 + "</a>" * 100_000,
        "deep.xsd": xsd.format('<element name="a"><complexType><all>' * 999 + "</all></complexType></element>" * 999),
        "deep.trace": '{"trace": ' + "[" * 100_000,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    refuses(
        {
            "run deep.ruleset a.json": "128 levels",
            "run long.ruleset a.json": "limit of 1,000,000 characters",
            "run type.ruleset a.json": "type",
            "run terms.ruleset a.json": "20,000",
            "run aliases.ruleset a.json": "term",
            "run cells.ruleset a.json": "limit of 5,000,000 cells",
            "run default.ruleset a.json": "The default",
            "run heirs.ruleset a.json": "32 levels",
            "run a.ruleset deep.json": "100 levels",
            "run a.ruleset a.json --schema deep.json": "100 levels",
            "flow deep.json": "100 levels",
            "run a.ruleset deep.xml": "256",
            "run a.ruleset a.json --schema deep.xsd": "256",
            "show deep.xml": "deep.xml",
            "why a.ruleset deep.trace R": "damaged",
        }
    )


@pytest.mark.slow
def test_rules_cannot_build_without_end(tmp_path, refuses):
    length, total, digits = "limit is 10,000,000", "100,000,000 long", "4,000 digits"
    actions = {
        "S = S + S": length,
        "S = string.Concat(S, S)": length,
        'S = S.Replace("a", "aaaa")': length,
        "S = S.Insert(0, S)": length,
        "S = S.PadLeft(2000000000)": length,
        "S = new string('a', 2000000000)": length,
        'S = string.Format("{0,999999}{0}", S)': length,
        "S = new StringBuilder(S).Append(S).ToString()": length,
        "Console.Write(S.PadLeft(9000000))": length,
        "O.Add(new int[2000000000])": length,
        "L.AddRange(L)": length,
        "L.Add(S.PadLeft(9000000))": total,
        "L.Insert(0, S.PadLeft(9000000))": total,
        "O.Add(new int[9000000])": total,
        "L.Add(S)": "limit of 65,536 evaluations",
        "N = N * N": digits,
        "N = N + N": digits,
        "I = (int)decimal.Parse(S.PadLeft(90000, '1').Remove(80000))": "outside the range",
    }
    cases = {}
    for number, (action, words) in enumerate(actions.items()):
        (tmp_path / f"{number}.ruleset").write_text(HEAD + rule("I >= 0", action, REPEATS))
        cases[f"run {number}.ruleset a.json"] = words
    (tmp_path / "grows.ruleset").write_text(HEAD + rule("S.Length > 0", f'S = S + "{"x" * 100}"'))
    patterns = {'"(a|aa)+$"': "took too long", '"((a{999}){999}){999}"': "pattern"}
    for number, (pattern, words) in enumerate(patterns.items()):
        test = rule(f'Match({pattern}, "{"a" * 80}!")', "Halt")
        (tmp_path / f"pattern{number}.ruleset").write_text(f'ruleset "A"\n    mode inference\n{test}')
        cases[f"run pattern{number}.ruleset a.json"] = words
    refuses(cases | {"why grows.ruleset a.json R": "limit of 500,000,000 characters"})


def test_hundreds_of_types_may_lead_one_to_the_next():
    types = "".join(f"fact F{each}\n    Next: F{each + 1}?\n    Size: int = 1\n" for each in range(1200))
    rules = load(f"{types}fact F1200\n{rule('Next.Size == 1', 'Size = 2')}", "this F0")
    assert rules.run(rules.conformed({"Next": {}})).facts == {"Next": {"Size": 1}, "Size": 2}


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "fact", "ending"), [("chaining", "this", ".rules"), ("inference", "T", ".xml")])
def test_a_chain_of_500_terms_works_everywhere(tmp_path, mode, fact, ending):
    chain = " or ".join(f"{fact}.Code == {each}" for each in range(1, 501))
    text = f'ruleset "A"\n    mode {mode}\nfact {fact}\n    clr "Shop.T"\n    Code: int\n    Hit: bool\n'
    text += rule(chain, f"{fact}.Hit = true")
    (tmp_path / "a.ruleset").write_text(text)
    (tmp_path / "b.ruleset").write_text(text.replace("== 250 ", "== 2500 "))
    facts = '{"Code": 500, "Hit": false}'
    (tmp_path / "a.json").write_text(facts if fact == "this" else f'{{"T": {facts}}}')
    cases = {
        "run a.ruleset a.json --json": '"Hit": true',
        "why a.ruleset a.json R": "fired once",
        "check a.ruleset": "no findings",
        "compare a.ruleset b.ruleset --json": '"verdict": "different"',
        "convert a.ruleset a.html": "",
        f"convert a.ruleset a{ending}": "",
        f"show a{ending}": "Code == 500",
        f"run a{ending} a.json --json": '"Hit": true',
    }
    found = endings(tmp_path, *(each.split() for each in cases))
    for (command, words), (status, output, errors) in zip(cases.items(), found, strict=True):
        assert (status, errors) == ("compare" in command, "") and words in output, (command, output[-500:])
    assert "500" in (tmp_path / "a.html").read_text("utf-8")
    checked = check(read_bytes(text.encode(), "a.ruleset").rulesets[0])
    symbol = member_symbol(checked.scope, checked.fact_types.get("T", checked.root), "Code")
    assert renamed(checked, symbol, "Zone").rules[0].condition.text == chain.replace("Code", "Zone")
