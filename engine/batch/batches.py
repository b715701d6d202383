"""Runs rules on every set of facts in some files, and writes the outcomes."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.batch.arguments import Argument, argument_of
from engine.batch.feeds import Feed, Source
from engine.batch.progress import Progress, reported
from engine.batch.recipes import Recipe
from engine.batch.runner import BatchOutcome, Ending, Form, Runner
from engine.batch.workers import ALONE, Workers
from engine.execution.rules import sound_condition
from engine.facts.files import STANDARD_INPUT
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.atomic import atomic_file
from engine.formats.registry import EDITABLE
from engine.model.errors import FileError, Place

_TABLES = (".csv", ".tsv", ".xlsx")
# JSON lines under one of these endings would be a mistake, and .py covers a host that is named as a module.
_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".xml", ".xsd", ".py", ".db", *(each.ending for each in EDITABLE))


class Tally:
    def __init__(self) -> None:
        self._counts: Counter[tuple[Source, Ending]] = Counter()

    def add(self, outcome: BatchOutcome) -> None:
        self._counts[outcome.source, outcome.ending] += 1

    def count(self, *endings: Ending) -> int:
        return sum(count for (_, ending), count in self._counts.items() if ending in endings)

    @property
    def ending(self) -> Ending:
        """One refused row among many is a failed run. A file's only set of facts stands for the file."""
        sizes: Counter[Source] = Counter()
        for (source, _), count in self._counts.items():
            sizes[source] += count
        if any(ending == "refused" and sizes[source] == 1 for source, ending in self._counts):
            return "refused"
        return "failed" if self.count("failed", "refused") else "fine"


class Batch:
    """`facts` are files, folders of XML documents, or `TYPE=file`. Rules that have an error are refused here."""

    def __init__(
        self,
        recipe: Recipe,
        facts: Iterable[str | os.PathLike[str] | Argument],
        *,
        trace: bool = False,
        dialect: Dialect = UNSTATED,
    ) -> None:
        self.feed = Feed(recipe, [argument_of(each, dialect) for each in facts])
        self.runner = Runner(self.feed, trace=trace)
        rules = self.feed.rules
        # A condition with an error is refused once, and not again for every row.
        for name in self.runner.conditions:
            sound_condition(rules.checked, rules.condition_names.index(name))

    def outcomes(
        self, workers: Workers = ALONE, progress: Progress | None = None, form: Form = "values"
    ) -> Generator[BatchOutcome, None, None]:
        """One for each set of facts, in their order. A bad row has an outcome too."""
        total = self.feed.estimated_runs() if progress else None
        with (
            closing(self.feed.entries()) as entries,
            closing(workers.map(replace(self.runner, form=form), entries)) as outcomes,
        ):
            yield from reported(outcomes, "Running", total, progress)

    def write(
        self,
        output: str | os.PathLike[str],
        workers: Workers = ALONE,
        progress: Progress | None = None,
        seen: Callable[[BatchOutcome], object] | None = None,
    ) -> Tally:
        """Writes CSV, Excel or else JSON lines, by the ending. The file appears only when it is complete."""
        path, tally = Path(output), Tally()
        check_output(path, [*self.feed.recipe.files, *(each.file for each in self.feed.arguments)])
        ending = path.suffix.lower()
        if ending in _OTHER_FORMATS:
            cause = "Results are written as JSON lines, CSV or Excel. End the name with .jsonl, .csv or .xlsx."
            raise FileError(cause, Place(str(path)))

        def values(outcomes: Iterable[BatchOutcome]) -> Iterator[Any]:
            for outcome in outcomes:
                tally.add(outcome)
                if seen:
                    seen(outcome)
                yield outcome.value
            if tally.ending == "refused" and not tally.count("fine", "failed"):
                raise FileError("Nothing ran, so this file was not written.", Place(str(path)))

        form: Form = "cells" if ending in _TABLES else "json"
        with atomic_file(path, is_result=True) as stream, closing(self.outcomes(workers, progress, form)) as outcomes:
            if form == "json":
                stream.writelines(map(str.encode, values(outcomes)))
            else:
                from engine.batch import tables

                if ending == ".xlsx" and (self.feed.estimated_runs() or 0) > tables.MOST_SHEET_ROWS:
                    tables.check_sheet_rows(
                        sum(1 for _ in reported(self.feed.entries(), "Counting", None, progress)), path
                    )
                tables.write_table(values(outcomes), stream, path, progress)
        return tally


def check_output(output: Path, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    if output.is_file():
        for each in filter(None, inputs):
            with suppress(OSError):  # not a file: a host or a schema may be a module's name
                given = os.fstat(sys.stdin.fileno()) if each == STANDARD_INPUT else Path(each).stat()
                if os.path.samestat(given, output.stat()):
                    cause = "This is one of the inputs, which are never overwritten. Name another file."
                    raise FileError(cause, Place(str(output)))
