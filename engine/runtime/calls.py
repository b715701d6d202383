"""The parts of calls and operators that are too long to write inline."""

from __future__ import annotations

from collections.abc import Callable
from threading import get_ident
from typing import Any, NoReturn, TypeAlias

from engine.facts.values import MismatchError, converter
from engine.library.boxes import unboxed
from engine.library.errors import check_length
from engine.library.operators import ARITHMETIC, Operator
from engine.model.errors import RunError
from engine.model.types import Ref, Type
from engine.runtime.members import null_owner

# For each thread that is in a run, what to tell of each rule in which a whole number has wrapped around.
WrapLog: TypeAlias = dict[int, dict[str, str]]


def admitting(type_: Type, what: str) -> Callable[[Any], Any]:
    """Converts a value that comes from a host, or whose type nothing declares."""
    convert = converter(type_)

    def admit(value: Any) -> Any:
        try:
            return convert(value)
        except MismatchError as misfit:
            raise RunError("InvalidCast", f"{what} does not fit: {misfit}.") from None

    return admit


def unboxed_for_host(value: Any) -> Any:
    value = unboxed(value)
    if isinstance(value, list):
        value[:] = map(unboxed, value)
    return value


class Output(Ref):
    """An `out` or `ref` argument, which knows where its value goes."""

    __slots__ = ("_convert", "_place", "_store")

    def __init__(
        self, load: Callable[..., Any], store: Callable[..., None], convert: Callable[[Any], Any], *place: Any
    ) -> None:
        super().__init__(load(*place))
        self._store, self._convert, self._place = store, convert, place

    def commit(self) -> None:
        self._store(*self._place, self._convert(self.value))


def call_with_outputs(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    for each in arguments:
        if isinstance(each, Output):
            each.commit()
    return result


def on_owner(name: str, function: Callable[..., Any], owner: Any, *arguments: Any) -> Any:
    """Notices a null owner only after the arguments have been worked out, as WF's assignments do."""
    return null_owner(name) if owner is None else function(owner, *arguments)


def sized_array(filler: Any, size: int, items: list[Any]) -> list[Any]:
    if size < len(items):
        raise RunError("ArgumentOutOfRange", f"An array of {len(items)} given values cannot have the size {size}.")
    check_length(size)
    return items + [filler] * (size - len(items))


def three_valued(decisive: bool, left: bool | None, right: bool | None) -> bool | None:
    """`&` (which false decides) or `|` (which true decides), where a side is null."""
    return decisive if decisive in (left, right) else None


def null_condition() -> NoReturn:
    raise RunError("InvalidCast", "The condition is null, neither true nor false. Add == true.")


def noting_wrap(log: WrapLog, rule: str, symbol: str, operator: Operator, left: int, right: int) -> int:
    """Applies a whole-number operator, and logs the rule's first result that wraps around."""
    result: int = operator.call(left, right)
    if result != (exact := ARITHMETIC[symbol](left, right)):
        words = f"{left} {symbol} {right} is {exact}, which is outside the range of {operator.returns}"
        log.setdefault(get_ident(), {}).setdefault(rule, f'Rule "{rule}": {words}, so it wrapped around to {result}.')
    return result
