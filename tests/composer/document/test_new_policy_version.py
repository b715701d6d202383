from engine.formats.files import read_document
from tests.composer.analyst import copy_of_sample


def test_a_policy_is_saved_as_a_new_version_beside_the_old(analyst, tmp_path, monkeypatch):
    monkeypatch.setenv("RULE_COMPOSER_AUTHOR", "Pricing")
    analyst.open(old := copy_of_sample("product-returns.xml", tmp_path))
    before = old.read_bytes()
    with analyst.answering("7.2", new := tmp_path / "new.xml"):
        analyst.command("Save as new version")
    policy = read_document(new).rulesets[0]
    assert (policy.version, dict(policy.details)["modifiedby"], old.read_bytes()) == ("7.2", "Pricing", before)


def test_a_save_names_the_spellings_that_are_inferred(analyst, tmp_path):
    analyst.open(copy_of_sample("product-returns.xml", tmp_path))
    analyst.select("Refund sealed items")
    analyst.fill("Then", "Item.Refund = Item.Price * 90%")
    said = []
    analyst.workspace.announced.connect(said.append)
    analyst.press("Ctrl+S")
    assert "is inferred, and not confirmed" in said[-1]
