"""What a recorded run came to: the values that its rules set, the most final first, and how to show each."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from engine.background import give_way, paced
from engine.debugging.changes import Items, Path, SampledSize, value_in
from engine.debugging.explaining.replay import Replayer, fields_of
from engine.debugging.timeline import Timeline
from engine.facts.display import display_text, exact_text, is_rounded
from engine.facts.values import ABSENT
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import collection_changed_by, find_all, member_path
from engine.model.errors import RuleError
from engine.model.types import DATETIME, UNKNOWN, FactMember, FactType, ListType, MapType, Type, without_null

if TYPE_CHECKING:
    from engine.debugging.recording.stand_ins import Answers
    from engine.execution.loading import RuleSource


@dataclass(frozen=True, slots=True)
class FactPlace:
    """The type of a place in the facts, with the member that it is or lies in."""

    type: Type = UNKNOWN
    member: FactMember | None = None

    @property
    def shown(self) -> str:
        return self.member.shown if self.member else ""


@dataclass(frozen=True, slots=True)
class FinalValue:
    """A result of a run. Unless it `is_set`, rules could have set it, and none did."""

    path: Path
    value: Any  # ABSENT for a fact that was retracted
    start: Any  # before the first step
    is_set: bool
    fact: str = ""  # in inference mode, the type of the fact that the path starts with
    is_document: bool = False  # its value is XML text

    def place(self, checked: Checked) -> FactPlace:
        return _place(checked, self.fact, self.path)


@dataclass(frozen=True, slots=True)
class RunOutcome:
    """What a run came to, as plain data that can cross between processes. It has no values if it did not end."""

    values: Sequence[FinalValue] | None = None  # the most final first
    rows: Mapping[int, frozenset[int]] = field(default_factory=dict)  # that acted, by the index of their table
    error: RuleError | None = None
    has_started: bool = True  # False if the error struck before the first step
    idle: frozenset[int] = frozenset()  # the indexes of the formulas with effective dates that did not act


class _Patience:
    """Asks a run to stop once it has taken too long. Each time that it is asked, the run can be paused."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._until = seconds, 0.0

    def is_set(self) -> bool:
        give_way()
        self._until = self._until or time.thread_time() + self._seconds  # compiling does not count
        return time.thread_time() > self._until


def outcome_of(
    checked: Checked, facts: dict[str, Any], answers: Answers, seconds: float, source: RuleSource | None = None
) -> RunOutcome:
    """Runs a copy of the facts, and gives up after so many seconds of processor time."""
    from engine.debugging.recording.recorders import record  # showing a value needs no compiler

    try:
        timeline = record(checked, facts, _Patience(seconds), source, answers=answers)
    except RuleError as error:
        return RunOutcome(error=error, has_started=False)
    if timeline.error or timeline.was_cancelled:
        return RunOutcome(error=timeline.error)
    rows = {}
    for rule in checked.tables:
        steps = timeline.steps_of(rule) if timeline.is_inference else timeline.steps_of(rule)[-1:]
        rows[rule] = frozenset(row for each in steps for row in timeline.steps[each - 1].rows)
    dated = (each for each in checked.periods if checked.ruleset.rules[each].is_formula)
    idle = (each for each in dated if not any(timeline.steps[at - 1].result for at in timeline.steps_of(each)))
    return RunOutcome(_final_values(timeline), rows, idle=frozenset(idle))


def _fact_of(timeline: Timeline, path: Path) -> str:
    return next((each.types[0] for each in timeline.lifetimes_labelled(str(path[0]))), "")


def place_at(timeline: Timeline, path: Path) -> FactPlace:
    return _place(timeline.checked, _fact_of(timeline, path), path)


def _place(checked: Checked, fact: str, path: Path) -> FactPlace:
    place = FactPlace(checked.root)
    if checked.scope.has_working_memory:
        place, path = FactPlace(checked.fact_types.get(fact) or checked.scope.find(fact) or UNKNOWN), path[1:]
    for step in path:
        match without_null(place.type):
            case FactType(members=members) if step in members:
                place = FactPlace(members[str(step)].type, members[str(step)])
            case ListType(item=item) | MapType(value=item):
                place = FactPlace(item, place.member)
            case _:
                return FactPlace()
    return place


