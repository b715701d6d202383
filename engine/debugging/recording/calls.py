"""The methods outside the rules that they call, and whether a call has the arguments that a scenario names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from engine.facts.json_codec import json_text, json_value, parse_json
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.language.queries import call_name, calls_host, find_all, unconverted
from engine.language.syntax.calls import ANY, CallPattern
from engine.language.typed import ApplyRows, ColumnActions, Invoke, Typed
from engine.model.errors import FactError, FileError
from engine.model.types import OBJECT, UNKNOWN, NodeFact, Ref, Type
from engine.model.words import counted, shortened

Arguments: TypeAlias = tuple[Any, ...]  # as JSON has them. ABSENT is one that JSON cannot hold, or `any` in a pattern

_LONGEST_SHOWN = 60


@dataclass(slots=True)
class CalledMethod:
    """A method of a host, or one that is missing, with the places that call it."""

    name: str
    calls: list[Invoke] = field(default_factory=list)
    is_action: bool = False  # somewhere it is called for what it does
    is_used: bool = False  # somewhere its result is used

    @property
    def forms(self) -> dict[int, Invoke]:
        """A call for each number of arguments."""
        return {len(each.arguments): each for each in reversed(self.calls)}

    def argument_type(self, count: int, position: int) -> Type:
        """The type of an argument, if all the calls with that many agree on it."""
        given = (each.arguments[position] for each in self.calls if len(each.arguments) == count)
        found = {unconverted(each).type if each.type in (OBJECT, UNKNOWN) else each.type for each in given}
        return found.pop() if len(found) == 1 else UNKNOWN

    def wanted(self, pattern: CallPattern) -> Arguments | None:
        """The values of a pattern's arguments. Raises FactError if no call could have them."""
        if pattern.arguments is None:
            return None
        if len(pattern.arguments) not in self.forms:
            counts = " or ".join(counted(each, "argument") for each in sorted(self.forms))
            raise FactError(f"The rules call {self.name} with {counts}, and not {len(pattern.arguments)}.")
        try:
            return tuple(ABSENT if each == ANY else parse_json(each) for each in pattern.arguments)
        except FileError:
            advice = 'Write each as "text", 12.5, true, null or any.'
            raise FactError(f"The arguments of {pattern.text} cannot be read. {advice}") from None


@lru_cache(maxsize=4)
def called_methods(checked: Checked) -> dict[str, CalledMethod]:
    """The methods that the active rules and the named conditions call, by name."""
    found: dict[str, CalledMethod] = {}
    actions = {*_plain_actions(each for rule in checked.agenda for each in rule.actions)}
    for call in filter(calls_host, reversed([*find_all(Invoke, checked.all_nodes)])):
        method = found.setdefault(name := call_name(call), CalledMethod(name))
        method.calls.append(call)
        method.is_action |= call in actions
        method.is_used |= call not in actions
    return found


def _plain_actions(actions: Iterable[Typed]) -> Iterator[Typed]:
    for each in actions:
        yield from _plain_actions(each.parts()) if isinstance(each, ApplyRows | ColumnActions) else (each,)


def plain_argument(value: Any) -> Any:
    """An argument as JSON has it."""
    with suppress(FactError):  # it refers to itself
        if not isinstance(value, NodeFact):
            return json_value(value.value if isinstance(value, Ref) else value, UNKNOWN)
    return ABSENT


def fits(wanted: Any, given: Any) -> bool:
    """Whether a value, or all the arguments, are as a pattern has them. A fact need only have the members named."""
    match wanted:
        case tuple() | list():
            return isinstance(given, tuple | list) and len(given) == len(wanted) and all(map(fits, wanted, given))
        case dict():
            return isinstance(given, dict) and all(fits(each, given.get(name, ABSENT)) for name, each in wanted.items())
        case str():
            return given in (wanted, f"{wanted}T00:00:00")
        case bool() | None:
            return wanted is given
    is_number = type(given) in (int, float, Decimal)
    return wanted is ABSENT or (is_number and Decimal(str(wanted)) == Decimal(str(given)))


def argument_texts(arguments: Arguments) -> list[str]:
    """The arguments as a pattern has them. A fact or a list becomes `any`."""
    return [json_text(e) if isinstance(e, str | int | float | Decimal | None) else ANY for e in arguments]


def arguments_words(arguments: Sequence[Any], longest: int = _LONGEST_SHOWN) -> str:
    texts = ("…" if each is ABSENT else shortened(json_text(each), longest) for each in arguments)
    return f"({', '.join(texts)})"
