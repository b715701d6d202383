import json
import re
from decimal import Decimal

import pytest

import engine
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.syntax.printer import Printer
from engine.library.clr_types import find_type
from engine.model import types as t
from engine.model.errors import FileError, RunError
from tests.support import DATA, document, infer, load, rule

CONFORMANCE = DATA / "conformance/wf/schema.json"
GENERIC = "System.Collections.Generic."
ADDRESS = {"title": "Address", "type": "object", "properties": {"Zip": {"type": "integer"}}}


def members(definitions=None, **properties):
    return read_schema({"type": "object", "properties": properties, "$defs": definitions or {}}).root.members


def test_the_conformance_schema_gives_the_recorded_classes():
    schema = read_schema(CONFORMANCE)
    found = {name: member.type for name, member in schema.root.members.items()}
    assert {each.clr for each in schema.types} == {
        f"Conformance.{name}" for name in ("Facts", "Tier", "Order", "Customer", "Address", "Line")
    }
    assert found["Customer"] is found["Backup"]
    assert found["Level"].numbers == {"Basic": 0, "Silver": 1, "Gold": 2}
    assert found["Nums"] == t.ListType(t.INT, is_array=True)
    assert found["Tags"] == t.ListType(t.STRING)
    assert found["Rates"] == t.MapType(t.STRING, t.DECIMAL)
    assert found["Lines"].item.members["Qty"].type is t.INT


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "integer"}, t.INTEGER),
        ({"type": "number"}, t.DECIMAL),
        ({"type": ["integer", "number"]}, t.DECIMAL),
        ({"type": "integer", "format": "uint8"}, t.BYTE),
        ({"type": "integer", "format": "uint64"}, t.ULONG),
        ({"type": "number", "format": "float"}, t.FLOAT),
        ({"type": ["number", "string"], "format": "double"}, t.DOUBLE),
        ({"type": "integer", "format": "int32", "x-clr-type": "System.Int16, mscorlib"}, t.SHORT),
        ({"type": "string", "x-clr-type": "System.Char"}, t.CHAR),
        ({"type": "string", "format": "byte"}, t.STRING),
        ({"type": "string", "format": "date"}, t.DATETIME),
        ({"type": "string", "format": "duration"}, t.TIMESPAN),
        ({"type": "string", "x-clr-type": "Some.Unknown"}, t.STRING),
        ({"enum": ["a", "b"]}, t.STRING),
        ({"title": "Stars", "enum": [1, 2]}, t.INTEGER),
        ({"const": True}, t.BOOL),
        ({}, t.UNKNOWN),
        (True, t.UNKNOWN),
        ({"type": ["string", "boolean"]}, t.UNKNOWN),
        ({"anyOf": [{"type": "integer", "format": "int32"}, {"type": "null"}]}, t.Nullable(t.INT)),
        ({"oneOf": [{"type": "null"}, {"type": "string"}]}, t.STRING),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, t.STRING),
        ({"type": "string", "anyOf": [{"format": "email"}, {"maxLength": 0}]}, t.STRING),
        ({"type": "integer", "anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}, t.INTEGER),
        ({"type": "boolean", "nullable": True}, t.Nullable(t.BOOL)),
        ({"allOf": [{"type": "integer"}, {"format": "int64"}]}, t.LONG),
        ({"type": "integer", "x-clr-type": "System.Nullable`1[System.Int32]"}, t.Nullable(t.INT)),
        ({"type": "array"}, t.ListType(t.UNKNOWN)),
        ({"type": "array", "items": {"type": ["number", "null"]}}, t.ListType(t.Nullable(t.DECIMAL))),
        ({"x-clr-type": "System.Int64[]", "items": {"type": "integer"}}, t.ListType(t.LONG, is_array=True)),
        ({"x-clr-type": "System.Byte[][]"}, t.ListType(t.ListType(t.BYTE, is_array=True), is_array=True)),
        (
            {"x-clr-type": GENERIC + "List`1[[System.Double, mscorlib, Version=4.0.0.0]], mscorlib"},
            t.ListType(t.DOUBLE),
        ),
        ({"x-clr-type": GENERIC + "Dictionary`2[System.Int32,System.String]"}, t.MapType(t.INT, t.STRING)),
        ({"type": "object", "additionalProperties": {"type": "boolean"}}, t.MapType(t.STRING, t.BOOL)),
        ({"x-clr-type": "System.DayOfWeek", "enum": ["Monday", "Friday"]}, find_type("DayOfWeek")),
    ],
)
def test_a_member_gets_its_type(schema, expected):
    assert members(X=schema)["X"].type == expected


