import json
from pathlib import Path

import pytest
from openpyxl import Workbook

from engine.batch.workers import CHUNK

SHOP = """\
ruleset "Shop"
    mode inference

fact Line
    document "Shop.Order"
    selector "/Order/Line"
    Sku: string from "@sku"
    Price: decimal

fact Offer
    Sku: string
    Price: decimal

fact Sale
    Sku: string

fact Clerk
    Sales: int = 0

rule "Apply offer"
    if Line.Sku == Offer.Sku
    then Line.Price = Offer.Price
         XmlHelper.AddAttribute(Line, ".", "offer", "yes")
         Assert(new Sale(Sku: Line.Sku))
         Retract(Offer)

rule "Count sale"
    if Sale.Sku != ""
    then Clerk.Sales = Clerk.Sales + 1
"""
ORDER = (
    "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<Order xmlns='urn:shop'>\r\n"
    "  <Line sku='a'><Price>5</Price></Line><!-- é -->\r\n  <Line sku='b'><Price>07</Price></Line>\r\n</Order>"
)
CHANGED = ORDER.replace("'a'><Price>5", "'a' offer=\"yes\"><Price>4.50")
OFFER = '{"Sku": "a", "Price": 4.50}'
TOTALS = """\
ruleset "Totals"

fact this
    Total: decimal
    Lines: list of Line

fact Line
    Price: decimal

rule "Total"
    if true
    then ACTION
"""
BASKET = "<Basket><Lines><Line><Price>0.1</Price></Line><Line><Price>0.2</Price></Line></Lines><Total/></Basket>"


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


@pytest.fixture
def run(command):
    write("shop.ruleset", SHOP)
    write("order.xml", ORDER, "latin-1")
    write("offer.json", OFFER)
    return lambda *arguments, **options: command("run", "shop.ruleset", *arguments, **options)


def workbook():
    book = Workbook()
    book.active.append(["Sku", "Price"])
    book.active.append(["a", "4.50"])
    book.save("offers.xlsx")
    return "Offer=offers.xlsx"


@pytest.mark.parametrize(
    "offers",
    [
        lambda: "Offer=offer.json",
        lambda: "Offer=" + write("offers.json", f"[{OFFER}]"),
        lambda: "Offer=" + write("offers.jsonl", f"{OFFER}\n"),
        lambda: "Offer=" + write("offers.csv", "sku;price\na;4,50\n"),
        lambda: write("a=b.json", f'{{"Offer": {OFFER}}}'),
        lambda: write("runs.csv", "Offer.Sku,Offer.Price\na,4.50\n"),
        workbook,
    ],
)
def test_all_the_arguments_go_into_one_run(run, offers):
    ending = run("order.xml", offers(), write("clerk.json", '{"Clerk": {}}'), "--json")
    facts = {"Offer": [], "Sale": [{"Sku": "a"}], "Clerk": [{"Sales": 1}], "Shop.Order": [CHANGED]}
    assert (ending.status, ending.lines, ending.err) == (0, [{"facts": facts, "halted": False}], "")
    assert Path("order.xml").read_bytes() == ORDER.encode("latin-1")


def test_facts_of_one_type_are_merged(run):
    more = write("more.json", json.dumps({"Offer": [{"Sku": "b", "Price": 1}], "Shop.Order": ORDER}))
    assert run("Offer=offer.json", more, "--json").lines[0]["facts"]["Sale"] == [{"Sku": "a"}, {"Sku": "b"}]


def test_the_account_tells_what_was_asserted_changed_and_retracted(run):
    assert run("order.xml", "Offer=offer.json", "Clerk=" + write("c.json", "{}"), "--trace").out.splitlines() == [
        "order.xml, offer.json, c.json",
        "  1. Apply offer: true",
        "  2. Count sale: true",
        '  Changed Shop.Order 1, /Order/Line[1]/@offer: (not given) → "yes"',
        '  Changed Shop.Order 1, /Order/Line[1]/Price: "5" → "4.50"',
        "  Retracted Offer 1",
        "  Changed Clerk 1, Sales: 0 → 1",
        '  Asserted Sale 1: {"Sku": "a"}',
    ]


@pytest.mark.parametrize(("rows", "jobs"), [(2, 1), (CHUNK + 1, 2)])
def test_each_row_is_joined_by_fresh_copies_of_the_other_facts(run, rows, jobs):
    runs = write("runs.jsonl", f'{{"Offer": {OFFER}}}\n' * rows + "{}\n")
    *sold, last = run(runs, "order.xml", "Clerk=" + write("c.json", "{}"), "--json", "--jobs", jobs).lines
    assert [each["facts"]["Clerk"] for each in sold] == [[{"Sales": 1}]] * rows
    assert (last["facts"]["Clerk"], last["facts"]["Shop.Order"]) == ([{"Sales": 0}], [ORDER])


def test_output_is_the_changed_document_in_its_own_encoding(run):
    ending = run(write("other.xml", "<Order/>"), "order.xml", "Offer=offer.json", "--output", "out.xml")
    assert (ending.status, Path("out.xml").read_bytes()) == (0, CHANGED.encode("latin-1"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Offer=offer.json"], "no XML document among the facts"),
        (["order.xml", "order.xml"], "0 of the 2 documents changed"),
        (["order.xml", "runs.jsonl"], "There are several runs"),
        (["order.xml", "Shop.Order=out.xml"], "never overwritten"),
    ],
)
def test_output_needs_one_document(run, arguments, message):
    write("runs.jsonl", "{}\n{}\n")
    ending = run(*arguments, "--output", write("out.xml", "<Order/>"))
    assert (ending.status, Path("out.xml").read_text()) == (2, "<Order/>")
    assert message in ending.err


