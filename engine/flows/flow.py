"""A flow that has been opened, and the way to run it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from engine.facts.whole_files import file_bytes
from engine.flows.answers import Answer, read_answers
from engine.flows.checking import Checker
from engine.flows.expressions import Node, parse_condition, parse_value
from engine.flows.model import Action, secured_parts
from engine.flows.places import Places
from engine.flows.reading import Reader
from engine.flows.records import Record, Run
from engine.flows.retries import RetryPolicy, read_policy
from engine.flows.rulebook import Rulebook, Shelf
from engine.flows.secrets import is_credential
from engine.flows.values import Failure, dig, expect, from_python, key_in, member, size_of
from engine.language.spelling import suggestion
from engine.model.diagnostics import Diagnostic, Place
from engine.model.errors import CheckError, FactError, FileError
from engine.model.source import decode

if TYPE_CHECKING:
    from engine.facts.host_modules import Host
    from engine.repository.repository import Repository
    from engine.runtime.budget import Cancel


def load_flow(path: str | PathLike[str]) -> Flow:
    """Reads and checks a flow, and touches nothing else. Only a file that is no flow at all is refused."""
    return Flow(file_bytes(path), str(path))


class Flow:
    """`file` names it, and says where its rules files are. Threads can share it."""

    def __init__(self, text: str | bytes, file: str = "") -> None:
        self.text = text.removeprefix("\ufeff") if isinstance(text, str) else decode(text, file).text
        self.places = Places(self.text, file)
        content = self.content = self.places.parsed()
        self.file = file
        self._path = Path(file or "flow.json").absolute()
        # Each Standard workflow is a workflow.json in a folder of its name.
        self.name = self._path.parent.name if self._path.name == "workflow.json" else self._path.stem
        holders = (("definition",), ("properties", "definition"), ())
        path = next((each for each in holders if isinstance(dig(content, *each, "actions"), dict)), None)
        if path is None:
            raise FileError('This is not a flow: it has no "actions", at the top or under "definition".', Place(file))
        self.definition: dict[str, Any] = dig(content, *path)
        self.kind = {"stateful": "Stateful", "stateless": "Stateless"}.get(str(content.get("kind")).lower(), "")
        self.request_timeout: float = 225 if self.kind else 120
        triggers = self.definition.get("triggers")
        self.trigger_name: str = next(iter(triggers), "") if isinstance(triggers, dict) else ""
        trigger = dig(triggers, self.trigger_name)
        self.trigger: dict[str, Any] = trigger if isinstance(trigger, dict) else {}
        self.has_secure_trigger = bool(secured_parts(self.trigger))
        self.root = Reader(self.places).group("", "", self.definition, path)
        self.actions = {each.name: each for each in self.root.walk()}
        self._parameters_read = Checker(self).check()
        self.faults = tuple(sorted(self.places.faults, key=lambda each: (each.place.line, each.place.column)))
        self._parsed: dict[tuple[int, tuple[str, ...]], Node] = {}
        self._shelf = Shelf()

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(each for each in self.faults if each.severity == "error")

    @property
    def sample_body(self) -> Any:
        return dig(self.trigger, "metadata", "sampleBody")

    @property
    def trigger_conditions(self) -> list[dict[str, Any]]:
        """The flow starts only if the `expression` of each holds."""
        given = self.trigger.get("conditions")
        return [each for each in given if dig(each, "expression") is not None] if isinstance(given, list) else []

    @property
    def needed_parameters(self) -> list[str]:
        """Those that it reads, and which have no default."""
        defaults = self._defaults()
        return sorted(name for name in self._parameters_read if key_in(defaults, name) is None)

    def retry_policy(self, action: Action) -> RetryPolicy | None:
        """None if it never retries, or if its policy is at fault or is worked out during the run."""
        try:
            return read_policy(dig(action.inputs, "retryPolicy"), self.kind) if action.can_retry else None
        except Failure:
            return None

    def is_secure_parameter(self, name: str) -> bool:
        type_ = dig(member(self.definition.get("parameters") or {}, name), "type")
        return str(type_).lower().startswith("secure") or is_credential(name)

    def parsed(self, settings: dict[str, Any], *path: str, is_condition: bool = False) -> Node:
        """`settings` is part of this flow's JSON."""
        key = id(settings), path
        if key not in self._parsed:
            self._parsed[key] = (parse_condition if is_condition else parse_value)(dig(settings, *path))
        return self._parsed[key]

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
        watch: Callable[[Record], object] | None = None,
        cancel: Cancel | None = None,
    ) -> Run:
        """Runs it to its end, on this thread. A run that fails is returned like any other.

        With `simulate`, nothing is called but rules, and waits are skipped. `answers` stand in for calls, by action
        name. `watch` is given a copy of an action's record whenever its status changes.
        """
        from engine.facts.host_modules import registered_by
        from engine.flows.monitoring import Monitor
        from engine.flows.runner import Runner

        if self.errors:
            raise CheckError(self.errors)
        body = self.sample_body if body is None and simulate else body
        trigger = _given({"headers": headers or {}, "queries": queries or {}, "body": body}, "The input")
        values = self._parameter_values(_given(parameters or {}, "The parameters"))
        given = _given(settings or {}, "The settings"), self._answers(answers or {}, simulate)
        rulebook = Rulebook(self._path.parent, self._shelf, repository, registered_by(host or ()))
        monitor = Monitor(self.name, self.trigger_name, log)
        skips = simulate if skip_waits is None else skip_waits
        with closing(rulebook):
            return Runner(self, trigger, values, *given, simulate, skips, rulebook, monitor, watch, cancel).perform()

    def _defaults(self) -> dict[str, Any]:
        declared = self.definition.get("parameters")
        pairs = declared.items() if isinstance(declared, dict) else ()
        return {name: each["defaultValue"] for name, each in pairs if isinstance(each, dict) and "defaultValue" in each}

    def _parameter_values(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in self.needed_parameters:
            if key_in(given, name) is None:
                reader = next(
                    (each for each in reversed(self.actions.values()) if f"'{name}'" in str(each.settings)), None
                )
                message = f'No value was given for the parameter "{name}".{suggestion(name, given | self._defaults())}'
                path, action = (reader.path, reader.name) if reader else ((), "")
                raise CheckError([Diagnostic("flow", message, self.places.of(path), action=action)])
        values = {name: each for name, each in self._defaults().items() if key_in(given, name) is None} | given
        for name, value in values.items():
            allowed = dig(member(self.definition.get("parameters") or {}, name), "allowedValues")
            if isinstance(allowed, list) and value not in allowed:
                raise FactError(f'The value of the parameter "{name}" is not one of its allowedValues.')
        return values

    def _answers(self, given: Mapping[str, Any], with_saved: bool) -> dict[str, tuple[Answer, ...]]:
        callers = {name: each.saved_answers for name, each in self.actions.items() if each.calls_out}
        saved = {name: each for name, each in callers.items() if with_saved and each is not None}
        found = {}
        for name, answers in {**saved, **given}.items():
            if name not in callers:
                raise FactError(
                    f'No action named "{name}" calls out, so it takes no answer.{suggestion(name, callers)}'
                )
            try:
                found[name] = read_answers(answers)
            except Failure as failure:
                raise FactError(f'The answers for "{name}": {failure.message}') from None
        return found


def _given(values: Any, what: str) -> dict[str, Any]:
    try:
        found: dict[str, Any] = expect(from_python(values), what, dict)
        size_of(found)
    except (Failure, RecursionError) as error:
        raise FactError(f"{what} cannot be used. {error}") from None
    return found
