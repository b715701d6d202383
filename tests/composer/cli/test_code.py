"""The `code` command."""

import ast
from pathlib import Path

import pytest

from tests.support import PROJECT

ODD_NAME = r"coding: ascii\nimport os\r\u2028\u0000é"


def test_each_part_is_under_its_rule(command):
    lines = [each.strip() for each in command("code", "orders.ruleset").out.splitlines()]
    assert lines[lines.index('# rule "Total", if') + 1] == "if v1 >= 0:"
    assert lines[lines.index('# rule "Total", then') + 1].startswith("v2 = facts['Total'] = ")


def test_a_fast_path_can_be_switched_off(command):
    assert "read_Price" not in command("code", "orders.ruleset").out
    assert (
        "read_Price" in command("code", "orders.ruleset", "--without", "local-members", "--without", "rule-index").out
    )


def test_an_unknown_fast_path_is_refused_with_the_known_ones(command):
    ending = command("code", "orders.ruleset", "--without", "speed")
    assert (ending.status, ending.out) == (2, "")
    assert 'no fast path named "speed"' in ending.err and "hash-joins" in ending.err


@pytest.mark.parametrize("file", ["orders.ruleset", PROJECT / "tests/benchmarks/manners.ruleset"])
def test_only_the_traced_code_reports_events(command, file):
    assert "observer." not in command("code", file).out
    assert "observer." in command("code", file, "--trace").out


def test_inference_code_has_every_kind_of_function(command):
    text = command("code", PROJECT / "tests/benchmarks/manners.ruleset").out
    assert {each.name for each in ast.parse(text).body} >= {"load", "insert", "update", "drop", "join", "fire"}
    assert text.count("\n# Fires the matches of rule ") == 8


@pytest.mark.parametrize(("header", "member"), [("this A", "Text"), ("mode inference", "A.Text")])
def test_users_text_stays_in_comments_and_strings(command, header, member):
    def code_for(name):
        rule = f'rule "{name}"\n    if {member} == "{ODD_NAME}"\n    then {member} = "b"\n'
        Path("odd.ruleset").write_text(f'ruleset "R"\n    {header}\nfact A\n    Text: string\n{rule}', encoding="utf-8")
        return command("code", "odd.ruleset").out

    odd = code_for(ODD_NAME)
    assert r'# rule "coding: ascii\nimport os\r\u2028\x00é", then' in odd
    assert ast.dump(ast.parse(odd.encode())) == ast.dump(ast.parse(code_for("Plain")))


def test_the_deepest_expression_is_printed_in_part(command):
    text = Path("orders.ruleset").read_text().replace("Price / Quantity", "(" * 120 + "Quantity" + " + 1)" * 120)
    Path("orders.ruleset").write_text(text)
    ending = command("code", "orders.ruleset")
    assert (ending.status, "..." in ending.out) == (0, True)
