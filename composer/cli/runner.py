"""Turns one record of a facts file into the text of its result."""

from __future__ import annotations

import io
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from composer.cli.endings import Status, status_of, unexpected
from engine.execution.loading import load
from engine.execution.rules import condition_program
from engine.facts.admission import conformed
from engine.facts.files import Record
from engine.facts.json_text import json_text, plain
from engine.model.diagnostics import Place, located
from engine.model.errors import RuleError


@dataclass(frozen=True, slots=True)
class Request:
    rules: Path
    schema: str | None = None
    name: str | None = None
    host: str | None = None
    trace: bool = False
    as_json: bool = False


class Outcome(NamedTuple):
    status: Status
    text: str  # whole lines
    printed: str = ""  # by the rules and the host
    error: str = ""


class Runner:
    def __init__(self, request: Request) -> None:
        self._request = request
        with redirect_stdout(sys.stderr):  # a host may print as it is imported
            self._rules = load(request.rules, schema=request.schema, name=request.name, host=request.host)
        self.root = self._rules.root
        names = self._rules.condition_names
        self._asked = request.name if request.name in names and request.name != self._rules.name else None
        self._conditions = (self._asked,) if self._asked else () if self._rules.checked.ruleset.rules else names
        # A condition with an error is refused once, here, and not again for every row.
        for name in self._conditions:
            condition_program(self._rules.checked, names.index(name))

    def __reduce__(self) -> tuple[Any, ...]:
        # Compiled rules cannot cross to another process, so each loads its own.
        return Runner, (self._request,)

    def __call__(self, record: Record) -> Outcome:
        with redirect_stdout(io.StringIO()) as printed:
            try:
                return Outcome(Status.FINE, self._text(record), printed.getvalue())
            except RuleError as error:
                return self._failure(error, record.place, printed.getvalue())
            except Exception as error:
                return self._failure(unexpected(error), record.place, printed.getvalue())

    def _failure(self, error: RuleError, row: Place, printed: str = "") -> Outcome:
        message = str(error) if error.place.file == row.file else located(row, str(error))
        line = json_text({"error": {"kind": error.kind, "rule": error.rule, "message": message}}) + "\n"
        return Outcome(status_of(error), line if self._request.as_json else "", printed, message)

    def _text(self, record: Record) -> str:
        facts = conformed(record.facts(self.root), self.root)
        if self._request.as_json:
            return json_text(self._result(facts)) + "\n"
        from composer.cli.accounts import account

        before = plain(facts, self.root)
        return account(record.place, before, self._result(facts))

    def _result(self, facts: Any) -> dict[str, Any]:
        rules = self._rules
        if self._asked:
            verdict = rules.condition(self._asked, facts)
            return {"condition": self._asked, "result": verdict, "facts": plain(facts, self.root)}
        if self._conditions:
            verdicts = {name: rules.condition(name, facts) for name in self._conditions}
            return {"conditions": verdicts, "facts": plain(facts, self.root)}
        result = rules.run(facts, trace=self._request.trace)
        evaluations = {"evaluations": result.evaluations} if self._request.trace else {}
        return {"facts": plain(result.facts, self.root), "halted": result.halted, **evaluations}
