"""The C# classes beside a `.rules` export."""

import pytest

from composer.document.samples import samples_folder
from engine.facts.dotnet.metadata import read_assembly
from engine.formats.csharp import csharp_bytes
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes
from tests.dotnet import compiled

AWKWARD = rb"""format 2
ruleset "R"
    this Order
enum Tier: Basic, default = 5
    clr "Shop.Order+Tier"
fact Order
    clr "Shop.Order"
    Order: int = -1
    class: string = "\"; } \\ \n\u2028"
    Level: Tier = "default"
    Rates: List<decimal> = [0.10, 2]
    Names: Dictionary<string, int?> = {"a": null}
    Start: datetime = "2026-04-01T10:00:00.5"
    Share: double = 1e-7 field
    Total: decimal
rule "a"
    if Level == Shop.Order.Tier.Basic
    then Total = 1
"""


def test_awkward_names_and_defaults_compile():
    text = csharp_bytes(read_bytes(AWKWARD, "r.ruleset")).decode("utf-8-sig")
    members = read_assembly(compiled(text), "Shop.Order").root.members
    assert members.keys() >= {"Order", "class", "Total"}
    assert (members["Share"].is_field, members["Level"].type.clr) == (True, "Shop.Order+Tier")
    assert r'= "\"; } \\ \u000a\u2028";' in text
    assert "{ 0.10m, 2m }" in text
    assert 'InvalidOperationException("Total is read before' in text


@pytest.mark.parametrize("name", ["chaining.ruleset", "order-pricing.ruleset", "expense-claims.rules"])
def test_an_export_fits_its_classes(name):
    document = read_document(samples_folder() / name)
    path = compiled(csharp_bytes(document).decode("utf-8-sig"))
    schema = read_assembly(path, document.rulesets[0].this or "Facts")
    assert b"<Rule " in document_bytes(document, ".rules", schema=schema)
