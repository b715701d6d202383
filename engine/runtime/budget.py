"""Stops a run that goes round in circles, that pairs facts without end, or that its caller cancels."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from types import ModuleType
from typing import Any, Protocol, TypeVar

from engine.language.checking.rulesets import Branch, Checked
from engine.model.errors import Place, RunError

T = TypeVar("T")

DEFAULT_LIMIT = 65_536
MOST_MATCHES = 5_000_000  # that wait at once, which take about a gigabyte
MOST_HELD = 1_000_000_000  # characters and items, in the texts and lists of the facts that rules make
TRIES_PER_FIRING = 1_000  # combinations of facts that one rule may try, for each firing that a run may make
_CHECK_EVERY = 1024
_CANCEL_EVERY = 16  # in place of that, in a run that can be cancelled
_WATCHED = 512  # the last evaluations before the limit, which show the cycle
_NAMED = 12
_TIE = "Tie its facts together with a test such as `Line.Order == Order.Id`."
_LOOKS = 16  # at least so many while the facts grow to their limit


class Cancel(Protocol):
    """A signal that asks a run to stop, such as a `threading.Event`."""

    def is_set(self) -> bool: ...


def cancelled() -> RunError:
    return RunError("Cancelled", "The run was cancelled.")


def stop_if_cancelled(cancel: Cancel | None) -> None:
    if cancel is not None and cancel.is_set():
        raise cancelled()


_cancel: ContextVar[Cancel | None] = ContextVar("cancel", default=None)


def cancellable(cancel: Cancel | None, work: Callable[..., T], *arguments: Any) -> T:
    """Calls `work`, and lets `cancel` reach the loops inside it that go through `until_cancelled`."""
    if cancel is None:
        return work(*arguments)
    token = _cancel.set(cancel)
    try:
        return work(*arguments)
    finally:
        _cancel.reset(token)


def stop_if_run_cancelled() -> None:
    """Raises if the `cancellable` work that is under way has been cancelled."""
    stop_if_cancelled(_cancel.get())


def until_cancelled(items: Iterable[T]) -> Iterator[T]:
    cancel = _cancel.get()
    return iter(items) if cancel is None else _stopping(items, cancel)


def _stopping(items: Iterable[T], cancel: Cancel) -> Iterator[T]:
    for item in items:
        stop_if_cancelled(cancel)
        yield item


def first_check(checked: Checked, *, can_cancel: bool = False) -> int:
    """The number of repeats after which a run first needs its `Budget`."""
    every = _CANCEL_EVERY if can_cancel else _CHECK_EVERY
    return max(1, min(every, (checked.ruleset.limit or DEFAULT_LIMIT) - len(checked.agenda) - _WATCHED))


def budget_for_root(checked: Checked, repeatable: int, facts: Any, cancel: Cancel | None) -> Budget:
    """The budget of a run on a root fact. Rules walk a list by repeating, so each item earns a few turns."""
    allowance = 4 * min(repeatable, 64) * _count_items(facts) if checked.ruleset.limit is None else 0
    return Budget(checked, allowance, cancel)


class Budget:
    """Counts a long run against its limit, and names the loop. `allowance` is what the size of its input earns."""

    def __init__(self, checked: Checked, allowance: int, cancel: Cancel | None) -> None:
        self._checked = checked
        self._cancel = cancel
        self._recent: deque[int] = deque(maxlen=_WATCHED)
        self._limit = checked.ruleset.limit or max(DEFAULT_LIMIT, allowance, 4 * len(checked.agenda))

    def check(self, first_turns: int, repeats: int, position: int) -> int:
        """Called before the rule at `position` repeats. Gives the number of repeats at which to call again."""
        stop_if_cancelled(self._cancel)
        watch_from = self._limit - len(self._checked.agenda) - _WATCHED
        if repeats >= watch_from:
            self._recent.append(position)
        self.settle(first_turns + repeats)
        every = _CHECK_EVERY if self._cancel is None else _CANCEL_EVERY
        return max(repeats + 1, min(repeats + every, watch_from))

    def settle(self, evaluations: int) -> None:
        if evaluations > self._limit:
            raise self._loop()

    def _loop(self) -> RunError:
        checked = self._checked
        unit, way_out = "evaluations", "let a rule fire at most once"
        if checked.scope.has_working_memory:
            unit, way_out = "firings", "Update only the member that changed"
        problem = f"The run passed its limit of {self._limit:,} {unit}"
        more = "If the run is meant to be this long, raise `limit` in the ruleset's header."
        recent = sum(1 << each for each in set(self._recent))
        waking: dict[int, list[Branch]] = {}
        for position in sorted(set(self._recent)):
            rule = checked.agenda[position]
            if branches := [each for each in (rule.then, rule.otherwise) if each.wakes & recent]:
                waking[position] = branches
        if not waking and self._recent and checked.scope.has_working_memory:
            last = checked.agenda[self._recent[-1]].rule
            cause = f'"{last.name}" still had combinations of facts to fire for'
            return RunError(
                "Loop", f"{problem}: {cause}. {_TIE} {more}", Place(checked.places.file, last.line, rule=last.name)
            )
        if not waking:
            return RunError("Loop", f"{problem}. {more}", Place(checked.places.file))
        writes = tuple(path for branches in waking.values() for branch in branches for path in branch.writes)
        members = dict.fromkeys(member for position in waking for member in checked.through(writes, position))
        rules = [checked.agenda[position].rule for position in waking]
        names = _listed([f'"{rule.name}"' for rule in rules])
        cycle = f"{names} keeps waking itself" if len(rules) == 1 else f"{names} keep waking each other"
        through = f" through {_listed([*members])}" if members else ""
        remedy = f"Make a condition turn false, or {way_out}. {more}"
        place = Place(checked.places.file, rules[0].line, rule=rules[0].name)
        return RunError("Loop", f"{problem}: {cycle}{through}. {remedy}", place)


class FactGrowth:
    """Stops rules that keep asserting long texts or lists. It estimates from the newest facts, then counts."""

    def __init__(self, checked: Checked, count: int) -> None:
        self._checked, self._count = checked, count
        self._estimate = 0
        self._sample: dict[int, int] = {}

    def check(self, position: int, count: int, newest: Iterable[Any], facts: Iterable[Any]) -> int:
        """Called before the rule at `position` fires. Gives after how many more facts to call again."""
        before, self._sample = self._sample, _lengths(newest)
        longest = max((length for key, length in self._sample.items() if key not in before), default=0)
        self._estimate += longest * max(0, count - self._count)
        self._count = count
        if self._estimate > MOST_HELD:
            self._estimate = sum(_lengths(facts).values())
            if self._estimate > MOST_HELD:
                rule = self._checked.agenda[position].rule
                problem = f"The facts hold over {MOST_HELD:,} characters and list items, and rules keep adding to them."
                place = Place(self._checked.places.file, rule.line, rule=rule.name)
                raise RunError("OutOfMemory", f"{problem} Make a condition turn false sooner.", place)
        return 1 + MOST_HELD // (_LOOKS * longest + 1)


def _lengths(facts: Iterable[Any]) -> dict[int, int]:
    """Of the texts and lists in these facts' members, by id, so that one that they share counts once."""
    members = (each if type(each) is dict else getattr(each, "__dict__", {}) for each in facts)
    return {id(value): len(value) for each in members for value in each.values() if type(value) in (str, list)}


