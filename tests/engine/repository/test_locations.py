"""Addresses of repositories, and what is said of them."""

import sqlite3
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from engine.repository import database
from engine.repository.errors import DatabaseError
from engine.repository.repository import Repository


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        (PureWindowsPath(r"\\files\team\a b.db"), "file:////files/team/a%20b.db"),
        (PureWindowsPath(r"C:\rules\a.db"), "file:///C:/rules/a.db"),
        (PurePosixPath("/rules/a?.db"), "file:///rules/a%3F.db"),
    ],
)
def test_a_share_has_no_server_in_sqlites_address(file, uri):
    assert database.sqlite_uri(file) == f"{uri}?mode=rw"


def test_a_fault_that_is_no_damage_is_not_called_so(tmp_path, monkeypatch):
    with pytest.raises(DatabaseError, match="folder cannot be reached"):
        Repository(tmp_path / "unplugged" / "rules.db").open("A")
    monkeypatch.setattr(database, "_sqlite_connection", lambda _: sqlite3.connect("file://files/a.db", uri=True))
    with pytest.raises(DatabaseError, match=r"cannot be used\. SQLite said: invalid uri authority"):
        Repository(tmp_path / "rules.db").entries()


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://db/rules?user=me&password=S3cret&Tail=99",
        "postgresql://db/rules?password=S3cret&Tail",
        "postgresql://db:5432/rules?password=S3cret@Tail",
        "postgresql://db?password=S3cret@Tail",
        "postgresql://db/rules;user=me;password=S3cret",
        "postgresql://db/rules?sslmode=require;password=S3cret",
        "postgresql://db/rules password=S3cret",
    ],
)
def test_a_password_that_its_signs_would_cut_is_refused_unseen(address):
    with pytest.raises(DatabaseError, match="& as %26") as refusal:
        Repository(address)
    assert "S3cret" not in str(refusal.value) and "Tail" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    ["postgresql://me:S3cret&Tail=9#?/@db/rules", "postgresql://db/rules?password=S3cret%26Tail&sslmode=require"],
)
def test_a_whole_password_with_signs_is_not_shown(address):
    label = Repository(address).label
    assert "db/rules" in label and "S3cret" not in label and "Tail" not in label
