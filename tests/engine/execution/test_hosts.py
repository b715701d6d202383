"""Python that stands in for the .NET code that rules call."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

import engine
from engine.facts.json_schema import read_schema
from tests.support import checked, load, rule


@dataclass
class Order:
    Subtotal: Decimal = Decimal(100)
    Discount: Decimal = Decimal(0)
    Total: Decimal = Decimal(0)


@dataclass
class Shop:
    order: Order = field(default_factory=Order)
    seen: int = 0

    @engine.reads("order/Discount")
    def IsDiscounted(self) -> bool:
        return self.order.Discount > 0

    def IsDiscountedQuietly(self) -> bool:
        return self.IsDiscounted()

    @engine.writes("order/Discount")
    def Give(self, rate: Decimal = Decimal("0.1")) -> None:
        self.order.Discount = rate

    @engine.invokes("Give")
    def GiveUsual(self):
        self.Give()

    @engine.invokes("GiveUsual")
    def GiveAtOneRemove(self):
        self.GiveUsual()

    @engine.writes("order")
    def GiveByParent(self):
        self.Give()

    @engine.writes("*")
    def GiveByWildcard(self):
        self.Give()

    @engine.writes("order/*")
    def GiveBySpoiltWildcard(self):
        self.Give()

    def GiveQuietly(self):
        self.Give()

    @staticmethod
    @engine.writes("to/Discount", target="parameter")
    def GiveTo(to: Order):
        to.Discount = Decimal("0.1")

    @property
    @engine.reads("order/Discount")
    def Rate(self) -> Decimal:
        return self.order.Discount


def times_seen(condition, action):
    watcher = rule(condition, "seen = seen + 1", name="A watcher")
    return load(watcher + rule("true", action, name="B giver"), schema=Shop).run(Shop()).facts.seen


@pytest.mark.parametrize(
    ("action", "wakes"),
    [
        ("Give(0.1)", True),
        ("Give()", True),
        ("GiveUsual()", True),
        ("GiveAtOneRemove()", True),
        ("GiveByParent()", True),
        ("GiveByWildcard()", True),
        ("Shop.GiveTo(order)", True),
        ("GiveBySpoiltWildcard()", False),
        ("GiveQuietly()", False),
    ],
)
def test_declared_writes_wake_readers(action, wakes):
    assert times_seen("order.Discount > 0", action) == wakes


@pytest.mark.parametrize(("condition", "wakes"), [("IsDiscounted()", 1), ("Rate > 0", 1), ("IsDiscountedQuietly()", 0)])
def test_declared_reads_are_woken(condition, wakes):
    assert times_seen(condition, "order.Discount = 0.1") == wakes


@pytest.mark.parametrize(
    ("decorator", "cause"),
    [
        (engine.reads("order/Totl"), "Did you mean Total"),
        (engine.reads("order.Total"), "slashes"),
        (engine.writes("nobody/Total", target="parameter"), "one of its parameters"),
        (engine.invokes("Nothing"), "invokes Nothing"),
    ],
)
def test_a_bad_declaration_is_refused(decorator, cause):
    @dataclass
    class Faulty:
        order: Order

        @decorator
        def Method(self):
            pass

    with pytest.raises(engine.CheckError, match=f"Faulty.Method.*{cause}"):
        load(rule("true"), schema=Faulty)


class Workflow:
    """As a first stand-in is written: without annotations."""

    def __init__(self):
        self.value, self.total, self.big = 600, 0, False

    @engine.writes("total")
    def Calculate(self, value):
        self.total = value * 2

    def Limit(self):
        return 1000.5


UNTYPED = rule("total > Limit()", "big = true", name="A") + rule("value > 0", "Calculate(value)", name="B")


def test_an_object_brings_its_own_methods():
    assert load(UNTYPED).run(Workflow()).facts.big is True


def test_a_host_class_that_has_the_roots_methods_serves_a_dict():
    facts = load(UNTYPED, host=[Workflow]).run({"value": 600, "total": 0, "big": False}).facts
    assert facts == {"value": 600, "total": 1200, "big": True}


def test_a_host_file_supplies_functions_and_helpers_but_not_what_it_imports(tmp_path):
    (host := tmp_path / "rates.py").write_text(
        "from os import getcwd\n"
        "class Rates:\n"
        "    Vat = 20\n"
        "    @staticmethod\n"
        "    def Sum(*amounts): return sum(amounts)\n"
        "def Shout(text: str) -> str: return text.upper()\n"
    )
    rules = load(rule("true", "Total = Rates.Sum(1, 2, Rates.Vat) + 0", "Name = Name.Shout()"), host=host)
    assert rules.run({"Name": "ann"}).facts == {"Name": "ANN", "Total": 23}
    with pytest.raises(engine.RunError, match=r"getcwd is \.NET code"):
        load(rule("true", "Name = getcwd()"), host=host).run({})


def test_a_host_that_does_not_load_is_named():
    with pytest.raises(engine.FileError, match="no_such_host: The host module did not load"):
        load(rule("true"), host="no_such_host")


def test_code_that_nothing_supplies_is_a_warning_until_it_is_called():
    text = rule("Total > 10", "Audit(Total)")
    assert [(each.code, each.severity) for each in checked(text).diagnostics] == [("host-needed", "warning")]
    assert load(text).run({"Total": 5}).halted is False
    with pytest.raises(engine.RunError, match=r'rule "R", then, at `Audit\(Total\)`.*host module'):
        load(text).run({"Total": 50})


def test_a_hosts_error_keeps_its_cause_and_gains_a_place():
    def Score(this):
        raise ValueError("the bureau is down")

    with pytest.raises(engine.RunError, match=r'rule "R", if.*ValueError: the bureau is down') as failure:
        load(rule("Score() > 1"), host=[Score]).run({})
    assert isinstance(failure.value.__cause__, ValueError)


def test_a_result_of_the_wrong_kind_is_refused():
    def Score(this) -> int:
        return "high"

    with pytest.raises(engine.RunError, match=r'host gave for Score does not fit: it is the text "high"'):
        load(rule("Score() > 1"), host=[Score]).run({})


def test_out_and_ref_arguments():
    def Split(this, whole: engine.Ref, half: engine.Ref) -> None:
        half.value = whole.value = whole.value / 2

    rules = load(rule("A > 0 and B >= 0", "Split(ref A, out B)", "Halt"), host=[Split])
    assert rules.run({"A": 5, "B": 0}).facts == {"A": Decimal("2.5"), "B": Decimal("2.5")}


WALK = """
rule "Start"
    priority 2
    if true
    then walker = Lines.GetEnumerator()
