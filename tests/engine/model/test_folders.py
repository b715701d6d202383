"""Folders have one spelling, survive every format and a merge, and never change a result."""

import random
import re
from importlib.resources import files
from itertools import product

import pytest
from openpyxl import Workbook
from pygments.token import Keyword

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.comparison import compare
from engine.debugging.traces import fingerprint
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.checking.rulesets import check
from engine.language.syntax.highlighting import RulesetLexer
from engine.model.errors import RuleError
from tests.engine.analysis.random_rules import Maker
from tests.support import STORED, document, filed, fired, load, rule

AWKWARD = ('Rates -- 2026/"new" <b>&#1; # é', "=1+1/2026", "Folder", "007")
FACT = 'fact Order\n    clr "Shop.Order, Shop"\n    instances 1\n    Total: int\n    Fee: int\n    Points: int\n\n'
RULES = """term [it is large] = @Total > 100
rule "Else"
    if @Total > 1
    then @Points = 2
    else @Points = 3
rule "Term"
    if [it is large]
    then @Points = 4
table "Fee"
    | if @Total | then @Fee |
    | < 10 | 1 |
    | >= 10 | 2 |
"""


def folders(content):
    return {each.name: each.folder for ruleset in content.rulesets for each in ruleset.rules}


def shop(ending):
    header, order = ("mode inference", "Order.") if ending == ".xml" else ("this Order", "")
    return document(FACT + RULES.replace("@", order), header)


def sample(name):
    return read_bytes((files("resources") / "samples" / name).read_bytes(), name)


def without_notes(data):
    return re.sub(rb"(?s)\s*<!--rule-composer .*?-->", b"", data).strip()


@pytest.mark.parametrize("typed", ["/Rates/Café 2026/", " Rates // Café \\t 2026 ", "Rates/ /Cafe\\u0301\\u00a02026"])
def test_a_path_has_one_spelling_and_its_line_stays_as_typed(typed):
    text = f'format 2\n\nruleset "R"\n\nrule "A"\n    folder "{typed}"\n    if true\n'
    read = read_bytes(text.encode(), "r.ruleset")
    assert (folders(read), ruleset_text(read)) == ({"A": "Rates/Café 2026"}, text)


@pytest.mark.parametrize(("typed", "path"), [(" /Rates / 2026/", "Rates/2026"), (2026, "2026"), ("/", "")])
def test_so_has_one_that_is_typed_into_a_sheet(tmp_path, typed, path):
    book = Workbook()
    for line in (["Table", "Fee"], ["Folder:", typed], ["if Total", "then Fee"], ["< 5", 1]):
        book.active.append(line)
    book.save(tmp_path / "fees.xlsx")
    assert folders(read_document(tmp_path / "fees.xlsx")) == {"Fee": path}


@pytest.mark.parametrize(
    "line", ["folder", "folder  # why", "folder and true", "folder == true", "folder\n    or false"]
)
def test_in_format_1_a_member_named_folder_may_start_a_line(line):
    text = f'rule "R"\n    if A > 0 and\n    {line}\n    then A = 0'
    assert [load(text).run({"A": 1, "folder": each}).facts["A"] for each in (True, False)] == [0, 1]
    assert ruleset_text(document(text)).startswith("format 1")
    tokens = RulesetLexer().get_tokens(f'{text}\n    folder "F"')
    assert [kind is Keyword for kind, word in tokens if word == "folder"] == [False, True]


@pytest.mark.parametrize("ending", [".ruleset", ".rules", ".xml", ".xlsx"])
@pytest.mark.parametrize("path", AWKWARD)
def test_they_survive_a_save_and_a_move_after_it(ending, path):
    def saved(content):
        return read_bytes(document_bytes(content, ending, keep_drafts=True), f"shop{ending}")

    content = shop(ending)
    for paths in ({"Else": path, "Term": "A/B", "Fee": path}, {"Else": "", "Term": path, "Fee": "C"}):
        content = saved(filed(content, paths.get))
        assert folders(content) == paths
    assert {*folders(saved(filed(content, lambda _: ""))).values()} == {""}


