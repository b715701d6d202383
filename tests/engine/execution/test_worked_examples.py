"""Microsoft's worked examples for its inference engine, numbered E1 to E26."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

import pytest
import sqlalchemy
from lxml import etree

import engine
from engine.formats.files import read_bytes
from engine.runtime.tracking import AgendaUpdate, ConditionTest, FactActivity, RuleFired
from tests.support import fired, infer, rule


def ranked(priority, *parts, name):
    return rule(*parts, name=name).replace("\n", f"\n    priority {priority}\n", 1)


def events_of(rules, facts, *kinds):
    rules.run(facts, tracking=(trace := engine.Trace()))
    return [each for each in trace if isinstance(each, kinds)]


def activity(rules, facts):
    return [(each.operation, each.object_type) for each in events_of(rules, facts, FactActivity)]


def loops(rules, facts):
    with pytest.raises(engine.RunError) as failure:
        rules.run(facts)
    return failure.value.kind == "Loop"


def xml_fact(name, selector, *members):
    lines = [f"fact {name}", 'document "Doc"', f'selector "{selector}"', *members]
    return "\n    ".join(lines) + "\n"


@pytest.mark.parametrize(
    ("income", "rating", "expected", "count"),
    [(65000, 750, [], 2), (45000, 750, [], 2), (40000, 750, ["R1", "R2"], 3), (40000, 725, ["R1"], 3)],
)
def test_e1_loan(income, rating, expected, count):
    rules = infer(
        rule("App.Income / Property.Price < 0.2", f"Assert(new Rating(SSN: App.SSN, Value: {rating}))", name="R1")
        + rule("App.SSN == Rating.SSN and Rating.Value > 725", "App.Letter = true", name="R2")
    )
    result = rules.run({"App": {"SSN": "1", "Income": income}, "Property": {"Price": 225000}}, trace=True)
    assert [name for name, _ in result.evaluations] == expected
    assert sum(map(len, result.facts.values())) == count
    assert ("Letter" in result.facts["App"][0]) == ("R2" in expected)


def test_e2_a_rules_actions_run_unbroken():
    rules = infer(
        rule("T.F == 1", 'T.Log.Add("a1")', 'T.Log.Add("a2")', name="R1")
        + rule("T.F > 0", 'T.Log.Add("a3")', 'T.Log.Add("a4")', name="R2")
    )
    assert rules.run({"T": {"F": 1, "Log": []}}).facts["T"][0]["Log"] == ["a1", "a2", "a3", "a4"]


def test_e3_the_lower_priority_writes_last():
    rules = infer(rule("T.F == 1", "T.Discount = 10", name="R1") + ranked(10, "T.F > 0", "T.Discount = 15", name="R2"))
    assert fired(rules, {"T": (fact := {"F": 1})}) == ["R2", "R1"]
    assert fact["Discount"] == 10


@dataclass
class Form:
    Status: str = "Usual"
    Before: str = ""
    After: str = ""

    def UpdateStatus(self, status: str):
        self.Status = status


@pytest.mark.parametrize(("setting", "after"), [("", "Important"), ("true", "Important"), ("false", "Usual")])
def test_e4_side_effects(setting, after):
    declared = f"fact Form external\n    Status sideeffects {setting}\n" if setting else ""
    actions = ("Form.Before = Form.Status", 'Form.UpdateStatus("Important")', "Form.After = Form.Status")
    infer(declared + rule("true", *actions), host=[Form]).run({"Form": (form := Form())})
    assert (form.Before, form.After) == ("Usual", after)


@pytest.mark.parametrize(("priority", "times"), [(1, 1), (-1, 2)])
def test_e5_an_update_renews_a_match(priority, times):
    rules = infer(ranked(priority, "true", "T.V = 2", "Update(T)", name="R1") + rule("T.V > 0", name="R2"))
    assert fired(rules, {"T": {"V": 1}}).count("R2") == times


@pytest.mark.parametrize(("amount", "with_r2", "times"), [(9, True, 2), (1, True, 2), (9, False, 2), (1, False, 1)])
def test_e6_each_update_tests_the_readers_again(amount, with_r2, times):
    rules = infer(
        rule("Order.Amount > 5", "Status.Flag = true", "Update(Status)", name="R1")
        + rule("Order.Amount <= 5", "Status.Flag = false", "Update(Status)", name="R2") * with_r2
        + rule("Status.Flag == true", name="Other")
        + rule("Status.Flag == true", name="Another that shares the test")
    )
    tests = events_of(rules, {"Order": {"Amount": amount}, "Status": {"Flag": False}}, ConditionTest)
    assert [each.expression for each in tests].count("Status.Flag == true") == times


@dataclass
class Employee:
    TimeInMonths: int = 0
    Status: str = ""
    Bonus: bool = True


class ContractEmployee(Employee):
    pass


class RegularEmployee(Employee):
    pass


def test_e7_derived_facts_fill_a_base_types_slot():
    rules = infer(
        rule("Employee.TimeInMonths < 12", 'Employee.Status = "New"', name="R1")
        + rule('Employee.Status == "Contract"', "Employee.Bonus = false", "Assert(new ContractEmployee())", name="R2")
        + rule("ContractEmployee.TimeInMonths == 0", name="R3"),
        host=[ContractEmployee, RegularEmployee],
    )
    contractor, regular = ContractEmployee(20, "Contract"), RegularEmployee(3)
    result = rules.run({"Employee": [contractor, regular]}, trace=True)
    assert [name for name, _ in result.evaluations] == ["R1", "R2", "R1", "R3"]
    assert (regular.Status, contractor.Bonus, result.facts["ContractEmployee"][1].Status) == ("New", False, "New")


@pytest.mark.parametrize(("control", "expected"), [("", ["R1"]), ("Update(T.b)", ["R1", "R2"])])
def test_e8_an_assignment_alone_wakes_nothing(control, expected):
    rules = infer(rule("T.a == 1 or T.a == 3", "T.b = true", control, name="R1") + rule("T.b", name="R2"))
    assert fired(rules, {"T": {"a": 1, "b": False}}) == expected


def test_e9_update_leaves_a_slot_of_the_actions_alone_and_assert_does_not():
    def rules(control):
        return infer(rule("A.Id == 1", "B.Id = 2", control, name="R1") + rule("B.Id == 2", "B.Value = 100", name="R2"))

    assert fired(rules("Update(B)"), {"A": {"Id": 1}, "B": (b := {"Id": 0})}) == ["R1", "R2"]
    assert b["Value"] == 100
    assert loops(rules("Assert(B)"), {"A": {"Id": 1}, "B": {"Id": 0}})


def test_e10_update_concerns_the_whole_fact():
    assert loops(infer(rule("A.Id == 1", "A.Value = 20", "Update(A)")), {"A": {"Id": 1, "Value": 0}})
    guarded = infer(rule("A.Id == 1 and A.Value != 20", "A.Value = 20", "Update(A)"))
    assert fired(guarded, {"A": {"Id": 1, "Value": 0}}) == ["R"]


@pytest.mark.parametrize(("control", "status"), [("", "New"), ("Update(Items)", "Needs approval")])
def test_e11_xml_chains_through_the_selector(control, status):
    rules = infer(
        xml_fact("Order", "/Order", "Status: string")
        + xml_fact("Items", "/Order/Items", "Total: int")
        + xml_fact("Item", "/Order/Items/Item", "Count: int")
        + rule("1 == 1", "Items.Total = Items.Total + Item.Count", control, name="R1")
        + rule("Items.Total >= 10", 'Order.Status = "Needs approval"', name="R2")
    )
    items = "".join(f"<Item><Count>{each}</Count></Item>" for each in (2, 5, 7))
    tree = etree.fromstring(f"<Order><Status>New</Status><Items>{items}<Total>0</Total></Items></Order>")
    assert rules.run({"Doc": tree}).facts["Doc"] == [tree]
    assert (tree.findtext("Items/Total"), tree.findtext("Status")) == ("14", status)


def test_e12_the_order_of_events():
    class Shipment:
        def Ship(self):
            pass

    rules = infer(
        "fact Order\n    Available: bool?\nfact Inventory\n    Allocate: bool\nfact Shipment external\n"
        + rule("Inventory.Allocate", "Order.Available = true", "Update(Order)", name="Check")
        + rule("Order.Available == true", "Shipment.Ship()", name="Ship")
    )
    facts = {"Order": {"Available": None}, "Shipment": Shipment(), "Inventory": {"Allocate": True}}
    words = {
        FactActivity: lambda each: f"{each.operation} {each.object_type}",
        ConditionTest: lambda each: f"test {each.result}",
        AgendaUpdate: lambda each: f"{each.operation} {each.rule}",
        RuleFired: lambda each: f"fire {each.rule}",
    }
    assert ", ".join(words[type(each)](each) for each in events_of(rules, facts, object)) == (
        "Assert Order, test False, Assert Shipment, Assert Inventory, test True, Add Check, fire Check, "
        "Update Order, test True, Add Ship, fire Ship, Retract Order, Retract Shipment, Retract Inventory"
    )


def test_e13_a_fact_used_only_in_actions_fires_for_each_instance():
    rules = infer(
        rule("A.Value == 1", "A.R1 = A.R1 + 1", name="R1") + rule("B.Value == 1", "A.R2 = A.R2 + 1", name="R2")
    )
    marked = [{"Value": value, "R1": 0, "R2": 0} for value in (1, 2)]
    rules.run({"A": marked, "B": [{"Value": value} for value in (1, 2, 1)]})
    assert [(each["R1"], each["R2"]) for each in marked] == [(1, 2), (0, 2)]


@pytest.mark.parametrize(("son", "times"), [("other", 1), ("m", 0)])
def test_e14_two_facts_of_one_type(son, times):
    rules = infer(f"""
        rule "R"
            for m: Member{", other: Member" * (son != "m")}
            if m.Role == "Father" and {son}.Role == "Son" and m.Surname == {son}.Surname
            then m.Children.Add({son}.Role)
    """)
    family = [{"Role": role, "Surname": "Lee", "Children": []} for role in ("Father", "Son")]
    assert len(fired(rules, {"Member": family})) == times


ORDERS = """<Orders>
  <Order customer="Ann"><Line><Product id="1"/></Line><Line><Product id="2"/></Line></Order>
  <Order customer="Bo"><Line><Product id="3"/></Line><Line><Product id="4"/></Line></Order>
