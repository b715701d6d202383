import json
from datetime import UTC, datetime, timedelta

import pytest

import engine
from engine.formats.files import read_bytes
from engine.repository.errors import FrozenError, NotFoundError, RepositoryError
from engine.repository.records import Address
from engine.repository.repository import Repository
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, release, start, text_of


@pytest.fixture(autouse=True)
def example(repository):
    repository.add(parsed(FOUR_RULES), why="From the manual")


def states(repository, name="Example"):
    return {str(each.number): each.state for each in repository.versions(name)}


def test_a_version_goes_from_draft_to_deployed_and_back_to_published(repository):
    seen = [states(repository)]
    for step in (repository.publish, repository.deploy, repository.undeploy):
        step("Example@1.0")
        seen.append(states(repository))
    assert [each["1.0"] for each in seen] == ["draft", "published", "deployed", "published"]


def test_steps_out_of_order_are_refused(repository):
    with pytest.raises(RepositoryError, match="Publish it first"):
        repository.deploy("Example@1.0")
    with pytest.raises(RepositoryError, match="not deployed"):
        repository.undeploy("Example@1.0")
    with pytest.raises(NotFoundError, match=r"Which version.*Example@1.0"):
        repository.publish("Example")
    with pytest.raises(NotFoundError, match="Did you mean Example"):
        repository.publish("example@1.0")
    with pytest.raises(NotFoundError, match=r"no version 1.1"):
        repository.copy("Example@1.1")
    assert states(repository) == {"1.0": "draft"}


def test_a_published_version_is_frozen_for_good(repository):
    first = repository.version("Example@1.0").revision
    edit(repository, "Example@1.0", "E = 7", "E = 8")
    release(repository, "Example@1.0")
    repository.undeploy("Example@1.0")
    attempts = (
        lambda: edit(repository, "Example@1.0", "E = 8", "E = 9"),
        lambda: repository.restore("Example@1.0", first),
        lambda: repository.delete("Example@1.0"),
        lambda: repository.publish("Example@1.0"),
    )
    for attempt in attempts:
        with pytest.raises(FrozenError):
            attempt()
    assert repository.load("Example@1.0").run(start()).facts["E"] == 8


def test_a_copy_takes_the_next_free_number_and_numbers_sort_as_numbers(repository):
    made = [repository.copy("Example@1.0") for _ in range(10)]
    made += [repository.copy("Example@1.3", major=True), repository.copy("Example@1.0", major=True)]
    made.append(repository.copy("Example@1.1"))
    assert [str(each.number) for each in made[-5:]] == ["1.9", "1.10", "2.0", "3.0", "1.11"]
    release(repository, "Example@1.9", "Example@1.10")
    (entry,) = repository.entries()
    assert (str(entry.latest), str(entry.deployed)) == ("3.0", "1.10")


@pytest.mark.parametrize(("carried", "number"), [("2.5", "2.5"), ("3", "3.0"), ("0.1", "0.1")])
def test_an_import_keeps_the_version_that_it_carries(repository, carried, number):
    text = f'ruleset "Other"\n    version {carried}\n'
    assert [str(each) for each in repository.add(parsed(text))] == [f"Other@{number}"]
    assert text_of(repository, f"Other@{number}") == text


def test_an_import_replaces_nothing_and_adds_all_or_none(repository):
    both = parsed('ruleset "New"\n\n' + FOUR_RULES.removeprefix("format 1\n").replace("E = 7", "E = 1"))
    with pytest.raises(RepositoryError, match=r"already has the ruleset Example@1.0"):
        repository.add(both)
    assert [each.name for each in repository.entries()] == ["Example"]
    assert [str(each) for each in repository.add(both, as_next=True)] == ["New@1.0", "Example@1.1"]
    assert text_of(repository, "Example@1.0") == FOUR_RULES


@pytest.mark.parametrize("header", ['"A@1.0"', '"A\\u0000"', f'"{"A" * 201}"', '"A"\n    version 1.2.3'])
def test_a_name_or_version_that_could_not_be_asked_for_is_refused(repository, header):
    with pytest.raises(RepositoryError):
        repository.add(parsed(f"ruleset {header}\n"))


def test_names_and_reasons_stay_text(repository):
    name = "Zoë's 50% \"_\" a@b/c'); DROP TABLE rule_entries; --"
    repository.rename("Example", name, why="NUL \0 and half a pair \ud800")
    assert repository.open(f"{name}@1.0").section.name == name
    assert repository.history(name)[0].why.startswith("NUL")


def test_history_says_who_when_and_why(repository, colleague):
    edit(colleague, "Example@1.0", "E = 7", "E = 8", why="Asked for by sales")
    repository.publish("Example@1.0", why="Approved")
    colleague.copy("Example@1.0")
    history = repository.history("Example")
    assert [(each.action, str(each.number), each.author, each.why, each.detail) for each in history] == [
        ("copied", "1.1", "second", "", "from 1.0"),
        ("published", "1.0", "first", "Approved", ""),
        ("saved", "1.0", "second", "Asked for by sales", ""),
        ("imported", "1.0", "first", "From the manual", "from test.ruleset"),
    ]
    assert all(abs(datetime.now(UTC) - each.time) < timedelta(minutes=5) for each in history)
    assert repository.history("Example@1.1") == history[:1]


