"""Checks of the order in which rules fire: ties, missing Updates, early reads and writes that are undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from engine.analysis.checks.context import ADDS, USUAL_START, CheckContext, CheckResult, RuleEffect, named
from engine.analysis.solver.examples import ExampleRunner, Facts, difference_words
from engine.analysis.solver.formulas import Path, Truth, is_simple, is_text
from engine.analysis.solver.runs import Entry, SymbolicRun, ends_differ
from engine.analysis.solver.state import World
from engine.analysis.solver.translation import MISSING
from engine.debugging.changes import changes_between, value_in
from engine.debugging.rewriting import python_call, rewritten
from engine.facts.values import ABSENT, converter
from engine.language.checking.rulesets import Branch, Checked, CheckedRule, check
from engine.language.dependencies import path_of, positions_in, shown
from engine.language.dependency_order import premature_reads
from engine.language.queries import callee_name, every_node, find_all, member_path
from engine.language.typed import CellValue, Constant, Control, Field, Invoke, Not, Operation, Store, Typed
from engine.model import syntax
from engine.model.documents import Clause, Rule
from engine.model.types import NO_DEFAULT, NUMBERS, EnumType, FactMember, FactType, ListType, without_null
from engine.scenarios.given import named_file

_MOST_RULES = 100  # for all of them to be run twice over
_MOST_RIVALS = 20
_ONE_FACT = "they meet on one fact of each type"


def check_ties(context: CheckContext) -> None:
    decider = "their order in the list" if context.is_inference else "the order of their names"
    for rule, (first, others) in context.within_budget("order", _ties(context)):
        for other, second in context.rules_within_budget("order", others):
            swap = partial(_swapped, first, second), partial(_reordered, context.checked, first, second)
            answer = _Variation(context, *swap).answer(first, second)
            message = (
                f"{named(rule)} and {named(other)} have the same priority, so {decider} decides the outcome. "
                f"With {named(other)} first, {answer.words}. Give one a higher priority."
            )
            if context.settle("order", [rule, other], answer, message):
                break


def _ties(context: CheckContext) -> Iterator[tuple[CheckedRule, tuple[int, list[int]]]]:
    effects, agenda = context.effects, context.agenda
    equals: dict[int, int] = defaultdict(int)
    storing: dict[tuple[str, object], int] = defaultdict(int)
    for position, rule in enumerate(agenda):
        equals[rule.rule.priority] |= 1 << position
        for store in effects.of[position].sets.items():
            storing[store] |= 1 << position
    for position, (rule, effect) in enumerate(zip(agenda, effects.of, strict=True)):
        related = effects.setting(effect.reads) | effects.reading(effect.sets) | effects.halting
        for path, stored in effect.sets.items():
            related |= effects.setters[path] & ~storing[path, stored]
        rivals = -1 if effect.halts or effect.retracts else related | effects.retracting
        found = equals[rule.rule.priority] & -(2 << position) & rivals
        others = positions_in(found and found & effects.compatible_with(position))
        if others := [each for each in others if _may_clash(effect, effects.of[each])]:
            yield rule, (position, others)


def _may_clash(first: RuleEffect, second: RuleEffect) -> bool:
    """Whether the order of two rules may matter. They can add to one total, or store one constant, either way."""
    if (first.halts and second.sets) or (second.halts and first.sets):
        return True
    if first.retracts & second.slots or second.retracts & first.slots:
        return True
    if first.reads & second.sets.keys() or second.reads & first.sets.keys():
        return True
    return any(stored != second.sets.get(path, stored) for path, stored in first.sets.items())


def _swapped(first: int, second: int, entries: list[Entry]) -> list[Entry]:
    by_position = dict(entries)
    order = ({first: second, second: first}.get(each, each) for each in by_position)
    return [(each, by_position[each]) for each in order]


def _reordered(checked: Checked, first: int, second: int) -> Checked:
    order = _swapped(first, second, [*enumerate(checked.agenda)])
    return _with_rules(checked, {each.index: replace(each.rule, priority=-at) for at, (_, each) in enumerate(order)})


def check_updates(context: CheckContext) -> None:
    """Finds writes that rules which test them never hear of. Sequential mode is chosen so that none does."""
    checked = context.checked
    writes = () if checked.ruleset.mode == "sequential" else _unheard_writes(context)
    for rule, (position, result, target, readers) in context.within_budget("missing-update", writes):
        if rule.rule.table:  # there is nowhere to write an Update, so no edit to try
            context.not_checked("missing-update", [rule])
            continue
        edited = partial(_with_update, checked, rule, result, target)
        for reader, at in context.rules_within_budget("missing-update", readers):
            answer = _Variation(context, partial(_waking, position, result, at), edited).answer(*sorted((position, at)))
            member = shown(path_of(target) or "")
            message = (
                f"{named(rule)} changes {member} without an Update, so {named(reader)} does not look at it again. "
                f"With Update({checked.places.text_of(target.source)}), {answer.words}."
            )
            if context.settle("missing-update", [rule, reader], answer, message):
                break


def _unheard_writes(context: CheckContext) -> Iterator[tuple[CheckedRule, tuple[int, bool, Typed, list[int]]]]:
    checked = context.checked
    for position, rule in enumerate(checked.agenda):
        for result in (True, False):
            branch = rule.branch(result)
            targets = {path_of(each): each for each in map(_changed_by, every_node(branch.actions)) if each}
            for path, target in targets.items() if not branch.halts else ():
                # On one fact, a later rule has yet to have its first turn.
                past = ~(1 << position) if context.is_inference else (1 << position) - 1
                if path and (readers := checked.readers.woken_by(path) & past & ~branch.wakes):
                    yield rule, (position, result, target, positions_in(readers))


def _waking(writer: int, result: bool, reader: int, entries: list[Entry]) -> list[Entry]:
    rule = dict(entries)[writer]
    branch = replace(rule.branch(result), wakes=rule.branch(result).wakes | 1 << reader)
    waking = replace(rule, then=branch) if result else replace(rule, otherwise=branch)
    return _with_entry(writer, waking, entries)


def _with_update(checked: Checked, rule: CheckedRule, result: bool, target: Typed) -> Checked:
    old = checked.scope.terms.expanded(rule.rule)
    clause = Clause((*(old.then if result else old.otherwise).nodes, syntax.Update(target.source)))  # type: ignore[arg-type]
    return _with_rules(checked, {rule.index: replace(old, then=clause) if result else replace(old, otherwise=clause)})


def _changed_by(node: Typed) -> Typed | None:
    """The member that a node sets, or the list that it adds to."""
    if isinstance(node, Store) and isinstance(node.target, Field):
        return node.target
    target = node.target if isinstance(node, Invoke) and callee_name(node) == "Add" else None
    return target if target and isinstance(target.type, ListType) else None


def _changes(rule: CheckedRule) -> dict[str, Field]:
    targets = map(_changed_by, every_node(rule.actions))
    return {path: each for each in targets if isinstance(each, Field) and (path := path_of(each))}


def _changes_memory(rule: CheckedRule) -> bool:
    return any(isinstance(each, Control) and each.kind != "update" for each in rule.actions)


def _wakes(rule: CheckedRule) -> int:
    return (0 if rule.then.halts else rule.then.wakes) | (0 if rule.otherwise.halts else rule.otherwise.wakes)


def check_early_reads(context: CheckContext) -> None:
    sure = premature_reads(context.checked)
    for reader, read in context.within_budget("early-read", ((each.reader, each) for each in sure)):
        context.report("early-read", [reader, read.maker], f"{read.words} Put {named(read.maker)} before it.")
    known = {(each.reader.index, each.path) for each in sure}
    others = (each for each in _early_reads(context) if (each[0].index, path_of(each[1][1])) not in known)
    for reader, (position, target, writers) in context.within_budget("early-read", others):
        member = shown(path_of(target) or "")
        for writer, at in context.rules_within_budget("early-read", writers):
            answer = _EarlyRead(context, position, at, target).answer()
            if at == position:
                rules, said, remedy = [reader], "it sets it", "Put its actions in the other order"
            else:
                rules, remedy = [reader, writer], f"Give {named(writer)} the higher priority"
                said = f"{named(writer)} sets it, and is not tried again"
            message = f"{named(reader)} reads {member} before {said}. With the later value, {answer.words}. {remedy}."
            if context.settle("early-read", rules, answer, message):
                break


def _early_reads(context: CheckContext) -> Iterator[tuple[CheckedRule, tuple[int, Field, list[int]]]]:
    """Each reader with a member and its later writers. One that is worked out already counts only if stale."""
    agenda, effects = context.agenda, context.effects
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
                is_stale = bool(later) and _leaves_stale_result(context, position, path)
                writers = [
                    each
                    for each in positions_in(later if is_stale or path not in worked_out else 0)
                    if _comes_too_late(context, position, each, changes[each][path], is_stale)
                ]
            if writers:
                yield rule, (position, changes[writers[0]][path], writers)
        worked_out.update(path for path, stored in effect.sets.items() if isinstance(stored, Store))


def _leaves_stale_result(context: CheckContext, reader: int, path: str) -> bool:
    """Whether it works out a result, such as a tax, from the member, that does not go back into the member."""
    effects = context.effects
    stores = (each for each in effects.of[reader].nodes if isinstance(each, Store) and path_of(each.value) != path)
    results = {path_of(each.target) for each in stores if path in map(path_of, every_node([each.value]))}
    for effect in effects.of[reader + 1 :] if results else ():
        if not results.isdisjoint(effect.reads):
            results.update(effect.sets)
    return bool(results) and path not in results


def _comes_too_late(context: CheckContext, reader: int, writer: int, target: Field, is_stale: bool) -> bool:
    checked, effects, path = context.checked, context.effects, path_of(target) or ""
    first, second = checked.agenda[reader], checked.agenda[writer]
    if first.rule.priority == second.rule.priority and path in effects.of[writer].sets:
        return False  # a tie has a finding of its own
    is_woken = _wakes(second) >> reader & 1
    if is_woken and not first.rule.once:
        return False
    could_be_woken = checked.ruleset.mode != "sequential" and checked.readers.woken_by(path) >> reader & 1
    if could_be_woken and not is_woken and not second.rule.table:
        return False  # a missing Update has one too
    # A rule that goes by the old value adjusts an input, or moves a state on.
    is_state = is_text(target.type) or isinstance(without_null(target.type), EnumType)
    goes_by_it = path in effects.of[writer].reads or effects.of[writer].sets.get(path) is ADDS
    is_given = target.member.default is NO_DEFAULT and not effects.setters.get(path, 0) & ((1 << reader) - 1)
    return not (goes_by_it and path in effects.of[writer].sets and (is_state or (is_given and not is_stale)))


def _reads_then_sets(rule: CheckedRule, path: str) -> bool:
    """Whether the rule uses the member and only then sets it. A plain copy keeps the old value on purpose."""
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

    def __init__(self, context: CheckContext, reader: int, writer: int, target: Field) -> None:
        self._context, self._reader, self._writer, self._target = context, reader, writer, target
        self._path: Path = ()
        self._later: Any = None

    def answer(self) -> CheckResult:
        context, logic, world = self._context, self._context.logic, World(self._context.logic)
        reader, writer = (context.agenda[each] for each in (self._reader, self._writer))

        def run(*positions: int, **start: Any) -> SymbolicRun:
            return SymbolicRun(world, context.checked, context.entries(*positions), repeats=False, **start)

        both = run(*sorted({*context.halting_before(self._writer), self._reader, self._writer}))
        paths = [each for each in both.written if world.inputs[each].member is self._target.member]
        if not paths:
            return CheckResult(is_ruled_out=both.lost is False)
        self._path = path = member_path(self._target) or paths[0]
        early, late = run(self._reader), run(self._reader, written={path: both.current(path)})
        late.written[path] = early.current(path)
        acts_differ = _changes_memory(reader) and logic.unequal(early.acted(reader), late.acted(reader))
        differs = logic.any_of(ends_differ(early, late), logic.unequal(early.halted, late.halted))
        differs = logic.any_of(differs, acts_differ)
        is_spent = not _wakes(writer) >> self._reader & 1 or early.acted(reader)
        is_changed = logic.negated(logic.same(both.current(path), world.inputs[path].value))
        goal = logic.unless(logic.all_of(differs, is_spent, is_changed, both.acted(writer)), both.failed)
        if both.search.is_impossible(goal):
            return CheckResult(is_ruled_out=True)
        usual = logic.all_of(goal, context.usual_start(world, results_too=True))
        example = context.example(both, usual, self._difference)
        if example is None and context.can_run_whole:
            whole = context.whole
            meet = logic.all_of(whole.acted(writer), whole.acted(reader))
            goals = (logic.unless(each, whole.failed) for each in (meet, whole.acted(writer)))
            example = next(filter(None, (context.example(whole, each, self._difference) for each in goals)), None)
        if example is None and both.search.is_impossible(usual):
            return CheckResult(is_ruled_out=True, assumed=USUAL_START)
        return CheckResult(example, words="" if example is None else self._difference(example))

    def _difference(self, facts: Facts) -> str:
        context = self._context
        before, writer = context.replay(facts), context.agenda[self._writer]
        has_acted = any(before.branches[writer.index, e] and writer.branch(e).actions for e in (True, False))
        if not has_acted or (later := value_in(before.facts, self._path)) is ABSENT:
            return ""
        self._later = converter(self._target.type)(later)
        after = self._replay(facts)
        if after.error or not (before.differs_from(after) or before.halted != after.halted):
            return ""
        return "" if before.differs_from(context.replay(facts)) else difference_words(before, after)

    @cached_property
    def _replay(self) -> ExampleRunner:
        nodes, path = self._context.effects.of[self._reader].nodes, path_of(self._target)
        targets = {*map(_changed_by, nodes)}
        reads = {id(e.source) for e in nodes if isinstance(e, Field) and path_of(e) == path and e not in targets}

        def change(node: Typed) -> Typed:
            is_read = isinstance(node, Field) and id(node.source) in reads and path_of(node) == path
            return python_call(node.type, node, lambda: self._later) if is_read else node

        checked = self._context.checked
        (reader,) = rewritten(replace(checked, agenda=checked.agenda[self._reader :][:1]), change).agenda
        return ExampleRunner(_with_rule(checked, self._reader, reader))


def check_unset_members(context: CheckContext) -> None:
    """Finds reads of a member with no default that rules set only in some cases. Of an input, the value is assumed."""
    agenda, effects = context.agenda, context.effects
    targets = {path: each for rule in agenda for path, each in _changes(rule).items() if path in effects.setters}
    cases = []
    for path, target in targets.items():
        setters, readers = effects.setters[path], effects.readers.get(path, 0)
        first = positions_in(setters)[0]
        is_first_set = readers and 1 << first < readers & -readers and effects.of[first].sets[path] is not ADDS
        if is_first_set and target.member.default is NO_DEFAULT and not target.member.is_optional:
            cases += [(agenda[at], (at, path)) for at in positions_in(readers)[:_MOST_RIVALS]]
    found: set[str] = set()
    for rule, (position, path) in context.within_budget("unset", (e for e in cases if e[1][1] not in found)):
        setters = effects.setters[path] & ((1 << position) - 1)
        earlier = sorted({*context.halting_before(position), *positions_in(setters)[:_MOST_RIVALS]})
        if not any(agenda[each].rule.table for each in positions_in(setters)):  # their gaps are checked
            world = World(context.logic, is_strict=True)
            run = SymbolicRun(world, context.checked, context.entries(*earlier, position), repeats=False)
            lacks = (each.when for each in run.hazards if each.kind == MISSING and path_of(each.node) == path)
            if run.search.can_be(goal := run.logic.any_of(*lacks), roughly=True) is False:
                continue
            setter = positions_in(setters)[0]
            is_result = path not in effects.of[setter].reads and not _is_always_given(context, path)
            if is_result and _report_unset(context, run, goal, [rule, agenda[setter]], targets[path]):
                found.add(path)
            else:
                context.assume("unset", [rule], f"the facts give {shown(path)} where no earlier rule sets it")


def _is_always_given(context: CheckContext, path: str) -> bool:
    """Whether the scenarios show a member to be an input."""
    scenarios, name = context.checked.ruleset.scenarios, f'"{shown(path).rpartition(".")[2]}"'
    return bool(scenarios) and all(name in each.given or named_file(each) for each in scenarios)


def _report_unset(context: CheckContext, run: SymbolicRun, goal: Truth, rules: list[CheckedRule], read: Field) -> bool:
    """Reports a member of the ruleset's own facts, if a run that lacks only that fails for it."""
    owner, member, logic = without_null(read.owner.type), read.member, run.logic
    fact = context.checked.scope.declarations.get(owner) if isinstance(owner, FactType) else None
    if fact is None or fact.is_external or all(each.path != (member.name,) for each in fact.members):
        return False

    def fails(facts: Facts) -> bool:
        ending = context.replay(facts)
        return ending.fails_in(rules[0], MISSING) and f" no {member.name}," in str(ending.error)

    world = run.world
    others = (logic.negated(lacks) for path, lacks in world.absent.items() if world.inputs[path].member is not member)
    if (example := context.example(run, logic.all_of(goal, *others), fails)) is None:
        return False
    message = (
        f"{named(rules[0])} reads {shown(path_of(read) or '')}, which {named(rules[1])} sets only in some cases. "
        "In the others the run fails. Add an Else, or give it a starting value."
    )
    context.report("unset", rules, message, example)
    if value := "0" if member.type in NUMBERS else {"string": '""', "bool": "false"}.get(str(member.type)):
        context.findings[-1] = replace(context.findings[-1], start=(fact.name, member.name, value))
    return True


