"""Other people's rule files, with the results that their sources publish. Skipped where the corpus is absent."""

from enum import Enum

import pytest

import engine
from engine.formats.files import read_document
from engine.language.checking.rulesets import check
from tests.support import CORPUS

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not beside the project")
SAMPLES = CORPUS / "wf/ilovejs__Windows-Workflow-Foundation-Examples"


class OrderError:
    def __init__(self, value):
        self.ErrorText = self.CustomerName = None


class OrderErrorCollection:
    def __init__(self):
        self.errors = []

    @property
    def Count(self):
        return len(self.errors)

    def AddError(self, error):
        self.errors.append(error)

    def __add__(self, other):
        both = OrderErrorCollection()
        both.errors = self.errors + other.errors
        return both


def PrintOrderErrors(collection):
    for error in collection.errors:
        print(error.ErrorText)


@pytest.mark.parametrize(
    ("name", "item", "zip_code", "ending"),
    [
        ("John", 1, "98102", ["Thank you for your order"]),
        (
            "Joel",
            8,
            "0000",
            ["Your order contains the following error(s)", "Error: No item number", "Error: Invalid zip"],
        ),
    ],
)
def test_order_processing(name, item, zip_code, ending, capsys):
    host = [OrderError, OrderErrorCollection, PrintOrderErrors]
    rules = engine.load(SAMPLES / "OrderProcessingPolicy-CS/Workflow.rules", host=host)
    facts = {"CustomerName": name, "itemNum": item, "ItemNum": item, "ZipCode": zip_code}
    rules.run(facts | {f"invalid{each}ErrorCollection": OrderErrorCollection() for each in ("ItemNum", "ZipCode")})
    expected = [f"Executing Rule: {each}" for each in ("invalidItemNum", "invalidZip", "displayErrors")] + ending
    printed = [line.strip() for line in capsys.readouterr().out.splitlines() if line.strip()]
    assert [line[: len(start)] for line, start in zip(printed, expected, strict=True)] == expected


def test_simple_policy():
    rules = engine.load(SAMPLES / "SimplePolicy-CS/SimplePolicyWorkflow.rules")
    assert rules.run({"orderValue": 600, "customerType": "Residential", "discount": 0}).facts["discount"] == 5


class CustomerType(Enum):
    Residential = 0
    Business = 1


class DiscountPolicyWorkflow:
    def __init__(self):
        self.orderValue, self.customerType, self.discount, self.calculatedTotal = 60000, CustomerType.Residential, 0, 0

    @engine.writes("calculatedTotal")
    def CalculateTotal(self, value, discount):
        self.calculatedTotal = value - value * discount / 100


def test_advanced_policy():
    facts = engine.load(SAMPLES / "AdvancedPolicy-CS/DiscountPolicyWorkflow.rules").run(DiscountPolicyWorkflow()).facts
    assert (facts.discount, facts.calculatedTotal) == (15, 51000)


def test_no_real_file_shows_an_error_without_its_types():
    files = [each for each in (CORPUS / "wf").rglob("*.*") if each.is_file()]
    rulesets = [(file, ruleset) for file in files for ruleset in read_document(file).rulesets]
    assert len(files) == 64
    assert [str(error) for file, ruleset in rulesets for error in check(ruleset, file=file.name).errors] == []
