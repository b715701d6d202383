import pytest

from engine.language.syntax.parser import parse_actions, parse_condition, parse_slots, parse_type
from engine.language.syntax.printer import Printer, slots_text
from engine.model.documents import Clause, FactDeclaration, RuleSet, Slot
from engine.model.errors import RuleError
from engine.model.syntax import Aggregate, Call, Directed, Halt, Member, Name, Named, New, This, TypeName, Unparsed

A, C, X, LINES, T = Name("a"), Name("c"), Name("x"), Name("Lines"), TypeName("T")
CHAINING = Printer(RuleSet("R"))
INFERENCE = Printer(RuleSet("R", facts=(FactDeclaration("Letter"),), mode="inference"))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("any(x in Lines where c)", Aggregate("any", "x", items=LINES, where=C)),
        ("count(x: T)", Aggregate("count", "x", T)),
        ("all(a for x: T where c)", Aggregate("all", "x", T, value=A, where=C)),
        ("sum((a) for x in (Lines) where (c))", Aggregate("sum", "x", None, LINES, A, C)),
        ("max(a # why\n for x\n in Lines)", Aggregate("max", "x", None, LINES, A)),
        ("min(a, c)", Call(This(), "min", (A, C))),
        ("min(in a)", Call(This(), "min", (Directed("in", A),))),
        ("sum(for for for in where where where)", Aggregate("sum", "for", None, *map(Name, ("where", "for", "where")))),
        (
            "count(row in count where row.where)",
            Aggregate("count", "row", None, Name("count"), None, Member(Name("row"), "where")),
        ),
        ("new T(a, Ref: c, `b c`: x)", New(T, (A, Named("Ref", C), Named("b c", X)))),
        ("new count(x: a)", New(TypeName("count"), (Named("x", A),))),
    ],
)
def test_forms(text, tree):
    assert parse_condition(text).nodes == (tree,)


def test_the_words_of_aggregates_still_name_members():
    text = "count = Sum + where\nfor = row.count(min) * sum(for)\nwhere = any"
    assert CHAINING.text(Clause(parse_actions(text).nodes)) == text


def test_halt_may_say_whether_it_empties_the_agenda():
    assert parse_actions("Halt(true) halt(FALSE) Halt").nodes == (Halt(True), Halt(False), Halt())


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Halt(null)", "Halt(true)"),
        ("Halt(1)", "Halt(true)"),
        ("A = Count(x in Lines)", "lower case"),
        ("A = Sum(x for x in Lines)", "lower case"),
        ("A = count(x in )", "list is missing"),
        ("Send(SSN: 1)", "new Letter(SSN"),
    ],
)
def test_faults_say_what_to_write(text, advice):
    (node,) = parse_actions(text).nodes
    assert isinstance(node, Unparsed)
    assert advice in node.message


def test_a_variable_does_not_capture_a_member_of_its_name():
    text = "sum(x + this.x for x in x where this.x > 0)"
    assert CHAINING.node(parse_condition(text).nodes[0]) == text


@pytest.mark.parametrize(
    "text", ["Letter.SSN", "RetractByType(String)", "DateTime.Year", "Letter(Math)", "`Halt`()", "`String`.Length"]
)
def test_inference_mode_prints_names_without_this(text):
    assert INFERENCE.node(parse_condition(text).nodes[0]) == text


def test_inference_mode_drops_a_written_this():
    assert INFERENCE.node(Member(This(), "Letter")) == "Letter"


def test_slots_take_any_type():
    text = "a: Application, `new`: string, list: list of X, d: Dictionary<int, string>, e: IEnumerator"
    slots = parse_slots(text)
    assert slots[1:3] == (Slot("new", TypeName("string")), Slot("list", parse_type("List<X>")))
    assert slots_text(slots) == text
    assert parse_slots(" \n") == ()


@pytest.mark.parametrize("text", ["a", "a:", "a: T,", "a: T b: T", "a in Lines", "``: T ?x"])
def test_faulty_slots_are_refused(text):
    with pytest.raises(RuleError, match="a name and a type"):
        parse_slots(text)
