import socket
from decimal import Decimal

import pytest

from engine.facts.blank import blank_working_memory
from engine.facts.xml.documents import XmlDocument
from engine.facts.xml.schemas import read_xml_schema
from engine.model.errors import FileError
from engine.model.types import BOOL, DATETIME, INT, STRING, FactMember, FactType

ORDER = """
<xs:element name="Note" type="xs:string"/>
<xs:element name="Order"><xs:complexType>
  <xs:sequence>
    <xs:element name="id" type="xs:unsignedByte"/>
    <xs:element name="Due" type="xs:date" nillable="true"/>
    <xs:choice><xs:element name="Card" type="xs:long"/><xs:element name="Cash" type="xs:boolean"/></xs:choice>
    <xs:element name="Line" type="Line" maxOccurs="unbounded"/>
    <xs:element ref="Note" minOccurs="0" maxOccurs="2"/>
    <xs:any minOccurs="0" namespace="##other"/>
  </xs:sequence>
  <xs:attribute name="id" type="xs:positiveInteger" use="required"/>
  <xs:attribute name="rate" type="Money" default="0.20"/>
</xs:complexType></xs:element>
<xs:simpleType name="Money"><xs:restriction base="xs:decimal"/></xs:simpleType>
<xs:complexType name="Line"><xs:sequence>
  <xs:element name="Price"><xs:complexType><xs:simpleContent>
    <xs:extension base="Money"><xs:attribute name="currency"/></xs:extension>
  </xs:simpleContent></xs:complexType></xs:element>
  <xs:element name="Part" type="Line" minOccurs="0"/>
</xs:sequence></xs:complexType>
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="types.xsd"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_xml_schema(tmp_path / name)

    return read


def xsd(body, namespace="http://example.org/orders"):
    return (
        f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="{namespace}" targetNamespace="{namespace}" '
        f'xmlns:t="urn:tax">{body}</xs:schema>'
    )


def outline(schema):
    return {
        fact.name: {name: f"{each.type}{' optional' * each.is_optional}" for name, each in fact.members.items()}
        for fact in schema.types
    }


def test_types_from_an_xsd(read):
    schema = read(xsd(ORDER))
    assert outline(schema) == {
        "Order": {
            "id": "byte",
            "Due": "datetime?",
            "Card": "long? optional",
            "Cash": "bool? optional",
            "Line": "list of Line",
            "Note": "list of string",
            "idAttribute": "integer",
            "rate": "decimal",
        },
        "OrderDocument": {"Order": "Order"},
        "Line": {"Price": "Price", "Part": "Line optional"},
        "Price": {"currency": "string optional", "Value": "decimal"},
    }
    assert (schema.root.name, {each.document for each in schema.types}) == ("Order", {"Order"})

    document = XmlDocument('<o:Order xmlns:o="http://example.org/orders"><Line><Price>1.10</Price></Line></o:Order>')
    price = schema.types[-1]
    assert [each.read(price.members["Value"]) for each in document.select(price)] == [Decimal("1.10")]
    assert document.root_fact().read(schema.root.members["rate"]) == Decimal("0.20")


def test_types_from_a_sample(read):
    sample = """<Order id="007" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
      <Due>2024-01-31</Due><Paid>true</Paid><Note/>
      <Line><Qty>1</Qty><Tax xsi:nil="true"/><Code>1</Code></Line>
      <Line><Qty>2</Qty><Tax>0.5</Tax><Code>A</Code><Gift>false</Gift></Line>
      <Return><Line><Why>late</Why></Line></Return>
    </Order>"""
    assert outline(read(sample, "sample.xml")) == {
        "Order": {
            "Due": "datetime",
            "Paid": "bool",
            "Note": "string",
            "Line": "list of Line",
            "Return": "Return",
            "id": "string",
        },
        "OrderDocument": {"Order": "Order"},
        "Line": {"Qty": "decimal", "Tax": "decimal?", "Code": "string", "Gift": "bool? optional"},
        "Return": {"Line": "ReturnLine"},
        "ReturnLine": {"Why": "string"},
    }


def importing(location, type_="t:Rate"):
    return xsd(
        f'<xs:import namespace="urn:tax" schemaLocation="{location}"/>'
        f'<xs:element name="A"><xs:complexType><xs:attribute name="rate" type="{type_}" use="required"/>'
        "</xs:complexType></xs:element>"
    )


def test_a_local_import_is_read(read, tmp_path):
    rate = '<xs:simpleType name="Rate"><xs:restriction base="xs:float"/></xs:simpleType>'
    (tmp_path / "tax.xsd").write_text(xsd(rate, "urn:tax"))
    assert outline(read(importing("tax.xsd")))["A"] == {"rate": "float"}


@pytest.mark.parametrize(
    "location", ["https://schemas.invalid/tax.xsd", "//schemas.invalid/tax.xsd", "file://schemas.invalid/tax.xsd"]
)
def test_a_remote_import_is_never_fetched(read, monkeypatch, location):
    def no_network(*arguments, **_):
        pytest.fail(f"The network was used: {arguments}")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, no_network)
    with pytest.raises(FileError, match=r"tax\.xsd, which is never fetched"):
        read(importing(location))
    assert outline(read(importing(location, "xs:int")))["A"] == {"rate": "int"}


@pytest.mark.parametrize("body", ["", '<xs:element name="A" type="Absent"/>', "<xs:nonsense/>"])
def test_a_bad_schema_is_refused(read, body):
    with pytest.raises(FileError, match=r"types\.xsd: The schema"):
        read(xsd(body))


def test_types_that_double_at_every_level_stay_few(read):
    levels = "".join(
        f'<xs:complexType name="T{n}"><xs:sequence><xs:element name="a{n}" type="T{n + 1}"/>'
        f'<xs:element name="b{n}" type="T{n + 1}"/></xs:sequence></xs:complexType>'
        for n in range(30)
    )
    schema = read(xsd(f'<xs:element name="A" type="T0"/>{levels}<xs:complexType name="T30"/>'))
    assert len(schema.types) < 2100


def test_a_blank_document_has_every_field(read):
    types = {each.name: each for each in read(xsd(ORDER)).types}
    document = XmlDocument(blank_working_memory(types)["Order"])
    for fact in types.values():
        (node,) = document.select(fact)
        assert [name for name, member in fact.members.items() if not node.has(member)] in ([], ["Part"])
        for member in fact.members.values():
            node.read(member)


def test_blank_working_memory_follows_paths_written_by_hand():
    def fact(name, selector, *members):
        return FactType(
            name, members={each.name: each for each in members}, document=selector and "Shop.PO", selector=selector
        )

    facts = [
        fact("Note", "//Note", FactMember("Seen", BOOL, default=True)),
        fact("Line", "/Order/Line[Qty > 0]", FactMember("Qty", INT), FactMember("Id", STRING, source="../@id")),
        fact("Whole", "/", FactMember("Due", DATETIME, source="Order/Due"), FactMember("Odd", INT, source="a | b")),
        fact("Limit", "", FactMember("Most", INT)),
    ]
    memory = blank_working_memory({each.name: each for each in facts})
    assert memory.pop("Shop.PO").replace("\n", "").replace("  ", "") == (
        '<Order id=""><Line><Qty>0</Qty></Line><Due>2025-01-01T00:00:00</Due><Note><Seen>true</Seen></Note></Order>'
    )
    assert memory == {"Limit": {"Most": 0}}


def test_an_import_is_found_as_biztalk_lays_it_out_and_its_unused_faults_are_listed(tmp_path):
    types = (
        '<xs:simpleType name="Rate"><xs:restriction base="xs:float"/></xs:simpleType>'
        '<xs:simpleType name="Unused"><xs:restriction base="Absent"/></xs:simpleType>'
    )
    for name, text in (("Base Schemas/Tax Types.xsd", xsd(types, "urn:tax")), ("1/a.xsd", importing("tax types.xsd"))):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    notices = []
    assert outline(read_xml_schema(tmp_path / "1/a.xsd", notices.append))["A"] == {"rate": "float"}
    assert "Base Schemas" in notices[0]
    assert "Absent" in notices[1]
