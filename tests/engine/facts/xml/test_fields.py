import math
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from lxml import etree

from engine.facts.xml.documents import XmlDocument, document_type_of, is_xml
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import INT, STRING, EnumType, FactMember, FactType, ListType, Nullable

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
ORDER = """<o:Order xmlns:o="urn:orders" xmlns="urn:parts" id="7">
  <Line sku="a"><Qty>2</Qty></Line>
  <Line sku="b"><Qty>5</Qty><Qty>6</Qty></Line>
</o:Order>"""
LINE = FactType("Line", members={"Qty": FactMember("Qty", INT)})
TIER = EnumType("Tier", "", {"Silver": 0, "Gold": 1})


def root(text):
    return XmlDocument(text).root_fact()


def selected(text, selector):
    return XmlDocument(text).select(FactType("T", document="D", selector=selector))


def failure(action, *arguments):
    with pytest.raises(RunError) as caught:
        action(*arguments)
    return caught.value.kind, caught.value.message


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        (INT, "\n +007 ", 7),
        (types.LONG, "9007199254740993", 9007199254740993),
        (types.DECIMAL, "1234567890123456789.10", Decimal("1234567890123456789.10")),
        (types.DECIMAL, ".5", Decimal("0.5")),
        (types.DOUBLE, "1e3", 1000.0),
        (types.DOUBLE, "-INF", -math.inf),
        (types.FLOAT, "0.1", 0.10000000149011612),
        (types.BOOL, " 1 ", True),
        (types.BOOL, "false", False),
        (STRING, " a<!-- c -->b<![CDATA[<]]> ", " ab< "),
        (STRING, "", ""),
        (types.UNKNOWN, "12", Decimal(12)),
        (types.UNKNOWN, "012", "012"),
        (types.DATETIME, "2024-01-31", datetime(2024, 1, 31)),
        (types.DATETIME, "2024-01-31T00:30:00.5+01:00", datetime(2024, 1, 30, 23, 30, 0, 500_000)),
        (types.DATETIME, "2024-01-31T24:00:00", datetime(2024, 2, 1)),
        (types.DATETIME, "00:30:00+01:00", datetime(1, 1, 1, 23, 30)),
        (types.TIMESPAN, "-P1Y13M2DT3.5S", -timedelta(365 + 365 + 30 + 2, 3.5)),
        (TIER, "Gold", "Gold"),
    ],
)
def test_text_is_read_by_the_rules_of_xml_schema(type_, text, value):
    assert repr(root(f"<a><V>{text}</V></a>").read(FactMember("V", type_))) == repr(value)


@pytest.mark.parametrize(
    ("type_", "text", "kind"),
    [
        *((INT, each, "Format") for each in ("", "1.0", "1,000", "1_000", "٣")),
        (INT, "2147483648", "Overflow"),
        (Nullable(INT), "", "Format"),
        *((types.DECIMAL, each, "Format") for each in ("1e3", "NaN", "1,5")),
        (types.DECIMAL, "9" * 30, "Overflow"),
        (types.DOUBLE, "inf", "Format"),
        (types.FLOAT, "1e39", "Overflow"),
        (types.BOOL, "True", "Format"),
        *((types.DATETIME, each, "Format") for each in ("", "31/01/2024", "2024-02-30", "2024-01-31 10:30:00")),
        (types.TIMESPAN, "02:30:00", "Format"),
        (TIER, "Bronze", "Format"),
    ],
)
def test_bad_text_names_the_node_the_value_and_the_type(type_, text, kind):
    for document, place in ((f"<a><V>{text}</V></a>", "/a/V"), (f'<a V="{text}"/>', "/a/@V")):
        found, message = failure(root(document).read, FactMember("V", type_))
        assert found == kind
        assert message.startswith(
            f"{place} is {f'{chr(34)}{text}{chr(34)}' if text else 'empty'}, but its type is {type_}."
        )


