"""Each test that asks for `location` or `repository` runs on SQLite and on PostgreSQL."""

import os
import uuid
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import NullPool, create_engine, make_url
from sqlalchemy.exc import IntegrityError, ProgrammingError

from engine.repository.repository import Repository

SERVER = os.environ.get("RULE_COMPOSER_TEST_POSTGRESQL")
_NO_SERVER = "The repository's tests ran on SQLite only. For PostgreSQL too, put .ci/postgresql before the command."


def pytest_terminal_summary(terminalreporter):
    if any(_NO_SERVER in str(each.longrepr) for each in terminalreporter.stats.get("skipped", ())):
        terminalreporter.section("skipped: PostgreSQL", yellow=True)
        terminalreporter.line(_NO_SERVER)


@contextmanager
def _connected(url):
    url = make_url(url).set(drivername="postgresql+psycopg") if "://" in url else f"sqlite:///{url}"
    with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as connection:
        yield connection.exec_driver_sql


def as_user(location, name):
    """The location for that author. On PostgreSQL that is a user of its own, who acts with the owner's rights."""
    if "://" not in location:
        return location
    url = make_url(location)
    with _connected(SERVER) as execute, suppress(IntegrityError, ProgrammingError):  # another test has made it
        owner = make_url(SERVER).username
        execute(
            f"""CREATE ROLE "{name}" LOGIN PASSWORD '{url.password}' IN ROLE "{owner}";"""
            f'ALTER ROLE "{name}" SET role = "{owner}"'
        )
    return url.set(username=name).render_as_string(hide_password=False)


@pytest.fixture(autouse=True)
def own_data(tmp_path, monkeypatch):
    monkeypatch.setenv("RULE_COMPOSER_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("RULE_COMPOSER_REPOSITORY", raising=False)


@pytest.fixture
def server():
    """Runs SQL on the server, outside the test's own database."""
    if not SERVER:
        pytest.skip(_NO_SERVER)
    with _connected(SERVER) as execute:
        yield execute


@pytest.fixture
def server_location(server):
    name = f"rules_{uuid.uuid4().hex}"
    server(f"CREATE DATABASE {name}")
    yield make_url(SERVER).set(database=name).render_as_string(hide_password=False)
    server(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    return str(tmp_path / "rules.db") if request.param == "sqlite" else request.getfixturevalue("server_location")


@pytest.fixture
def repository(location):
    with Repository(as_user(location, "first"), author="first") as repository:
        yield repository


@pytest.fixture
def colleague(location):
    with Repository(as_user(location, "second"), author="second") as repository:
        yield repository


@pytest.fixture
def sql(location, repository):
    """Runs SQL in the repository's database, behind its back."""
    repository.entries()
    with _connected(location) as execute:
        yield execute
