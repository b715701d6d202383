"""Loads a flow, and runs it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from engine.facts.input_files import file_bytes
from engine.flows.actions import calls, containers, data
from engine.flows.checking import check_flow
from engine.flows.definitions import FlowDefinition
from engine.flows.running.evaluation import RunInputs
from engine.flows.running.http import HttpAnswer, read_answers
from engine.flows.running.records import ActionRecord, FlowRun
from engine.flows.running.rule_loading import RulesCache, RulesLoader
from engine.flows.running.runner import FlowRunner
from engine.flows.values import ActionError, dig, expect, from_python, key_in, member, members_of, size_of
from engine.language.suggestions import suggestion
from engine.model.errors import CheckError, Diagnostic, FactError

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.repository.repository import Repository
    from engine.runtime.budget import Cancel

_PERFORMERS = calls.PERFORMERS | containers.PERFORMERS | data.PERFORMERS


def load_flow(path: str | PathLike[str]) -> Flow:
    """Reads and checks a flow, and touches nothing else. Only a file that is no flow at all is refused."""
    return Flow(file_bytes(path), str(path))


class Flow(FlowDefinition):
    """A flow that has been read and checked, and can be run. Threads can share it.

    `file` names it, and says where its rules files are.
    """

    def __init__(self, text: str | bytes, file: str = "") -> None:
        super().__init__(text, file)
        self._parameters_read = check_flow(self)
        self.faults = tuple(sorted(self.places.faults, key=lambda each: (each.place.line, each.place.column)))
        self._cache = RulesCache()

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(each for each in self.faults if each.severity == "error")

    @property
    def needed_parameters(self) -> list[str]:
        """The parameters that the flow reads, and which have no default."""
        defaults = self._defaults()
        return sorted(name for name in self._parameters_read if key_in(defaults, name) is None)

    def run(
        self,
        body: Any = None,
        *,
        headers: Mapping[str, str] | None = None,
        queries: Mapping[str, str] | None = None,
        parameters: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        simulate: bool = False,
        answers: Mapping[str, Any] | None = None,
        skip_waits: bool | None = None,
        repository: Repository | str | Path | None = None,
        host: Host | None = None,
        log: TextIO | None = None,
        watch: Callable[[ActionRecord], object] | None = None,
        cancel: Cancel | None = None,
    ) -> FlowRun:
        """Runs it to its end, on this thread. A run that fails is returned like any other.

        With `simulate`, nothing is called but rules, and waits are skipped. `answers` stand in for calls, by action
        name. `watch` is given a copy of an action's record whenever its status changes.
        """
        from engine.facts.hosts import registered_by

        if self.errors:
            raise CheckError(self.errors)
        body = self.sample_body if body is None and simulate else body
        trigger = _given({"headers": headers or {}, "queries": queries or {}, "body": body}, "The input")
        values = self._parameter_values(_given(parameters or {}, "The parameters"))
        given = _given(settings or {}, "The settings"), self._answers(answers or {}, simulate)
        loader = RulesLoader(self.folder, self._cache, repository, registered_by(host or ()))
        inputs = RunInputs(trigger, values, *given, simulate, simulate if skip_waits is None else skip_waits)
        with closing(loader):
            return FlowRunner(self, inputs, loader, cancel, _PERFORMERS, log, watch).perform()

    def _defaults(self) -> dict[str, Any]:
        declared = members_of(self.definition, "parameters")
        return {name: each["defaultValue"] for name, each in declared.items() if "defaultValue" in members_of(each)}

    def _parameter_values(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in self.needed_parameters:
            if key_in(given, name) is None:
                readers = [each for each in self.actions.values() if f"'{name}'" in str(each.settings)]
                message = f'No value was given for the parameter "{name}".{suggestion(name, given | self._defaults())}'
                path, action = (readers[-1].path, readers[-1].name) if readers else ((), "")
                raise CheckError([Diagnostic("flow", message, self.places.of(path), action=action)])
        values = {name: each for name, each in self._defaults().items() if key_in(given, name) is None} | given
        for name, value in values.items():
            allowed = dig(member(self.definition.get("parameters") or {}, name), "allowedValues")
            if isinstance(allowed, list) and value not in allowed:
                raise FactError(f'The value of the parameter "{name}" is not one of its allowedValues.')
        return values

    def _answers(self, given: Mapping[str, Any], with_saved: bool) -> dict[str, tuple[HttpAnswer, ...]]:
        callers = {name: each.saved_answers for name, each in self.actions.items() if each.calls_out}
        saved = {name: each for name, each in callers.items() if with_saved and each is not None}
        found = {}
        for name, answers in {**saved, **given}.items():
            if name not in callers:
                hint = suggestion(name, callers)
                raise FactError(f'No action named "{name}" calls out, so it takes no answer.{hint}')
            try:
                found[name] = read_answers(answers)
            except ActionError as error:
                raise FactError(f'The answers for "{name}": {error.message}') from None
        return found


def _given(values: Any, what: str) -> dict[str, Any]:
    try:
        found: dict[str, Any] = expect(from_python(values), what, dict)
        size_of(found)
    except (ActionError, RecursionError) as error:
        raise FactError(f"{what} cannot be used. {error}") from None
    return found
