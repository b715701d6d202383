"""Holds the solver's picture of a run against the runs that were recorded from Microsoft's engine."""

from copy import deepcopy
from functools import partial

import engine
from engine.analysis.solver.formulas import Encoder, is_simple
from engine.analysis.solver.process import with_watchdog
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.solver.state import World
from engine.debugging.changes import value_in
from engine.execution.loading import rules_for
from engine.facts.values import ABSENT
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.model.types import ListType
from tests.support import conformance_cases, conformance_schema, recorded_as_text


def holding(world, values, facts):
    for path, value in [*values]:
        found, type_ = value_in(facts, path), world.inputs[path].member.type
        if found is None or (found is not ABSENT and is_simple(type_)):
            yield world.logic.same(value, world.logic.constant(found, type_))
        elif found is not ABSENT:
            yield world.logic.negated(value.null)
            yield not isinstance(type_, ListType) or world.length(value.term) == len(found)


def allowed(case, recorded):
    """Whether the formulas allow what happened, and whether they allow nothing else. None if there is no telling."""
    checked = check(read_bytes(recorded_as_text(case).encode(), "case.ruleset").rulesets[0], conformance_schema())
    loaded, logic = rules_for(checked), Encoder()
    before, run = loaded.conformed(deepcopy(recorded["facts"])), SymbolicRun(World(logic), checked)
    world = run.world
    try:
        start = logic.all_of(*holding(world, ((path, each.value) for path, each in world.inputs.items()), before))
        result = loaded.run(deepcopy(before))
        ends = holding(world, run.written.items(), result.facts)
        end = logic.unless(logic.all_of(logic.apply(run.halted, "==", result.halted), *ends), run.failed)
    except engine.RuleError:
        end = run.failed
    except ValueError:  # NaN or an infinity
        return None
    is_allowed = not run.search.is_impossible(logic.all_of(start, logic.any_of(end, run.unsure)))
    return is_allowed, run.search.is_impossible(logic.unless(start, logic.unless(end, run.unsure)))


def test_no_recorded_run_is_ruled_out_and_many_are_foretold():
    cases = [each for each in conformance_cases() if each["topic"] != "chaining"][:90:3]
    answers = {case["id"]: with_watchdog(partial(allowed, case, case["runs"][0])) for case in cases}
    assert [name for name, each in answers.items() if each and not each[0]] == []
    assert sum(bool(each and each[1]) for each in answers.values()) > len(answers) // 4
