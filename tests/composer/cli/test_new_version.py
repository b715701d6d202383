from pathlib import Path

from engine.formats.files import read_document
from tests.engine.formats.brl.samples import NATIVE


def test_convert_writes_a_new_version_and_names_inferred_spellings(command):
    Path("a.ruleset").write_text(f'{NATIVE}\nrule "R"\n    if true\n    then Basket.Total = Basket.Total * 90%\n')
    ending = command("convert", "a.ruleset", "a.xml", "--new-version", "next", "--author", "Pricing")
    assert (ending.status, "`*` is inferred" in ending.err) == (0, True)
    policy = read_document(Path("a.xml")).rulesets[0]
    assert (policy.version, dict(policy.details)["modifiedby"]) == ("1.1", "Pricing")
    assert "1.2 or above" in command("convert", "a.xml", "b.xml", "--new-version", "1.1").err


def test_what_an_xsd_lacks_is_listed(command):
    Path("r.ruleset").write_text('ruleset "R"\n    mode inference\n')
    Path("a.xsd").write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema"><import namespace="urn:b" schemaLocation="b.xsd"/>'
        '<element name="A"><complexType><attribute name="n" type="int"/></complexType></element></schema>'
    )
    assert "The import b.xsd was passed over" in command("show", "r.ruleset", "--schema", "a.xsd").err