rule "Next"
    priority 1
    if walker.MoveNext()
    then line = {current}
    else Halt
rule "Add"
    if line == line
    then Total = Total + line.Amount
         Update("this/walker")
"""


@pytest.mark.parametrize(
    ("declared", "current"),
    [
        ("", "walker.Current"),
        ("fact Line external\n", "(Line)walker.Current"),
        (
            "fact Line\n    Amount: decimal\nfact this\n    Lines: list of Line\n    walker: IEnumerator\n"
            "    line: Line\n    Total: decimal\n",
            "(Line)walker.Current",
        ),
    ],
)
def test_an_enumerator_walks_a_list(declared, current):
    rules = load(declared + WALK.format(current=current))
    assert rules.run({"Total": 0, "Lines": [{"Amount": 2}, {"Amount": 2}, {"Amount": 5}]}).facts["Total"] == 9


def test_an_enumerator_walks_a_hosts_collection():
    @dataclass
    class Line:
        Amount: Decimal

    class Lines:
        def __iter__(self) -> Iterator[Line]:
            yield from (Line(Decimal(3)), Line(Decimal(4)))

    rules = load(WALK.format(current="walker.Current"), host=[Lines])
    assert rules.run({"Total": 0, "Lines": Lines()}).facts["Total"] == 7


@pytest.mark.parametrize(
    "action",
    [
        "File.unlink()",
        "X = Os.environ",
        "X = File.__class__",
        "File.unlink = 1",
        "X = Steps.gi_frame",
        "X = File.unlink",
    ],
)
def test_rules_reach_nothing_that_is_not_data_or_registered(action, tmp_path):
    (file := Path(tmp_path, "kept")).touch()
    facts = SimpleNamespace(File=file, Os=os, Steps=(each for each in ()))
    with pytest.raises(engine.RuleError):
        load(rule("true", action)).run(facts)
    assert file.exists()
    assert not hasattr(facts, "X")


def test_what_a_host_changes_is_seen_by_the_next_read():
    def Lengthen(this):
        this.Name += "!"
        this.Size += 1

    actions = ("Before = Name.Length + Size * 10", "Lengthen()", "After = Name.Length + Size * 10")
    facts = load(rule("true", *actions), host=[Lengthen]).run(SimpleNamespace(Name="ab", Size=1)).facts
    assert (facts.Before, facts.After) == (12, 23)


def test_a_hosts_class_gives_its_methods_to_a_schemas_type_and_leaves_the_schema_as_it_was():
    schema = read_schema({"title": "Workflow", "type": "object", "properties": {"total": {"type": "integer"}}})
    assert load(rule("true", "Calculate(4)"), schema=schema, host=[Workflow]).run({}).facts == {"total": 8}
    assert (schema.root.python_class, schema.root.methods) == (None, {})


class Changes:
    @staticmethod
    def Raise(order) -> int:
        order["N"] += 1
        return 0

    @staticmethod
    def Replace(root) -> int:
        root["A"] = {"N": 50, "Items": []}
        return 0


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        (["Changes.Raise(A)", "Got = A.N"], 2),
        (["Got = A.N + Changes.Raise(A) + A.N"], 3),
        (["Got = sum(Changes.Raise(A) for x in A.Items) + A.N"], 3),
        (["B.N = 7", "Got = A.N"], 7),  # A and B are one fact
        (["A.N = 7 + Changes.Replace(this)", "Got = A.N"], 50),  # the 7 goes to the fact that was replaced
        (["A = new Part(N: 9)", "Got = A.N"], 9),
        (["Parts[0].N = 4", "Got = A.N"], 4),
    ],
)
def test_a_value_that_was_read_is_not_trusted_after_anything_that_may_change_it(actions, expected):
    types = "fact Part\n    N: int\n    Items: list of int = []\n"
    types += "fact Root\n    A: Part\n    B: Part\n    Parts: list of Part\n    Got: int\n"
    text = types + rule("A.N == 1 and B.N == 1", *actions) + rule("false", "Changes.Raise(A)", name="Hosted")
    part = {"N": 1, "Items": [1, 2]}
    rules = load(text, "mode sequential\n    this Root", host=[Changes])
    assert rules.run({"A": part, "B": part, "Parts": [part]}).facts["Got"] == expected