def test_only_a_nullable_member_may_be_left_out():
    found = members(
        Plain={"type": "number"},
        Null={"type": ["string", "null"]},
        Given={"type": "number", "default": Decimal("0.50")},
    )
    assert [(each.accepts_null, each.is_optional) for each in found.values()] == [
        (False, False),
        (True, True),
        (False, False),
    ]
    assert found["Plain"].default is t.NO_DEFAULT
    assert str(found["Given"].default) == "0.50"


def test_an_enumerator_may_name_a_class_that_is_described_later():
    found = members(
        Walk={"x-clr-type": GENERIC + "IEnumerator`1[Shop.Address]"}, Home={**ADDRESS, "x-clr-type": "Shop.Address"}
    )
    assert found["Walk"].type == find_type("IEnumerator", (found["Home"].type,))


def test_a_class_that_is_only_named_inside_itself_is_itself():
    link = {"type": ["object", "null"], "x-clr-type": "Shop.Node"}
    node = members(First={**link, "properties": {"Next": link}})["First"].type
    assert node.members["Next"].type is node


def test_namesakes_are_one_type_only_if_they_hold_the_same():
    other = {**ADDRESS, "properties": {"Zip": {"type": "string"}}}
    found = members(Home=ADDRESS, Work={**ADDRESS, "type": ["object", "null"]}, Abroad=other)
    assert found["Home"].type is found["Work"].type
    assert found["Abroad"].type.members["Zip"].type is t.STRING


def test_references_may_form_cycles():
    person = {"type": "object", "properties": {"Boss": {"anyOf": [{"$ref": "#/$defs/Person"}, {"type": "null"}]}}}
    nest = {"type": "array", "items": {"$ref": "#/$defs/Nest"}}
    found = members(
        {"Person": person, "Nest": nest},
        Owner={"$ref": "#/$defs/Person", "title": "Who owns it"},
        Nest={"$ref": "#/$defs/Nest"},
        Whole={"$ref": "#"},
    )
    owner = found["Owner"].type
    assert (owner.name, owner.members["Boss"].type) == ("Person", owner)
    assert found["Nest"].type == t.ListType(t.ListType(t.UNKNOWN))
    assert found["Whole"].type.members is found


def test_all_of_extends_a_type():
    flat = {"allOf": [{"$ref": "#/$defs/Address"}, {"properties": {"Floor": {"type": "integer"}}}]}
    found = members({"Address": ADDRESS, "Flat": flat}, Flat={"$ref": "#/$defs/Flat"}, Any={"$ref": "#/$defs/Address"})
    assert (found["Flat"].type.name, list(found["Flat"].type.members)) == ("Flat", ["Zip", "Floor"])
    assert found["Flat"].type.base is found["Any"].type


def test_an_enum_is_shared_and_may_be_null():
    found = members(A={"title": "Tier", "enum": ["Low", "High"]}, B={"title": "Tier", "enum": ["Low", "High", None]})
    assert found["B"].type == t.Nullable(found["A"].type)


def test_an_object_without_properties_is_open():
    assert members(Extra={"type": "object"})["Extra"].type.is_open
    assert read_schema({}).root.is_open
    assert not read_schema(ADDRESS).root.is_open


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "money"}, '"money" is not a JSON type'),
        ("number", "expected an object"),
        ({"properties": []}, '"properties" must be an object'),
        ({"$ref": "#/$defs/Nothing"}, "points to nothing"),
        ({"$ref": "#/properties/X"}, "leads back here"),
        ({"$ref": "address.json#/Zip"}, "nothing is fetched"),
        ({"title": "Tier", "type": "string", "enum": ["a", 1]}, "must list names"),
    ],
)
def test_a_bad_schema_is_refused_with_its_path(schema, cause):
    with pytest.raises(FileError, match=f"#/properties/X: .*{cause}"):
        members(X=schema)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file"),
        ('{"type": ', "stops too early"),
        ("[]", "expected an object"),
        ('{"type": "array"}', "one set of facts"),
        ('{"Quantity": 3}', "Are these facts"),
    ],
)
def test_a_file_that_is_no_schema_is_refused(tmp_path, text, cause):
    path = tmp_path / "schema.json"
    if text:
        path.write_text(text)
    with pytest.raises(FileError, match=f"schema.json.*{cause}"):
        read_schema(path)