</Orders>"""
SELECTORS = (
    xml_fact("Whole", "/")
    + xml_fact("Order", "/Orders/Order", "customer: string")
    + xml_fact("Line", "/Orders/Order/Line", 'Customer: string from "../@customer"')
    + xml_fact("Product", "/Orders/Order/Line/Product", "id: int")
)


def test_e15_a_fact_for_each_node():
    rules = infer(SELECTORS + rule('Order.customer != ""', name="O") + rule('Line.Customer == "Bo"', name="L"))
    assert fired(rules, {"Doc": ORDERS}) == ["O", "O", "L", "L"]
    asserted = [name for operation, name in activity(rules, {"Doc": ORDERS}) if operation == "Assert"]
    assert asserted == ["TypedXmlDocument:Doc"] + [
        f"TypedXmlDocument:Doc:/Orders/Order{tail}" for tail in [""] * 2 + ["/Line"] * 4
    ]


@pytest.mark.parametrize(
    ("control", "products"), [("Retract(Line)", 4), ("Retract(Whole)", 0), ("RetractByType(Whole)", 0)]
)
def test_e16_retracting_a_node_or_the_document(control, products):
    rules = infer(
        SELECTORS + ranked(1, 'Line.Customer == "Ann"', control, name="Drop") + rule("Product.id > 0", name="P")
    )
    assert fired(rules, {"Doc": ORDERS}).count("P") == products


def test_e17_asserting_a_document_again():
    rules = infer(xml_fact("C", "/Doc/C", "id: int", "seen: int") + rule("C.id == 2 and C.seen == 0", "C.seen = 1"))
    tree = etree.fromstring('<Doc><C id="1" seen="0"/><C id="2" seen="0"/><C id="3" seen="0"/></Doc>')
    session = rules.session(tracking=(trace := engine.Trace()))
    session.add("Doc", tree)
    assert session.fire() == 1
    tree.remove(tree[2])
    etree.SubElement(tree, "C", id="4", seen="0")
    trace.events.clear()
    session.add("Doc", tree)
    # The document is fact 1, so C1 to C3 are 2 to 4.
    changes = [(each.operation, each.instance) for each in trace if isinstance(each, FactActivity)]
    assert changes == [("Assert", 1), ("Retract", 4), ("Retract", 3), ("Assert", 5), ("Assert", 6)]


def test_e18_exists_does_not_guard_another_test():
    rules = infer(
        xml_fact("Product", "/Product", "Quantity: int") + rule("Exists(Product.Quantity) and Product.Quantity > 1")
    )
    assert fired(rules, {"Doc": "<Product><Quantity>2</Quantity></Product>"}) == ["R"]
    with pytest.raises(engine.RunError, match=r'rule "R".*for /Product.*Quantity'):
        rules.run({"Doc": "<Product/>"})


def test_e19_an_enumerator_unpacks_a_list():
    rules = infer("""
        fact Item
            N: int
        fact Box
            Items: list of Item
        rule "Open"
            if 1 == 1
            then Assert(Box.Items.GetEnumerator())
        rule "Next"
            for e: IEnumerator
            if e.MoveNext()
            then Assert((Item)e.Current)
                 Update(e)
    """)
    items = [{"N": each} for each in range(3)]
    assert rules.run({"Box": {"Items": items}}).facts["Item"] == items


@pytest.mark.parametrize(("given", "expected"), [(1, 5), (None, 1)])
def test_e20_nullable_values(given, expected):
    rules = infer(
        "fact T\n    n: int?\n" + rule("T.n == 1", "T.n = T.n + 4", name="R1") + rule("T.n != 1", "T.n = 1", name="R2")
    )
    assert rules.run({"T": {"n": given}}).facts["T"] == [{"n": expected}]


@dataclass
class Obj:
    Value: int
    printed: list = field(default_factory=list)

    def Print(self, width: int):
        self.printed.append(self.Value)


@pytest.mark.parametrize(("version", "id_", "expected"), [("1.0", 1, [2, 3]), ("1.0", 2, [1, 3]), ("1.1", 1, [1])])
def test_e21_objects_joined_to_a_document(version, id_, expected):
    text = "format 1\n" + "".join(
        f'ruleset "P"\n    version {number}\n    mode inference\n'
        + xml_fact("Root", "/Root", "ID: int")
        + rule(f"Obj.Value {symbol} Root.ID", "Obj.Print(5)")
        for number, symbol in (("1.0", "!="), ("1.1", "=="))
    )
    rules, printed = engine.load(read_bytes(text.encode(), "p.ruleset"), name=f"P@{version}", host=[Obj]), []
    rules.run({"Obj": [Obj(each, printed) for each in (1, 2, 3)], "Doc": f"<Root><ID>{id_}</ID></Root>"})
    assert printed == expected


PURCHASE = xml_fact("Order", "/Order", "Status: string") + xml_fact("Item", "/Order/Item", "Quantity: int")


def purchase(quantity):
    return etree.fromstring(f"<Order><Item><Quantity>{quantity}</Quantity></Item><Status>XYZ</Status></Order>")


@pytest.mark.parametrize(("quantity", "status"), [(400, "Approved"), (700, "XYZ")])
def test_e22_approval(quantity, status):
    rules = infer(PURCHASE + rule("Item.Quantity <= 500", 'Order.Status = "Approved"'))
    rules.run({"Doc": (tree := purchase(quantity))})
    assert tree.findtext("Status") == status
    assert [operation for operation, _ in activity(rules, {"Doc": tree})] == ["Assert"] * 3 + ["Retract"] * 3


@pytest.mark.parametrize(
    ("most", "quantity", "status"), [(500, 400, "Approved"), (500, 700, "Denied"), (1000, 700, "Approved")]
)
def test_e23_approval_or_denial_as_xml_and_as_rows(most, quantity, status, tmp_path):
    def decision(item):
        approve = rule(f"{item}.Quantity <= {most}", 'Order.Status = "Approved"', name="A")
        return approve + rule(f"{item}.Quantity > {most}", 'Order.Status = "Denied"', name="D")

    infer(PURCHASE + decision("Item")).run({"Doc": (tree := purchase(quantity))})
    (table := tmp_path / "orders.csv").write_text(f"Quantity,Status\n{quantity},XYZ\n")
    rows = infer("fact Order\n    Quantity: int\n    Status: string\n" + decision("Order")).run(
        {"Order": engine.CsvTable(table)}
    )
    assert tree.findtext("Status") == rows.facts["Order"][0]["Status"] == status


def test_e24_a_table_asserts_every_row_and_a_connection_those_that_match():
    rules = infer(
        'fact Row\n    table "Shop.Customers"\n    ID: int\n    Title: string\n'
        + rule("Row.ID == 1", 'Row.Title = "Purchasing Manager"')
    )
    rows = [{"ID": each, "Title": "Owner"} for each in (1, 2, 3)]
    database = sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.NullPool)
    with database.connect() as connection:
        connection.exec_driver_sql("create table Customers (ID integer primary key, Title text)")
        connection.execute(sqlalchemy.text("insert into Customers values (:ID, :Title)"), rows)
        for source, count in ((rows, 3), (engine.SqlTable(connection), 1)):
            assert activity(rules, {"Row": source}).count(("Assert", "TypedDataRow:Shop:Customers")) == count
        stored = connection.exec_driver_sql("select Title from Customers order by ID").scalars().all()
    assert stored == [each["Title"] for each in rows] == ["Purchasing Manager", "Owner", "Owner"]


def test_e25_all_activations_are_added_before_any_fires():
    facts = {"Row": [{"Balance": each} for each in (500, 1000, 35000)]}
    events = events_of(infer(rule("Row.Balance > 0", "Row.Seen = true")), facts, AgendaUpdate, RuleFired)
    assert [type(each) for each in events] == [AgendaUpdate] * 3 + [RuleFired] * 3


FAULTS = {
    "amount": "Claim.Amount > 1000",
    "nights": "Claim.Nights > 10",
    "date": "Claim.Made > DateTime.Today",
    "policy invalid": "not Policy.IsValid",
}


@pytest.mark.parametrize(
    ("change", "is_valid", "expected"),
    [
        ({"Amount": Decimal("1000.01")}, True, {"Status": "rejected", "Reason": "amount"}),
        ({"Nights": 11}, True, {"Status": "rejected", "Reason": "nights"}),
        ({"Made": datetime(2999, 1, 1)}, True, {"Status": "rejected", "Reason": "date"}),
        ({}, False, {"Status": "rejected", "Reason": "policy invalid", "Lead": True}),
        ({}, True, {"Status": "accepted", "Reason": ""}),
    ],
)
def test_e26_medical_claims(change, is_valid, expected):
    rejections = (
        rule(
            f'Result.Status == "" and {test}',
            'Result.Status = "rejected"',
            f'Result.Reason = "{name}"',
            "Assert(Result)",
            name=name,
        )
        for name, test in FAULTS.items()
    )
    rules = infer(
        "".join(rejections)
        + rule('Result.Reason == "policy invalid"', "Result.Lead = true", name="Lead")
        + ranked(-1, 'Result.Status == ""', 'Result.Status = "accepted"', name="Accept")
    )
    claim = {"Amount": 1000, "Nights": 10, "Made": datetime(2020, 1, 1)} | change
    facts = {"Claim": claim, "Policy": {"IsValid": is_valid}, "Result": {"Status": "", "Reason": ""}}
    assert rules.run(facts).facts["Result"] == [expected]
