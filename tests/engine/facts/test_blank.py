from engine.facts.blank import blank_facts
from engine.facts.json_codec import json_text
from engine.facts.json_schema import read_schema
from engine.facts.validation import validated
from engine.model.types import FactMember, FactType
from tests.support import DATA


def test_blank_facts_are_complete_and_accepted():
    root = read_schema(DATA / "conformance/wf/schema.json").root
    blank = blank_facts(root)
    assert list(blank) == list(root.members)
    assert (blank["Level"], blank["OptInt"], blank["Lines"], blank["Rates"]) == ("Basic", None, [], {})
    assert blank["Backup"] == {"Name": "", "Score": 0, "Home": {"Zip": 0}}
    assert list(validated(blank, root)) == list(root.members)


def test_a_default_is_copied():
    root = read_schema({"properties": {"Tags": {"type": "array", "default": ["new"]}}}).root
    blank_facts(root)["Tags"].append("changed")
    assert blank_facts(root) == {"Tags": ["new"]}


def test_a_fact_inside_its_own_type_is_null_or_left_out():
    members = {"Next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}, "Self": {"$ref": "#"}}
    assert blank_facts(read_schema({"properties": members}).root) == {"Next": None}


def test_types_that_all_refer_to_each_other_stay_small():
    facts = [FactType(f"T{number}") for number in range(20)]
    for fact in facts:
        fact.members = {each.name: FactMember(each.name, each) for each in facts}
    blank = blank_facts(facts[0])
    assert len(blank) == 19
    assert len(json_text(blank)) < 10_000