@pytest.mark.parametrize("ending", [".rules", ".xml"])
def test_an_export_keeps_them_in_comments_alone(ending):
    paths = {"Else": AWKWARD[0], "Term": "A/B", "Fee": "C"}
    data = document_bytes(filed(shop(ending), paths.get), ending)
    rows = {"Fee row 1": "C", "Fee row 2": "C"} | ({"Else (else)": AWKWARD[0]} if ending == ".xml" else {})
    assert folders(read_bytes(data, f"shop{ending}")) == {"Else": AWKWARD[0], "Term": "A/B", **rows}
    assert without_notes(data) == without_notes(document_bytes(shop(ending), ending))


@pytest.mark.parametrize("name", ["expense-claims.rules", "product-returns.xml"])
def test_an_imported_file_gains_only_comments_and_loses_them_again(name):
    original, ending = sample(name), name[name.index(".") :]
    before = document_bytes(original, ending, keep_drafts=True)
    data = document_bytes(filed(original, lambda _: "All/Of them"), ending, keep_drafts=True)
    read = read_bytes(data, name)
    assert ({*folders(read).values()}, without_notes(data)) == ({"All/Of them"}, without_notes(before))
    assert [each.is_refiling for each in compare(original, read)] == [True]
    assert document_bytes(filed(read, lambda _: ""), ending, keep_drafts=True) == before


def test_a_policy_that_is_moved_again_after_it_was_opened_again_keeps_its_xpaths():
    body = 'fact Order\n    document "Orders"\n    selector "/Order"\n    Fee: int\n' + rule(
        'Exists(Order, "//Gift")', "Order.Fee = 1"
    )
    exported = without_notes(document_bytes(document(body, "mode inference"), ".xml"))
    data = original = exported.replace(b"//*[local-name()='Gift']", b"//Gift")
    assert original != exported
    for path in ("A", "B"):
        data = document_bytes(filed(read_bytes(data, "p.xml"), {"R": path}.get), ".xml", keep_drafts=True)
        assert (folders(read_bytes(data, "p.xml")), without_notes(data)) == ({"R": path}, original)


def outcomes(rules):
    for a, b, n in product((-1, 2), (0, 3), (None, 1)):
        facts = {"A": a, "B": b, "N": n, "Level": "Gold", "On": a > b}
        try:
            yield rules.run(dict(facts)).facts, fired(rules, facts)
        except RuleError as error:
            yield error.message


@pytest.mark.parametrize("seed", range(8))
def test_a_move_changes_no_result_fingerprint_or_verdict(seed, tmp_path):
    pick = random.Random(seed)
    old = document(*Maker([pick.randrange(60) for _ in range(400)]).ruleset())
    moved = filed(old, lambda _: pick.choice(["Z", "A/B", "A", "M"]))
    new = read_bytes(ruleset_text(moved).encode(), "test.ruleset")
    before, after = (check(each.rulesets[0]) for each in (old, new))
    assert fingerprint(before) == fingerprint(after)
    assert compare_behaviour([before], [after]).verdict == "same"
    assert {each.bears_on_runs for each in compare(old, new)} == {False}
    with engine.Repository(tmp_path / "rules.db", author="analyst") as repository:
        repository.add(new)
        repository.publish("Test@1.0")
        repository.deploy("Test@1.0")
        deployed = repository.deployed("Test")
        assert folders(repository.open("Test@1.0").runnable) == folders(moved)
        assert [*outcomes(deployed)] == [*outcomes(engine.load(old))]


def test_ties_in_inference_mode_still_go_by_place_in_the_file():
    old = document("fact F\n    A: int\n" + "".join(rule("F.A > 0", name=each) for each in "BCA"), "mode inference")
    new = read_bytes(ruleset_text(filed(old, {"B": "Z", "C": "", "A": "Z"}.get)).encode(), "test.ruleset")
    assert fired(engine.load(new), {"F": {"A": 1}}) == [*"BCA"]


def test_a_format_1_import_keeps_its_arithmetic_when_a_folder_makes_it_format_2():
    old = read_document(STORED / "format-1-arithmetic/wraps.ruleset")
    text = ruleset_text(old).replace("    this Order", "    this Order\n    target rules")
    imported = read_bytes(text.encode(), "wraps.ruleset")
    new = read_bytes(ruleset_text(filed(imported, lambda _: "Totals")).encode(), "wraps.ruleset")
    assert (new.origin.format, new.rulesets[0]) == (2, filed(imported, lambda _: "Totals").rulesets[0])
    assert engine.load(new).run({"Count": 65536, "Cents": 65536}).facts["Total"] == 0
