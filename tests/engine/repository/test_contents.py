"""A version holds all that it needs, and goes out as it came in."""

import difflib
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from importlib.resources import files

import pytest

import engine
from engine.execution.loading import RuleSource
from engine.facts.json_codec import json_text
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import document_bytes
from engine.repository.errors import RepositoryError
from engine.repository.records import Address
from engine.repository.repository import Repository
from engine.repository.schemas import read_stored_schema, schema_bytes
from tests.engine.formats.brl.samples import POLICY
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, release, start, text_of
from tests.support import CORPUS, DATA, conformance_cases, conformance_schema, json_lines

SAMPLES = files("resources") / "samples"
WORKLOAD = DATA / "workloads/wf"
CLAIMS = (SAMPLES / "expense-claims.rules").read_bytes()

WORDS = 'vocabulary "Words"\n\nterm [the limit] = 100\n'
USER = """\
ruleset "User"
    uses "Words"

fact this
    Limit: int = 0

rule "Set"
    if true
    then Limit = [the limit]
"""
WORDS_1 = Address.of("Words@1.0", "vocabulary")


def changed_lines(old, new):
    lines = difflib.unified_diff(old.decode().splitlines(), new.decode().splitlines(), n=0)
    return [each[0] + each[1:].strip() for each in lines if each[0] in "+-" and each[:3] not in ("---", "+++")]


@pytest.mark.parametrize(
    ("data", "ending"),
    [
        (CLAIMS, ".rules"),
        (CLAIMS.decode().replace("utf-8", "utf-16").replace("\n", "\r\n").encode("utf-16"), ".rules"),
        (document_bytes(parsed('ruleset ""\n\nrule "R"\n    if A > 1\n'), ".rules"), ".rules"),
        (POLICY.encode(), ".xml"),
        (f"# Top\r\n{FOUR_RULES}\n# End".encode("utf-8-sig"), ".ruleset"),
        (f"format 1\n\n{USER}\n# Shared\n{WORDS}".encode(), ".ruleset"),
    ],
    ids=["wf", "utf-16", "nameless", "brl", "comments", "with a vocabulary"],
)
def test_an_unedited_import_exports_byte_for_byte(repository, data, ending):
    version = repository.add(read_bytes(data, f"file{ending}"))[-1]
    content = repository.open(version.address)
    assert content.file_bytes(ending) == data
    assert repository.save(version.address, content.document, base=content.revision).file_bytes(ending) == data


@pytest.mark.parametrize("way", ["as text", "in the window"])
@pytest.mark.parametrize(("data", "ending"), [(CLAIMS, ".rules"), (POLICY.encode(), ".xml")], ids=["wf", "brl"])
def test_after_copy_and_edit_only_the_edited_part_differs(repository, data, ending, way):
    draft = repository.copy(repository.add(read_bytes(data, f"file{ending}"))[-1].address).address
    content = repository.open(draft)
    (ruleset,) = content.document.rulesets
    first, *rest = ruleset.rules
    if way == "as text":
        edit(repository, draft, f'"{first.name}"\n    priority {first.priority}', f'"{first.name}"\n    priority 777')
    else:
        edited = replace(ruleset, rules=(replace(first, priority=777), *rest))
        repository.save(draft, replace(content.document, rulesets=(edited,)), base=content.revision)
    changes = changed_lines(data, repository.open(draft).file_bytes(ending))
    *version, old, new = changes
    assert new[1:] == old[1:].replace(f'riority="{first.priority}"', 'riority="777"') != old[1:]
    assert ['minor="4"' in each or 'minor="5"' in each for each in version] == [True, True] * (ending == ".xml")


