"""A field that many facts share, such as `../Total`, is looked for once."""

import pytest
from lxml import etree

from engine import XmlDocument
from engine.facts.xml.nodes import XmlNode
from tests.support import infer, load, rule

RULES = """
fact Line
    document "Orders"
    selector "/Orders/Order/Line"
    Amount: int
    Total: int from "{}" sideeffects true
rule "Add"
    if Line.Amount > 0
    then Line.Total = Line.Total + Line.Amount
"""


@pytest.mark.parametrize(
    ("path", "totals"),
    [("../Total", "50 100 0"), ("../../All", "0 0 150"), ("/*[local-name()='Orders']/All", "0 0 150")],
)
def test_each_line_adds_to_its_own_total_without_a_search(monkeypatch, path, totals):
    searches, find = [], XmlNode.find
    monkeypatch.setattr(XmlNode, "find", lambda node, xpath: searches.append(xpath) or find(node, xpath))
    orders = "".join(
        f"<Order>{f'<Line><Amount>{each}</Amount></Line>' * 50}<Total>0</Total></Order>" for each in (1, 2)
    )
    result = load(RULES.format(path), "mode inference").run({"Orders": f"<Orders>{orders}<All>0</All></Orders>"})
    assert result.facts["Orders"][0].root.xpath("//Total/text() | All/text()") == totals.split()
    assert searches.count(path) <= 2


WIDE = """
fact Order
    document "Order"
    selector "/Order"
    Total: int sideeffects true
    Extra: int = 1 sideeffects true
fact Line
    document "Order"
    selector "/Order/Line"
    N: int from "@n"
    Far: int = 1 from "{}" sideeffects true
"""


def order_of(lines):
    return "<Order>" + "".join(f'<Line n="{at}"/>' for at in range(lines)) + '<Total>0</Total><Sum a="0"/></Order>'


@pytest.mark.parametrize(
    ("path", "action", "found", "expected"),
    [
        ("../Sum/@a", "Line.Far = Line.Far + 1", "Sum/@a", "100"),
        ("//Total", "Line.Far = Line.Far + 1", "Total", "100"),
        ("../Absent", "Order.Total = Order.Total + Line.Far + Order.Extra", "Total", "200"),
        ("../Total", 'XmlHelper.AddNodeWithValue(Order, "Sum", "X", Line.Far)', "count(Sum/X)", "100"),
    ],
)
def test_other_searches_among_many_lines_are_made_once_too(monkeypatch, path, action, found, expected):
    searches, find = [], XmlNode.find
    monkeypatch.setattr(XmlNode, "find", lambda node, xpath: searches.append(xpath) or find(node, xpath))
    result = infer(WIDE.format(path) + rule("Line.N >= 0", action)).run({"Order": order_of(100)})
    assert result.facts["Order"][0].root.xpath(f"string({found})") == expected
    assert len(searches) < 12


@pytest.mark.parametrize("form", [str, etree.fromstring])
@pytest.mark.parametrize(
    ("path", "adding"),
    [("../Extra", 'AddNodeWithValue(Order, ".", "Extra", 5)'), ("../@Extra", 'AddAttribute(Order, ".", "Extra", 5)')],
)
def test_a_node_that_was_absent_is_found_once_it_is_added(path, adding, form):
    body = rule("Line.N < 2", "Order.Total = Order.Total * 100 + Line.Far * 10 + Order.Extra", name="Before")
    body += rule("Line.N == 0", f"XmlHelper.{adding}", name="Add") + body.replace("Before", "After")
    (document,) = infer(WIDE.format(path) + body).run({"Order": form(order_of(50))}).facts["Order"]
    assert getattr(document, "root", document).findtext("Total") == "11115555"


@pytest.mark.parametrize("header", ["", "ties newest"])
@pytest.mark.parametrize(
    ("path", "expected"), [("../@id", "-abc"), ("../Name", "-ABC"), ("../../@id", "--ab"), ("../../Name", "--AB")]
)
def test_a_path_that_climbs_past_the_root_shares_nothing_with_those_below(path, expected, header):
    part = f'fact Part\n    document "Part"\n    selector "//Part"\n    Up: string = "-" from "{path}"\n'
    rules = infer(part + '    Seen: string from "@seen"\n' + rule("true", "Part.Seen = Part.Up"), header)
    text = "".join(f'<Part id="{each}" seen=""><Name>{each.upper()}</Name>' for each in "abcd") + "</Part>" * 4
    assert "".join(rules.run({"Part": text}).facts["Part"][0].root.xpath("//@seen")) == expected


def test_a_second_run_sees_a_node_that_the_host_has_added():
    rules = load("fact this\n    Extra: int = 1\n    Total: int\n" + rule("true", "Total = Extra"))
    document = XmlDocument(order_of(50))
    rules.run(document)
    etree.SubElement(document.root, "Extra").text = "5"
    rules.run(document)
    assert document.root.findtext("Total") == "5"


def test_a_session_reads_the_node_that_the_host_has_put_in_place_of_another():
    body = "fact Ask\n    Seen: int\n" + rule("Ask.Seen < 0", "Ask.Seen = Order.Total")
    session, tree = infer(WIDE.format("Far") + body).session(), etree.fromstring(order_of(50))
    session.add("Order", tree)
    first = session.add("Ask", {"Seen": -1})
    session.fire()
    tree.replace(tree.find("Total"), etree.fromstring("<Total>7</Total>"))
    second = session.add("Ask", {"Seen": -1})
    session.fire()
    assert (first["Seen"], second["Seen"]) == (0, 7)
