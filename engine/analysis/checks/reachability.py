"""Conditions that are never true, and rules that others keep from firing or from mattering."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import compress

from engine.analysis.checks.context import ADDS, CheckContext, named
from engine.analysis.checks.findings import Finding
from engine.analysis.solver.examples import Facts
from engine.analysis.solver.formulas import Truth
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.solver.search import SolverSearch, known_results, tried_out
from engine.analysis.solver.state import World
from engine.analysis.wording import listed
from engine.background import paced
from engine.compiler.root.agenda import repeatable_positions
from engine.language.checking.rulesets import CheckedRule
from engine.language.dependencies import positions_in, shown
from engine.language.queries import find_all
from engine.language.typed import Aggregate, Constant, Field, Store, Typed
from engine.model.types import FactMember, Type

_MOST_RIVALS = 20
_GROUP = 16  # rules that one example is sought for


def check_conditions(context: CheckContext) -> set[int]:
    """Finds conditions that are never true, and gives their rules' indexes. A plain `false` is taken to be meant."""
    checked, dead = context.checked, set()
    world = World(context.logic)
    search = SolverSearch(world)
    faulty = {each.item for each in checked.errors}
    sound = (at for at, each in enumerate(checked.agenda) if ("rule", each.index) not in faulty and not each.rule.table)
    positions = (at for at in sound if not isinstance(checked.agenda[at].condition, Constant))

    def can_give(rule: CheckedRule, result: bool) -> bool | None:
        world.sampled.clear()
        truth = SymbolicRun(world, checked, []).test(rule)
        can_be = search.can_be(truth if result else world.logic.negated(truth))
        return _can_give(context, rule, result) if can_be and world.sampled else can_be

    for rule, position in context.rules_within_budget("never-true", positions):
        for result in (True, False) if rule.otherwise.actions else (True,):
            words = f"{str(result).lower()}, whatever the facts, so its {'Then' if result else 'Else'} never runs"
            can_be = context.verdicts.answer(("can give", result), [position], partial(can_give, rule, result))
            if can_be is None:
                context.not_checked("never-true", [rule])
            elif not can_be:
                context.report("never-true", [rule], f"This condition is never {words}.")
                dead.add(rule.index)
    for index, condition in enumerate(() if context.is_inference else checked.conditions):
        if condition is None or isinstance(condition, Constant):
            continue
        if search.is_impossible(SymbolicRun(world, checked, []).condition(condition)):
            message = "This condition is never true, whatever the facts."
            names = (checked.ruleset.conditions[index].name,)
            context.findings.append(Finding("never-true", message, (("condition", index),), names))
    return dead


def _can_give(context: CheckContext, rule: CheckedRule, result: bool) -> bool | None:
    """Whether a condition can have that result, when it has calls that z3 takes to give anything at all."""
    logic, run = context.logic, SymbolicRun(World(context.logic), context.checked, [])
    goal = logic.all_of(logic.apply(run.test(rule), "==", result), *known_results(run.world))
    if run.search.can_be(logic.all_of(goal, tried_out(run.world))):
        return True
    return False if run.search.is_impossible(goal) else None


def check_hidden_rules(context: CheckContext, dead: set[int]) -> None:
    if context.is_inference:
        _check_hidden_in_memory(context, dead)
        return
    repeating = sum(1 << each for each in repeatable_positions(context.agenda))
    positions = [at for at, each in enumerate(context.agenda) if each.index not in dead and each.then.actions]
    rivalled = [each for each in paced(positions) if not context.agenda[each].rule.table and _rivals(context, each)]
    groups = {rivalled[at]: rivalled[at : at + _GROUP] for at in range(0, len(rivalled), _GROUP)}
    firing: set[int] = set()
    sieve = _Sieve(context)
    unseen = []
    for rule, position in context.rules_within_budget("hidden", positions):
        if group := [each for each in groups.get(position, ()) if context.agenda[each].index not in firing][1:]:
            _fire_together(context, context.alone(position, *group), [position, *group], firing)
        is_overwritten = _is_overwritten(context, sieve, position, repeating)
        if not is_overwritten and rule.index not in firing and _rivals(context, position):
            run = context.leading_to(position)
            context.example(run, run.gave(rule), partial(_fires, context, rule, firing))
            unseen.append((rule, position))
    for rule, position in context.within_budget("hidden", (each for each in unseen if each[0].index not in firing)):
        whole = context.whole if context.can_run_whole else None
        can_fire = whole.search.can_be(whole.gave(rule), roughly=True) if whole else None
        if can_fire is False and context.is_followed_to_the_end:
            _report_unreached(context, position, _rivals(context, position))
        elif not can_fire:
            context.not_checked("hidden", [rule])


