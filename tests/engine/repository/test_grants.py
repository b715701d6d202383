"""The manual's grants for PostgreSQL are enough for each role's work, and allow no more."""

import re
import uuid
from contextlib import ExitStack

import pytest
from alembic import command
from sqlalchemy import make_url
from sqlalchemy.exc import ProgrammingError

from engine.repository.errors import DatabaseError
from engine.repository.repository import Repository
from tests.engine.repository.conftest import _connected
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, start
from tests.support import PROJECT

DRAFT = "Example@1.0"
PUBLISH = "UPDATE rule_versions SET state = 'published' WHERE state = 'draft'"
LINE = (
    "INSERT INTO rule_events (entry, version, action, author, time, why, detail) "
    "SELECT entry, id, '{}', 'another', '2001-01-01', '', '' FROM rule_versions WHERE state = 'draft';"
)
ABOUT = "(event, name, revision, rule) SELECT max(id), 'Example', max(revision), '' FROM rule_events;"
DEPLOY = f"{LINE.format('deployed')} INSERT INTO rule_deployments SELECT max(id), NULL, false FROM rule_events"


@pytest.fixture
def team(server_location):
    """The location of each person, who has the roles that their name starts with."""
    tag, url = uuid.uuid4().hex[:8], make_url(server_location)
    grants = re.search(r"CREATE ROLE.*?(?=```)", (PROJECT / "docs/review.md").read_text("utf-8"), re.DOTALL)[0]
    people = "host", "author", "approver", "author_approver"
    with Repository(server_location) as owner, _connected(server_location) as sql:
        owner.set_policy(1)
        sql(re.sub(r"rule_(host|author|approver)\b", rf"\1s_{tag}", grants))
        for each in people:
            roles = ", ".join(f"{role}s_{tag}" for role in each.split("_"))
            sql(f"CREATE ROLE {each}_{tag} LOGIN PASSWORD '{tag}' IN ROLE {roles}")
        yield {each: url.set(username=f"{each}_{tag}", password=tag).render_as_string(False) for each in people}
        every = ", ".join(f"{each}_{tag}" for each in (*people, "hosts", "authors", "approvers"))
        sql(f"DROP OWNED BY {every}; DROP ROLE {every}")


@pytest.fixture
def people(team):
    with ExitStack() as stack:
        yield [stack.enter_context(Repository(each, author="another")) for each in team.values()]


def test_each_role_can_do_its_work_under_its_own_name(people):
    host, author, approver, _ = people
    author.add(parsed(FOUR_RULES.replace("Example", "Trial")))
    author.rename("Trial", "Example")
    author.delete(DRAFT)
    author.restore(DRAFT)
    for draft in (DRAFT, "Example@1.1"):
        author.submit(draft)
        approver.comment(draft, "Why 7?", rule="R1")
        approver.reject(draft, why="Too low")
        edit(author, draft, "E = 7", "E = 70")
        author.comment(draft, "Raised")
        author.submit(draft)
        approver.approve(approver.review(draft).content)
        author.publish(draft)
        author.deploy(draft)
        author.copy(draft)
    author.rollback("Example")
    author.deploy("Example@1.1", at="2090-01-01T00:00Z")
    assert host.deployed("Example").run(start()).facts["E"] == 70
    author.cancel("Example@1.1")
    assert {each.author.partition("_")[0] for each in host.history("Example")} == {"author", "approver"}


def test_no_role_can_do_the_work_of_another(people):
    host, author, approver, both = people
    both.submit(both.add(parsed(FOUR_RULES))[0].address)

    def refuse(*attempts):
        before = host.history("Example")
        for attempt in attempts:
            with pytest.raises(DatabaseError, match="Approvers approve"):
                attempt()
        assert host.history("Example") == before

    refuse(lambda: author.approve(DRAFT), lambda: author.reject(DRAFT, why="No"), lambda: host.comment(DRAFT, "Hello"))
    refuse(lambda: edit(approver, DRAFT, "E = 7", "E = 8"), lambda: both.set_policy(0), lambda: host.copy(DRAFT))
    approver.approve(DRAFT)
    refuse(lambda: approver.publish(DRAFT))
    author.publish(DRAFT)
    refuse(lambda: approver.deploy(DRAFT), lambda: host.deploy(DRAFT))


def test_the_server_holds_other_programs_to_the_policy(team, people):
    host, author, approver, both = people
    author.submit(author.add(parsed(FOUR_RULES))[0].address)
    approver.approve(DRAFT)
    author.publish(DRAFT)
    edit(both, both.copy(DRAFT).address, "E = 7", "E = 8")
    statements = (
        PUBLISH,
        f"{LINE.format('approved')} INSERT INTO rule_verdicts {ABOUT} {PUBLISH}",
        f"{LINE.format('approved')} INSERT INTO rule_remarks {ABOUT}",
        DEPLOY,
        "UPDATE rule_versions SET state = 'deployed' WHERE state = 'draft'",
        "UPDATE rule_versions SET revision = (SELECT max(id) FROM rule_revisions) WHERE state = 'published'",
        "UPDATE rule_entries SET name = 'Other'",
        "UPDATE rule_blobs SET data = ''",
        "UPDATE rule_events SET author = 'another'",
        "DELETE FROM rule_policies",
        "ALTER TABLE rule_versions DISABLE TRIGGER rule_guard",
    )
    with _connected(team["author_approver"]) as sql:
        for statement in statements:
            with pytest.raises(ProgrammingError, match="InsufficientPrivilege"):
                sql(statement)
        sql(LINE.format("approved"))
    line = host.history("Example")[0]
    assert (line.author, line.time.year > 2001, host.sign_off("Example@1.1").approvals) == (both.author, True, ())


def test_only_the_owner_upgrades_and_a_host_keeps_its_right_to_read(server_location, monkeypatch):
    upgrade, name = command.upgrade, f"host_{uuid.uuid4().hex[:8]}"
    with monkeypatch.context() as patch, Repository(server_location) as old:
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "1"))
        old.entries()
    with _connected(server_location) as sql, Repository(server_location) as owner:
        sql(f"CREATE ROLE {name} LOGIN PASSWORD 'a'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
        with Repository(make_url(server_location).set(username=name, password="a").render_as_string(False)) as host:
            with pytest.raises(DatabaseError, match="Ask the owner to run"):
                host.add(parsed(FOUR_RULES))
            owner.deploy(owner.publish(owner.add(parsed(FOUR_RULES))[0].address).address)
            assert host.deployed("Example").run(start()).facts["E"] == 7
        sql(f"DROP OWNED BY {name}; DROP ROLE {name}")
