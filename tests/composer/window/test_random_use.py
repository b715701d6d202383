"""Random use of the whole window raises nothing, makes Qt warn of nothing and loses no edit.

For a long run: RANDOM_SEEDS=0-29 RANDOM_ACTIONS=150 pytest tests/composer/window/test_random_use.py
"""

import os
import random
import shutil
import socket
from importlib.resources import files

import pytest

from composer.document.samples import SAMPLES
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from tests.composer.monkey import Monkey
from tests.engine.formats.brl import test_corpus
from tests.engine.formats.wf import test_real_files

FIRST, LAST = map(int, os.environ.get("RANDOM_SEEDS", "0-2").split("-"))
ACTIONS = int(os.environ.get("RANDOM_ACTIONS", "40"))
NOT_EDITS = ("run", "show_text", "show_problems", "show_compare", "show_history", "impact", "new", "show_rules")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("RULE_COMPOSER_REPOSITORY", raising=False)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("The window reached for the network."))
    shutil.copytree(files("resources") / "samples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "orders.csv").write_text("Level,Region,Quantity,Price\nGold,EU,3,19.90\nBasic,US,x,1\n")
    (tmp_path / "order.json").write_text('{"Level": "Gold", "Region": "US", "Quantity": 40, "Price": 300}')
    return tmp_path


def first_file(folder, seed):
    """A sample, or in a long run now and then someone else's file."""
    others = [each for each in (*test_real_files.FILES, *test_corpus.FILES) if 5000 < each.stat().st_size < 99_000]
    if seed % 4 == 3 and others:
        return shutil.copy(random.Random(seed).choice(others), folder)
    return folder / SAMPLES[seed * 7 % len(SAMPLES)].file


def type_and_leave(analyst, monkey, mark):
    """What was typed must be in the document after any command, although no key ended the typing."""
    document, boxes = analyst.document, [each for each in analyst.all("If") if not each.isReadOnly()]
    if boxes:
        boxes[0].setFocus()
        analyst.press("Ctrl+End", settle=False)
        analyst.type(f" {mark}")
        monkey.command(NOT_EDITS)
        monkey.rest()
        assert str(mark) in ruleset_text(document.content)


def check_history(analyst, document):
    analyst.workspace.switch_to(document)
    content, history, index = document.content, document.history, document.history.index()
    for each in (0, history.count(), index):
        history.setIndex(each)
    assert document.content == content
    if document in analyst.workspace.documents:
        saved = read_bytes(document_bytes(content, ".ruleset"), "saved.ruleset")
        assert [len(each.rules) for each in saved.rulesets] == [len(each.rules) for each in content.rulesets]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_random_use_breaks_nothing_and_loses_nothing(analyst, folder, seed):
    analyst.open(first_file(folder, seed))
    monkey = Monkey(analyst, seed, folder)
    try:
        with monkey.answering():
            for number in range(ACTIONS):
                monkey.act()
                if number % 20 == 10:
                    type_and_leave(analyst, monkey, 770_000 + number)
            for document in analyst.workspace.open_documents:
                check_history(analyst, document)
            analyst.settle()
    finally:
        print(*monkey.done, sep=" | ")