def test_every_save_is_kept_and_can_be_restored(repository):
    texts = {repository.version("Example@1.0").revision: FOUR_RULES}
    for old, new in (("E = 7", "E = 8 # why"), ("A == 15", "A == == not finished")):
        saved = edit(repository, "Example@1.0", old, new)
        texts[saved.revision] = text_of(repository, "Example@1.0")
    assert len(set(texts.values())) == 3
    for revision, text in texts.items():
        assert text_of(repository, "Example@1.0", revision) == text
        repository.restore("Example@1.0", revision)
        assert text_of(repository, "Example@1.0") == text
    (other,) = repository.add(parsed('ruleset "Other"\n'))
    with pytest.raises(NotFoundError, match="has no save"):
        repository.restore("Example@1.0", other.revision)


def test_a_deleted_draft_comes_back_even_after_its_number_was_used_again(repository):
    first = repository.delete("Example@1.0").revision
    assert repository.entries() == repository.versions() == repository.search("R4") == []
    repository.restore("Example@1.0")
    assert text_of(repository, "Example@1.0") == FOUR_RULES
    repository.delete("Example@1.0")
    repository.add(parsed('ruleset "Example"\n'))
    repository.restore("Example@1.0", first)
    assert text_of(repository, "Example@1.0") == FOUR_RULES


def test_a_rename_covers_every_version_and_can_be_undone(repository):
    repository.publish("Example@1.0")
    repository.copy("Example@1.0")
    repository.rename("Example", "Sample")
    assert states(repository, "Sample") == {"1.1": "draft", "1.0": "published"}
    assert text_of(repository, "Sample@1.0") == FOUR_RULES.replace("Example", "Sample")
    repository.rename("Sample", "Example")
    assert text_of(repository, "Example@1.0") == FOUR_RULES


def test_a_rename_takes_no_name_from_callers_or_from_another_ruleset(repository):
    repository.add(parsed('ruleset "Other"\n'))
    with pytest.raises(RepositoryError, match="already a ruleset"):
        repository.rename("Example", "Other")
    repository.delete("Other@1.0")
    repository.rename("Example", "Other")
    release(repository, "Other@1.0")
    with pytest.raises(RepositoryError, match="callers ask for it by name"):
        repository.rename("Other", "Example")


def test_publishing_refuses_errors(repository):
    edit(repository, "Example@1.0", "E = 7", 'E = "seven"')
    with pytest.raises(engine.CheckError, match=r'repo:Example@1.0.*rule "R1"'):
        repository.publish("Example@1.0", despite="Errors are never let through")
    assert states(repository) == {"1.0": "draft"}


def test_a_failing_scenario_stops_publishing_unless_a_reason_is_recorded(repository):
    given = f"given {json.dumps(start())}"
    scenarios = f'E = 7\n\nscenario "Only facts"\n    {given}\n\nscenario "Seven"\n    {given}\n    expect E == 7'
    edit(repository, "Example@1.0", "E = 7", scenarios)
    repository.publish("Example@1.0", despite="Not needed, so not recorded")
    edit(repository, repository.copy("Example@1.0").address, "E = 7", "E = 8")
    for reason in ("", " "):
        with pytest.raises(RepositoryError, match='Scenario "Seven"'):
            repository.publish("Example@1.1", despite=reason)
    repository.publish("Example@1.1", despite="The scenario is out of date")
    assert [each.detail for each in repository.history("Example") if each.action == "published"] == [
        "although 1 of its scenarios failed: The scenario is out of date",
        "",
    ]


def test_a_review_lists_what_changed_since_the_last_published_version(repository):
    assert [each.name for each in repository.review("Example@1.0").changes if each.item == "rule"] == [
        "R4",
        "R3",
        "R2",
        "R1",
    ]
    repository.publish("Example@1.0")
    edit(repository, repository.copy("Example@1.0").address, "E = 7", "E = 8")
    edit(
        repository,
        repository.copy("Example@1.1").address,
        '"R3"\n    priority 3\n    if C == 5\n    then B = 10',
        '"R0"\n    if E > 9\n    then Halt',
    )
    review = repository.review("Example@1.2")
    assert str(review.previous.version) == "Example@1.0"
    assert {(each.kind, each.name) for each in review.changes} == {
        ("added", "R0"),
        ("changed", "R1"),
        ("removed", "R3"),
    }


def test_only_what_was_reviewed_is_published(repository, colleague):
    review = repository.review("Example@1.0")
    edit(colleague, "Example@1.0", "E = 7", "E = 8")
    with pytest.raises(RepositoryError, match="second has saved"):
        repository.publish(review)


def test_search_finds_text_in_any_case_and_says_in_which_rule(repository):
    edit(repository, repository.copy("Example@1.0").address, "E = 7", "E = 7 # GRÖSSE 5%")

    def found(text):
        return [(str(each.version), each.item, each.text) for each in repository.search(text)]

    assert found("größe") == found("%") == [("Example@1.1", 'rule "R1"', "then E = 7 # GRÖSSE 5%")]
    assert found("c == 5") == [(f"Example@1.{minor}", 'rule "R3"', "if C == 5") for minor in (1, 0)]
    assert found("_") == found(" ") == []
    repository.rename("Example", "Pricing")
    assert (found("example"), len(found("pricing"))) == ([], 2)
    assert len(repository.search("then", limit=3)) == 3


def test_a_vocabulary_may_share_a_rulesets_name(repository):
    repository.add(read_bytes(b'vocabulary "Example"\n', "words.ruleset"))
    repository.publish(Address.of("Example@1.0", "vocabulary"))
    assert [(each.kind, each.state) for each in repository.versions()] == [
        ("ruleset", "draft"),
        ("vocabulary", "published"),
    ]


def test_the_default_repository_is_made_on_first_use(tmp_path):
    assert not (tmp_path / "data").exists()
    engine.Repository().add(parsed(FOUR_RULES))
    assert states(Repository(f"sqlite:///{tmp_path}/data/repository.db")) == {"1.0": "draft"}
