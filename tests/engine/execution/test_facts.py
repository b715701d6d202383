"""What `rules.run` makes of the values that it is given, or is not given."""

from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal, localcontext
from enum import Enum, Flag
from types import MappingProxyType, SimpleNamespace
from typing import Annotated, TypedDict

import pytest

import engine
from tests.support import load, rule

ORDER = """
enum Tier: Basic, Gold
fact Line
    Quantity: int
    Gift: bool = false
fact Order
    Price: decimal
    Count: int
    Placed: datetime
    Level: Tier
    Name: string
    Coupon: string?
    Discount: decimal = 0
    Notes: list of string = []
    Lines: list of Line
    Shown: string
"""


def order_rules(condition, *actions):
    return load(ORDER + rule(condition, *actions), "this Order")


@pytest.mark.parametrize(
    ("member", "given", "text"),
    [
        ("Price", 19.99, "19.99"),
        ("Price", "12.50", "12.50"),
        ("Price", Decimal("1E+2"), "100"),
        ("Price", Decimal("0.0000009999999999999998"), "0.0000009999999999999998"),
        ("Count", 3.0, "3"),
        ("Placed", "2024-01-31", "01/31/2024 00:00:00"),
        ("Placed", "2024-01-31T17:23:00+02:00", "01/31/2024 15:23:00"),
        ("Placed", date(2024, 1, 31), "01/31/2024 00:00:00"),
        ("Level", "gold", "Gold"),
    ],
)
def test_a_value_is_converted_where_nothing_is_lost(member, given, text):
    facts = order_rules("true", f"Shown = {member}.ToString()").run({member: given}).facts
    assert facts["Shown"] == text
    assert facts[member] is given


@pytest.mark.parametrize(
    ("member", "given"),
    [
        ("Price", "a lot"),
        ("Price", "1,234"),
        ("Price", True),
        ("Price", None),
        ("Price", Decimal("1e-30")),
        ("Price", Decimal("1e40")),
        ("Price", Decimal("NaN")),
        ("Price", float("inf")),
        ("Count", 2.5),
        ("Count", 2**31),
        ("Placed", "01/02/2024"),
        ("Level", "Platinum"),
        ("Name", 5),
        ("Name", None),
        ("Lines", "none"),
    ],
)
@pytest.mark.parametrize("make", [dict, SimpleNamespace])
def test_any_other_is_refused_by_name_before_anything_is_written(member, given, make):
    facts = make(**{member: given})
    with pytest.raises(engine.FactError, match=f"{member} does not fit"):
        order_rules("true", 'Shown = "started"', f"Shown = {member}.ToString()").run(facts)
    assert "started" not in str(facts)


def test_a_misfit_in_a_list_is_named_with_its_index():
    with pytest.raises(engine.FactError, match=r'Lines\[1\].Quantity does not fit: it is the text "two"'):
        order_rules("Lines[0].Quantity > 0").run({"Lines": [{"Quantity": 1}, {"Quantity": "two"}]})


def test_a_missing_member_is_an_error_with_its_place_only_if_it_is_read():
    rules = order_rules("Count > 0 and Price > 10", 'Shown = "dear"')
    assert "Shown" not in rules.run({"Count": 0}).facts
    with pytest.raises(engine.RunError, match=r"no Price.*There is a Prise") as failure:
        rules.run({"Count": 1, "Prise": 20})
    place = failure.value.place
    assert (failure.value.kind, place.rule, place.part, place.line, place.column) == ("MissingValue", "R", "if", 22, 22)


def test_a_member_may_be_read_once_a_rule_has_set_it():
    assert order_rules("true", "Price = 2", "Price = Price * 3").run({}).facts["Price"] == 6
    with pytest.raises(engine.RunError, match="no Price"):
        order_rules("true", "Price = Price * 3").run({})


def test_defaults_are_filled_in_and_never_shared():
    rules = order_rules("Coupon == null", 'Notes.Add("none")')
    rules.run({})
    assert rules.run({"Lines": [{}], "Extra": 1}).facts == {
        "Lines": [{"Gift": False}],
        "Extra": 1,
        "Discount": 0,
        "Notes": ["none"],
    }


@pytest.mark.parametrize("slip", ["Cupon", "coupon", "Cuopon", "Discout", "DISCOUNT", "dis_count"])
@pytest.mark.parametrize("make", [dict, SimpleNamespace])
def test_a_near_miss_never_passes_for_null_or_a_default(slip, make):
    with pytest.raises(engine.FactError, match=f"(Coupon|Discount) does not fit.*there is a {slip}"):
        order_rules("Coupon == null and Discount == 0").run(make(**{slip: "1"}))


def test_a_default_that_does_not_fit_is_refused_at_load():
    with pytest.raises(engine.CheckError, match=r'default of Count does not fit: it is the text "none"'):
        load('fact F\n    Count: int = "none"\n' + rule("true"), "this F")


def test_one_fact_under_two_names_is_one_fact():
    rules = load(rule("true", "Billing.Zip = 2", "Copy = Shipping.Zip + 0"))
    address = {"Zip": 1}
    assert rules.run({"Billing": address, "Shipping": address}).facts["Copy"] == 2


def test_the_callers_decimal_context_neither_matters_nor_changes():
    with localcontext(prec=3) as context:
        context.clear_flags()
        facts = order_rules("true", "Price = -Price * 1.1 + 1 / 3m").run({"Price": Decimal("1234.5")}).facts
        assert not any(context.flags.values())
    assert facts["Price"] == Decimal("-1357.6166666666666666666666667")


class Tier(Enum):
    Basic = 0
    Gold = 1


@dataclass(slots=True)
class Line:
    Quantity: Annotated[int, "int"]