@pytest.mark.parametrize(
    ("prefix", "name", "text", "message"),
    [
        ("", "a.xml", "<Invoice/>", "The rules use Shop.Order. Name one: Shop.Order=a.xml"),
        ("", "a.xml", "<Order>", "a.xml:1:8: The XML is malformed"),
        ("Offer=", "a.xml", "<Order/>", "Offer is not declared as XML"),
        ("Ofer=", "a.csv", "Sku\na\n", "no fact named Ofer. Did you mean"),
        ("Offer=", "a.csv", "Sku,Price\na,free\n", 'a.csv:2: In the column "Price"'),
        ("Offer=", "a.json", '{"Sku": "a", "Price": "free"}', "a.json, for Offer 1: Price does not fit"),
        ("Line=", "a.csv", "Sku,Price\na,1\n", "Line is part of an XML document"),
        ("", "a.csv", "Sku,Price\na,1\n", "TYPE=a.csv"),
    ],
)
def test_bad_facts_are_refused_by_file(run, prefix, name, text, message):
    ending = run(prefix + write(name, text))
    assert ending.status == 2
    assert message in ending.err


def test_a_missing_field_fails_the_run_and_writes_nothing(run):
    ending = run(write("a.xml", "<Order><Line/></Order>"), "Offer=offer.json", "--output", "out.xml")
    assert (ending.status, Path("out.xml").exists()) == (1, False)
    assert 'rule "Apply offer"' in ending.err
    assert "The field Sku (@sku) is missing from /Order/Line" in ending.err


def test_warnings_go_to_standard_error_once(run):
    ending = run("-", "Order=order.xml", "Shop.Order=" + write("a.xml", "<Invoice/>"), "--json", stdin="{}\n{}\n")
    assert (ending.status, len(ending.lines)) == (0, 2)
    assert ending.err.splitlines() == [
        "Warning: a.xml: No selector of Shop.Order starts with Invoice in no namespace.",
        "Warning: No rule can use a fact of type Order, so it is ignored. Did you mean Shop.Order?",
    ]


def test_a_version_is_picked_by_name(run):
    versions = (SHOP.replace("inference", f"inference\n    version 1.{n}").replace("+ 1", f"+ {n}") for n in (1, 2))
    write("shop.ruleset", "\n".join(versions))
    facts = write("f.json", '{"Sale": {"Sku": "a"}, "Clerk": {}}')
    assert run(facts, "--name", "Shop@1.2", "--json").lines[0]["facts"]["Clerk"] == [{"Sales": 2}]


def test_a_document_is_the_root_fact_in_the_other_modes(command):
    rules = write("totals.ruleset", TOTALS.replace("ACTION", "Total = sum(x.Price for x in Lines)"))
    ending = command("run", rules, write("basket.xml", BASKET), "--output", "out.xml")
    assert ending.out == 'basket.xml\n  /Basket/Total: "" → "0.3"\n'
    assert Path("out.xml").read_text() == BASKET.replace("<Total/>", "<Total>0.3</Total>")
    assert command("run", rules, "basket.xml", "--json").lines[0]["facts"] == Path("out.xml").read_text()
    assert "leave out Basket=" in command("run", rules, "Basket=basket.xml").err


@pytest.mark.parametrize(
    "action", ["Lines.Clear()", "Lines.Add(Lines[0])", "Lines.RemoveAt(0)", "Lines.Reverse()", "Lines[0] = Lines[1]"]
)
def test_a_list_of_elements_cannot_be_changed(command, action):
    ending = command("run", write("t.ruleset", TOTALS.replace("ACTION", action)), write("b.xml", BASKET), "--json")
    assert ending.lines[0]["error"]["kind"] == "NotSupported"


def test_a_list_needs_no_declaration(command):
    rules = write("r.ruleset", 'ruleset "R"\n\nrule "R"\n    if Lines[1].Price > 0.1\n    then Total = Lines.Count\n')
    assert command("run", rules, write("b.xml", BASKET)).out.endswith('/Basket/Total: "" → "2"\n')


@pytest.mark.parametrize(("mode", "path"), [("inference", "Line"), ("sequential", "Line[1]")])
def test_types_come_from_a_sample(command, mode, path):
    text = (
        f'ruleset "R"\n    mode {mode}\n\nrule "R"\n    if {path}.Price > 6\n    then {path}.Price = {path}.Price / 2\n'
    )
    sample = write("s.xml", "<Order><Line><Price>5</Price></Line><Line><Price>7</Price></Line></Order>")
    ending = command("run", write("r.ruleset", text), sample, "--schema", sample)
    assert ending.out.endswith('/Order/Line[2]/Price: "7" → "3.5"\n')


def test_a_file_of_vocabularies_is_shown_and_converted(command):
    vocabularies = "".join(
        f'<vocabulary id="{name}" name="{name}" uri="" description="">'
        '<version major="1" minor="0" description="" modifiedby="" date="2024-01-01T00:00:00Z" /></vocabulary>'
        for name in ("Rates", "Limits")
    )
    write("words.xml", f'<brl xmlns="http://schemas.microsoft.com/businessruleslanguage/2002">{vocabularies}</brl>')
    assert command("convert", "words.xml", "words.ruleset").status == 0
    assert command("convert", "words.ruleset", "again.xml").status == 0
    shown = command("show", "again.xml").out
    assert ('vocabulary "Rates"' in shown, 'vocabulary "Limits"' in shown) == (True, True)
    assert "Rates" not in command("show", "words.xml", "--name", "Limits@1.0").out
    assert command("convert", "words.xml", "words.xml", "--name", "Limits").status == 2
