"""Background work: running a call on a thread of its own, and pausing or cancelling long work between its items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")

# Whoever starts long work may set this. It is called before each item, and waits to pause the work or raises to end it.
between_items: ContextVar[Callable[[], None] | None] = ContextVar("between_items", default=None)


def in_thread(work: Callable[[], T], *, name: str | None = None, inherits_context: bool = False) -> Future[T]:
    """Runs `work` on a daemon thread, which unlike an executor's lets the process end while abandoned work goes on.

    With `inherits_context` it sees the caller's context variables, and so is paused and cancelled as the caller is.
    """
    from concurrent.futures import Future  # not at start-up, which every command pays for

    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=partial(copy_context().run, settle) if inherits_context else settle, name=name, daemon=True).start()
    return future


def give_way() -> None:
    """Marks a point at which the work may be paused or cancelled. In a loop, use `paced`."""
    if pause := between_items.get():
        pause()


def paced(items: Iterable[T]) -> Iterable[T]:
    """The same items, with a chance to pause or cancel the work before each."""
    pause = between_items.get()
    return items if pause is None else _pausing(items, pause)


def _pausing(items: Iterable[T], pause: Callable[[], None]) -> Iterator[T]:
    for item in items:
        pause()
        yield item
