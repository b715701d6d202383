import re
from datetime import datetime, timedelta

import pytest

from engine.library.clr_types import MSCORLIB, TYPE_NAMES, clr_name, find_type
from engine.library.members import lookup, output
from engine.model import types as t
from engine.model.syntax import ARRAY, TypeName
from tests.engine.library.calling import converted, name_of, named, outcome, overload
from tests.support import PROJECT

MANUAL = (PROJECT / "docs" / "library.md").read_text(encoding="utf-8")
# Each row of the manual's table of types: the types, and their members.
ROWS = [
    (re.findall("`(.+?)`", types), set(re.findall("`(.+?)`", members)))
    for types, members in re.findall(
        r"(?m)^\| (`.+`) \| (.*)\|$", MANUAL.partition("## Types")[2].partition("\n## ")[0]
    )
]
COMMON = {"ToString", "Equals", "ReferenceEquals", "GetType", "CompareTo", "HasFlag"}


def example(name):
    return named(re.sub(r"\b[TKV]\b", "int", name).replace(" ", ""))


@pytest.mark.parametrize(("name", "listed"), [(name, listed) for names, listed in ROWS for name in names])
def test_the_manual_lists_each_types_members(name, listed):
    type_ = example(name)
    members = {*lookup.instance_members(type_), *lookup.static_members(type_), *getattr(type_, "numbers", ())} - COMMON
    assert members | ({"[]"} if lookup.indexer(type_) else set()) == listed


def test_the_manual_lists_every_type():
    known = {find_type(name, (t.INT,) * count) for name in TYPE_NAMES for count in range(3)}
    assert known - {None} | {named("int[]")} == {example(name) for names, _ in ROWS for name in names}


@pytest.mark.parametrize("name", ["int", "Int32", "System.Int32"])
def test_a_type_has_several_names(name):
    assert name in TYPE_NAMES
    assert find_type(name) is t.INT


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("math", ()),
        ("System.IO.File", ()),
        ("List", ()),
        ("List", (t.INT, t.INT)),
        ("Nullable", (t.STRING,)),
        ("Dictionary", (t.FactType("Line"), t.INT)),
    ],
)
def test_other_names_and_arguments_find_nothing(name, arguments):
    assert find_type(name, arguments) is None


def test_dotnet_names_carry_their_assembly():
    long = TypeName("System.Int64", (), MSCORLIB)
    assert clr_name(t.ListType(t.INTEGER, is_array=True)) == TypeName(ARRAY, (long,))
    assert clr_name(t.Nullable(t.LONG)) == TypeName("System.Nullable", (long,), MSCORLIB)
    assert clr_name(named("DayOfWeek")) == TypeName("System.DayOfWeek", (), MSCORLIB)
    assert clr_name(t.FactType("Line")) == TypeName("Line")
    assert clr_name(t.FactType("B", "A.B`1[[C, D]], A, Version=1")) == TypeName("A.B`1[[C, D]]", (), "A, Version=1")


def test_overload_sets_are_dotnets():
    def singles(owner, name):
        overloads = lookup.static_members(named(owner))[name]
        return {name_of(each.parameters[0].type) for each in overloads if len(each.parameters) == 1}

    assert singles("Math", "Round") == {"double", "decimal"}
    assert singles("Math", "Abs") == {"sbyte", "short", "int", "long", "integer", "float", "double", "decimal"}
    assert overload(lookup.static_members(t.STRING)["Format"], "string", "object[]").is_variadic


@pytest.mark.parametrize(
    ("signature", "texts", "expected"),
    [
        ("string#Length", ["a😀b"], ["4"]),
        ("string#IndexOf(string)", ["a😀b", "b"], ["3"]),
        ("string#Substring(int,int)", ["a😀b", "1", "2"], ["😀"]),
        ("string#PadLeft(int)", ["😀", "3"], [" 😀"]),
        ("string.Format(string,object)", ["{0,3}", ["string", "😀"]], [" 😀"]),
        ("string#Contains(string)", ["a", None], "!ArgumentNull"),
        ("string.new(char,int)", ["x", "10000001"], "!OutOfMemory"),
        ("string#PadRight(int)", ["x", "2000000000"], "!OutOfMemory"),
        ("string#Replace(string,string)", ["x" * 4000, "x", "y" * 4000], "!OutOfMemory"),
        ("string.Format(string,object)", ["{0,999999}" * 11, None], "!OutOfMemory"),
        ("decimal.Parse(string,NumberStyles)", ["1e99999999999999999999", "Float"], "!Overflow"),
        ("int.Parse(string)", ["9" * 5000], "!Overflow"),
        ("int#ToString(string)", ["1", "0." + "0" * 9000], ["1." + "0" * 9000]),
        ("integer.Parse(string)", ["9" * 30], ["9" * 30]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_counts_utf16_units_and_has_limits(signature, texts, expected):
    assert outcome(signature, texts) == expected


@pytest.mark.parametrize(("type_", "name"), [("long", "Int64"), ("int[]", "Int32[]"), ("List<string>", "List`1")])
def test_a_value_names_its_type(type_, name):
    (get_type,) = lookup.instance_members(t.OBJECT)["GetType"]
    found = get_type.call(converted(1 if type_ == "long" else [], named(type_)))
    assert lookup.instance_members(get_type.returns)["Name"].get(found) == name


def test_today_is_the_midnight_before_now():
    today, now = (lookup.static_members(t.DATETIME)[name].get() for name in ("Today", "Now"))
    assert today.time() == datetime.min.time()
    assert timedelta() <= now - today < timedelta(days=2)


def test_the_console_writes_to_the_listener_or_else_to_standard_output(capsys):
    heard = []
    token = output.output.set(heard.append)
    outcome("Console.WriteLine(string,object)", ["{0:N1}", ["decimal", "1234.56"]])
    output.output.reset(token)
    outcome("Console.Write(string)", ["{0}"])
    assert heard == ["1,234.6\n"]
    assert capsys.readouterr().out == "{0}"
