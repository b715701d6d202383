"""Other people's policies, with the results that their sources publish. Skipped where the corpus is absent."""

from dataclasses import dataclass

import pytest
from lxml import etree

import engine
from tests.support import CORPUS, fired

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not beside the project")
LOGIC_APPS = CORPUS / "brl/clarenceb__logic-apps-bre"
BIZTALKERS = CORPUS / "brl/BizTalkers__logicapps-bre"


@dataclass
class ContosoPurchase:
    PurchaseAmount: int
    ZipCode: str
    TaxRate: float = 0


@pytest.mark.parametrize(("folder", "document"), [(LOGIC_APPS, "SchemaUser.xml"), (BIZTALKERS, "SimpleSample.xml")])
def test_a_document_alone(folder, document):
    text = (folder / "documents" / document).read_text(encoding="utf-8-sig")
    (changed,) = engine.load(folder / "SampleRuleSet.xml").run({"SchemaUser": text}).facts["SchemaUser"]
    assert changed.text() == text.replace(">false</Gold", ">true</Gold").replace(">0</Discount", ">5</Discount") != text


@pytest.mark.parametrize("host", [None, [ContosoPurchase]])
def test_a_document_and_an_object(host):
    tree, purchase = etree.parse(LOGIC_APPS / "documents/SchemaUser.xml"), ContosoPurchase(1100, "98052")
    rules = engine.load(LOGIC_APPS / "SampleRuleSet.xml", host=host)
    rules.run({"SchemaUser": tree, "ContosoNamespace.ContosoPurchase": purchase})
    assert (tree.findtext("Status/Gold"), tree.findtext("Status/Discount"), purchase.TaxRate) == ("true", "15", 10)


@pytest.mark.parametrize(
    ("policy", "order", "count", "status"),
    [
        ("older/ProcessPurchaseOrderRuleSet.xml", "SamplePO.xml", 1, "Approved"),
        ("older/ProcessPurchaseOrderRuleSet.xml", "SamplePO2.xml", 0, "New"),
        ("ProcessPurchaseOrderRuleSet.xml", "SamplePO.xml", 1, "Rejected"),
    ],
)
def test_purchase_orders(policy, order, count, status):
    tree = etree.parse(LOGIC_APPS / "documents" / order)
    assert len(fired(engine.load(LOGIC_APPS / policy), {"PO": tree})) == count
    assert tree.findtext(".//Status") == status