@pytest.mark.parametrize("ending", [".rules", ".ruleset"])
def test_each_ruleset_of_a_file_has_versions_of_its_own(repository, ending):
    data = document_bytes(parsed(FOUR_RULES + '\nruleset "Second"\n\nrule "S"\n    if X > 1\n    then Y = 2\n'), ending)
    assert [str(each) for each in repository.add(read_bytes(data, f"two{ending}"))] == ["Example@1.0", "Second@1.0"]
    for name in ("Example", "Second"):
        content = repository.open(f"{name}@1.0")
        assert content.file_bytes(ending, whole_file=True) == data
        assert [each.name for each in read_bytes(content.file_bytes(ending), "").rulesets] == [name]
    saved = edit(repository, "Second@1.0", '"S"', '"Renamed"')
    assert len(changed_lines(data, saved.file_bytes(ending, whole_file=True))) == 2


def test_an_edited_ruleset_keeps_its_place_among_the_vocabularies_of_its_file(repository):
    text = f'format 1\n\nvocabulary "First"\n\n{WORDS}\n# Ours\n{USER}\nvocabulary "Last"\n'
    repository.add(parsed(text))
    edit(repository, "User@1.0", "if true", "if 1 < 2")
    assert text_of(repository, "User@1.0") == text.replace("if true", "if 1 < 2")


@pytest.mark.skipif(not CORPUS.is_dir(), reason="Other people's files are not here.")
def test_real_files_export_byte_for_byte(tmp_path):
    count = 0
    for path in sorted(each for each in CORPUS.rglob("*") if each.suffix in (".rules", ".xml"))[::12]:
        try:
            document = read_document(path)
        except engine.FileError:
            continue
        if document.rulesets or document.vocabularies:
            repository = Repository(tmp_path / f"{(count := count + 1)}.db")
            content = repository.open(repository.add(document, as_next=True)[0].address)
            assert content.file_bytes(document.origin.ending, whole_file=True) == path.read_bytes(), path
    assert count > 5


def test_types_from_a_schema_stay_with_the_version_and_its_copies(repository):
    repository.add(
        read_document(WORKLOAD / "pricing-20.rules"), schema=RuleSource(schema=WORKLOAD / "schema.json").types
    )
    draft = repository.copy(repository.versions()[0].address).address
    edit(repository, draft, "\nrule ", "\n# A remark\nrule ")
    release(repository, draft)
    from_file = engine.load(WORKLOAD / "pricing-20.rules", schema=WORKLOAD / "schema.json")
    stored = repository.deployed(draft.name)
    first, second = (json_lines(WORKLOAD / "pricing-20.facts.jsonl.gz")[:50] for _ in range(2))
    assert [json_text(stored.run(each).facts) for each in first] == [json_text(from_file.run(e).facts) for e in second]
    assert {name: str(each.type) for name, each in stored.current.root.members.items()} == {
        name: str(each.type) for name, each in from_file.root.members.items()
    }


def outcome_of(case, document, schema=None):
    try:
        rules = engine.load(document, schema=schema)
        return rules.plain(rules.run(rules.conformed(deepcopy(case["runs"][0]["facts"]))).facts)
    except engine.RunError as error:
        return error.kind


def test_stored_types_and_an_export_that_declares_them_give_the_results_of_the_schema(tmp_path):
    repository = Repository(tmp_path / "rules.db")
    for case in conformance_cases()[::25]:
        document = read_bytes(case["rules_xml"].encode(), "case.rules")
        content = repository.open(repository.add(document, schema=conformance_schema(), as_next=True)[0].address)
        expected = outcome_of(case, document, conformance_schema())
        assert outcome_of(case, content.runnable, content.schema) == expected, case["id"]
        assert outcome_of(case, read_bytes(content.file_bytes(".ruleset", together=True), "")) == expected, case["id"]


def test_stored_types_keep_defaults_enums_and_types_that_hold_themselves():
    properties = {
        "Rate": {"type": "number", "default": Decimal("0.10")},
        "Level": {"enum": ["Low", "High"], "title": "Level", "default": "Low"},
        "Next": {"$ref": "#"},
        "Sizes": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": ["integer", "null"]}}},
    }
    data = schema_bytes(RuleSource(schema={"type": "object", "properties": properties}).types)
    root = read_stored_schema(data).root
    assert (str(root.members["Rate"].default), root.members["Level"].default) == ("0.10", "Low")
    assert root.members["Next"].type is root
    assert str(root.members["Sizes"].type) == "map of list of integer?"
    assert schema_bytes(read_stored_schema(data)) == data