NUMBER, TEXT = {"type": "number"}, {"type": "string"}
LOOSE = {
    "type": "object",
    "properties": {"Id": NUMBER, "Rebate": NUMBER, "Code": TEXT, "Home": ADDRESS, "Sum": NUMBER},
    "required": ["Id"],
}


def out(body, facts, mode="chaining"):
    if mode != "inference":
        return load(body.replace("@", ""), schema=read_schema(LOOSE)).run({"Sum": 0, **facts}).facts["Sum"]
    rules = infer(body.replace("@", "F."), schema=read_schema({"title": "F", **LOOSE}))
    return rules.run({"F": {"Sum": 0, **facts}}).facts["F"][0]["Sum"]


@pytest.mark.parametrize("mode", ["chaining", "inference"])
@pytest.mark.parametrize(("name", "value"), [("Rebate", 7), ("Code", "a"), ("Home", {"Zip": 1})])
def test_a_property_that_is_not_required_can_be_tested_for_null(mode, name, value):
    body = rule(f"@{name} == null", "@Sum = 1") + "    else @Sum = 2\n"
    assert (out(body, {}, mode), out(body, {name: value}, mode)) == (1, 2)


@pytest.mark.parametrize("mode", ["chaining", "inference"])
def test_a_test_for_null_guards_the_rest_of_its_rule(mode):
    body = rule("@Rebate != null and @Rebate > 5", "@Sum = @Rebate * 2")
    assert [out(body, each, mode) for each in ({}, {"Rebate": 3}, {"Rebate": 7})] == [0, 0, 14]
    table = 'table "T"\n    | if @Rebate | then @Sum |\n    | > 5 | @Rebate |\n    | null | 1 |\n'
    assert [out(table, each, mode) for each in ({}, {"Rebate": 7})] == [1, 7]


@pytest.mark.parametrize("mode", ["chaining", "inference"])
@pytest.mark.parametrize("unguarded", [rule("@Rebate < 5"), rule('@Code != "a"'), rule("true", "@Sum = @Rebate")])
def test_another_rules_test_for_null_does_not_excuse_a_missing_value(mode, unguarded):
    with pytest.raises(RunError, match=r"The facts have no (Rebate|Code)"):
        out(rule("@Rebate == null and @Code == null", name="Test") + unguarded, {}, mode)


def test_a_rule_that_fills_a_missing_value_wakes_those_that_test_it():
    body = rule("Rebate != null", "Sum = Rebate", name="A") + rule("Rebate == null", "Rebate = 3", name="B")
    assert out(body, {}) == 3


def test_is_null_or_empty_is_a_test_for_null():
    body = rule("String.IsNullOrEmpty(Code)", "Sum = 1")
    assert [out(body, each) for each in ({}, {"Code": None}, {"Code": "a"})] == [1, 1, 0]


def test_a_required_property_is_never_null():
    with pytest.raises(RunError, match="no Id"):
        out(rule("Id == null"), {})


def having(**properties):
    return {"properties": properties}


@pytest.mark.parametrize(
    "rest",
    [
        {"oneOf": [having(Card=TEXT), having(Limit=NUMBER)]},
        {"anyOf": [having(Card=TEXT, Limit=False), {"oneOf": [having(Limit=NUMBER), {"required": ["Kind"]}]}]},
        {"if": having(Kind={"const": "a"}), "then": having(Card=TEXT), "else": having(Limit=NUMBER)},
        {"allOf": [{"if": having(Card=TEXT), "then": having(Limit=NUMBER, Kind={"minLength": 1})}]},
        {"dependentSchemas": {"Kind": having(Card=TEXT)}, "dependencies": {"Card": having(Limit=NUMBER), "X": ["Y"]}},
        {"oneOf": [having(Card=TEXT, Limit={"type": "integer"}), having(Limit=NUMBER, Kind={"const": "b"})]},
    ],
)
def test_properties_that_only_some_facts_have_are_kept(rest):
    found = read_schema({"type": "object", "properties": {"Kind": TEXT}, **rest}).root.members
    assert {name: each.type for name, each in found.items()} == {"Kind": t.STRING, "Card": t.STRING, "Limit": t.DECIMAL}
    assert all(each.is_omissible for each in found.values())