def _check_hidden_in_memory(context: CheckContext, dead: set[int]) -> None:
    """Finds hidden rules in inference mode, among those on one fact each whose conditions no rule can change."""
    agenda, effects = context.agenda, context.effects
    steady: dict[Type, int] = defaultdict(int)
    retracted: set[Type] = set()
    sieve = _Sieve(context)
    for position, (rule, effect) in enumerate(zip(agenda, effects.of, strict=True)):
        members = {each.member for each in find_all(Field, [rule.condition])}
        may_change = members & effects.set_members or any(find_all(Aggregate, [rule.condition]))
        is_plain = not (effect.calls_out or rule.otherwise.actions or rule.rule.once or rule.rule.table)
        if len(rule.slots) == 1 and is_plain and not may_change and rule.index not in dead:
            steady[rule.slots[0].type] |= 1 << position
        elif effect.slots & retracted and rule.index not in dead:
            context.not_checked("hidden", [rule])
        retracted |= effect.retracts
    cases = ((agenda[at], (at, alike)) for alike in steady.values() for at in positions_in(alike))
    for _, (position, alike) in context.within_budget("hidden", cases):
        rivals = alike & effects.retracting & effects.compatible_with(position) & ((1 << position) - 1)
        if rivals and _is_kept_from_firing(context, positions_in(rivals)[:_MOST_RIVALS], position):
            _report_unreached(context, position, rivals)
        elif not effects.retracting and not effects.of[position].sets.keys() & effects.readers.keys():
            _is_overwritten(context, sieve, position, ~alike & effects.setting(effects.of[position].sets), among=alike)


def _is_kept_from_firing(context: CheckContext, rivals: list[int], position: int) -> bool:
    run = context.alone(*rivals, position)
    return run.search.is_impossible(run.gave(context.agenda[position]))


def _fires(context: CheckContext, rule: CheckedRule, firing: set[int], facts: Facts) -> bool:
    """Whether the rule fires on the facts. All that do are noted, as one run answers for many."""
    firing.update(index for index, result in context.replay(facts).branches if result)
    return rule.index in firing


