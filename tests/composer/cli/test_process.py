"""What only a whole process shows."""

import os
import signal
import sys
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and pipes as POSIX has them")


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "orders.ruleset", "order.json"],
        ["show", "orders.ruleset"],
        ["convert", "orders.ruleset", "orders.rules"],
        ["--help"],
    ],
)
def test_a_command_without_a_window_imports_nothing_heavy(process, arguments):
    with process(*arguments, python=["-X", "importtime"]) as started:
        _, log = started.communicate()
    imported = {line.rpartition("|")[2].strip() for line in log.decode().splitlines()}
    assert started.returncode == 0
    assert "typer" in imported
    assert not imported & {"PySide6", "openpyxl", "rich", "pygments", "multiprocessing"}


def test_text_is_utf8_in_any_locale(process):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with process("run", "orders.ruleset", "-", "--json", env=os.environ | locale) as started:
        out, _ = started.communicate('{"Quantity": 1, "Price": 1, "Who": "Zoë 李"}'.encode())
    assert '"Zoë 李"'.encode() in out


@posix_only
def test_a_closed_pipe_ends_quietly(process):
    Path("rows.csv").write_text("Quantity,Price\n" + "1,1\n" * 20_000)
    with process("run", "orders.ruleset", "rows.csv", "--json") as started:
        started.stdout.readline()
        started.stdout.close()
        assert (started.stderr.read(), started.wait()) == (b"", 141)


@posix_only
def test_each_line_of_standard_input_is_answered_at_once_and_ctrl_c_ends_quietly(process):
    # A shell starts a background job with Ctrl+C ignored, and a child would inherit that.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with process("run", "orders.ruleset", "-", "--json", **heed) as started:
        started.stdin.write(b'{"Quantity": 1, "Price": 7}\n')
        started.stdin.flush()
        assert b'"Total": 7' in started.stdout.readline()
        started.send_signal(signal.SIGINT)
        assert (started.stderr.read(), started.wait()) == (b"", 130)


@posix_only
def test_a_process_without_standard_output_still_runs(process):
    with process("run", "orders.ruleset", "order.json", preexec_fn=lambda: os.close(1)) as started:
        assert (started.communicate()[1], started.returncode) == (b"", 0)


def test_output_never_overwrites_the_file_on_standard_input(process):
    with (
        Path("order.json").open("rb") as facts,
        process("run", "orders.ruleset", "-", "--output", "order.json", stdin=facts) as started,
    ):
        assert b"one of the inputs" in started.communicate()[1]
