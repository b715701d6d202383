"""A run's time: when a wait ends, and an event loop whose waits can be skipped and which heeds a request to cancel."""

from __future__ import annotations

import asyncio
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event, Timer
from typing import Any, TypeVar

from engine.background import in_thread
from engine.flows.values import UNITS, ActionError, dig, later, moment_of, one_of, whole

T = TypeVar("T")

_POLL_SECONDS = 0.05  # the most seconds between two calls of `poll`
_LONGEST_WAIT = 366  # days


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def end_of_wait(inputs: dict[str, Any], now: datetime) -> datetime:
    """When a Wait with these inputs ends."""
    if ("interval" in inputs) == ("until" in inputs):
        raise ActionError("It needs either inputs.interval or inputs.until.")
    if "until" in inputs:
        end = moment_of(dig(inputs, "until", "timestamp"), "until.timestamp")
    else:
        count = whole(dig(inputs, "interval", "count"), "interval.count", 0, _LONGEST_WAIT * 86_400)
        end = later(now, count, one_of(dig(inputs, "interval", "unit"), "interval.unit", UNITS))
    if (end - now).days > _LONGEST_WAIT:
        raise ActionError("A wait may last a year at most.")
    return end


class Clock(asyncio.SelectorEventLoop):
    """The event loop of one run. With `skips_waits`, time jumps to the next timer when nothing else can happen."""

    def __init__(self, skips_waits: bool, poll: Callable[[], None]) -> None:
        self._skips_waits, self._poll = skips_waits, poll
        self._skipped = 0.0
        self._awaited = 0  # calls to the world outside, which take real time
        self._origin = utc_now()
        self._started = time.monotonic()
        super().__init__(_Selector(self._limit_wait))

    def time(self) -> float:
        return time.monotonic() - self._started + self._skipped

    def now(self) -> datetime:
        return self._origin + timedelta(seconds=self.time())

    def _limit_wait(self, timeout: float | None) -> float:
        self._poll()
        if timeout and self._skips_waits and not self._awaited:
            self._skipped += timeout
            return 0
        return _POLL_SECONDS if timeout is None else min(timeout, _POLL_SECONDS)

    @contextmanager
    def in_real_time(self) -> Iterator[None]:
        """Keeps waits from being skipped while something outside the flow is awaited."""
        self._awaited += 1
        try:
            yield
        finally:
            self._awaited -= 1

    async def on_thread(self, work: Callable[[Event], T]) -> T:
        """Awaits blocking work, whose event is set once it is not wanted. It holds up neither the run nor exit."""
        is_unwanted = Event()
        result = in_thread(partial(work, is_unwanted), name="Flow action", inherits_context=True)
        done: asyncio.Future[None] = self.create_future()
        result.add_done_callback(lambda _: self._wake(done))
        try:
            with self.in_real_time():
                await done
            return result.result()
        finally:
            is_unwanted.set()

    async def real_pause(self, seconds: float) -> None:
        """Sleeps in real time, without keeping other waits from being skipped."""
        future: asyncio.Future[None] = self.create_future()
        timer = Timer(seconds, self._wake, (future,))
        timer.start()
        try:
            await future
        finally:
            timer.cancel()

    def _wake(self, future: asyncio.Future[None]) -> None:
        """Completes the future, from another thread."""
        with suppress(RuntimeError):  # the run is over, and the loop closed
            self.call_soon_threadsafe(lambda: None if future.done() else future.set_result(None))


class _Selector(selectors.DefaultSelector):
    def __init__(self, limit_wait: Callable[[float | None], float]) -> None:
        super().__init__()
        self._limit_wait = limit_wait

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        return super().select(self._limit_wait(timeout))
