"""Calls whose results were recorded on Mono 6.8, under the invariant culture, from generated arguments.

Each line of the data is a signature, its arguments and its outcome, spelled as `calling` describes. The sample leaves
out the calls on which we differ, whose kinds docs/library.md lists.
"""

import decimal
import gzip
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.engine.library.calling import outcome

CALLS = defaultdict(list)
for line in gzip.decompress(Path(__file__).with_name("recorded.jsonl.gz").read_bytes()).splitlines():
    call = json.loads(line)
    CALLS[re.split("[.#]", call[0])[0]].append(call)


def differences(owner):
    found = ((signature, texts, expected, outcome(signature, texts)) for signature, texts, expected in CALLS[owner])
    return [each for each in found if each[2] != each[3]]


@pytest.mark.parametrize("owner", CALLS)
def test_members_give_what_mono_gave(owner):
    assert differences(owner) == []


@pytest.mark.parametrize("owner", ["decimal", "double", "Math", "Convert"])
def test_the_threads_decimal_context_neither_matters_nor_changes(owner):
    hostile = decimal.Context(prec=2, rounding=decimal.ROUND_UP, Emin=-2, Emax=2, capitals=0)
    hostile.traps = dict.fromkeys(hostile.traps, True)
    with decimal.localcontext(hostile) as context:
        assert differences(owner) == []
        assert not any(context.flags.values())


# Recorded in the same way, and too rare for a random sample to hold.
@pytest.mark.parametrize(
    ("signature", "texts", "expected"),
    [
        ("decimal.Add(decimal,decimal)", ["-0.082", "1" + "0" * 28], "1" + "0" * 28),
        ("decimal.Subtract(decimal,decimal)", ["0." + "0" * 27 + "1", "10"], "-10." + "0" * 27),
        ("Convert.ToDecimal(float)", ["0.01"], "0.010"),
        ("double#ToString(string)", ["-2151420548813696.2", "R"], "-2151420548813696.3"),
        ("int#ToString(string)", ["0", "##0.0E-0"], "000.0E0"),
        ("string.Compare(string,string)", ["ab-", "Ab"], "1"),
        ("string.Compare(string,string)", ["a-b", "-ab"], "-1"),
        ("string.CompareOrdinal(string,string)", ["Ab", ""], "65"),
    ],
)
def test_rare_turns_give_what_mono_gave(signature, texts, expected):
    assert outcome(signature, texts) == [expected]