def _fire_together(context: CheckContext, run: SymbolicRun, positions: list[int], firing: set[int]) -> None:
    """Tries facts on which all these rules should fire, or else half of them, to spare each a search of its own."""
    rules = [context.agenda[each] for each in positions]
    if (facts := context.examples.any_facts(run, run.logic.all_of(*map(run.gave, rules)))) is not None:
        _fires(context, rules[0], firing, facts)
    elif (half := len(positions) // 2) > 1:
        _fire_together(context, run, positions[:half], firing)
        _fire_together(context, run, positions[half:], firing)


def _rivals(context: CheckContext, position: int) -> int:
    """Earlier rules that may halt the run, or change what this one tests."""
    effects, condition = context.effects, context.agenda[position].condition
    if isinstance(condition, Constant) and not condition.value:
        return 0
    halting = effects.halting and effects.halting & effects.compatible_with(position)
    return (halting | effects.setting(effects.of[position].tests)) & ((1 << position) - 1)


def _report_unreached(context: CheckContext, position: int, rivals: int) -> None:
    effects, agenda = context.effects, context.agenda
    rule = agenda[position]
    alone = {each: context.alone(each, position) for each in positions_in(rivals)[-_MOST_RIVALS:]}
    enough = [each for each, run in alone.items() if run.search.is_impossible(run.gave(rule))]
    culprits = enough[:1] or [*alone]
    otherwise = "retracted its fact" if context.is_inference else "made its condition false"
    cause = "halted the run" if all(effects.of[each].halts for each in culprits) else otherwise
    names = listed(named(agenda[each]) for each in culprits)
    message = f"{named(rule)} never fires: by its turn, {names} {'has' if len(culprits) == 1 else 'have'} {cause}."
    run = context.alone(position)
    example = context.example(run, run.gave(rule), lambda facts: _passes_over(context, rule, facts))
    context.report("hidden", [rule, *(agenda[each] for each in culprits)], message, example)


def _passes_over(context: CheckContext, rule: CheckedRule, facts: Facts) -> bool:
    ending = context.replay(facts)
    return not ending.error and not ending.branches[rule.index, True]


class _Sieve:
    """Tells which later rules need not fire when a rule does, without a run of each pair.

    They read nothing that it sets, so each is translated once, by itself, and one query mostly answers for them all.
    """

    def __init__(self, context: CheckContext) -> None:
        self._context, self._search = context, SolverSearch(World(context.logic))
        self._outcomes = cache(self._outcomes_of)

    def _outcomes_of(self, position: int) -> dict[bool, Truth]:
        """That the rule fires, and that it does not, each without failing."""
        logic, run = self._context.logic, self._context.alone(position)
        is_sound = logic.unless(logic.all_of(*run.world.certain, *run.world.exact), run.failed)
        fires = run.gave(self._context.agenda[position])
        return {True: logic.all_of(is_sound, fires), False: logic.unless(is_sound, fires)}

    def _can_fire_without(self, position: int, others: list[int]) -> bool:
        quiet = (self._outcomes(each)[False] for each in others)
        return bool(self._search.can_be(self._context.logic.all_of(self._outcomes(position)[True], *quiet)))

    def _suspects(self, position: int, others: list[int]) -> list[bool]:
        if self._can_fire_without(position, others):
            return [False] * len(others)
        half = len(others) // 2
        return self._suspects(position, others[:half]) + self._suspects(position, others[half:]) if half else [True]

    def may_follow(self, position: int, others: list[int]) -> Iterator[int]:
        """Those of the others that may fire whenever this rule does."""
        ask = partial(self._suspects, position, others)
        return compress(others, others and self._context.verdicts.answer("follows", (position, *others), ask))


def _is_overwritten(context: CheckContext, sieve: _Sieve, position: int, repeating: int, among: int = -1) -> bool:
    rule, logic = context.agenda[position], context.logic
    others = [each for each in _overwriters(context, position, repeating) if among >> each & 1]
    for later in paced(sieve.may_follow(position, others)):
        other, run = context.agenda[later], context.alone(position, later)
        if run.search.is_impossible(logic.unless(fires := run.gave(rule), logic.any_of(run.gave(other), run.failed))):
            members = listed(map(shown, sorted(context.effects.of[position].sets)))
            message = (
                f"{named(rule)} has no effect: whenever it fires, {named(other)} follows and sets {members} again."
            )
            example = context.example(run, fires, lambda facts: context.replay(facts).branches[rule.index, True])
            context.report("hidden", [rule, other], message, example)
            return True
    return False


def _overwriters(context: CheckContext, position: int, repeating: int) -> Iterator[int]:
    """Later rules that set all that this one does, before anything can have seen it or changed their conditions."""
    effects, agenda = context.effects, context.agenda
    rule, effect = agenda[position], effects.of[position]
    only_sets = all(map(_member_set_by, rule.then.actions))
    if rule.otherwise.actions or effect.calls_out or not only_sets or repeating >> position & 1:
        return
    found = effects.compatible_with(position) & -(2 << position)
    for path in effect.sets:
        found &= effects.setters[path]
    for later in positions_in(found)[:_MOST_RIVALS] if effect.sets else ():
        other = effects.of[later]
        between = ((2 << later) - 1) & (repeating | -(2 << position))
        in_the_way = effects.halting | effects.calling_out | effects.setting(other.tests)
        is_unseen = not between & (effects.reading(effect.sets) | in_the_way & ~(1 << later))
        is_replaced = all(other.sets[each] is not ADDS for each in effect.sets)
        always_sets = {*filter(None, map(_member_set_by, agenda[later].then.actions))}
        if is_unseen and is_replaced and not other.calls_out and len(always_sets) == len(other.sets):
            yield later


def _member_set_by(action: Typed) -> FactMember | None:
    return action.target.member if isinstance(action, Store) and isinstance(action.target, Field) else None
