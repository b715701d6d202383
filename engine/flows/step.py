"""One execution of an action, as the code for its kind sees it."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Self

from engine.flows.evaluation import Evaluator, Round
from engine.flows.model import Action, Status, secured_parts
from engine.flows.records import Record
from engine.flows.values import expect, size_of

if TYPE_CHECKING:
    from engine.flows.runner import Runner


class Step(Evaluator):
    def __init__(self, runner: Runner, round_: Round, action: Action, record: Record) -> None:
        super().__init__(runner, round_, record)
        self.definition, self.record = action, record
        self.secured_parts = secured_parts(action.settings)

    @property
    def is_secure(self) -> bool:
        """Whether what it works out must be hidden."""
        return bool(self.secure_reads or self.secured_parts)

    def setting_value(self, *path: str) -> Any:
        """Works out one of its settings, such as "foreach"."""
        return self.value(self.runner.flow.parsed(self.definition.settings, *path))

    def inputs(self, *types: type) -> Any:
        found = self.setting_value("inputs")
        size_of(found)
        self.runner.secrets.learn_data(found)
        self.record.raw_inputs = expect(found, "inputs", *types) if types else found
        return found

    def test(self, settings: dict[str, Any], key: str, round_: Round | None = None) -> bool:
        """Whether the condition under this key holds."""
        around, self.round = self.round, round_ or self.round
        try:
            return self.holds(self.runner.flow.parsed(settings, key, is_condition=True))
        finally:
            self.round = around

    def succeed(self, outputs: Any = None, code: str = "NotSpecified") -> None:
        size_of(outputs)
        self.record.raw_outputs = outputs
        self.record.end(Status.SUCCEEDED, code)

    def conclude(self, failed: str | None) -> None:
        """Ends a container. `failed` is the action whose failure nothing in it handled."""
        if failed is None:
            self.succeed()
        else:
            self.record.end(
                Status.FAILED, "ActionFailed", "ActionFailed", f'"{failed}" failed, and nothing handled it.'
            )


class Tasks:
    """Work that goes on side by side. Whatever is still running on leaving is cancelled, and waited for."""

    def __init__(self) -> None:
        self.running: dict[asyncio.Task[Any], Any] = {}
        self._ended: asyncio.Queue[asyncio.Task[Any]] = asyncio.Queue()

    def start(self, key: Any, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        task.add_done_callback(self._ended.put_nowait)
        self.running[task] = key

    async def next_ended(self) -> tuple[Any, Any]:
        """Its key and its result."""
        task = await self._ended.get()
        return self.running.pop(task), task.result()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)
