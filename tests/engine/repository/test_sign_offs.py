"""Review: an approval belongs to the exact content, and nothing goes round the policy."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Barrier

import pytest

from composer.cli.sources import types_of
from engine.execution.loading import RuleSource
from engine.formats.files import read_document
from engine.model.errors import CheckError
from engine.repository.errors import ApprovalError, FrozenError, NotFoundError, RepositoryError
from engine.repository.records import VersionNumber
from engine.repository.repository import Repository
from tests.engine.formats.brl.linked_policies import HEAD, LATE, LIMITS
from tests.engine.repository.conftest import as_user
from tests.engine.repository.stock import FOUR_RULES, callee, caller, edit, parsed

DRAFT = "Example@1.0"
WORDED = 'ruleset "R"\n    uses "V"\nfact this\n    X: int = 0\nrule "r"\n    if true\n    then X = [k]\n'
TABLE = 'table "Rate"\n    hit first\n    | if A | then B |\n    | < 5 | 1 |\n    | >= 5 | 2 |\n'


@pytest.fixture(autouse=True)
def example(repository):
    repository.add(parsed(FOUR_RULES))
    repository.set_policy(1, why="Audit")


@pytest.fixture
def approve(repository, colleague):
    def approve(target):
        repository.submit(target)
        assert colleague.approve(target).stage == "approved"

    return approve


def is_refused(repository, target=DRAFT, match="cannot be published yet"):
    with pytest.raises(ApprovalError, match=match):
        repository.publish(target, despite="Urgent")
    return repository.version(target).state == "draft"


def test_a_draft_is_sent_back_changed_approved_and_published(repository, colleague):
    assert is_refused(repository, match="needs 1 approval, from someone other than first. An author can submit")
    with pytest.raises(ApprovalError, match="not waiting"):
        colleague.approve(DRAFT)
    repository.submit(DRAFT, why="Please")
    assert [(str(each.version), each.awaits("second"), each.awaits("first")) for each in colleague.in_review()] == [
        (DRAFT, True, False)
    ]
    with pytest.raises(RepositoryError, match="Say why"):
        colleague.reject(DRAFT, why=" ")
    colleague.reject(DRAFT, why="Too low")
    assert is_refused(repository, match="Sent back by second: “Too low”")
    edit(repository, DRAFT, "E = 7", "E = 8")
    repository.submit(DRAFT)
    colleague.approve(DRAFT, why="Better")
    repository.publish(DRAFT)
    done = repository.sign_off(DRAFT)
    assert (done.request.author, done.summary, repository.in_review()) == ("first", "Approved by second.", [])
    assert [each.is_current for each in done.remarks] == [False, False, True, True]
    assert repository.plan_deployment(DRAFT).notes == ("Approved by second.",)


def test_each_person_counts_once_and_a_rejection_voids_the_others(repository, colleague, location):
    repository.set_policy(2)
    repository.submit(DRAFT)
    assert "waits for 1 more approval" in colleague.approve(DRAFT).summary
    with pytest.raises(ApprovalError, match="already"):
        colleague.approve(DRAFT)
    with Repository(as_user(location, "third"), author="third") as third:
        third.reject(DRAFT, why="Why?")
        repository.submit(DRAFT, why="Because")
        third.approve(DRAFT)
    assert is_refused(repository)
    colleague.approve(DRAFT)
    assert repository.publish(DRAFT).state == "published"


def test_a_save_voids_an_approval_even_if_it_is_taken_back(repository, approve):
    first = repository.version(DRAFT).revision
    approve(DRAFT)
    edit(repository, DRAFT, "E = 7", "E = 7 # only a comment")
    repository.restore(DRAFT, first)
    assert is_refused(repository, match="no earlier approval counts")


def test_so_do_other_facts_for_a_scenario_and_other_types(repository, approve, tmp_path):
    (tmp_path / "rules.ruleset").write_text(f'{FOUR_RULES}scenario "s"\n    given "facts.json"\n    expect E > 0\n')
    (tmp_path / "types.json").write_text('{"type": "object", "properties": {"Z": {"type": "integer"}}}')

    def save(number, schema=None):
        (tmp_path / "facts.json").write_text(json.dumps({"E": number}))
        base = repository.version(DRAFT).revision
        repository.save(DRAFT, read_document(tmp_path / "rules.ruleset"), base=base, schema=schema)
        return repository.sign_off(DRAFT).stage

    save(1)
    approve(DRAFT)
    assert (save(1), save(2)) == ("approved", "changed")
    approve(DRAFT)
    assert save(2, types_of(RuleSource(schema=tmp_path / "types.json"))) == "changed"


def test_a_vocabulary_needs_approval_and_its_next_version_voids_that_of_its_users(repository, approve):
    repository.add(parsed('vocabulary "V"\nterm [k] = 1\n'))
    repository.add(parsed(WORDED))
    approve("R@1.0")
    assert is_refused(repository, "V@1.0")
    approve("V@1.0")
    repository.publish("V@1.0")
    seen = repository.review("R@1.0")
    assert seen.sign_off.stage == "approved"
    repository.add(parsed('vocabulary "V"\nterm [k] = 2\n'), as_next=True)
    approve("V@1.1")
    repository.publish("V@1.1")
    assert is_refused(repository, "R@1.0")
    approve("R@1.0")
    with pytest.raises(ApprovalError):
        repository.publish(seen)  # that would freeze the terms that nobody approves of now
    repository.publish("R@1.0")
    assert repository.load("R@1.0").run({}).facts == {"X": 2}


def test_the_terms_that_a_policy_links_to_need_their_own_approval_too(repository, approve):
    repository.add(parsed(LIMITS.format(15)))
    head = 'ruleset "R"\n    mode inference\n    target brl\n'
    repository.add(parsed(f"{head}{HEAD}{LATE}    then Head.Days = [the cap]\n"))
    approve("R@1.0")
    with pytest.raises(CheckError, match=r"Acme limits@1\.0 is a draft"):
        repository.publish("R@1.0")


def test_editors_of_the_draft_and_of_its_sources_cannot_approve(repository, colleague):
    edit(colleague, DRAFT, "E = 7", "E = 8")
    repository.copy(repository.copy(DRAFT).address)
    repository.add(parsed(FOUR_RULES), as_next=True)
    assert repository.sign_off("Example@1.3").editors == ("first",)
    repository.draw_on("Example@1.3", VersionNumber(1, 0))
    for target in (DRAFT, "Example@1.2", "Example@1.3"):
        repository.submit(target)
        with pytest.raises(ApprovalError, match=r"second edited.*Someone other than first, second can"):
            colleague.approve(target)


def test_the_editor_of_a_published_version_or_a_deleted_draft_can_approve_the_next(repository, colleague, approve):
    approve(DRAFT)
    repository.publish(DRAFT)
    repository.delete(repository.copy(DRAFT).address)
    colleague.submit(colleague.copy(DRAFT).address)
    repository.approve("Example@1.1")
    assert colleague.publish("Example@1.1").state == "published"


def test_no_copy_import_or_rename_inherits_an_approval(repository, approve):
    approve(DRAFT)
    assert is_refused(repository, repository.copy(DRAFT).address)
    repository.rename("Example", "Pricing")
    assert is_refused(repository, "Pricing@1.0")
    approve("Pricing@1.0")
    repository.publish("Pricing@1.0")
    with pytest.raises(ApprovalError, match="import it under the new name"):
        repository.rename("Pricing", "Lending")
    approve("Pricing@1.1")
    repository.delete("Pricing@1.1")
    assert is_refused(repository, repository.copy("Pricing@1.0").address)


def test_the_policy_is_read_when_publishing_and_not_from_a_review(repository):
    repository.set_policy(0)
    review = repository.review(DRAFT)
    repository.set_policy(1)
    with pytest.raises(ApprovalError):
        repository.publish(replace(review, errors=()))
    assert [each.approvals for each in repository.policies()] == [1, 0, 1]
    line = repository.history("Example")[2]
    assert (line.action, line.author, line.detail, line.why) == (
        "policy",
        "first",
        "changed from 0 to 1 approval",
        "Audit",
    )
    for count in (-1, 21, "1"):
        with pytest.raises(RepositoryError, match="0 to 20"):
            repository.set_policy(count)


def test_approved_rules_cannot_run_a_draft(repository, approve):
    repository.add(callee(1))
    repository.add(caller("Main", "Sub@1.0"))
    approve("Main@1.0")
    with pytest.raises(CheckError, match=r"Sub@1\.0, which is not published"):
        repository.publish("Main@1.0")


def test_what_was_read_is_approved_or_nothing(repository, colleague):
    repository.submit(DRAFT)
    seen = colleague.review(DRAFT).content
    edit(repository, DRAFT, "E = 7", "E = 8")
    repository.submit(DRAFT)
    with pytest.raises(ApprovalError, match="changed meanwhile"):
        colleague.approve(seen)


def test_a_save_that_races_an_approval_is_kept_and_never_published(repository, colleague):
    for _ in range(4):
        draft, barrier = repository.copy(DRAFT).address, Barrier(2)
        repository.submit(draft)

        def approve_and_publish(draft=draft, barrier=barrier):
            barrier.wait()
            with suppress(RepositoryError):
                colleague.approve(draft)
                colleague.publish(draft)

        with ThreadPoolExecutor(1) as pool:
            other, is_saved = pool.submit(approve_and_publish), False
            barrier.wait()
            with suppress(FrozenError):
                is_saved = bool(edit(repository, draft, "E = 7", "E = 8"))
            other.result()
        content = repository.open(draft)
        assert (b"E = 8" in content.packed.text, content.version.is_frozen) == (is_saved, not is_saved)
        assert repository.sign_off(draft).allows_publishing != is_saved


def test_a_comment_is_on_a_rule_or_a_row_that_exists_and_stays_text(repository, colleague, approve):
    edit(repository, DRAFT, 'rule "R1"', f'{TABLE}rule "R1"')
    approve(DRAFT)
    said = colleague.comment(DRAFT, "<b>50%</b>'); --", rule="Rate", row=2)
    assert (said.stage, said.remarks[-1].place, said.remarks[-1].text) == (
        "approved",
        '"Rate", row 2',
        "<b>50%</b>'); --",
    )
    for place, cause in (({"rule": "rate"}, "Did you mean Rate"), ({"rule": "Rate", "row": 3}, "has 2 rows")):
        with pytest.raises(NotFoundError, match=cause):
            colleague.comment(DRAFT, "Here", **place)


def test_changes_are_put_into_words_unless_those_would_hide_them(repository):
    repository.set_policy(0)
    edit(repository, DRAFT, 'rule "R1"', f'{TABLE}rule "R1"')
    draft = repository.copy(repository.publish(DRAFT).address).address
    for old, new in (("B == 5", "B >= 5"), ("priority 4", "priority 9"), ("| 2 ", "| 3 ")):
        edit(repository, draft, old, new)
    texts = {each.name: each.texts()[1] for each in repository.review(draft).plain_changes}
    assert texts["R1"].startswith("if B ≥ 5\nthen set E to 7")
    assert texts["Rate"] == "if A: at least 5\nthen B: 3"
    assert "priority 9" in texts["R4"]


@pytest.mark.parametrize("name", ["First", "first "])
def test_an_editor_cannot_approve_under_another_spelling(tmp_path, name):
    with Repository(tmp_path / "r.db", author="first") as own, Repository(tmp_path / "r.db", author=name) as same:
        own.submit(own.add(parsed(FOUR_RULES))[0].address)
        with pytest.raises(ApprovalError, match="edited"):
            same.approve(DRAFT)
