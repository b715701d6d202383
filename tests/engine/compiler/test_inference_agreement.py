"""Cases in which a plain run, a tracked run and a session could part ways, and must not."""

from copy import deepcopy
from dataclasses import dataclass

import pytest
from lxml import etree

import engine
from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes
from engine.formats.saving import write_document
from tests.support import checked, document, fired, infer, rule

TYPES = "fact H\n    Zip: string\nfact A\n    Home: H?\n    Tags: list of string = []\nfact B\n    Zip: string\n"


@pytest.mark.parametrize(
    ("assignment", "condition"),
    [
        ('A.Home.Zip = "y"', "any(b: B where b.Zip == A.Home.Zip)"),
        ('A.Tags.Add("x")', "not any(b: B where A.Tags.Contains(b.Zip))"),
    ],
)
def test_a_change_within_a_fact_does_not_withdraw_an_aggregate(assignment, condition):
    rules = infer(TYPES + rule("true", assignment, name="First") + rule(condition, name="Second"))
    facts = {"A": {"Home": {"Zip": "x"}}, "B": {"Zip": "x"}}
    session = rules.session()
    for name, fact in deepcopy(facts).items():
        session.add(name, fact)
    tracked = rules.run(deepcopy(facts), trace=True, tracking=engine.Trace())
    assert len(fired(rules, facts)) == len(tracked.evaluations) == session.fire() == 2


@pytest.mark.parametrize("condition", ["sum(o.Amount for o: Order) > Limit.Most", "count(o: Order) > 0"])
def test_long_term_facts_give_each_run_the_result_it_would_have_alone(condition):
    rules = infer(rule(condition), retriever=lambda facts, handle: handle or facts.add("Limit", {"Most": 10}))
    runs = ([50], [50], [], [], [50])
    assert [len(fired(rules, {"Order": [{"Amount": each} for each in amounts]})) for amounts in runs] == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(("argument", "facts"), [("A", {"S": {"K": 1}}), ("W.Items", {"W": {"Items": [{"K": 1}]}})])
def test_another_ruleset_gets_facts_under_a_type_that_it_knows(argument, facts):
    base = "    mode inference\nfact A\n    K: int\n"
    text = (
        f'format 1\nruleset "Parent"\n{base}fact S extends A\nfact W\n    Items: list of A\n'
        + rule("true", f'Run("Child", {argument})')
        + f'ruleset "Child"\n{base}'
        + rule("A.K == 1", "A.K = 7")
    )
    engine.load(read_bytes(text.encode(), "calls.ruleset"), name="Parent").run(facts)
    assert "'K': 7" in str(facts)


def test_a_session_passes_on_the_warnings_of_another_ruleset():
    base = "    mode inference\nfact A\n    K: int\n"
    text = (
        f'format 1\nruleset "Parent"\n{base}fact Spare\n    K: int\n'
        + rule("true", 'Run("Child", A, Spare)')
        + f'ruleset "Child"\n{base}fact Spare\n    K: int\n'
        + rule("A.K == 1", "A.K = 7")
    )
    rules = engine.load(read_bytes(text.encode(), "calls.ruleset"), name="Parent")
    (warning,) = rules.run({"A": {"K": 1}, "Spare": {"K": 1}}).warnings
    assert warning.startswith('In "Child"')
    session = rules.session()
    for _ in range(2):
        session.add("A", {"K": 1})
        session.add("Spare", {"K": 1})
        session.fire()
        assert session.warnings == [warning]


@dataclass
class Account:
    Balance: int

    def Add(self, amount: int):
        self.Balance += amount


class Savings(Account):
    pass


def test_an_object_brings_its_types_and_methods():
    infer(rule("Account.Balance > 0", "Account.Balance = Account.Balance / 2", "Account.Add(10)")).run(
        account := Account(5)
    )
    assert repr(account.Balance) == "12"


@pytest.mark.parametrize(
    ("declared", "expected"), [("", ["Account"]), ("fact Savings extends Account\n", ["Account", "Savings"])]
)
def test_an_object_has_the_nearest_declared_type_of_its_class(declared, expected):
    rules = "".join(rule(f"{name}.Balance > 0", name=name) for name in expected)
    compiled = infer("fact Account\n    Balance: int\n" + declared + rules)
    assert fired(compiled, [Savings(1)]) == fired(compiled, {"Account": Savings(1)}) == expected


LINE = 'fact Line\n    document "D"\n    selector "/O/L"\n    Q: int\n    Total: int from "../@Total"\n'


def test_a_rules_write_to_xml_is_seen_through_every_fact():
    tree = etree.fromstring('<O Total="0"><L Q="2"/><L Q="5"/><L Q="7"/></O>')
    infer(LINE + rule("Line.Total >= 0 and Line.Q > 0", "Line.Total = Line.Total + Line.Q")).run(tree)
    assert tree.get("Total") == "14"


def test_what_xml_helper_wrote_is_read_back():
    tree = etree.fromstring('<O Total="0"><L Q="2"/></O>')
    infer(LINE + rule("Line.Q > 0", 'XmlHelper.AddAttribute(Line, ".", "Q", 9)', "Line.Total = Line.Q")).run(tree)
    assert tree.get("Total") == "9"


def test_an_xml_fact_cannot_be_made_with_new():
    (error,) = checked(LINE + rule("true", "Assert(new Line(Q: 1))"), "mode inference").errors
    assert "XmlHelper.AddNode" in error.message


def test_one_dict_cannot_be_two_facts():
    rules, fact = infer(rule("A.x == B.x")), {"x": 1}
    with pytest.raises(engine.FactError, match="both as A and as B"):
        rules.run({"A": fact, "B": fact})
    (session := rules.session()).add("A", fact)
    with pytest.raises(engine.FactError, match="both as A and as B"):
        session.add("B", fact)


def test_a_session_whose_matching_failed_says_so_from_then_on():
    session = infer(rule("A.K / count(b: B) > 1")).session()
    session.add("A", {"K": 9})
    with pytest.raises(engine.RunError, match="zero"):
        session.fire()
    session.add("B", {})
    with pytest.raises(engine.RunError, match="has stopped"):
        session.fire()


def test_the_greatest_of_an_empty_list_is_null_in_a_condition():
    assert fired(infer(rule("max(q for q in A.Sizes) > 1")), {"A": [{"Sizes": []}, {"Sizes": [2]}]}) == ["R"]


def test_types_from_a_sample_document_go_into_an_exported_policy(tmp_path):
    (sample := tmp_path / "order.xml").write_text("<Order><Total>50</Total><Status>new</Status></Order>")
    rules = document(rule("Order.Total > 10", 'Order.Status = "big"'), "mode inference")
    write_document(rules, tmp_path / "policy.xml", schema=RuleSource(schema=sample).types)
    engine.load(tmp_path / "policy.xml").run(tree := etree.parse(sample))
    assert tree.findtext("Status") == "big"


def test_a_member_that_only_a_join_reads_is_not_needed_of_a_fact_that_fails_its_own_tests():
    rules = infer(rule('A.Kind == "big" and A.Size == B.Size'))
    assert fired(rules, {"A": [{"Kind": "small"}, {"Kind": "big", "Size": 1}], "B": {"Size": 1}}) == ["R"]


def test_the_result_lists_only_the_types_that_the_rules_know():
    class Helper:
        pass

    rules = infer(LINE + "fact Account external\n" + rule("Line.Q > Account.Balance"), host=[Helper])
    document = rules.run({"D": '<O><L Q="1"/></O>'}).facts["D"][0]
    assert [*rules.run({"D": document, "Account": {"Balance": 0}}).facts] == ["Account", "D"]
