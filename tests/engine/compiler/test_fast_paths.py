"""Rules do the same with a fast path on as with it off."""

import re
from copy import deepcopy
from functools import cache
from random import Random

import pytest

import engine
from engine.compiler.listing import CodeListing
from engine.compiler.options import FAST_PATHS, CompilerOptions
from engine.execution.loading import rules_for
from engine.execution.rules import Linkage
from engine.formats.files import read_bytes
from tests.benchmarks.fast_path_workloads import WORKLOADS
from tests.engine.compiler.naive_matcher import TYPES
from tests.engine.compiler.random_rules import FLAVOURS, Maker
from tests.support import PROJECT, conformance_cases, conformance_schema

SIZE = 60
SEEDS = 5


def outcomes(rules, inputs):
    """Tracing would change the code of rules on a root fact, but in inference mode it only adds a log."""
    found = []
    for facts in deepcopy(inputs):
        try:
            found.append(rules.run(facts, trace=rules.checked.scope.has_working_memory))
        except engine.RuleError as error:
            found.append(error.kind)
    return found


@cache
def code_and_outcomes(make, *without):
    workload, listing = make(SIZE), CodeListing()
    results = outcomes(workload.rules(CompilerOptions(without, listing.add)), workload.inputs)
    assert not any(isinstance(each, str) for each in results)
    assert results[0].evaluations != [] and [each.facts for each in results] != workload.inputs
    return listing.text(), results


@pytest.mark.slow
@pytest.mark.parametrize("name", FAST_PATHS)
def test_a_path_changes_the_code_and_not_the_results(name):
    code_on, on = code_and_outcomes(WORKLOADS[name])
    code_off, off = code_and_outcomes(WORKLOADS[name], name)
    assert code_on != code_off
    assert on == off


@pytest.mark.parametrize("make", sorted({*WORKLOADS.values()}, key=lambda each: each.__name__))
def test_the_same_options_give_the_same_code(make):
    assert code_and_outcomes.__wrapped__(make) == code_and_outcomes(make)


def assert_mixtures_agree(rules, inputs, pick):
    expected = outcomes(rules, inputs)
    for count in (len(FAST_PATHS) // 4, len(FAST_PATHS) // 2, len(FAST_PATHS)):
        without = pick.sample([*FAST_PATHS], count)
        other = rules_for(rules.checked, Linkage(options=CompilerOptions(without)))
        assert outcomes(other, inputs) == expected, without


@pytest.mark.slow
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_any_mixture_of_paths_infers_the_same(flavour):
    for seed in range(SEEDS):
        maker = Maker(f"paths {flavour} {seed}")
        inputs = [{type_: [maker.fact() for _ in range(count)] for type_ in TYPES} for count in (1, 2, 3)]
        assert_mixtures_agree(maker.rules(FLAVOURS[flavour])[0], inputs, maker)


def test_any_mixture_of_paths_does_the_same_to_a_root_fact():
    pick = Random(1)
    for case in pick.sample(conformance_cases(), 8 * SEEDS):
        rules = engine.load(read_bytes(case["rules_xml"].encode(), "case.rules"), schema=conformance_schema())
        ending = (each for each in case["runs"] if each["expect"].get("error") != "Loop")
        assert_mixtures_agree(rules, [rules.conformed(deepcopy(each["facts"])) for each in ending], pick)


def test_the_manual_lists_every_path_with_its_sentence():
    rows = re.findall(r"^\| `([a-z-]+)` \| (.*?) \|", (PROJECT / "docs/compiler.md").read_text(encoding="utf-8"), re.M)
    assert rows == [(name, path.summary) for name, path in FAST_PATHS.items()]
