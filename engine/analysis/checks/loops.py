"""Rules that can wake each other for ever."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from engine.analysis.checks.inquiry import Answer, Facts, Inquiry, named
from engine.analysis.wording import listed
from engine.background import paced
from engine.compiler.agenda import repeatable_positions
from engine.language.dependencies import positions_in
from engine.language.queries import memory_searches
from engine.language.typed import Control, Variable
from engine.model.types import FactType

_MOST_LINKS = 400  # that are looked at one by one
_MOST_STARTS = 8


def check_loops(inquiry: Inquiry) -> None:
    checked = inquiry.checked
    cycles = ((checked.agenda[each[0]], each) for each in _cycles(inquiry))
    for _, positions in inquiry.within_means("loop", cycles):
        answer = (_in_memory if inquiry.is_inference else _on_one_fact)(inquiry, positions)
        if answer.example is not None:
            # The error names just those that go round.
            said = str(inquiry.replay(answer.example).error)
            positions = [each for each in positions if f'"{checked.agenda[each].rule.name}"' in said]
        rules = [checked.agenda[each] for each in positions]
        writes = tuple(path for each in rules for path in each.then.writes + each.otherwise.writes)
        members = listed(dict.fromkeys(name for each in positions for name in checked.through(writes, each)))
        who = f"{listed(map(named, rules))} can keep waking {'each other' if len(rules) > 1 else 'itself'}"
        way_out = "Update only the member that changed" if inquiry.is_inference else "let a rule fire at most once"
        message = f"{who} through {members}, until the run fails. Make a condition turn false, or {way_out}."
        inquiry.settle("loop", rules, answer, message)
    _check_limit(inquiry)


def _check_limit(inquiry: Inquiry) -> None:
    """A `limit` can be too low even for rules that come to an end."""
    agenda, limit = inquiry.checked.agenda, inquiry.checked.ruleset.limit
    if limit is None or "loop" in {e.code for e in inquiry.findings} | {e.code for e in inquiry.doubts}:
        return
    if not inquiry.can_run_whole:
        inquiry.doubt("loop", agenda)
    elif not inquiry.is_followed_to_the_end:
        whole = inquiry.whole
        example = inquiry.example(whole, whole.acted(agenda[-1]), lambda e: inquiry.replay(e).failure == "Loop")
        message = f"A run can need more than the limit of {limit:,} steps, and then fails. Raise the limit."
        inquiry.settle("loop", agenda[-1:], Answer(example), message)


def _cycles(inquiry: Inquiry) -> Iterator[list[int]]:
    agenda = inquiry.checked.agenda
    repeating = sum(1 << each for each in repeatable_positions(agenda) if not agenda[each].rule.once)
    links = [(at, each) for at in positions_in(repeating) for each in positions_in(agenda[at].may_wake(at) & repeating)]
    if not links:
        return
    import networkx  # slow to import

    graph: networkx.DiGraph[int] = networkx.DiGraph(links)
    if inquiry.is_inference and len(links) <= _MOST_LINKS:
        graph.remove_edges_from([each for each in paced(links) if not _can_follow(inquiry, *each)])
    groups = sorted(map(sorted, networkx.strongly_connected_components(graph)))
    yield from (each for each in groups if len(each) > 1 or graph.has_edge(each[0], each[0]))


def _loops(inquiry: Inquiry, positions: list[int], facts: Facts) -> bool:
    error = inquiry.replay(facts).error
    names = (f'"{inquiry.checked.agenda[each].rule.name}"' for each in positions)
    return error is not None and error.kind == "Loop" and any(each in error.message for each in names)


def _on_one_fact(inquiry: Inquiry, positions: list[int]) -> Answer:
    shows, logic = partial(_loops, inquiry, positions), inquiry.logic
    alone = inquiry.alone(*positions, repeats=True)
    if not alone.search.is_impossible(alone.unfinished):
        for goal in (alone.stuck, alone.unfinished):
            if (example := inquiry.example(alone, logic.unless(goal, alone.lost), shows)) is not None:
                return Answer(example)
    elif len(positions) == 1:  # several might start in another order
        return Answer(is_ruled_out=True)
    if inquiry.is_followed_to_the_end:
        return Answer(is_ruled_out=True)
    if not inquiry.can_run_whole:
        return Answer()
    whole = inquiry.whole
    examples = (
        inquiry.example(whole, logic.unless(each, whole.lost), shows) for each in (whole.stuck, whole.unfinished)
    )
    return Answer(next((each for each in examples if each is not None), None))


def _can_follow(inquiry: Inquiry, first: int, second: int) -> bool:
    """Whether the second rule can be activated by the first one's Update. They share just the fact that was updated."""
    writer, reader = (inquiry.checked.agenda[each] for each in (first, second))
    controls = [e for e in writer.actions if isinstance(e, Control) and not e.kind.startswith("retract")]
    updated = {each.fact.type for each in controls if each.fact}
    slots = [[each.type for each in rule.slots if each.type in updated] for rule in (writer, reader)]
    is_plain = all(each.kind == "update" and isinstance(each.fact, Variable) for each in controls)
    counts = any(each.variable.type in updated for each in memory_searches([reader.condition]))
    if not is_plain or counts or reader.otherwise.actions or not len(slots[0]) == len(slots[1]) == len(updated) == 1:
        return True
    run = inquiry.alone(first)
    others = [each.type for each in reader.slots if each.type not in updated and isinstance(each.type, FactType)]
    return not run.search.is_impossible(inquiry.logic.all_of(run.acted(writer), run.test(reader, others)))


def _in_memory(inquiry: Inquiry, positions: list[int]) -> Answer:
    shows, logic = partial(_loops, inquiry, positions), inquiry.logic
    for group in [positions, *([each] for each in positions[:_MOST_STARTS] if len(positions) > 1)]:
        run = inquiry.alone(*group, repeats=True)
        acts = logic.all_of(*(run.acted(rule) for _, rule in inquiry.entries(*group)))
        for goal in (run.stuck, run.unfinished, acts):
            if (example := inquiry.example(run, goal, shows)) is not None:
                return Answer(example)
    return Answer()
