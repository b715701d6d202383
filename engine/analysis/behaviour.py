"""Whether two versions of a ruleset do the same, worked out without any data."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain, product
from typing import TypeAlias

from engine.analysis.equivalence import Behaviour, TreeShapes, changed_settings, fact_members, types_used
from engine.analysis.solver.examples import ExampleBuilder, ExampleResult, ExampleRunner, Facts, difference_words
from engine.analysis.solver.formulas import Encoder, Path, Truth, is_text, sort_of
from engine.analysis.solver.process import SolverStuckError, with_watchdog
from engine.analysis.solver.runs import Entry, SymbolicRun, ends_differ, size_of
from engine.analysis.solver.state import SHORT_LIST, World
from engine.analysis.solver.translation import MISSING
from engine.analysis.wording import listed
from engine.background import paced
from engine.debugging.changes import path_words, value_in
from engine.facts.json_codec import parse_facts
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked, check
from engine.language.syntax.parser import parse_actions
from engine.language.type_traversal import is_unsettled
from engine.library.dates import in_zone
from engine.model import types
from engine.model.documents import Rule
from engine.model.errors import RuleError
from engine.model.types import NO_DEFAULT, EnumType, FactMember, ListType, Type, without_null

Callees: TypeAlias = Mapping[str, Checked | None]

_TOO_HARD = "the calculations are beyond the solver"
_OTHER_TYPES = "the types of the facts have changed"
_SECONDS = 5  # for one way of looking
_LONG_LIST = 6  # items
_MOST_RULES = 10  # that changed, around which an example is sought
_LARGEST_STRICT = 300  # rules and rows, for a proof to be tried without its assumptions
_ALL_GIVEN = "the facts give every member that has no default"
_FOLLOWED = ("mode", "limit")  # the settings whose effect the solver works out
_BINARY = {types.DOUBLE, types.FLOAT}
_NOT_FINITE = ["NaN", "Infinity", "-Infinity"]
_WITH_OFFSETS = ["2025-01-01T23:30:00Z", "2025-07-01T00:30:00Z"]
_AT_THE_EDGE = [ABSENT, None, 2**31, Decimal("0.5")]


def compare_behaviour(old: Sequence[Checked], new: Sequence[Checked], *callees: Callees) -> Behaviour:
    """Compares two documents' rulesets. "same" is a proof, and "different" has facts that were run through both.

    `callees` has, for each side, what `callees_of` gives. Without it, `Run` names one of that side's rulesets.
    """
    callees = callees or tuple({each.ruleset.name: each for each in side} for side in (old, new))
    try:
        return with_watchdog(lambda: _together(_of_documents(old, new, callees)))
    except SolverStuckError:
        return _undecided(_TOO_HARD)


def _of_documents(old: Sequence[Checked], new: Sequence[Checked], callees: Sequence[Callees]) -> Iterator[Behaviour]:
    former, latter = _by_label(old), _by_label(new)
    pairs = [(former[label], each) for label, each in latter.items() if label in former]
    pairs = [(old[0], new[0])] if len(old) == len(new) == 1 else pairs
    if not len(old) == len(new) == len(pairs):
        yield _undecided("not every ruleset has a namesake")
    for before, after in pairs:
        # Where the zones differ nothing is proved of times, and each version runs the examples in its own.
        zone = after.ruleset.timezone if after.ruleset.timezone == before.ruleset.timezone else ""
        found = in_zone(zone, _of_rulesets)(before, after, callees)
        words = f"“{after.ruleset.name}”: {found.words}" if len(new) > 1 else found.words
        yield found if found.verdict == "same" else replace(found, words=words, ruleset=after.ruleset.name)


def _by_label(rulesets: Sequence[Checked]) -> dict[tuple[str, str], Checked]:
    """The rulesets by name and, only where it tells namesakes apart, by version."""
    counts = Counter(each.ruleset.name for each in rulesets)
    return {(e.ruleset.name, e.ruleset.version if counts[e.ruleset.name] > 1 else ""): e for e in rulesets}


def _of_rulesets(old: Checked, new: Checked, callees: Sequence[Callees]) -> Behaviour:
    comparison = _Comparison(old, new, callees)
    if old.errors or new.errors:
        shapes = comparison.shapes
        if len({(shapes(each.ruleset), shapes.of_types(each)) for each in (old, new)}) == 1:
            return comparison.of_callees()
        return _undecided(f"the {'older' if old.errors else 'newer'} version has errors")
    if old.scope.has_working_memory != new.scope.has_working_memory:
        return _undecided("only one of them is in inference mode, so they take different facts")
    return _together(chain([comparison.verdict()], _of_conditions(old, new, comparison)))


def _of_conditions(old: Checked, new: Checked, whole: _Comparison) -> Iterator[Behaviour]:
    named = [{each.name: at for at, each in enumerate(checked.ruleset.conditions)} for checked in (old, new)]
    if named[0].keys() != named[1].keys():
        yield _undecided("not every named condition has a namesake")
    for name in filter(named[0].__contains__, named[1]):
        sides = [(checked, each[name]) for checked, each in zip((old, new), named, strict=True)]
        trees = {whole.shapes((checked.conditions[at], checked.slots.get(("condition", at)))) for checked, at in sides}
        if len(trees) > 1 or changed_settings(old, new):
            found = _Comparison(_halting_if(*sides[0]), _halting_if(*sides[1]), ({}, {})).verdict()
            is_different = found.verdict == "different"
            yield replace(found, words=f"The condition “{name}” can give another answer.") if is_different else found


def _halting_if(checked: Checked, index: int) -> Checked:
    """A named condition as the only rule that is on. The others still have their say in undeclared types."""
    ruleset = checked.ruleset
    name = max((each.name for each in ruleset.rules), key=len, default="") + "?"
    rule = Rule(name, ruleset.conditions[index].condition, parse_actions("Halt"))
    rules = (*(replace(each, active=False) for each in ruleset.rules), rule)
    return check(replace(ruleset, rules=rules), checked.scope.given_schema)


class _Comparison:
    def __init__(self, old: Checked, new: Checked, callees: Sequence[Callees]) -> None:
        self._versions, self._callees = (old, new), callees
        self.shapes, self.settings = TreeShapes(), _bearing_settings(old, new)
        self._logic = Encoder()
        self._replays = ExampleRunner(old, callees[0]), ExampleRunner(new, callees[1])
        self._examples = ExampleBuilder(old, new)
        sorts = [{(e.name, sort_of(e.type), is_text(e.type)) for e in fact_members(one)} for one in (old, new)]
        names = [{name for name, *_ in each} for each in (sorts[0] - sorts[1], sorts[1] - sorts[0])]
        self._can_share_inputs = not names[0] & names[1]

    def verdict(self) -> Behaviour:
        old, new = self._versions
        of_callees = self.of_callees()
        if of_callees.verdict == "same" and self._are_alike(old, new):
            return of_callees
        marks = [*map(self.shapes.of_rules, self._versions)]
        changed = [name for name in marks[1] | marks[0] if marks[0].get(name) != marks[1].get(name)]
        changed = (changed or [*marks[1]])[:_MOST_RULES]  # then the types have, or a setting, or the order
        if found := self.shown_by(chain(self.near(changed), _test_facts(old, new))):
            return found
        if of_callees.verdict != "same":
            found = of_callees
        elif new.scope.has_working_memory:
            found = _undecided("in inference mode no search can cover all facts")
        else:
            found = self.in_full()
        if found.verdict != "undecided":
            return found
        further = chain(self.elsewhere(changed), self.around(changed), self.near(changed, _LONG_LIST))
        return self.shown_by(further) or self.shown_by(self.retyped(changed), _only_one_takes) or found

    def _are_alike(self, old: Checked, new: Checked) -> bool:
        shapes = {((*self.shapes.of_rules(each).values(),), self.shapes.of_types(each)) for each in (old, new)}
        return len(shapes) == 1 and not _bearing_settings(old, new)

    def of_callees(self) -> Behaviour:
        names, assumed = [*self._versions[1].callees], []
        for name in names:  # which grows
            if not any(name in each for each in self._callees):
                assumed.append(f"both run the same “{name}”")
                continue
            old, new = (each.get(name) for each in self._callees)
            if (old or new) and not (old and new and self._are_alike(old, new) and not (old.errors or new.errors)):
                return _undecided(f"“{name}”, which it runs, has changed")
            names += [each for each in (new.callees if new else ()) if each not in names]
        return _same_assuming(assumed)

    def shown_by(
        self, examples: Iterable[Facts], differ: Callable[[ExampleResult, ExampleResult], bool] | None = None
    ) -> Behaviour | None:
        end = time.thread_time() + _SECONDS
        for facts in paced(examples):
            before, after = (each(facts) for each in self._replays)
            # The clock, for one, makes any two runs differ.
            if (differ or _differ)(before, after) and not _differ(before, self._replays[0](facts)):
                return Behaviour("different", f"Results differ: {difference_words(before, after)}.", facts)
            if time.thread_time() > end:
                break
        return None

    def near(self, names: Iterable[str], most_items: int = SHORT_LIST) -> Iterator[Facts]:
        """Facts on which one of these rules does something else by itself. Most changes are found so, and quickly."""
        logic, entries = self._logic, [*map(_entries, self._versions)]
        for name in names:
            runs = self._runs([[each[name]] if name in each else [] for each in entries], most_items)
            acts = [name in each and run.acted(each[name][1]) for run, each in zip(runs, entries, strict=True)]
            if self._can_share_inputs:
                yield from self._examples.candidates(runs[1], ends_differ(*runs))
            if self._can_share_inputs and runs[0].has_working_memory:
                yield from self._examples.candidates(runs[1], logic.unequal(acts[0], acts[1]))
            if runs[0].has_working_memory or not self._can_share_inputs:
                for run, goal in zip(runs, acts, strict=True):
                    yield from self._examples.candidates(run, goal)

    def _acting(self, names: Iterable[str]) -> Iterator[tuple[SymbolicRun, Truth]]:
        for name, checked in product(names, self._versions):
            if entry := _entries(checked).get(name):
                run = SymbolicRun(World(self._logic), checked, [entry], repeats=False)
                yield run, run.acted(entry[1])

    def around(self, names: Iterable[str]) -> Iterator[Facts]:
        return (facts for each in self._acting(names) for facts in self._examples.variants(*each))

    def elsewhere(self, names: Iterable[str]) -> Iterator[Facts]:
        """Facts whose times have an offset, which is how a zone shows."""
        for run, acts in self._acting(names) if "timezone" in self.settings else ():
            yield from self._altered(run, acts, partial(_is_of, {types.DATETIME}), _WITH_OFFSETS)

    def retyped(self, names: Iterable[str]) -> Iterator[Facts]:
        """Facts that may suit one version's declaration of a member, and not the other's."""
        old, new = ({*map(self.shapes, fact_members(each))} for each in self._versions)
        for run, acts in self._acting(names) if old != new else ():
            yield from self._altered(run, acts, lambda member: self.shapes(member) in old ^ new, _AT_THE_EDGE)

    def _altered(
        self, run: SymbolicRun, goal: Truth, is_chosen: Callable[[FactMember], bool], values: Sequence[object]
    ) -> Iterator[Facts]:
        """Facts on which the goal holds, with each chosen input in turn at values that no formula has."""
        paths = [path for path, each in run.world.inputs.items() if is_chosen(each.member)]
        for facts, path, value in product(self._examples.candidates(run, goal) if paths else (), paths, values):
            # In inference mode, a type's only fact stands by itself.
            is_only_fact = run.has_working_memory and value_in(facts, path[:2]) is ABSENT
            steps = path[:1] + path[2:-1] if is_only_fact else path[:-1]
            if isinstance(owner := value_in(altered := deepcopy(facts), steps), dict):
                owner[path[-1]] = value
                if value is ABSENT:
                    del owner[path[-1]]
                yield altered

    def _runs(
        self, entries: Sequence[list[Entry] | None], most_items: int = SHORT_LIST, *, is_strict: bool = False
    ) -> list[SymbolicRun]:
        shared = World(self._logic, most_items, is_strict=is_strict)
        return [
            SymbolicRun(shared if self._can_share_inputs else World(self._logic), checked, each, repeats=each is None)
            for checked, each in zip(self._versions, entries, strict=True)
        ]

    def _differ(self, old: SymbolicRun, new: SymbolicRun) -> Truth:
        logic = self._logic
        halts_alike = logic.any_of(old.failed, logic.apply(old.halted, "==", new.halted))
        return logic.any_of(ends_differ(old, new), logic.negated(halts_alike))

    def in_full(self) -> Behaviour:
        logic, (old, new) = self._logic, self._runs([None, None])
        if not self._can_share_inputs:
            examples = (facts for each in (old, new) for facts in self._examples.candidates(each, True))
            return self.shown_by(examples) or _undecided(_OTHER_TYPES)
        search, unsure = new.search, logic.any_of(old.unsure, new.unsure)
        goals = [e for e in (logic.unless(self._differ(old, new), unsure), unsure) if not search.is_impossible(e)]
        has_same_types = len({*map(self.shapes.of_types, self._versions)}) == 1
        settings = [each.replace("_", " ") for each in self.settings if each not in _FOLLOWED]
        if has_same_types and not goals and not settings:
            return self._on_strange_facts(old, new)
        examples = (facts for each in (*goals, True) for facts in self._examples.candidates(new, each))
        if found := self.shown_by(examples):
            return found
        if not has_same_types:
            return _undecided(_OTHER_TYPES)
        if settings:
            return _undecided(f"the search cannot follow a change of {listed(settings)}")
        if goals[-1] is not unsure:
            return _undecided(_TOO_HARD)
        if search.is_impossible(logic.any_of(old.lost, new.lost)):
            return _undecided("rules can repeat more often than the search follows them")
        return _undecided("the rules call code, or move facts about, in ways that cannot be followed")

    def _on_strange_facts(self, old: SymbolicRun, new: SymbolicRun) -> Behaviour:
        """After a proof: a difference on facts that it left out, or else the assumptions that it needs."""
        used = {each for one in self._versions for each in types_used(one)}
        if max(map(size_of, self._versions)) > _LARGEST_STRICT:
            enums = sorted((each for each in used if isinstance(each, EnumType)), key=str)
            found = _same_assuming([_ALL_GIVEN, *_assumption_words([*enums, *used & {types.DECIMAL}])])
        else:
            found = self._strictly()
        if found.verdict == "different":
            return found
        assumed = [*found.assumed, *_sharing_words(new.world, old.written | new.written)]
        if not used & _BINARY:
            return _same_assuming(assumed)
        goals, is_binary = [*new.met.values()][:_MOST_RULES], partial(_is_of, _BINARY)
        odd = (facts for each in goals for facts in self._altered(new, each, is_binary, _NOT_FINITE))
        return self.shown_by(odd) or _same_assuming([*assumed, "no number is NaN or infinite"])

    def _strictly(self) -> Behaviour:
        """The verdict in a strict world, less each assumption without which the proof still holds."""
        logic, (old, new) = self._logic, self._runs([None, None], is_strict=True)
        differs = logic.any_of(self._differ(old, new), old.unsure, new.unsure)
        usual = {subject: logic.all_of(*truths) for subject, truths in new.world.assumptions.items()}
        held, groups = [*usual], [[*usual]]
        for group in paced(groups):  # which grows
            rest = [each for each in held if each not in group]
            if new.search.is_impossible(logic.all_of(differs, *map(usual.get, rest))):
                held = rest
            elif half := len(group) // 2:
                groups += group[:half], group[half:]
        for subject in (each for each in held if isinstance(each, EnumType) or each in old.written | new.written):
            goal = logic.all_of(differs, *(truth for each, truth in usual.items() if each != subject))
            differ = partial(_only_one_sets, subject) if isinstance(subject, tuple) else None
            if found := self.shown_by(self._examples.candidates(new, goal), differ):
                return found
        return _same_assuming(_assumption_words(held))


def _same_assuming(assumptions: Iterable[str]) -> Behaviour:
    assumed = tuple(dict.fromkeys(assumptions))
    if not assumed:
        return Behaviour("same", "Both give the same results for any facts.")
    words = f"Both give the same results, assuming that {listed(assumed, len(assumed))}. Otherwise they may differ."
    return Behaviour("same", words, assumed=assumed)


def _undecided(cause: str) -> Behaviour:
    return Behaviour("undecided", f"No difference in results was found, but there may be one: {cause}.")


def _together(parts: Iterable[Behaviour]) -> Behaviour:
    """The first difference, or else the first that is undecided, or else all that was assumed."""
    found = []
    for each in parts:
        if each.verdict == "different":
            return each
        found.append(each)
    doubts = (each for each in found if each.verdict == "undecided")
    return next(doubts, None) or _same_assuming(words for each in found for words in each.assumed)


def _bearing_settings(old: Checked, new: Checked) -> list[str]:
    found = changed_settings(old, new)
    if "timezone" in found and not any(map(_may_read_times, (old, new))):
        found.remove("timezone")
    return found


def _may_read_times(checked: Checked) -> bool:
    """Whether the time zone can matter. A value whose type nothing settles may be a time too."""
    used = types_used(checked) - {checked.root}
    return bool(used & {types.DATETIME, types.OBJECT, types.UNKNOWN} or any(map(is_unsettled, used)) or checked.callees)


def _assumption_words(subjects: Collection[Hashable]) -> Iterator[str]:
    if members := [path_words(each) for each in subjects if isinstance(each, tuple)]:
        yield f"the facts give {listed(members)}" if len(members) < 6 else _ALL_GIVEN
    yield from (f"each {each} is one of its named values" for each in subjects if isinstance(each, EnumType))
    if types.DECIMAL in subjects:
        yield "no calculation needs more than 28 digits"


def _sharing_words(world: World, written: Iterable[Path]) -> Iterator[str]:
    """Assumptions that two paths are not one object, as formulas take for granted and a Python host need not."""
    for path, (other, each) in product(written, world.inputs.items()):
        own, member = world.inputs[path].member, each.member
        is_list = isinstance(own.type, ListType) and own.type == member.type
        if other != path and (other[-1] == path[-1] or (is_list and own.default is member.default is NO_DEFAULT)):
            places = (path, other) if is_list else (path[:-1], other[:-1])
            yield f"{' and '.join(sorted(path_words(e) if e else 'this' for e in places))} are not one object"


def _only_one_sets(path: Path, *endings: ExampleResult) -> bool:
    """Whether one run works out a member that the facts lack, and the other fails for the lack of it."""
    has_it = (not each.error and value_in(each.facts, path) is not ABSENT for each in endings)
    return any(has_it) and any(each.failure == MISSING for each in endings)


def _only_one_takes(*endings: ExampleResult) -> bool:
    is_refused = any(each.failure in (MISSING, "InvalidFact") for each in endings)
    return _differ(*endings) or (is_refused and not all(each.error for each in endings))


def _is_of(kinds: Container[Type], member: FactMember) -> bool:
    return without_null(member.type) in kinds


def _entries(checked: Checked) -> dict[str, Entry]:
    return {each.rule.name: (position, each) for position, each in enumerate(checked.agenda)}


def _differ(before: ExampleResult, after: ExampleResult) -> bool:
    return before.differs_from(after) or (not (before.error or after.error) and before.halted != after.halted)


def _test_facts(*versions: Checked) -> Iterator[Facts]:
    for given in dict.fromkeys(scenario.given for each in versions for scenario in each.ruleset.scenarios):
        with suppress(RuleError):
            yield parse_facts(given)
