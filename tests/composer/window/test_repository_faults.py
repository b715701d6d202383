"""A database that is locked or full costs no work, and does not freeze the window."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from engine.repository import database
from tests.composer.repositories import explorer, stored


@contextmanager
def locked(file):
    with pytest.MonkeyPatch.context() as patch, closing(sqlite3.connect(file, isolation_level=None)) as other:
        patch.setattr(database, "PATIENCE", 0.4)
        other.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def full(file):
    connect = database._sqlite_connection

    def without_room(file):
        connection = connect(file)
        connection.execute("PRAGMA max_page_count = 1")  # it stays at the pages that there are
        return connection

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_sqlite_connection", without_room)
        yield


@pytest.mark.parametrize("fault", [locked, full])
def test_a_save_that_fails_can_be_made_again(fees, repository, fault):
    long = " + ".join(map(str, range(10**6, 10**6 + 50)))
    fees.fill("Then", "Fee = 3")
    fees.find("Then").appendPlainText("\n".join(f"Fee = {at} + {long}" for at in range(30)))
    with fault(repository.label), fees.answering("Cancel") as said:
        fees.press("Ctrl+S")
    assert fault.__name__ in said[0] and "still here" in said[0]
    assert fees.document.is_modified and "Fee = 1\n" in stored(repository)
    fees.press("Ctrl+S")
    assert not fees.document.is_modified and "Fee = 3" in stored(repository)
    assert explorer(fees) == ["Test", "1.0 draft"]


@pytest.mark.parametrize("command", ["Publish", "Edit as new version", "Delete this draft"])
def test_the_window_stays_alive_while_it_waits_for_a_lock(fees, repository, command):
    titles, timer = set(), QTimer()
    timer.timeout.connect(lambda: titles.add(QApplication.activeWindow() and QApplication.activeWindow().windowTitle()))
    timer.start(5)
    with locked(repository.label), fees.answering("OK") as said:
        fees.command(command)
    timer.stop()
    assert "Please wait" in titles and "locked" in said[0]
    assert [each.state for each in repository.versions()] == ["draft"]
    assert fees.document.name == "Test 1.0"