def limit(rules):
    return rules.run({}).facts["Limit"]


def test_a_draft_follows_its_vocabulary_and_a_published_version_keeps_what_it_had(repository):
    repository.add(parsed(WORDS + USER))
    edit(repository, WORDS_1, "100", "200")
    assert limit(repository.load("User@1.0")) == 200
    with pytest.raises(engine.CheckError, match=r"Words@1\.0 is a draft"):
        repository.publish("User@1.0")
    repository.publish(WORDS_1)
    release(repository, "User@1.0")
    newer = repository.copy(WORDS_1).address
    edit(repository, newer, "200", "300")
    repository.publish(newer)
    repository.copy("User@1.0")
    assert "200 → 300" in repository.review("User@1.1").changes_text()
    assert limit(repository.load("User@1.1")) == 300
    repository.rename("Words", "Other words")
    assert limit(repository.deployed("User")) == 200
    for ending in (".ruleset", ".rules"):
        assert limit(engine.load(read_bytes(repository.open("User").file_bytes(ending), ""))) == 200


def test_a_vocabulary_that_is_missing_or_faulty_stops_publishing(repository):
    repository.add(parsed(USER))
    with pytest.raises(engine.CheckError, match="Words"):
        repository.publish("User@1.0")
    repository.add(parsed(WORDS.replace("100", "100 +")))
    with pytest.raises(engine.CheckError):
        repository.publish(WORDS_1)


def test_an_export_takes_its_vocabulary_along_if_asked(repository):
    repository.add(parsed(WORDS))
    repository.add(parsed(USER))
    assert text_of(repository, "User@1.0") == USER
    assert limit(engine.load(read_bytes(repository.open("User@1.0").file_bytes(".ruleset", together=True), ""))) == 100


def test_files_share_a_vocabulary_but_none_gets_another_in_place_of_its_own(repository):
    repository.add(parsed(WORDS + USER))
    assert [str(each) for each in repository.add(parsed(WORDS + USER.replace("User", "Second")))] == ["Second@1.0"]
    edit(repository, repository.copy(WORDS_1).address, "100", "200")
    with pytest.raises(RepositoryError, match=r"would use Words@1\.1"):
        repository.add(parsed(WORDS + USER.replace("User", "Third")))
    with pytest.raises(RepositoryError, match="has versions of its own"):
        edit(repository, "User@1.0", "= 200", "= 5")


def test_a_policy_finds_its_vocabulary_by_id_and_is_published_without_it(repository):
    repository.add(read_bytes(POLICY.encode(), "policy.xml"))
    assert repository.vocabulary("v-1").name == "Limits"
    assert [each.name for each in repository.open("Parcels@1.4").vocabularies] == ["Limits"]
    assert not any("draft" in each.message for each in repository.review("Parcels@1.4").errors)


def test_scenarios_keep_the_facts_of_the_files_that_they_name(repository, tmp_path):
    text = f'{FOUR_RULES}\nscenario "From a file"\n    given "start.json"\n    expect E == 7\n'
    rules, facts = tmp_path / "example.ruleset", tmp_path / "start.json"
    rules.write_text(text)
    with pytest.raises(engine.FileError, match=r"start\.json"):
        repository.add(read_document(rules))
    facts.write_text(json_text(start()))
    (version,) = repository.add(read_document(rules))
    assert text_of(repository, version.address) == text
    facts.unlink()
    rules.write_text(text.replace("E = 7", "E = 8"))
    repository.save(version.address, read_document(rules), base=version.revision)
    (failure,) = repository.review(version.address).failures
    assert "From a file" in failure and "8" in failure
