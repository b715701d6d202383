import pytest

import engine
from composer.document.samples import SAMPLES
from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.scenarios.running import ScenarioRunner

BY_TITLE = {each.title: each for each in SAMPLES}


@pytest.mark.parametrize("title", [each for each in BY_TITLE if each != "Loan flow"])
def test_a_sample_is_sound_and_passes_its_scenarios(title):
    content = BY_TITLE[title].read()
    for ruleset in content.rulesets:
        checked = check(ruleset)
        report = ScenarioRunner(checked, RuleSource(content)).run(ruleset.scenarios)
        assert not checked.diagnostics
        assert [each.complaints for each in report.verdicts] == [[]] * len(ruleset.scenarios)
        assert report.passed > 1


def test_purchase_orders_export_as_a_policy():
    content = BY_TITLE["Purchase orders"].read()
    policy = read_bytes(document_bytes(content, ".xml"), "orders.xml")
    order = "<PurchaseOrder><Budget>5</Budget>{0}{0}<Total>0</Total><Status>New</Status></PurchaseOrder>"
    result = engine.load(policy).run({"PurchaseOrder": order.format("<Line><Amount>3</Amount></Line>")})
    assert "<Total>6</Total><Status>Referred</Status>" in result.facts["PurchaseOrder"][0].text()


def test_order_pricing_gives_the_same_total_once_exported():
    content = BY_TITLE["Order pricing"].read()
    for each in (content, read_bytes(document_bytes(content, ".rules"), "pricing.rules")):
        order = {"Level": "Gold", "Region": "US", "Quantity": 40, "Price": 300}
        assert str(engine.load(each).run(order).facts["Total"]) == "11167.50"
