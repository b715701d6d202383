"""Shared vocabularies and the rule book on the command line."""

import subprocess
import sys

import pytest

import engine
from tests.engine.formats.shared_vocabularies import RULES, limit_of, words, written


def command(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", "composer", *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.slow
def test_an_export_needs_no_vocabulary_and_a_book_explains_its_terms(tmp_path):
    written(tmp_path / "orders.ruleset", RULES.format('"Sales words"'))
    status, message = command(tmp_path, "convert", "orders.ruleset", "out.rules")
    assert status == 2 and "Sales words" in message
    stored = written(tmp_path / "stored.ruleset", words("1.0", 42))
    assert command(tmp_path, "repo", "import", stored.name, "--repository", "r.db")[0] == 0
    for target in ("out.rules", "book.html"):
        assert command(tmp_path, "convert", "orders.ruleset", target, "--repository", "r.db") == (0, "")
    assert limit_of(engine.load(tmp_path / "out.rules")) == 42
    book = (tmp_path / "book.html").read_text(encoding="utf-8")
    assert "Total &gt; the limit" in book and ">42<" in book
