"""Runs each page's examples in order, as docs/development.md describes."""

import ast
import json
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from textwrap import indent

import pytest
import sqlalchemy
from lxml import etree

import engine
from composer.cli import main
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import write_document
from tests.manual.pages import PAGES, ROOT, blocks

WINTER = {"Subtotal > 10000": "Subtotal > 8000", "| 19  ": "| 22  "}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for source, target in (("docs/examples", "."), ("docs/examples",) * 2, ("resources/samples",) * 2):
        shutil.copytree(ROOT / source, folder / target, dirs_exist_ok=True)
    pricing = Path(shutil.copy(ROOT / "resources/samples/order-pricing.ruleset", folder / "pricing.ruleset"))
    write_document(read_document(pricing), folder / "pricing.rules")
    text = pricing.read_text(encoding="utf-8")
    for old, new in WINTER.items():
        text = text.replace(old, new)
    (folder / "winter.ruleset").write_text(text, encoding="utf-8")
    return folder


class Reader:
    """Has a method for each kind of block."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self.database = sqlalchemy.create_engine("sqlite://")
        with self.database.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE Customers (Id INTEGER PRIMARY KEY, ContactTitle TEXT)")
        # What the pages take as given.
        self._names = {
            "engine": engine,
            "order": json.loads(Path("order.json").read_bytes()),
            "tree": etree.parse("order.xml"),
            "text": Path("order.xml").read_bytes(),
            "database": self.database,
        }

    def ruleset(self, text):
        if text.startswith("if "):
            text = f'rule "Example"\n{indent(text, "    ")}'
        if not re.search(r"^ruleset ", text, re.MULTILINE):
            mode = "inference" if re.search(r'^ +(document|table) "', text, re.MULTILINE) else "chaining"
            text = f'ruleset "Example"\n    mode {mode}\n\n{text}'
        document = read_bytes(text.encode(), "example.ruleset")
        assert not any(each.unread for each in document.vocabularies)
        engine.load(document)

    def sh(self, text):
        if "pip install" not in text:
            for line in filter(None, text.splitlines()):
                status, printed = self._command(line)
                assert status == 0, f"{line}\n{printed}"

    def console(self, text):
        for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            line, _, shown = exchange.partition("\n")
            _, printed = self._command(line)
            assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL), f"{line}\n{printed}"

    def python(self, text):
        lines = text.splitlines()
        for statement in ast.parse(text).body:
            _, _, shown = lines[statement.end_lineno - 1].partition("# → ")
            if shown:
                assert repr(eval(ast.unparse(statement), self._names)) == shown
            else:
                exec(ast.unparse(statement), self._names)

    def json(self, text):
        json.loads(text)

    def _command(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "export":
            self._monkeypatch.setenv(*arguments[0].split("="))
            return 0, ""
        assert Path(program).name == "rule-composer"
        assert arguments[0] != "flow" or "--simulate" in arguments, "an example must call no service"
        with redirect_stdout(StringIO()) as printed, redirect_stderr(printed), pytest.raises(SystemExit) as ending:
            main(arguments)
        return ending.value.code, printed.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("page", [each for each in PAGES if blocks(each)], ids=lambda page: page.name)
def test_the_examples_do_what_the_page_says(page, examples, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    monkeypatch.setenv("RULE_COMPOSER_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("RULE_COMPOSER_REPOSITORY", raising=False)
    reader = Reader(monkeypatch)
    request.addfinalizer(reader.database.dispose)
    for kind, text in blocks(page):
        assert kind, f"this block does not name its kind:\n{text}"
        if kind not in ("csv", "text"):
            getattr(reader, kind)(text)
