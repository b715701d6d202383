"""Records a run, in any mode."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from engine.debugging.changes import ABSENT, Change
from engine.debugging.memory_timeline import MemoryTimeline
from engine.debugging.root_timeline import RootTimeline
from engine.debugging.steps import Step, Timeline, Waiting
from engine.execution.inference_rules import InferenceRules, condition_rules
from engine.execution.loading import context_of
from engine.execution.root_rules import RootRules, condition_program
from engine.facts.admission import conformed
from engine.language.checking import Checked
from engine.library import console
from engine.model.documents import Document
from engine.model.errors import RuleError
from engine.runtime.budget import Cancel

__all__ = ["ABSENT", "Change", "Step", "Timeline", "Waiting", "record", "try_condition"]


def record(
    checked: Checked, facts: dict[str, Any], cancel: Cancel | None = None, document: Document | None = None
) -> Timeline:
    """Runs a copy of facts that were read from JSON. Raises only if the run cannot start, or is cancelled.

    `document` holds the rulesets that this one runs.
    """
    timeline: Timeline
    if checked.scope.has_working_memory:
        context = context_of(checked, document or Document((checked.ruleset,)), checked.scope.given_schema)
        rules = InferenceRules(checked, context)
        timeline = MemoryTimeline(rules, rules.conformed(deepcopy(facts)), cancel)
    else:
        timeline = RootTimeline(RootRules(checked), conformed(deepcopy(facts), checked.root), cancel)
    token = console.output.set(timeline.write)
    try:
        timeline.run()
    except RuleError as error:
        if not timeline.steps or error.kind == "Cancelled":
            raise
        timeline.error = error
    finally:
        console.output.reset(token)
    return timeline


def try_condition(checked: Checked, index: int, facts: dict[str, Any]) -> bool:
    if checked.scope.has_working_memory:
        rules = condition_rules(checked, index)
        return rules.run(rules.conformed(deepcopy(facts))).halted
    return bool(condition_program(checked, index)(conformed(deepcopy(facts), checked.root)))