def check_undone_writes(context: CheckContext) -> None:
    checked = context.checked
    looping = {name for each in context.findings if each.code == "loop" for name in each.rules}
    for writer, (position, target, undoer, woken) in context.within_budget("undone", _undoings(context)):
        other, member = checked.agenda[undoer], shown(path_of(target) or "")
        if {writer.rule.name, other.rule.name} <= looping or _is_meant(context, position, undoer, target):
            continue
        run = context.alone(position)
        is_direct = woken == 1 << undoer and not other.otherwise.actions
        if is_direct and run.search.is_impossible(run.logic.all_of(run.acted(writer), run.test(other))):
            continue
        quiet = replace(writer, then=_not_waking(writer.then, woken), otherwise=_not_waking(writer.otherwise, woken))
        vary, edited = partial(_with_entry, position, quiet), partial(_with_rule, checked, position, quiet)
        answer = _Variation(context, vary, edited, target.member).answer(*positions_in(woken | 1 << position))
        message = (
            f"{named(writer)} sets {member} and wakes {named(other)}, which sets it again. If it were not woken, "
            f"{answer.words}. Leave this case out of its condition, or end {named(writer)} with Halt."
        )
        context.settle("undone", [writer, other], answer, message)


def _undoings(context: CheckContext) -> Iterator[tuple[CheckedRule, tuple[int, Field, int, int]]]:
    """Each writer with a member, an earlier rule that sets it too, and the rules through which that one is woken."""
    agenda, effects = context.agenda, context.effects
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


