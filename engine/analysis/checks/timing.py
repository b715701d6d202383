"""Members that are read before their value is there, and values that a rule which they wake takes away again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from engine.analysis.checks.effects import ADDS, changed_by
from engine.analysis.checks.inquiry import USUAL_START, Answer, Facts, Inquiry, named
from engine.analysis.checks.variations import Variation
from engine.analysis.solving.replays import Replay
from engine.analysis.solving.runs import Entry, Run, ends_differ
from engine.analysis.solving.translation import MISSING
from engine.analysis.solving.values import Path, is_simple, is_text
from engine.analysis.solving.world import World
from engine.analysis.wording import difference_words
from engine.debugging.changes import value_in
from engine.debugging.trees import python_call, rewritten
from engine.facts.access import ABSENT
from engine.facts.values import converter
from engine.language.checking import Branch, Checked, CheckedRule
from engine.language.dependencies import path_of, positions_in, shown
from engine.language.queries import every_node, find_all, member_path
from engine.language.typed import CellValue, Constant, Control, Field, Not, Operation, Store, Typed
from engine.model.types import NO_DEFAULT, NUMBERS, EnumType, without_null

_MOST_RIVALS = 20


def _changes(rule: CheckedRule) -> dict[str, Field]:
    targets = map(changed_by, every_node(rule.actions))
    return {path: each for each in targets if isinstance(each, Field) and (path := path_of(each))}


def _wakes(rule: CheckedRule) -> int:
    return (0 if rule.then.halts else rule.then.wakes) | (0 if rule.otherwise.halts else rule.otherwise.wakes)


def check_early_reads(inquiry: Inquiry) -> None:
    agenda = inquiry.checked.agenda
    for reader, (position, target, writers) in inquiry.within_means("early-read", _early_reads(inquiry)):
        member = shown(path_of(target) or "")
        for writer, at in inquiry.within_means("early-read", ((agenda[each], each) for each in writers)):
            answer = _EarlyRead(inquiry, position, at, target).answer()
            if at == position:
                rules, said, remedy = [reader], "it sets it", "Put its actions in the other order"
            else:
                rules, remedy = [reader, writer], f"Give {named(writer)} the higher priority"
                said = f"{named(writer)} sets it, and is not tried again"
            message = f"{named(reader)} reads {member} before {said}. With the later value, {answer.words}. {remedy}."
            if inquiry.settle("early-read", rules, answer, message):
                break


def _early_reads(inquiry: Inquiry) -> Iterator[tuple[CheckedRule, tuple[int, Field, list[int]]]]:
    """A value that an earlier rule has worked out is there. Replacing it matters only to results that came of it."""
    agenda, effects = inquiry.checked.agenda, inquiry.effects
    changes = [*map(_changes, agenda)]
    changers: dict[str, int] = defaultdict(int)
    for position, paths in enumerate(changes):
        for path in paths:
            changers[path] |= 1 << position
    worked_out: set[str] = set()
    for position, (rule, effect) in enumerate(zip(agenda, effects.of, strict=True)):
        read = {each.removesuffix("Count/") for each in effect.reads} | effect.reads
        for path in sorted(read & changers.keys()):
            if path in changes[position]:
                is_early = path not in worked_out and path not in effect.tests and _reads_then_sets(rule, path)
                writers = [position] * is_early
            else:
                later = changers[path] & -(2 << position) & effects.compatible_with(position)
                is_stale = bool(later) and _leaves_stale_result(inquiry, position, path)
                writers = [
                    each
                    for each in positions_in(later if is_stale or path not in worked_out else 0)
                    if _comes_too_late(inquiry, position, each, changes[each][path], is_stale)
                ]
            if writers:
                yield rule, (position, changes[writers[0]][path], writers)
        worked_out.update(path for path, stored in effect.sets.items() if isinstance(stored, Store))


def _leaves_stale_result(inquiry: Inquiry, reader: int, path: str) -> bool:
    """It works out a tax, say, from the member. A discount that later goes into the member needs the old value."""
    effects = inquiry.effects
    stores = (each for each in effects.of[reader].nodes if isinstance(each, Store) and path_of(each.value) != path)
    results = {path_of(each.target) for each in stores if path in map(path_of, every_node([each.value]))}
    for effect in effects.of[reader + 1 :] if results else ():
        if not results.isdisjoint(effect.reads):
            results.update(effect.sets)
    return bool(results) and path not in results


def _comes_too_late(inquiry: Inquiry, reader: int, writer: int, target: Field, is_stale: bool) -> bool:
    checked, effects, path = inquiry.checked, inquiry.effects, path_of(target) or ""
    first, second = checked.agenda[reader], checked.agenda[writer]
    if first.rule.priority == second.rule.priority and path in effects.of[writer].sets:
        return False  # a tie has a finding of its own
    if _wakes(second) >> reader & 1:
        if not first.rule.once:
            return False
    elif (
        checked.ruleset.mode != "sequential" and checked.readers.woken_by(path) >> reader & 1 and not second.rule.table
    ):
        return False  # and so has a missing Update
    # A rule that goes by the old value adjusts an input, or moves a state on.
    is_state = is_text(target.type) or isinstance(without_null(target.type), EnumType)
    goes_by_it = path in effects.of[writer].reads or effects.of[writer].sets.get(path) is ADDS
    is_given = target.member.default is NO_DEFAULT and not effects.setters.get(path, 0) & ((1 << reader) - 1)
    return not (goes_by_it and path in effects.of[writer].sets and (is_state or (is_given and not is_stale)))


def _reads_then_sets(rule: CheckedRule, path: str) -> bool:
    """A plain copy keeps the old value on purpose."""
    for branch in (rule.then, rule.otherwise):
        is_read = False
        for action in (each for each in branch.actions if isinstance(each, Store)):
            reads = any(path_of(each) == path for each in every_node([action.value]))
            if path_of(action.target) == path:
                if is_read and not reads and not isinstance(action.value, Constant):
                    return True
                break
            is_read |= reads and path_of(action.value) != path
    return False


class _EarlyRead:
    """Looks for facts on which the reader would do something else with the value that the member ends with."""

    def __init__(self, inquiry: Inquiry, reader: int, writer: int, target: Field) -> None:
        self._inquiry, self._reader, self._writer, self._target = inquiry, reader, writer, target
        self._path: Path = ()
        self._later: Any = None

    def answer(self) -> Answer:
        inquiry, logic, world = self._inquiry, self._inquiry.logic, World(self._inquiry.logic)
        reader, writer = (inquiry.checked.agenda[each] for each in (self._reader, self._writer))

        def run(*positions: int, **start: Any) -> Run:
            return Run(world, inquiry.checked, inquiry.entries(*positions), repeats=False, **start)

        both = run(*sorted({*inquiry.halting_before(self._writer), self._reader, self._writer}))
        paths = [each for each in both.written if world.inputs[each].member is self._target.member]
        if not paths:
            return Answer(is_ruled_out=both.lost is False)
        self._path = path = member_path(self._target) or paths[0]
        early, late = run(self._reader), run(self._reader, written={path: both.current(path)})
        late.written[path] = early.current(path)
        acts_alike = not inquiry.effects.changes_memory(reader) or logic.apply(
            early.acted(reader), "==", late.acted(reader)
        )
        differs = logic.any_of(ends_differ(early, late), logic.negated(logic.apply(early.halted, "==", late.halted)))
        differs = logic.any_of(differs, logic.negated(acts_alike))
        is_spent = not _wakes(writer) >> self._reader & 1 or early.acted(reader)
        is_changed = logic.negated(logic.same(both.current(path), world.inputs[path].value))
        goal = logic.unless(logic.all_of(differs, is_spent, is_changed, both.acted(writer)), both.failed)
        if both.search.is_impossible(goal):
            return Answer(is_ruled_out=True)
        usual = logic.all_of(goal, inquiry.usual_start(world, results_too=True))
        example = inquiry.example(both, usual, self._difference)
        if example is None and inquiry.can_run_whole:
            whole = inquiry.whole
            meet = logic.all_of(whole.acted(writer), whole.acted(reader))
            goals = (logic.unless(each, whole.failed) for each in (meet, whole.acted(writer)))
            example = next(filter(None, (inquiry.example(whole, each, self._difference) for each in goals)), None)
        if example is None and both.search.is_impossible(usual):
            return Answer(is_ruled_out=True, assumed=USUAL_START)
        return Answer(example, words="" if example is None else self._difference(example))

    def _difference(self, facts: Facts) -> str:
        inquiry = self._inquiry
        before, writer = inquiry.replay(facts), inquiry.checked.agenda[self._writer]
        has_acted = any(before.branches[writer.index, e] and writer.branch(e).actions for e in (True, False))
        if not has_acted or (later := value_in(before.facts, self._path)) is ABSENT:
            return ""
        self._later = converter(self._target.type)(later)
        after = self._replay(facts)
        if after.error or not (before.differs_from(after) or before.halted != after.halted):
            return ""
        return "" if before.differs_from(inquiry.replay(facts)) else difference_words(before, after)

    @cached_property
    def _replay(self) -> Replay:
        nodes, path = self._inquiry.effects.of[self._reader].nodes, path_of(self._target)
        targets = {*map(changed_by, nodes)}
        reads = {id(e.source) for e in nodes if isinstance(e, Field) and path_of(e) == path and e not in targets}

        def change(node: Typed) -> Typed:
            is_read = isinstance(node, Field) and id(node.source) in reads and path_of(node) == path
            return python_call(node.type, node, lambda: self._later) if is_read else node

        checked = self._inquiry.checked
        (reader,) = rewritten(replace(checked, agenda=checked.agenda[self._reader :][:1]), change).agenda
        return Replay(_with_rule(checked, self._reader, reader))


def _with_rule(checked: Checked, position: int, rule: CheckedRule) -> Checked:
    return replace(checked, agenda=(*checked.agenda[:position], rule, *checked.agenda[position + 1 :]))


def check_unset_members(inquiry: Inquiry) -> None:
    """A result with no default, which rules set only in some cases, may as well be meant to come with the facts."""
    agenda, effects = inquiry.checked.agenda, inquiry.effects
    targets = {path: each for rule in agenda for path, each in _changes(rule).items() if path in effects.setters}
    cases = []
    for path, target in targets.items():
        setters, readers = effects.setters[path], effects.readers.get(path, 0)
        first = positions_in(setters)[0]
        is_first_set = readers and 1 << first < readers & -readers and effects.of[first].sets[path] is not ADDS
        if is_first_set and target.member.default is NO_DEFAULT and not target.member.is_optional:
            cases += [(agenda[at], (at, path)) for at in positions_in(readers)[:_MOST_RIVALS]]
    for rule, (position, path) in inquiry.within_means("early-read", cases):
        setters = effects.setters[path] & ((1 << position) - 1)
        earlier = sorted({*inquiry.halting_before(position), *positions_in(setters)[:_MOST_RIVALS]})
        if not any(agenda[each].rule.table for each in positions_in(setters)):  # their gaps are checked
            world = World(inquiry.logic, is_strict=True)
            run = Run(world, inquiry.checked, inquiry.entries(*earlier, position), repeats=False)
            lacks = (each.when for each in run.hazards if each.kind == MISSING and path_of(each.node) == path)
            if run.search.can_be(run.logic.any_of(*lacks), roughly=True) is not False:
                inquiry.assume("early-read", [rule], f"the facts give {shown(path)} where no earlier rule sets it")


def check_undone_writes(inquiry: Inquiry) -> None:
    checked = inquiry.checked
    looping = {name for each in inquiry.findings if each.code == "loop" for name in each.rules}
    for writer, (position, target, undoer, woken) in inquiry.within_means("undone", _undoings(inquiry)):
        other, member = checked.agenda[undoer], shown(path_of(target) or "")
        if {writer.rule.name, other.rule.name} <= looping or _is_meant(inquiry, position, undoer, target):
            continue
        run = inquiry.alone(position)
        is_direct = woken == 1 << undoer and not other.otherwise.actions
        if is_direct and run.search.is_impossible(run.logic.all_of(run.acted(writer), run.test(other))):
            continue
        quiet = replace(writer, then=_not_waking(writer.then, woken), otherwise=_not_waking(writer.otherwise, woken))
        vary, edited = partial(_with_entry, position, quiet), partial(_with_rule, checked, position, quiet)
        answer = Variation(inquiry, vary, edited, target.member).answer(*positions_in(woken | 1 << position))
        message = (
            f"{named(writer)} sets {member} and wakes {named(other)}, which sets it again. If it were not woken, "
            f"{answer.words}. Leave this case out of its condition, or end {named(writer)} with Halt."
        )
        inquiry.settle("undone", [writer, other], answer, message)


def _undoings(inquiry: Inquiry) -> Iterator[tuple[CheckedRule, tuple[int, Field, int, int]]]:
    """Each writer with a member, an earlier rule that sets it too, and the rules through which that one is woken."""
    agenda, effects = inquiry.checked.agenda, inquiry.effects
    wakes = [*map(_wakes, agenda)]
    for position, rule in enumerate(agenda):
        earlier, woken = (1 << position) - 1, 0
        waiting = wakes[position] & earlier if effects.setting(effects.of[position].sets) & earlier else 0
        while waiting:
            woken |= waiting
            for each in positions_in(waiting):
                waiting |= wakes[each] & earlier
            waiting &= ~woken
        for path, target in _changes(rule).items() if woken else ():
            for undoer in positions_in(woken & effects.setters.get(path, 0) & effects.compatible_with(position)):
                if is_simple(target.type) and effects.of[undoer].sets[path] is not ADDS:
                    leading = 1 << undoer
                    while more := sum(1 << e for e in positions_in(woken & ~leading) if wakes[e] & leading):
                        leading |= more
                    yield rule, (position, target, undoer, leading)


def _is_meant(inquiry: Inquiry, writer: int, undoer: int, target: Field) -> bool:
    """The woken rule waits for just that state, or keeps an amount that was worked out within its limits."""
    path, other = path_of(target) or "", inquiry.checked.agenda[undoer]
    if path not in inquiry.effects.of[undoer].tests:
        return False
    stored = inquiry.effects.of[writer].sets[path]
    if without_null(target.type) not in NUMBERS:
        tests = [*find_all(Operation, [other.condition])]
        names = (each.right.value for each in tests if path_of(each.left) == path and isinstance(each.right, Constant))
        is_negated = any(isinstance(e, Not) and e.operand in tests for e in inquiry.effects.of[undoer].nodes)
        return isinstance(stored, bool) or bool(other.rule.table) or (stored in names and not is_negated)
    cells = (
        stored.value.column.constants.values()
        if isinstance(stored, Store) and isinstance(stored.value, CellValue)
        else ()
    )
    if 0 in cells or not (stored is ADDS or isinstance(stored, Store)):
        return False
    run = inquiry.alone(writer)
    return not run.search.is_impossible(run.logic.unless(run.acted(inquiry.checked.agenda[writer]), run.test(other)))


def _not_waking(branch: Branch, rules: int) -> Branch:
    """In inference mode it is the Update that wakes them."""
    actions = tuple(each for each in branch.actions if not (isinstance(each, Control) and each.kind == "update"))
    by_rows = tuple((rows, wakes & ~rules) for rows, wakes in branch.wakes_by_rows)
    return replace(branch, actions=actions, wakes=branch.wakes & ~rules, wakes_by_rows=by_rows)


def _with_entry(position: int, rule: CheckedRule, entries: list[Entry]) -> list[Entry]:
    return [(at, rule if at == position else each) for at, each in entries]
