"""Pulling from and pushing to the toolkit's table in the window."""

import sqlite3
import threading
from contextlib import closing

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit

from engine.repository.locations import data_folder
from tests.composer.dialogs import push, working
from tests.engine.repository.toolkit_hosts import Hosts


def typing(analyst, url, answer):
    def script():
        analyst.type(url)
        push(answer)

    return script


def reading(seen, answer):
    def script():
        dialog = QApplication.activeModalWidget()
        lines = [each.text() for each in dialog.findChildren(QLabel)]
        seen.append("\n".join(lines + [each.toPlainText() for each in dialog.findChildren(QPlainTextEdit)]))
        push(answer)

    return script


def test_a_pull_and_then_a_push_that_is_shown_first(analyst, repository, tmp_path):
    hosts, seen = Hosts(str(tmp_path / "toolkit.db")), []
    hosts.add(1, 0, 10)
    hosts.add(1, 1, 11)
    hosts.add(1, 0, name="<b>Broken", xml="<")
    with working(analyst, typing(analyst, hosts.url, "Pull"), reading(seen, "OK")):
        analyst.command("Pull from WF hosts")
    assert "Pulled 2 rows." in seen[0] and '✕ The row "<b>Broken" 1.0 cannot be read' in seen[0]
    analyst.until(lambda: [each.name for each in analyst.window.context.catalogue.listing.entries] == ["Fees"])
    repository.deploy(repository.publish("Fees@1.0").address)
    for answer, fee in (("Cancel", 11), ("Push", 10), ("OK", 10)):
        with working(analyst, lambda: push("Next"), reading(seen, answer)):
            analyst.command("Push to WF hosts")
        assert hosts.fee() == fee
    assert "so that hosts run Fees@1.0" in seen[1] and "Nothing to change." in seen[3]


def test_a_password_in_the_address_is_neither_shown_nor_kept(analyst, repository, tmp_path):
    url, seen = f"postgresql://me:hunter2@/rules?host={tmp_path}", []  # a folder in which no server listens
    with working(analyst, typing(analyst, url, "Pull"), reading(seen, "OK")):
        analyst.command("Pull from WF hosts")
    assert "Nothing was pulled." in seen[0] and "hunter2" not in seen[0]
    kept = b"".join(each.read_bytes() for each in data_folder().rglob("*") if each.is_file())
    assert b"postgresql://me@" in kept and b"hunter2" not in kept


def test_a_pull_that_is_cancelled_adds_nothing(analyst, repository, tmp_path):
    hosts = Hosts(str(tmp_path / "toolkit.db"))
    hosts.add(1, 0, 10)
    threads = set(threading.enumerate())
    with closing(sqlite3.connect(hosts.url)) as other:
        other.execute("BEGIN EXCLUSIVE")  # so that the pull has to wait
        timer = QTimer()
        timer.timeout.connect(lambda: analyst.all("Rows done") and push("Cancel"))
        timer.start(20)
        with working(analyst, typing(analyst, hosts.url, "Pull")):
            analyst.command("Pull from WF hosts")
        timer.stop()
    for each in set(threading.enumerate()) - threads:
        each.join(1)
    assert repository.entries() == []