def _is_meant(context: CheckContext, writer: int, undoer: int, target: Field) -> bool:
    """Whether the woken rule waits for just that state, or keeps an amount that was worked out within its limits."""
    path, other = path_of(target) or "", context.agenda[undoer]
    if path not in context.effects.of[undoer].tests:
        return False
    stored = context.effects.of[writer].sets[path]
    if without_null(target.type) not in NUMBERS:
        tests = [*find_all(Operation, [other.condition])]
        names = (each.right.value for each in tests if path_of(each.left) == path and isinstance(each.right, Constant))
        is_negated = any(isinstance(e, Not) and e.operand in tests for e in context.effects.of[undoer].nodes)
        return isinstance(stored, bool) or bool(other.rule.table) or (stored in names and not is_negated)
    value = stored.value if isinstance(stored, Store) else None
    cells = value.column.constants.values() if isinstance(value, CellValue) else ()
    if 0 in cells or not (stored is ADDS or isinstance(stored, Store)):
        return False
    run = context.alone(writer)
    return not run.search.is_impossible(run.logic.unless(run.acted(context.agenda[writer]), run.test(other)))


def _not_waking(branch: Branch, rules: int) -> Branch:
    """The branch without its waking of those rules. In inference mode it is the Update that wakes them."""
    actions = tuple(each for each in branch.actions if not (isinstance(each, Control) and each.kind == "update"))
    by_rows = tuple((rows, wakes & ~rules) for rows, wakes in branch.wakes_by_rows)
    return replace(branch, actions=actions, wakes=branch.wakes & ~rules, wakes_by_rows=by_rows)