def test_alternative_objects_have_the_properties_of_all():
    day = {"type": "string", "format": "date"}
    card, bank = having(Due=day, Last4=TEXT) | {"required": ["Due"]}, having(Due=day, Iban=TEXT) | {"required": ["Due"]}
    found = members(Pay={"oneOf": [card, bank]}, All={"type": "array", "items": {"anyOf": [card, bank]}})
    for fact in found["Pay"].type, found["All"].type.item, read_schema({"oneOf": [card, bank]}).root:
        traits = {name: (each.type, each.is_omissible) for name, each in fact.members.items()}
        assert traits == {"Due": (t.DATETIME, False), "Last4": (t.STRING, True), "Iban": (t.STRING, True)}


def test_a_type_may_list_the_types_that_extend_it():
    pet = having(Name=TEXT) | {"oneOf": [{"$ref": "#/$defs/Cat"}]}
    found = members(
        {"Pet": pet, "Cat": {"allOf": [{"$ref": "#/$defs/Pet"}, having(Lives=NUMBER)]}}, Cat={"$ref": "#/$defs/Cat"}
    )
    assert {*found["Cat"].type.members} == {*found["Cat"].type.base.members} == {"Name", "Lives"}


@pytest.fixture
def referring(tmp_path):
    files = {
        "secret.json": having(Key=TEXT),
        "types/home address.schema.json": having(
            Zip={"$ref": "parts/codes.json#/$defs/Zip"}, Owner={"$ref": "order.json"}
        ),
        "types/parts/codes.json": {"$defs": {"Zip": {"$ref": "#/$defs/Whole"}, "Whole": {"type": "integer"}}},
    }

    def read(reference):
        for name, value in (files | {"types/order.json": having(Home={"$ref": reference})}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(value))
        return read_schema(tmp_path / "types/order.json")

    return read


def test_a_reference_may_lead_to_files_beside_the_schema_and_back(referring):
    root = referring("./home%20address.schema.json").root
    home = root.members["Home"].type
    assert (home.members["Zip"].type, home.members["Owner"].type) == (t.INTEGER, root)


def test_no_file_outside_the_schemas_folder_is_read(referring, tmp_path):
    secret = tmp_path / "secret.json"
    for each in ("../secret.json", "%2e%2e/secret.json", str(secret), secret.as_uri(), "https://example.invalid/a"):
        with pytest.raises(FileError, match=r"#/properties/Home: .* outside the folder"):
            referring(each)
    with pytest.raises(FileError, match=r'"gone\.json" is not there'):
        referring("gone.json")


def test_an_export_casts_what_may_be_missing_where_it_is_needed():
    content = document(rule("Rebate != null", "Sum = Sum - Rebate") + "    else Rebate = 0\n")
    data = document_bytes(content, ".rules", schema=read_schema(LOOSE))
    (again,) = read_bytes(re.sub(rb"(?s)<!--.*?-->", b"", data), "a.rules").rulesets  # as WF reads it
    texts = [Printer(again).text(each) for each in again.rules[0].clauses.values()]
    assert texts == ["Rebate != null", "Sum = Sum - (decimal)Rebate", "Rebate = 0"]


def test_an_exported_table_still_takes_a_missing_value():
    content = document('table "T"\n    | if Rebate | then Sum |\n    | > 5 | 2 |\n    | null | 1 |\n')
    data = re.sub(rb"(?s)<!--.*?-->", b"", document_bytes(content, ".rules", schema=read_schema(LOOSE)))
    assert b"CodeCastExpression" not in data
    rules = engine.load(read_bytes(data, "a.rules"), schema=read_schema(LOOSE))
    assert [rules.run(each).facts["Sum"] for each in ({}, {"Rebate": 7})] == [1, 2]