def check_matching(checked: Checked, allowance: int, tried: int, waiting: int) -> None:
    """Stops a rule that has tried too many combinations of facts, or whose matches would fill the memory."""
    firings = max(checked.ruleset.limit or 0, DEFAULT_LIMIT, allowance)
    more = "If the run is meant to be this large, raise `limit` in the ruleset's header."
    if waiting > (most := max(firings, MOST_MATCHES)):
        raise RunError("OutOfMemory", f"With this rule's, over {most:,} matches would wait at once. {_TIE} {more}")
    if tried > (most := firings * TRIES_PER_FIRING):
        raise RunError("Loop", f"This rule passed its limit of {most:,} combinations of facts. {_TIE} {more}")


def _listed(names: list[str]) -> str:
    if len(names) > _NAMED:
        return f"{', '.join(names[:_NAMED])} and {len(names) - _NAMED} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _count_items(facts: Any) -> int:
    """The items of all lists and maps in the facts."""
    count, seen, waiting = 0, set(), [facts]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or callable(value) or isinstance(value, ModuleType):
            continue
        seen.add(id(value))
        if isinstance(value, list | tuple | Mapping):
            count += len(value)
            waiting += value.values() if isinstance(value, Mapping) else value
        else:
            waiting += getattr(value, "__dict__", {}).values()
            waiting += [getattr(value, name, None) for name in getattr(value, "__slots__", ())]
    return count
