import io
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from composer.cli import main

ORDERS = """\
ruleset "Orders"

fact this
    Quantity: int
    Price: decimal
    Total: decimal = 0

rule "Total"
    if Quantity >= 0
    then Total = Price / Quantity
    else Halt

condition "Is large" = Quantity > 10
"""


@dataclass
class Ending:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        """The JSON lines, with each fraction as its text."""
        return [json.loads(line, parse_float=str) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds rules and one set of facts."""
    monkeypatch.chdir(tmp_path)
    Path("orders.ruleset").write_text(ORDERS)
    Path("order.json").write_text('{"Quantity": 2, "Price": 10.50}')
    return tmp_path


@pytest.fixture
def command(capsys, monkeypatch):
    def command(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ending:
            main([str(each) for each in arguments])
        return Ending(ending.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def process():
    """Starts the command as a process of its own."""

    def process(*arguments, python=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([sys.executable, *python, "-m", "composer", *arguments], **pipes | options)

    return process
