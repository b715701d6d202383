"""Days, times, defaults and spaces, as XML Schema means them."""

from dataclasses import replace

import pytest
import xmlschema
from lxml import etree

import engine
from engine.facts.proposing import propose
from engine.facts.xml.schemas import read_xml_schema
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.model.errors import FileError, RunError
from engine.repository.schemas import read_stored_schema, schema_bytes
from tests.support import document, infer, load, rule

DATED = 'fact F\n    document "F"\n    selector "/F"\n    At: datetime\n    Seen: string\n'


def after(rules, xml):
    tree = etree.XML(xml)
    rules.run({"F": tree})
    return tree


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.parametrize("offset", ["+01:00", "-11:00", "Z", ""])
def test_a_day_with_an_offset_is_that_day_and_stays_a_date(zone, offset):
    actions = 'F.Seen = F.At.ToString("yyyy-MM-dd HH")', "F.At = F.At.AddDays(30)"
    tree = after(
        infer(DATED + rule("true", *actions), f'timezone "{zone}"'), f"<F><At>2024-03-01{offset}</At><Seen/></F>"
    )
    assert [each.text for each in tree] == [f"2024-03-31{offset}", "2024-03-01 00"]


def test_the_first_of_march_is_in_march():
    body = DATED + rule("F.At >= new DateTime(2024, 3, 1)", 'F.Seen = "March"') + '    else F.Seen = "February"\n'
    assert after(infer(body), "<F><At>2024-03-01+01:00</At><Seen/></F>").findtext("Seen") == "March"


@pytest.mark.parametrize(
    ("zone", "given", "hour", "written"),
    [
        ("UTC", "2024-03-01T10:00:00+01:00", "9", "2024-03-01T10:00:00Z"),
        ("Europe/Berlin", "2024-07-01T10:00:00Z", "12", "2024-07-01T13:00:00+02:00"),
        ("America/St_Johns", "2024-01-01T10:00:00Z", "6", "2024-01-01T07:30:00-03:30"),
        ("Europe/Berlin", "10:00:00Z", "11", "12:00:00+01:00"),
        ("Europe/Berlin", "2024-07-01T10:00:00", "10", "2024-07-01T11:00:00"),
    ],
)
def test_a_time_with_an_offset_is_read_in_the_rulesets_zone_and_written_with_one(zone, given, hour, written):
    rules = infer(DATED + rule("true", 'F.Seen = "" + F.At.Hour', "F.At = F.At.AddHours(1)"), f'timezone "{zone}"')
    assert [each.text for each in after(rules, f"<F><At>{given}</At><Seen/></F>")] == [written, hour]


@pytest.mark.parametrize(
    ("net", "paid", "expected"),
    [
        ("100", "100.00", "true"),
        (" 100 ", "100", "true"),
        ("100", "100.01", "false"),
        ("007", "7", "false"),
        ("2024-03-01", "2024-03-01T00:00:00", "true"),
        ("2024-03-01T10:00:00Z", "2024-03-01T11:00:00+01:00", "true"),
    ],
)
def test_fields_without_a_type_are_equal_as_what_they_hold(net, paid, expected):
    tree = etree.XML(f"<O><Net>{net}</Net><Paid>{paid}</Paid><Ok/><Copy/></O>")
    load(rule("Net == Paid", "Ok = true") + "    else Ok = false\n" + rule("true", "Copy = Paid", name="C")).run(tree)
    assert (tree.findtext("Ok"), tree.findtext("Copy")) == (expected, paid)


XSD = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
<xs:simpleType name="Tidy">
  <xs:restriction base="xs:string"><xs:whiteSpace value="collapse"/></xs:restriction></xs:simpleType>
