from concurrent.futures import CancelledError
from contextvars import copy_context
from threading import current_thread

import pytest

from engine.background import between_items, in_thread, paced


def test_work_runs_on_a_daemon_thread_and_its_error_reaches_the_future():
    assert in_thread(current_thread).result(5).daemon
    with pytest.raises(ZeroDivisionError):
        in_thread(lambda: 1 / 0).result(5)


def test_only_work_that_inherits_the_context_is_cancelled_with_its_caller():
    def cancel():
        raise CancelledError

    def work():
        return [*paced("ab")]

    context = copy_context()
    context.run(between_items.set, cancel)
    assert context.run(in_thread, work).result(5) == ["a", "b"]
    assert isinstance(context.run(in_thread, work, inherits_context=True).exception(5), CancelledError)
