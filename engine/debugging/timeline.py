"""Records a run, in any mode."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from engine.debugging.memory_recorder import MemoryRecorder
from engine.debugging.recorded_run import Timeline
from engine.debugging.recorder import Progress, Recorder
from engine.debugging.root_recorder import RootRecorder
from engine.debugging.stand_ins import Answers, answered_rules
from engine.execution.inference_rules import InferenceRules, condition_rules
from engine.execution.loading import RuleSource
from engine.execution.root_rules import RootRules, condition_program
from engine.execution.rules import Rules
from engine.facts.validation import validated
from engine.language.checking.rulesets import Checked
from engine.library.zones import in_zone
from engine.runtime.budget import Cancel


def record(
    checked: Checked,
    facts: dict[str, Any],
    cancel: Cancel | None = None,
    source: RuleSource | None = None,
    *,
    answers: Answers = (),
    progress: Progress | None = None,
) -> Timeline:
    """Runs a copy of facts that were read from JSON. Raises only if the run cannot start.

    `source` has the rulesets that this one runs. A run that is cancelled keeps the steps that it took.
    """
    rules = answered_rules(checked, answers, source)
    running = rules.conformed(deepcopy(facts))
    timeline = recorder_for(rules, running, cancel, progress).record(running)
    if timeline.error is not None and not timeline.steps:
        raise timeline.error
    return timeline


def recorder_for(rules: Rules, facts: Any, cancel: Cancel | None = None, progress: Progress | None = None) -> Recorder:
    if isinstance(rules, InferenceRules):
        return MemoryRecorder(rules, cancel, progress)
    assert isinstance(rules, RootRules)
    return RootRecorder(rules, facts, cancel, progress)


def try_condition(checked: Checked, index: int, facts: dict[str, Any]) -> bool:
    if checked.scope.has_working_memory:
        rules = condition_rules(checked, index)
        return rules.run(rules.conformed(deepcopy(facts))).halted
    test = in_zone(
        checked.ruleset.timezone, lambda: condition_program(checked, index)(validated(deepcopy(facts), checked.root))
    )
    return bool(test())