<xs:simpleType name="Either"><xs:union memberTypes="xs:token xs:int"/></xs:simpleType>
<xs:element name="F"><xs:complexType><xs:sequence>
  <xs:element name="Count" type="xs:int" default="5"/>
  <xs:element name="Unit" type="xs:string" fixed="kg"/>
  <xs:element name="Absent" type="xs:int" default="9" minOccurs="0"/>
  <xs:element name="Token" type="xs:token" default=" a  b "/>
  <xs:element name="Line" type="xs:normalizedString"/>
  <xs:element name="Tidy" type="Tidy" maxOccurs="2"/>
  <xs:element name="Either" type="Either"/>
  <xs:element name="Raw" type="xs:string"/>
  <xs:element name="Price" default="2.5"><xs:complexType><xs:simpleContent><xs:extension base="xs:decimal">
    <xs:attribute name="in" type="xs:NMTOKEN"/></xs:extension></xs:simpleContent></xs:complexType></xs:element>
  <xs:element name="Due" type="xs:date" default="2000-01-01"/>
  <xs:element name="Clock" type="xs:time" default="00:00:00"/>
  <xs:element name="Seen" type="xs:string"/>
</xs:sequence></xs:complexType></xs:element></xs:schema>"""
XML = """<F><Count/><Unit></Unit><Token/><Line> a\tb</Line><Tidy>
  c  d </Tidy><Either> e </Either><Raw> f </Raw><Price in=" EUR "/><Due/><Clock/><Seen/></F>"""
READINGS = (
    "F.Count",
    "F.Unit",
    "(F.Absent == null)",
    "F.Token",
    "F.Line",
    "F.Tidy[0]",
    "F.Either",
    "F.Raw",
    "F.Price.Value",
)


@pytest.fixture(params=["schema", "stored", "declared"])
def with_types(request, tmp_path):
    """Loads a rule under the XSD itself, as a repository stores it, and as declarations in a saved file."""
    (path := tmp_path / "f.xsd").write_text(XSD)

    def loaded(*actions):
        content = document(rule("true", *actions), "mode inference")
        if request.param != "declared":
            schema = read_xml_schema(path)
            schema = read_stored_schema(schema_bytes(schema)) if request.param == "stored" else schema
            return engine.load(content, schema=schema)
        ruleset = replace(content.rulesets[0], facts=propose(path).ruleset.facts)
        data = document_bytes(replace(content, rulesets=(ruleset,)), ".ruleset")
        assert data.startswith(b"format 2")
        return engine.load(read_bytes(data, "f.ruleset"))

    return loaded


def test_defaults_and_spaces_are_as_the_xsd_says(with_types):
    rules = with_types('F.Seen = "" + ' + ' + "|" + '.join((*READINGS, "F.Price.`in`")))
    assert after(rules, XML).findtext("Seen") == "5|kg|True|a b| a b|c d|e| f |2.5|EUR"


def test_an_empty_date_or_time_is_written_as_one(with_types):
    tree = after(with_types("F.Due = new DateTime(2024, 3, 1)", "F.Clock = F.Clock.AddHours(9)"), XML)
    assert (tree.findtext("Due"), tree.findtext("Clock")) == ("2024-03-01", "09:00:00")
    xmlschema.XMLSchema(XSD).validate(tree)
    with pytest.raises(RunError, match="/F/Due holds only a date"):
        after(with_types("F.Due = F.Due.AddHours(9)"), XML)


def code_schema(folder, head, code):
    opening = '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="urn:base">'
    root = f'<xs:element name="Claim"><xs:complexType><xs:sequence>{code}</xs:sequence></xs:complexType></xs:element>'
    (path := folder / "claim.xsd").write_text(f"{opening}{head}{root}</xs:schema>")
    return read_xml_schema(path)


def test_a_pattern_that_only_dotnet_takes_does_not_stop_a_schema(tmp_path):
    restriction = r'<xs:restriction base="xs:int"><xs:pattern value="\d+?"/></xs:restriction>'
    code = f'<xs:element name="Code"><xs:simpleType>{restriction}</xs:simpleType></xs:element>'
    assert str(code_schema(tmp_path, "", code).root.members["Code"].type) == "int"


def test_an_import_with_a_windows_path_is_read_or_named_as_missing(tmp_path):
    head = r'<xs:import namespace="urn:base" schemaLocation=".\base types.xsd"/>'
    code = '<xs:element name="Code" type="b:Code"/>'
    with pytest.raises(FileError, match=r"base types\.xsd, which is not there"):
        code_schema(tmp_path, head, code)
    (tmp_path / "base types.xsd").write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:base">'
        '<simpleType name="Code"><restriction base="int"/></simpleType></schema>'
    )
    assert str(code_schema(tmp_path, head, code).root.members["Code"].type) == "int"