@pytest.mark.parametrize(
    ("type_", "old", "value", "text"),
    [
        (types.DECIMAL, "", Decimal("1E-10"), "0.0000000001"),
        (types.DECIMAL, "", Decimal("10.50"), "10.50"),
        (types.DOUBLE, "", 5.0, "5"),
        (types.DOUBLE, "", 1e21, "1E+21"),
        (types.DOUBLE, "", math.inf, "INF"),
        (types.FLOAT, "", 0.10000000149011612, "0.1"),
        (types.BOOL, "0", True, "true"),
        (STRING, "", "<b> & ]]>", "&lt;b&gt; &amp; ]]&gt;"),
        (types.DATETIME, "", datetime(2024, 2, 1), "2024-02-01T00:00:00"),
        (types.DATETIME, "2024-01-31", datetime(2024, 2, 1), "2024-02-01"),
        (types.DATETIME, "2024-01-31", datetime(2024, 2, 1, 8), "2024-02-01T08:00:00"),
        (types.DATETIME, "2024-01-31T10:00:00+02:00", datetime(2024, 2, 1, 8), "2024-02-01T08:00:00Z"),
        (types.TIMESPAN, "", timedelta(1, 7210.5), "P1DT2H10.5S"),
        (types.TIMESPAN, "", timedelta(), "PT0S"),
    ],
)
def test_values_are_written_in_the_forms_of_xml_schema(type_, old, value, text):
    node, member = root(f"<a><V>{old}</V></a>"), FactMember("V", type_)
    node.write(member, value)
    assert (node.document.text(), node.read(member), node.is_written) == (f"<a><V>{text}</V></a>", value, True)


def test_empty_absent_and_nil_differ():
    node = root(f'<a {XSI}><Empty/><Nil xsi:nil="true"/></a>')
    empty, nil, absent = (FactMember(name, STRING, accepts_null=True) for name in ("Empty", "Nil", "Absent"))
    assert (node.read(empty), node.read(nil)) == ("", None)
    assert [node.has(each) for each in (empty, nil, absent)] == [True, True, False]
    kind, message = failure(node.read, absent)
    assert (kind, message.split(".")[0]) == ("MissingValue", "The field Absent is missing from /a")
    assert "is nil" in failure(node.read, FactMember("Nil", INT))[1]
    assert node.read(FactMember("Absent", Nullable(INT), is_optional=True)) is None
    assert node.read(FactMember("Absent", types.DECIMAL, default=3)) == Decimal(3)


def test_null_is_written_as_nil_and_a_value_ends_that():
    node, member = root(f"<a {XSI}><V>1</V></a>"), FactMember("V", Nullable(INT), accepts_null=True)
    node.write(member, None)
    assert node.document.text() == f'<a {XSI}><V xsi:nil="true"></V></a>'
    node.write(member, 2)
    assert node.document.text() == f"<a {XSI}><V>2</V></a>"


def test_a_slip_in_capitals_does_not_pass_for_an_absent_field():
    assert "It has rate" in failure(root("<a><rate>1</rate></a>").read, FactMember("Rate", INT, default=0))[1]


@pytest.mark.parametrize(
    ("member", "value", "kind"),
    [
        (FactMember("Absent", INT, default=0), 1, "MissingValue"),
        (FactMember("V", STRING), "\x00", "Argument"),
        (FactMember("V", STRING), None, "ArgumentNull"),
        (FactMember("Outer", STRING), "x", "NotSupported"),
        (FactMember("V", ListType(INT)), [], "NotSupported"),
    ],
)
def test_a_refused_write_changes_nothing(member, value, kind):
    text = "<a><V>1</V><Outer><Inner/></Outer></a>"
    node = root(text)
    assert (failure(node.write, member, value)[0], node.document.text(), node.is_written) == (kind, text, False)


@pytest.mark.parametrize(
    ("selector", "labels"),
    [
        ("/", ["/"]),
        ("", ["/Order"]),
        *(
            (each, ["/Order/Line[1]", "/Order/Line[2]"])
            for each in ("/Order/Line", "//Line", "Order/Line", "/o:Order/*")
        ),
        ("/Order/Line[@sku='b' and Qty div 5 = 1]", ["/Order/Line[2]"]),
        ("Order/Line[2] | Order", ["/Order", "/Order/Line[2]"]),
        ("/*[local-name()='Order' and namespace-uri()='urn:orders']", ["/Order"]),
        ("/*[local-name()='Order' and namespace-uri()='']", []),
    ],
)
def test_selectors(selector, labels):
    assert [each.label for each in selected(ORDER, selector)] == labels


@pytest.mark.parametrize(
    ("selector", "cause"),
    [("/x:Order", "does not declare"), ("//@id", "other than elements"), ("/Order[", "1 [ but 0 ]")],
)
def test_bad_selectors(selector, cause):
    kind, message = failure(selected, ORDER, selector)
    assert kind == "XPath"
    assert cause in message


def test_a_node_is_one_fact_for_each_type():
    document = XmlDocument(ORDER)
    one, other = (FactType(name, selector="/Order") for name in "AB")
    assert document.select(one)[0] is document.select(one)[0] is not document.select(other)[0]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("", "5"),
        ("Qty[2]/text()", "6"),
        ("@sku", "b"),
        ("../@id", "7"),
        ("/Order/Line/Qty", "2"),
        ("*[local-name()='Qty' and namespace-uri()='urn:parts']", "5"),
    ],
)
def test_fields_are_read_and_written_where_their_path_first_leads(source, value):
    line, member = selected(ORDER, "//Line")[1], FactMember("Qty", STRING, source=source)
    assert line.read(member) == value
    line.write(member, "new")
    assert line.document.text() == ORDER.replace(f">{value}<", ">new<").replace(f'"{value}"', '"new"')


