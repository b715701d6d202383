"""Turns one record of a facts file into its outcome, in the form in which that is wanted."""

from __future__ import annotations

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from engine.batch.columns import cells_of
from engine.batch.feeds import Entry, Feed, Source
from engine.execution.rules import Result
from engine.facts.json_writing import json_text
from engine.facts.xml.documents import XmlDocument
from engine.library.errors import check_length
from engine.model.errors import FileError, Place, RuleError, RunError, located, unexpected

# What `run --json` prints, as a dict or as text; the same as the cells of a row; or lines for a person to read.
Form: TypeAlias = Literal["values", "json", "cells", "account"]
Ending: TypeAlias = Literal["fine", "failed", "refused"]


class BatchOutcome(NamedTuple):
    source: Source
    ending: Ending
    value: Any  # in the form that was asked for
    printed: str = ""  # by the rules and the host
    error: str = ""  # with the row's place
    warnings: tuple[str, ...] = ()
    document: bytes = b""  # if it is wanted


@dataclass(frozen=True)
class Runner:
    feed: Feed
    form: Form = "values"
    trace: bool = False
    wants_document: bool = False
    trace_file: Path | None = None

    @cached_property
    def _asked(self) -> str | None:
        name, rules = self.feed.recipe.name, self.feed.rules
        return name if name in rules.condition_names and name != rules.name else None

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """Those that are tested in place of a run."""
        rules = self.feed.rules
        return (self._asked,) if self._asked else () if rules.checked.ruleset.rules else rules.condition_names

    def __call__(self, entry: Entry) -> BatchOutcome:
        with redirect_stdout(_Printed()) as printed:
            try:
                outcome = self._outcome(entry)
            except Exception as error:
                outcome = self._failure(error if isinstance(error, RuleError) else unexpected(error), entry)
        return outcome._replace(printed=printed.getvalue()) if printed.tell() else outcome

    def _failure(self, error: RuleError, entry: Entry) -> BatchOutcome:
        message = error_words(error, entry[1].place)
        line = {"error": {"kind": error.kind, "rule": error.rule, "message": message}}
        value = "" if self.form == "account" else self._formed(line, entry)
        return BatchOutcome(entry[0], "failed" if isinstance(error, RunError) else "refused", value, error=message)

    def _formed(self, line: dict[str, Any], entry: Entry) -> Any:
        if self.form == "json":
            return json_text(line) + "\n"
        return cells_of(line, str(entry[1].place), self.feed.is_inference) if self.form == "cells" else line

    def _outcome(self, entry: Entry) -> BatchOutcome:
        rules, facts = self.feed.rules, self.feed.facts_of(entry, is_only_run=True)
        documents = self._documents(facts) if self.wants_document else {}
        if self.form == "account":
            from engine.batch.accounts import Account

            account = Account(rules, facts)
            result, summary = self.result(facts)
            value = account.text(entry[1].place, result.facts, summary)
        else:
            result, summary = self.result(facts)
            shown = {"facts": rules.plain(result.facts)}
            value = self._formed(summary | shown if self.conditions else shown | summary, entry)
        # A wrap spoils one result, which must be named. Inference warns of kinds of fact, and once is enough.
        place = "" if self.feed.is_inference or not result.warnings else f"{entry[1].place}: "
        warnings = tuple(place + each for each in result.warnings)
        return BatchOutcome(entry[0], "fine", value, "", "", warnings, _changed(documents) if documents else b"")

    def result(self, facts: Any) -> tuple[Result, dict[str, Any]]:
        """With what a JSON line says beside the facts."""
        rules = self.feed.rules
        if self.conditions:
            warnings: list[str] = []
            found = {name: rules.condition(name, facts, warnings) for name in self.conditions}
            summary = {"condition": self._asked, "result": found[self._asked]} if self._asked else {"conditions": found}
            return Result(facts, False, warnings=tuple(warnings)), summary
        if self.trace_file:
            from engine.debugging.trace_files import save_trace

            result = save_trace(rules, facts, self.trace_file)
        else:
            result = rules.run(facts, trace=self.trace)
        return result, {"halted": result.halted, **({"evaluations": result.evaluations} if self.trace else {})}

    def _documents(self, facts: Any) -> dict[XmlDocument, bytes]:
        """Each as it is before the run."""
        every = [each for group in facts.values() for each in group] if self.feed.is_inference else [facts]
        if documents := {each: each.encoded() for each in every if isinstance(each, XmlDocument)}:
            return documents
        raise FileError("There is no XML document among the facts. Give --output a name that ends in .jsonl.")


class _Printed(io.StringIO):
    def write(self, text: str, /) -> int:
        check_length(self.tell() + len(text))
        return super().write(text)


def error_words(error: RuleError, row: Place) -> str:
    return str(error) if error.place.file == row.file else located(row, str(error))


def _changed(documents: dict[XmlDocument, bytes]) -> bytes:
    """The one document that changed, or else the only one."""
    now = {document: document.encoded() for document in documents}
    changed = [data for document, data in now.items() if data != documents[document]]
    if len(changed) == 1 or len(now) == 1:
        return (changed or [*now.values()])[0]
    raise FileError(
        f"{len(changed)} of the {len(now)} documents changed, and an .xml file holds one. "
        "Give --output a name that ends in .jsonl."
    )
