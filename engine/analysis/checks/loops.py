"""Rules that can wake each other for ever."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from engine.analysis.checks.context import CheckContext, CheckResult, named
from engine.analysis.solver.examples import Facts
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.wording import listed
from engine.background import paced
from engine.compiler.root.agenda import repeatable_positions
from engine.language.dependencies import positions_in
from engine.language.queries import memory_searches
from engine.language.typed import Control, Variable
from engine.model.types import FactType

_MOST_LINKS = 400  # that are looked at one by one
_MOST_STARTS = 8


def check_loops(context: CheckContext) -> None:
    checked = context.checked
    cycles = ((checked.agenda[each[0]], each) for each in _cycles(context))
    for _, positions in context.within_budget("loop", cycles):
        answer = (_in_memory if context.is_inference else _on_one_fact)(context, positions)
        if answer.example is not None:
            # The error names just those that go round.
            said = str(context.replay(answer.example).error)
            positions = [each for each in positions if f'"{checked.agenda[each].rule.name}"' in said]
        rules = [checked.agenda[each] for each in positions]
        writes = tuple(path for each in rules for path in each.then.writes + each.otherwise.writes)
        members = listed(dict.fromkeys(name for each in positions for name in checked.through(writes, each)))
        who = f"{listed(map(named, rules))} can keep waking {'each other' if len(rules) > 1 else 'itself'}"
        way_out = "Update only the member that changed" if context.is_inference else "let a rule fire at most once"
        message = f"{who} through {members}, until the run fails. Make a condition turn false, or {way_out}."
        context.settle("loop", rules, answer, message)
    _check_limit(context)


def _check_limit(context: CheckContext) -> None:
    """Finds a `limit` that is too low even for rules that come to an end."""
    agenda, limit = context.agenda, context.checked.ruleset.limit
    if limit is None or "loop" in {e.code for e in context.findings} | {e.code for e in context.doubts}:
        return
    if not context.can_run_whole:
        context.not_checked("loop", agenda)
    elif not context.is_followed_to_the_end:
        whole = context.whole
        example = context.example(whole, whole.acted(agenda[-1]), lambda e: context.replay(e).failure == "Loop")
        message = f"A run can need more than the limit of {limit:,} steps, and then fails. Raise the limit."
        context.settle("loop", agenda[-1:], CheckResult(example), message)


def _cycles(context: CheckContext) -> Iterator[list[int]]:
    agenda = context.agenda
    repeating = sum(1 << each for each in repeatable_positions(agenda) if not agenda[each].rule.once)
    links = [(at, each) for at in positions_in(repeating) for each in positions_in(agenda[at].may_wake(at) & repeating)]
    if not links:
        return
    import networkx  # slow to import

    graph: networkx.DiGraph[int] = networkx.DiGraph(links)
    if context.is_inference and len(links) <= _MOST_LINKS:
        graph.remove_edges_from([each for each in paced(links) if not _can_follow(context, *each)])
    groups = sorted(map(sorted, networkx.strongly_connected_components(graph)))
    yield from (each for each in groups if len(each) > 1 or graph.has_edge(each[0], each[0]))


def _loops(context: CheckContext, positions: list[int], facts: Facts) -> bool:
    error = context.replay(facts).error
    names = (f'"{context.agenda[each].rule.name}"' for each in positions)
    return error is not None and error.kind == "Loop" and any(each in error.message for each in names)


def _on_one_fact(context: CheckContext, positions: list[int]) -> CheckResult:
    shows = partial(_loops, context, positions)
    alone = context.alone(*positions, repeats=True)
    if not alone.search.is_impossible(alone.unfinished):
        if (example := _endless_example(context, alone, shows)) is not None:
            return CheckResult(example)
    elif len(positions) == 1:  # several might start in another order
        return CheckResult(is_ruled_out=True)
    if context.is_followed_to_the_end:
        return CheckResult(is_ruled_out=True)
    return CheckResult(_endless_example(context, context.whole, shows) if context.can_run_whole else None)


def _endless_example(context: CheckContext, run: SymbolicRun, shows: Callable[[Facts], bool]) -> Facts | None:
    return context.first_example(run, (run.logic.unless(each, run.lost) for each in (run.stuck, run.unfinished)), shows)


def _can_follow(context: CheckContext, first: int, second: int) -> bool:
    """Whether the second rule can be activated by the first one's Update. They share just the fact that was updated."""
    writer, reader = (context.agenda[each] for each in (first, second))
    controls = [e for e in writer.actions if isinstance(e, Control) and not e.kind.startswith("retract")]
    updated = {each.fact.type for each in controls if each.fact}
    slots = [[each.type for each in rule.slots if each.type in updated] for rule in (writer, reader)]
    is_plain = all(each.kind == "update" and isinstance(each.fact, Variable) for each in controls)
    counts = any(each.variable.type in updated for each in memory_searches([reader.condition]))
    if not is_plain or counts or reader.otherwise.actions or not len(slots[0]) == len(slots[1]) == len(updated) == 1:
        return True
    run = context.alone(first)
    others = [each.type for each in reader.slots if each.type not in updated and isinstance(each.type, FactType)]
    return not run.search.is_impossible(context.logic.all_of(run.acted(writer), run.test(reader, others)))


def _in_memory(context: CheckContext, positions: list[int]) -> CheckResult:
    shows, logic = partial(_loops, context, positions), context.logic
    for group in [positions, *([each] for each in positions[:_MOST_STARTS] if len(positions) > 1)]:
        run = context.alone(*group, repeats=True)
        acts = logic.all_of(*(run.acted(rule) for _, rule in context.entries(*group)))
        if (example := context.first_example(run, (run.stuck, run.unfinished, acts), shows)) is not None:
            return CheckResult(example)
    return CheckResult()
