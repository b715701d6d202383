"""A database that cannot be used gives a clear message, stays whole, and never gives its password away."""

import socket
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url

from engine.repository import database, tables
from engine.repository.errors import DatabaseError
from engine.repository.repository import Repository
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, text_of

DRAFT = "Example@1.0"
SECRET = "hunter2"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "file.db"
    Repository(path).add(parsed(FOUR_RULES))
    return path


def everything_said(location):
    """All that a failed first use shows of itself, however it is printed or logged."""
    said = []
    with pytest.raises(DatabaseError) as refusal:
        repository = Repository(location)
        said += [repr(repository), repository.label, repr(repository._database.location)]
        repository.entries()
    error = refusal.value
    assert error.__cause__ is error.__context__ is None
    return "\n".join([*said, repr(error), repr(vars(error)), *traceback.format_exception(error)])


def test_the_migrations_make_the_tables_that_the_code_expects(repository):
    with repository._database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.FORMAT_TABLE})
        assert compare_metadata(context, tables.metadata) == []


def test_a_later_format_is_refused_and_left_alone(repository, location, sql):
    sql("UPDATE rule_format SET version_num = '99'")
    with Repository(location) as newcomer:
        for each in (repository, newcomer):
            with pytest.raises(DatabaseError, match=r"format 99.*later version"):
                each.add(parsed(FOUR_RULES))
    assert sql("SELECT count(*) FROM rule_entries").scalar() == 0


def test_a_locked_database_is_waited_for_and_then_reported(repository, location, sql):
    repository.add(parsed(FOUR_RULES))
    sql("BEGIN; LOCK TABLE rule_events" if "://" in location else "BEGIN EXCLUSIVE")
    with pytest.raises(DatabaseError, match="locked"):
        edit(repository, DRAFT, "E = 7", "E = 8")
    sql("ROLLBACK")
    assert text_of(repository, DRAFT) == FOUR_RULES


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE rule_blobs SET data = substr(data, 1, 40)",
        "UPDATE rule_versions SET time = 'never'",
        "ALTER TABLE rule_revisions RENAME TO lost",
        "DELETE FROM rule_format",
    ],
)
def test_damaged_rows_are_reported(repository, sql, damage):
    repository.add(parsed(FOUR_RULES))
    sql(damage)
    with pytest.raises(DatabaseError, match="damaged"):
        repository.open(DRAFT)


def test_a_full_disk_loses_nothing(repository, location, sql, monkeypatch):
    repository.add(parsed(FOUR_RULES))
    if "://" in location:
        sql("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
        sql("CREATE TRIGGER no_room BEFORE INSERT ON rule_search_texts EXECUTE FUNCTION no_room()")
    else:
        connect = database._sqlite_connection
        limited = lambda file: connect(file).execute("PRAGMA max_page_count = 1").connection  # noqa: E731
        monkeypatch.setattr(database, "_sqlite_connection", limited)
    with pytest.raises(DatabaseError, match="disk is full"):
        edit(repository, DRAFT, "E = 7", "E = 8 # " + "long " * 10_000)
    assert (text_of(repository, DRAFT), len(repository.history(DRAFT))) == (FOUR_RULES, 1)


@pytest.mark.parametrize("spoil", [lambda data: data[:5000], lambda data: b"Just a letter.\n" * 50, lambda data: b"x"])
def test_a_damaged_file_is_left_as_it_is(file, spoil):
    file.write_bytes(spoiled := spoil(file.read_bytes()))
    with pytest.raises(DatabaseError, match=r"file\.db: The repository is damaged"):
        Repository(file).add(parsed('ruleset "New"\n'))
    assert file.read_bytes() == spoiled


def test_another_programs_database_is_left_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE customers (name)")
        with pytest.raises(DatabaseError, match="another program's"):
            Repository(tmp_path / "other.db").entries()
        assert other.execute("SELECT name FROM sqlite_master").fetchall() == [("customers",)]


def test_a_path_that_cannot_be_a_repository_is_reported(tmp_path):
    for path in (tmp_path, tmp_path / "no folder" / "rules.db"):
        with pytest.raises(DatabaseError, match="cannot be opened"):
            Repository(path).entries()


def test_a_caller_with_a_mistyped_path_makes_no_repository(tmp_path):
    with pytest.raises(DatabaseError, match="no repository here"):
        Repository(tmp_path / "slip.db").deployed("Example")
    assert not (tmp_path / "slip.db").exists()


def test_any_file_name_will_do(tmp_path):
    path = tmp_path / "rules 100% #1 ü@work.db"
    Repository(path).add(parsed(FOUR_RULES))
    assert [each.name for each in tmp_path.iterdir()] == [path.name]


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://user:{}@127.0.0.1:{}/rules",
        "postgres://user:a%40{}@127.0.0.1:{}/rules",
        "postgresql://user:a@{}@127.0.0.1:{}/rules",
        "postgresql://user:a@b/{}@127.0.0.1:{}/rules",
        "postgresql://user:a@b?c={}@127.0.0.1:{}/rules",
        "postgresql://user:{}/rules{}",
        "postgresql://user@127.0.0.1:{1}/rules?password={0}&sslpassword={0}",
        "postgresql:/user:{}@127.0.0.1:{}/rules",
        "user:{}@127.0.0.1:{}/rules",
        "oracle://user:{}@127.0.0.1:{}/rules",
        "host=127.0.0.1 password={} port={}",
    ],
)
def test_an_unreachable_or_mistyped_address_keeps_its_password(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        said = everything_said(form.format(SECRET, unanswered.getsockname()[1]))
    assert SECRET not in said
    assert "cannot be reached" in said or "postgresql://USER:PASSWORD@HOST" in said
    assert list(Path().iterdir()) == []


def test_a_wrong_password_is_reported_but_not_repeated(server_location):
    said = everything_said(make_url(server_location).set(password=SECRET).render_as_string(hide_password=False))
    assert "authentication failed" in said
    assert SECRET not in said