def words_at(timeline: Timeline, path: Path | None, value: Any, *, may_round: bool = False) -> str:
    """A single value by the format of its member, or "" if it has none and is no date. Rounding is marked with ≈."""
    place = place_at(timeline, path) if path else FactPlace()
    is_single = not isinstance(value, SampledSize | dict | Items) and value is not ABSENT
    if not (is_single and (place.shown or without_null(place.type) is DATETIME)):
        return ""
    if may_round and is_rounded(value, place.type, place.shown):
        return f"≈ {display_text(value, place.type, place.shown)}"
    return exact_text(value, place.type, place.shown)


def _targets(checked: Checked, rule: CheckedRule) -> Iterator[typed.Field]:
    """The members that a rule sets, and the lists and maps that it changes."""
    table = checked.tables.get(rule.index)
    targets = [each.value for each in table.columns if each.part == "then"] if table else []
    for action in () if table else (*rule.then.actions, *rule.otherwise.actions):
        if isinstance(action, typed.Store):
            targets.append(action.target.target if isinstance(action.target, typed.Invoke) else action.target)
        elif collection := collection_changed_by(action):
            targets.append(collection)
    return (each for each in targets if isinstance(each, typed.Field))


def result_paths(checked: Checked) -> list[Path]:
    """The places in the root fact that some rule can set. Inference mode has none."""
    rules = () if checked.scope.has_working_memory else paced(checked.agenda)
    fields = {each.member: each for rule in rules for each in _targets(checked, rule)}
    return [*filter(None, map(member_path, fields.values()))]


@lru_cache(maxsize=1)
def _distances(checked: Checked) -> Mapping[FactMember, int]:
    """How many rules lie between a member and one that no other rule reads. Those themselves are left out."""
    inputs: dict[FactMember, set[FactMember]] = defaultdict(set)
    for rule in paced(checked.agenda):
        own = {each.member for each in _targets(checked, rule)}
        read = {each.member for each in find_all(typed.Field, rule.nodes)} - own
        for member in own:
            inputs[member] |= read
    seen = inputs.keys() - set().union(*inputs.values())
    distances: dict[FactMember, int] = {}
    level, distance = set(seen), 0
    while level := {each for member in level for each in inputs.get(member, ())} - seen:
        distance += 1
        seen |= level
        distances |= dict.fromkeys(level, distance)
    return distances


def ranked_places(timeline: Timeline) -> dict[Path, int]:
    """The places of a run's results, the most final first, each with the moment at which it was first set, or 0."""
    moments = timeline.places_set()
    for path in result_paths(timeline.checked):
        moments.setdefault(path, (0, 0))
    outer = {path for path, (first, _) in moments.items() if first}
    around = {path[:size] for path in outer for size in range(1, len(path))}
    distances = _distances(timeline.checked)

    def rank(path: Path) -> tuple[bool, int, int]:
        member, last = place_at(timeline, path).member, moments[path][1]
        is_document = len(path) == 1 and timeline.is_document(str(path[0]))
        return is_document, (distances.get(member, 0) if member else 0) + (not last), -last

    own = (each for each in moments if outer.isdisjoint(each[:size] for size in range(1, len(each))))
    return {each: moments[each][0] for each in sorted((e for e in own if e in outer or e not in around), key=rank)}


def _final_values(timeline: Timeline) -> list[FinalValue]:
    @cache
    def fields(step: int, label: str) -> dict[str, Any]:
        return fields_of(replays[step], label)

    def value_at(path: Path, step: int) -> Any:
        if timeline.root_document not in ("", path[0]):
            return value_in(fields(step, timeline.root_document), path)
        if timeline.document_of(label := str(path[0])):
            return value_in(fields(step, label), path[1:])
        return timeline.value_at(path, step)

    replays = {each: Replayer(timeline, each) for each in (0, len(timeline.steps))}
    values = []
    for path, first in paced(ranked_places(timeline).items()):
        start, value = value_at(path, 0), value_at(path, len(timeline.steps))
        is_document = len(path) == 1 and timeline.is_document(str(path[0]))
        if not (timeline.is_inference and value is start is ABSENT):  # or it came and went
            values.append(FinalValue(path, value, start, bool(first), _fact_of(timeline, path), is_document))
    return values