@dataclass
class Basket:
    Level: Tier
    Spent: Decimal
    Since: datetime | None = None
    Lines: list[Line] = field(default_factory=list)

    @property
    def Double(self) -> Decimal:
        return self.Spent * 2


UPGRADE = rule("Level == Tier.Basic and Since == null", "Spent = Spent + 1", "Spent = Double", "Level = Tier.Gold")


@pytest.mark.parametrize("schema", [Basket, None])
def test_objects_take_their_types_from_their_class(schema):
    declared = "" if schema else "enum Tier: Basic, Gold\nfact Basket external\n"
    basket = Basket(Tier.Basic, Decimal("1.50"))
    load(declared + UPGRADE, schema=schema).run(basket)
    assert (basket.Level, str(basket.Spent)) == (Tier.Gold, "5.00")


def test_a_dict_can_stand_for_a_class():
    facts = load(UPGRADE, schema=Basket).run({"Level": "Basic", "Spent": Decimal("1.50")}).facts
    assert facts == {"Level": Tier.Gold, "Spent": 5, "Since": None, "Lines": []}


def test_new_makes_an_instance_and_an_annotation_can_ask_for_dotnets_int():
    basket = Basket(Tier.Basic, Decimal(0))
    load(
        rule(
            "true",
            "Lines.Add(new Line())",
            "Lines[0].Quantity = int.MaxValue",
            "Lines[0].Quantity = Lines[0].Quantity + 1",
        ),
        "arithmetic wf",
        schema=Basket,
    ).run(basket)
    assert basket.Lines == [Line(-(2**31))]


class Loan(TypedDict):
    Income: int
    Price: int
    Ok: bool


def test_a_quotient_of_unbounded_integers_never_passes_for_a_fraction():
    with pytest.raises(engine.CheckError, match=r"at `Income / Price`: Dividing whole numbers drops the remainder"):
        load(rule("Income / Price < 0.2", "Ok = true"), schema=Loan)
    with pytest.raises(engine.CheckError, match="drops the remainder"):
        load(rule("Income / Price * 100 < 20m", "Ok = true"), schema=Loan)
    rules = load(rule("(decimal)Income / Price > 0.2", "Ok = true"), schema=Loan)
    assert rules.run({"Income": 65000, "Price": 225000}).facts["Ok"] is True


@pytest.mark.parametrize("facts", [None, [], "text", 5])
def test_facts_that_have_no_members_are_refused(facts):
    with pytest.raises(engine.FactError, match="must be a dict or an object"):
        load(rule("true")).run(facts)


@pytest.mark.parametrize("value", ["(double)(Income / Price) * 100", "Convert.ToDecimal(Income / Price)"])
def test_nor_does_one_that_is_converted_too_late(value):
    with pytest.raises(engine.CheckError, match="drops the remainder"):
        load(rule(f"{value} > 0"), schema=Loan)
    assert load(rule("(long)(Income / Price) < 0.2"), schema=Loan).run(
        {"Income": 1, "Price": 2}, trace=True
    ).evaluations == [("R", True)]


def test_an_unbounded_integer_meets_a_literal_in_an_overload():
    rules = load(rule("true", "Income = Math.Max(Income, 0) + Math.Min(Price, 100)"), schema=Loan)
    assert rules.run({"Income": 10**30, "Price": 500}).facts["Income"] == 10**30 + 100


@dataclass(frozen=True)
class Labels:
    Row: tuple[str, ...] = ("a",)
    Bag: frozenset[str] = frozenset("a")
    Pair: tuple[int, str] = (1, "a")


@pytest.mark.parametrize("member", ["Row", "Bag"])
def test_a_tuple_or_a_set_can_be_read_but_a_change_is_never_lost(member):
    assert load(rule(f'{member}.Contains("a")'), schema=Labels).run(Labels(), trace=True).evaluations == [("R", True)]
    with pytest.raises(engine.RunError, match="not change it"):
        load(rule("true", f'{member}.Add("b")'), schema=Labels).run(Labels())


def test_a_fact_that_cannot_be_changed_still_has_its_defaults():
    assert order_rules("Discount == 0").run(MappingProxyType({}), trace=True).evaluations == [("R", True)]


class Right(Flag):
    Read = 1
    Write = 2


@dataclass
class Contract:
    Due: date
    Signed: datetime
    Rights: Right
    Note: str = ""

    def DaysTo(self, day: date) -> int:
        return (day - self.Due).days


def test_a_write_keeps_the_kind_of_value_that_a_class_expects():
    contract = Contract(date(2024, 1, 1), datetime.fromisoformat("2024-01-01T10:00+02:00"), Right(0))
    actions = (
        'Note = Rights + " " + DaysTo(Due.AddDays(3))',
        "Due = Due.AddDays(30)",
        "Signed = Signed.AddHours(1)",
        "Rights = (Right)3",
    )
    load(rule("true", *actions), schema=Contract).run(contract)
    signed = datetime.fromisoformat("2024-01-01T11:00+02:00")
    assert contract == Contract(date(2024, 1, 31), signed, Right.Read | Right.Write, "0 3")


@pytest.mark.parametrize(
    "clr", ["System.DateTimeOffset", "System.Collections.Generic.HashSet`1[System.String]", "System.Int32[,]"]
)
def test_a_dotnet_type_that_we_lack_stops_only_the_rules_that_use_it(clr):
    schema = {"type": "object", "properties": {"Odd": {"x-clr-type": clr}, "Ok": {"type": "boolean"}}}
    assert load(rule("true", "Ok = true"), schema=schema).run({"Odd": [1]}).facts == {"Odd": [1], "Ok": True}
    with pytest.raises(engine.CheckError, match="rules cannot use"):
        load(rule("Odd == null"), schema=schema)