def test_an_explicit_namespace_is_obeyed_in_a_field():
    member = FactMember("Qty", INT, source="*[local-name()='Qty' and namespace-uri()='']")
    assert not selected(ORDER, "//Line")[0].has(member)


def test_xsi_type_is_not_an_attribute_named_type():
    assert not root(f'<a {XSI} xsi:type="b"/>').has(FactMember("type", STRING))


def test_paths_from_the_document_start_above_the_root():
    (whole,) = selected(ORDER, "/")
    assert whole.read(FactMember("Id", INT, source="Order/@id")) == 7
    assert [whole.exists(each) for each in ("Order/Line", "Line", "//Qty", ".")] == [True, False, True, True]


@pytest.mark.parametrize(
    ("content", "quantities"),
    [
        ("<Lines><Qty>1</Qty></Lines><Lines><Qty>2</Qty></Lines>", [1, 2]),
        ("<Lines><Qty>1</Qty></Lines>", [1]),
        ("<Line><Qty>1</Qty></Line><Line><Qty>2</Qty></Line>", [1, 2]),
        ("<Lines><Line><Qty>1</Qty></Line><Line><Qty>2</Qty></Line></Lines>", [1, 2]),
        ("<Lines/>", []),
        ("", []),
    ],
)
def test_a_list_is_the_repeated_children(content, quantities):
    lines = root(f"<a>{content}</a>").read(FactMember("Lines", ListType(LINE)))
    assert [each.read(LINE.members["Qty"]) for each in lines] == quantities
    advice = "A list of XML elements cannot be changed. Add one with XmlHelper.AddNode."
    assert failure(lines.append, None) == ("NotSupported", advice)


def test_new_nodes_line_up_with_their_siblings():
    order = root(ORDER)
    order.add_node(".", "Note", value="a & b")
    order.add_node("/Order", "Note", only_if_absent=True)
    order.add_node("Line", "x:Tax", "urn:tax")
    order.add_attribute("Note", "seen", True)
    assert order.document.text() == ORDER.replace("2</Qty>", '2</Qty><x:Tax xmlns:x="urn:tax"/>').replace(
        "\n</o:", '\n  <Note seen="true">a &amp; b</Note>\n</o:'
    )


@pytest.mark.parametrize(
    ("xpath", "name", "kind"),
    [
        ("Nowhere", "a", "MissingValue"),
        ("@id", "a", "MissingValue"),
        (".", "a b", "Argument"),
        (".", "q:a", "Argument"),
    ],
)
def test_nodes_that_cannot_be_added(xpath, name, kind):
    order = root(ORDER)
    assert (failure(order.add_node, xpath, name)[0], order.document.text()) == (kind, ORDER)


def test_labels_follow_added_nodes():
    document = XmlDocument("<a><b/></a>")
    (first,) = document.select(FactType("B", selector="/a/b"))
    assert first.label == "/a/b"
    first.add_node("..", "b")
    assert first.label == "/a/b[1]"


def test_an_inner_element_is_a_document_that_changes_in_place():
    envelope = etree.fromstring(f"<Envelope>{ORDER}</Envelope>")
    document = XmlDocument(envelope[0])
    line, _ = document.select(FactType("Line", selector="/Order/Line"))
    line.write(LINE.members["Qty"], 9)
    assert (line.label, envelope[0][0][0].text) == ("/Order/Line[1]", "9")
    assert document.select(FactType("Order", selector="/Order"))[0].element is envelope[0]
    assert [is_xml(each) for each in (envelope, envelope.getroottree(), document, ORDER)] == [True, True, True, False]


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ({"A": "/Invoice", "B": "/Order/Absent", "C": "/"}, "B"),
        ({"A": "/Invoice"}, None),
        ({"A": "/Invoice", "C": "/"}, "C"),
        ({"A": "//Line", "B": "//Item"}, "A"),
        ({"A": "/Order", "B": "/Order"}, None),
        ({"A": "/Order", "Shop.Order": "/Order"}, "Shop.Order"),
    ],
)
def test_the_root_element_gives_the_type(selectors, expected):
    facts = [FactType(name, document=name, selector=selector) for name, selector in selectors.items()]
    assert document_type_of(XmlDocument(ORDER), facts) == expected