@dataclass
class _Variation:
    """Looks for facts on which a small edit of the rules would change the outcome.

    `vary` makes the edit for the solver, and `edited` for the engine. With `only`, no other member counts.
    """

    context: CheckContext
    vary: Callable[[list[Entry]], list[Entry]]
    edited: Callable[[], Checked]
    only: FactMember | None = None

    def answer(self, *positions: int) -> CheckResult:
        """Searches, given the positions of the rules that the edit concerns, in order."""
        context, logic = self.context, self.context.logic
        run, differs = self._differing(positions)
        if run.search.is_impossible(differs):
            has_joins = any(len(rule.slots) > 1 for _, rule in context.entries(*positions))
            return CheckResult(is_ruled_out=True, assumed=_ONE_FACT if has_joins else "")
        if halting := positions_in(context.effects.halting & ((1 << positions[0]) - 1)):
            run, differs = self._differing([*halting[:_MOST_RULES], *positions])
        goal = logic.all_of(differs, context.usual_start(run.world, results_too=True))
        answer = CheckResult(context.example(run, goal, self._difference))
        if answer.example is None and context.can_run_whole and (count := len(context.agenda)) <= _MOST_RULES:
            answer = context.conclude(*self._differing(range(count)), self._difference, results_too=True)
        return answer if answer.example is None else replace(answer, words=self._difference(answer.example))

    def _differing(self, positions: Sequence[int]) -> tuple[SymbolicRun, Truth]:
        context, logic = self.context, self.context.logic
        world, entries = World(logic), context.entries(*positions)
        first, second = (SymbolicRun(world, context.checked, each) for each in (entries, self.vary(entries)))
        with_effects = (rule for _, rule in entries if _changes_memory(rule))
        acts = (logic.unequal(first.acted(each), second.acted(each)) for each in with_effects)
        differs = logic.any_of(ends_differ(first, second, with_printing=False), *acts)
        if self.only:
            paths = (each for each in first.written if world.inputs[each].member is self.only)
            differs = logic.any_of(*(logic.negated(logic.same(first.current(e), second.current(e))) for e in paths))
        return first, logic.unless(differs, logic.any_of(first.failed, second.failed))

    def _difference(self, facts: Facts) -> str:
        """What the edit changes, in words. An error is another check's finding, and the clock does not count."""
        before, after = self.context.replay(facts), self._replay(facts)
        if before.error or after.error or not before.differs_from(after):
            return ""
        changed = {each.path[-1] for each in changes_between(before.facts, after.facts) if each.old != each.new}
        if self.only and self.only.name not in changed:
            return ""
        return "" if before.differs_from(self.context.replay(facts)) else difference_words(before, after)

    @cached_property
    def _replay(self) -> ExampleRunner:
        return ExampleRunner(self.edited())


def _with_rules(checked: Checked, changed: dict[int, Rule]) -> Checked:
    rules = tuple(changed.get(index, each) for index, each in enumerate(checked.ruleset.rules))
    return check(replace(checked.ruleset, rules=rules), checked.scope.given_schema)


def _with_rule(checked: Checked, position: int, rule: CheckedRule) -> Checked:
    return replace(checked, agenda=(*checked.agenda[:position], rule, *checked.agenda[position + 1 :]))


def _with_entry(position: int, rule: CheckedRule, entries: list[Entry]) -> list[Entry]:
    return [(at, rule if at == position else each) for at, each in entries]
