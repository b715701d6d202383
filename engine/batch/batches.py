"""Runs rules on every set of facts in some files, and gives or writes the outcomes."""

from __future__ import annotations

import io
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from engine.background import paced
from engine.batch.inputs import Entry, FactsFile, Feed, FileNumber, facts_file
from engine.batch.recipes import Recipe
from engine.batch.workers import ALONE, Progress, Workers, reported
from engine.execution.rules import Result, sound_condition
from engine.facts.files import STANDARD_INPUT
from engine.facts.json_codec import ValueColumn, json_text, json_texts, json_value
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.xml.documents import XmlDocument
from engine.formats.atomic import atomic_file
from engine.formats.registry import EDITABLE
from engine.library.dates import in_zone
from engine.library.errors import check_length
from engine.model.errors import FactError, FileError, Place, RuleError, RunError, located, unexpected
from engine.model.types import UNKNOWN, FactMember, FactType

# What `run --json` prints, as a dict or as text, or lines for a person to read.
Form: TypeAlias = Literal["values", "json", "summary"]
Ending: TypeAlias = Literal["fine", "failed", "refused"]

_TABLES = (".csv", ".tsv", ".xlsx")
# JSON lines under one of these endings would be a mistake, and .py covers a host that is named as a module.
_OTHER_FORMATS = (".xls", ".xlsm", ".xlsb", ".ods", ".xml", ".xsd", ".py", ".db", *(each.ending for each in EDITABLE))


class BatchOutcome(NamedTuple):
    """What came of one set of facts."""

    source: FileNumber
    ending: Ending
    value: Any  # in the form that was asked for
    printed: str = ""  # by the rules and the host
    error: str = ""  # with the row's place
    warnings: tuple[str, ...] = ()
    document: bytes = b""  # if it is wanted


@dataclass(frozen=True)
class RecordRunner:
    """Turns one record into its outcome, in the form that is wanted. It can be sent to another process."""

    feed: Feed
    form: Form = "values"
    trace: bool = False
    wants_document: bool = False
    trace_file: Path | None = None

    @cached_property
    def _asked(self) -> str | None:
        """The named condition that the recipe picks, if it picks one."""
        name, rules = self.feed.recipe.name, self.feed.rules
        return name if name in rules.condition_names and name != rules.name else None

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The named conditions that are tested in place of a run, if any."""
        rules = self.feed.rules
        return (self._asked,) if self._asked else () if rules.checked.ruleset.rules else rules.condition_names

    def __call__(self, entry: Entry) -> BatchOutcome:
        (outcome,), (value,) = self.each([entry])
        value = json_text(value) + "\n" if self.form == "json" and type(value) is dict else value
        return BatchOutcome(outcome.source, outcome.ending, value, *outcome[3:])

    def each(
        self, entries: Iterable[Entry], *, keeps_facts: bool = False, is_only_run: bool = True
    ) -> tuple[list[BatchOutcome], list[Any]]:
        """The outcomes, and apart from them their values. With `keeps_facts`, a dict of facts is left as it ran."""
        outcomes, values = list[BatchOutcome](), list[Any]()
        facts_of, run, fine = self.feed.facts_of, self.feed.rules.run, _fine(FileNumber(0))
        is_bare = keeps_facts and not (self.conditions or self.trace or self.trace_file or self.wants_document)
        with redirect_stdout(_Printed()) as printed:
            for entry in paced(entries):
                try:
                    facts = facts_of(entry, is_only_run=is_only_run)
                    if is_bare and type(facts) is dict:
                        result = run(facts)
                        value: Any = {"facts": facts, "halted": result.halted}
                        outcome = fine = fine if fine[0] == entry[0] else _fine(entry[0])
                        if result.warnings:
                            outcome = fine._replace(warnings=self._warnings(result, entry))
                    else:
                        outcome, value = self._outcome(entry, facts)
                except Exception as error:
                    outcome, value = self.failure(error, entry)
                if printed.tell():
                    outcome = outcome._replace(printed=printed.taken())
                outcomes.append(outcome)
                values.append(value)
        return outcomes, values

    def failure(self, fault: Exception, entry: Entry) -> tuple[BatchOutcome, Any]:
        error = fault if isinstance(fault, RuleError) else unexpected(fault)
        message = error_words(error, entry[1].place)
        line = {"error": {"kind": error.kind, "rule": error.rule, "message": message}}
        outcome = BatchOutcome(entry[0], "failed" if isinstance(error, RunError) else "refused", None, error=message)
        return outcome, "" if self.form == "summary" else line

    def _outcome(self, entry: Entry, facts: Any) -> tuple[BatchOutcome, Any]:
        rules = self.feed.rules
        documents = self._documents(facts) if self.wants_document else {}
        value: Any
        if self.form == "summary":
            from engine.batch.summaries import RunSummary

            run_summary = RunSummary(rules, facts)
            result, summary = self.result(facts)
            value = run_summary.text(entry[1].place, result.facts, summary)
        else:
            result, summary = self.result(facts)
            shown = {"facts": rules.plain(result.facts)}
            value = summary | shown if self.conditions else shown | summary
            value = json_text(value) + "\n" if self.form == "json" else value
        document = _changed(documents) if documents else b""
        return BatchOutcome(entry[0], "fine", None, "", "", self._warnings(result, entry), document), value

    def _warnings(self, result: Result, entry: Entry) -> tuple[str, ...]:
        # A wrap spoils one result, which must be named. Inference warns of kinds of fact, and once is enough.
        place = "" if self.feed.is_inference or not result.warnings else f"{entry[1].place}: "
        return tuple(place + each for each in result.warnings)

    def result(self, facts: Any) -> tuple[Result, dict[str, Any]]:
        """Runs the rules or tests the conditions. It also gives what a JSON line says beside the facts."""
        rules = self.feed.rules
        if self.conditions:
            warnings: list[str] = []
            found = {name: rules.condition(name, facts, warnings) for name in self.conditions}
            summary = {"condition": self._asked, "result": found[self._asked]} if self._asked else {"conditions": found}
            return Result(facts, False, warnings=tuple(warnings)), summary
        if self.trace_file:
            from engine.debugging.traces import save_trace

            result = save_trace(rules, facts, self.trace_file)
        else:
            result = rules.run(facts, trace=self.trace)
        return result, {"halted": result.halted, **({"evaluations": result.evaluations} if self.trace else {})}

    def _documents(self, facts: Any) -> dict[XmlDocument, bytes]:
        """The XML documents among the facts, each with its bytes before the run."""
        every = [each for group in facts.values() for each in group] if self.feed.is_inference else [facts]
        if documents := {each: each.encoded() for each in every if isinstance(each, XmlDocument)}:
            return documents
        raise FileError("There is no XML document among the facts. Give --output a name that ends in .jsonl.")


class _Printed(io.StringIO):
    """Collects what a run prints, up to the limit on the length of a text."""

    def write(self, text: str, /) -> int:
        check_length(self.tell() + len(text))
        return super().write(text)

    def taken(self) -> str:
        """What has been printed, which it then forgets."""
        text = self.getvalue()
        self.truncate(self.seek(0))
        return text


@lru_cache(maxsize=16)
def _fine(source: FileNumber) -> BatchOutcome:
    return BatchOutcome(source, "fine", None)


@dataclass(frozen=True)
class _ChunkWriter:
    """Runs a chunk of records, and spells their results as the file needs them. It can be sent to another process."""

    runner: RecordRunner
    path: Path

    @cached_property
    def _line_type(self) -> FactType:
        feed = self.runner.feed
        facts = FactMember("facts", UNKNOWN if feed.is_inference else feed.row_type)
        return FactType("line", members={"facts": facts})

    def __call__(self, chunk: list[Entry]) -> tuple[list[BatchOutcome], Any]:
        feed = self.runner.feed
        # A host may change an object that it has put in the facts of an earlier run.
        outcomes, lines = self.runner.each(
            chunk, keeps_facts=not (feed.is_inference or feed.recipe.host or feed.recipe.answers)
        )
        spelled = in_zone(feed.rules.checked.ruleset.timezone, self._spelled)
        try:
            return outcomes, spelled(lines, chunk)
        except (FactError, RecursionError):
            pass
        for at, line in enumerate(lines):
            try:
                json_text(json_value(line, self._line_type))
            except FactError as error:
                failure, lines[at] = self.runner.failure(error, chunk[at])
                outcomes[at] = failure._replace(printed=outcomes[at].printed)
        return outcomes, spelled(lines, chunk)

    def _spelled(self, lines: list[dict[str, Any]], chunk: list[Entry]) -> Any:
        if self.path.suffix.lower() not in _TABLES:
            return "\n".join([*json_texts(ValueColumn(lines), self._line_type), ""]).encode()
        from engine.batch.result_tables import table_block

        feed = self.runner.feed
        for line in (each for each in lines if "facts" in each) if feed.is_inference else ():
            line["facts"] = {name: each[0] if len(each) == 1 else each for name, each in line["facts"].items() if each}
        return table_block(lines, [record for _, record in chunk], feed.row_type, self.path)


def error_words(error: RuleError, row: Place) -> str:
    """The error's message, with the row's place unless it names that file already."""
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


class Tally:
    """Counts the outcomes of a batch by how they ended."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[FileNumber, Ending]] = Counter()

    def add(self, *outcomes: BatchOutcome) -> None:
        self._counts.update(map(itemgetter(0, 1), outcomes))

    def count(self, *endings: Ending) -> int:
        return sum(count for (_, ending), count in self._counts.items() if ending in endings)

    @property
    def ending(self) -> Ending:
        """How the batch ended. One refused row among many is a failed run, but a file's only row stands for it."""
        sizes: Counter[FileNumber] = Counter()
        for (source, _), count in self._counts.items():
            sizes[source] += count
        if any(ending == "refused" and sizes[source] == 1 for source, ending in self._counts):
            return "refused"
        return "failed" if self.count("failed", "refused") else "fine"


class Batch:
    """The runs of one ruleset on many sets of facts.

    `facts` are files, folders of XML documents, or `TYPE=file`. Rules that have an error are refused here.
    """

    def __init__(
        self,
        recipe: Recipe,
        facts: Iterable[str | os.PathLike[str] | FactsFile],
        *,
        trace: bool = False,
        dialect: Dialect = UNSTATED,
    ) -> None:
        self.feed = Feed(recipe, [facts_file(each, dialect) for each in facts])
        self.runner = RecordRunner(self.feed, trace=trace)
        rules = self.feed.rules
        # A condition with an error is refused once, and not again for every row.
        for name in self.runner.conditions:
            sound_condition(rules.checked, rules.condition_names.index(name))

    def outcomes(
        self, workers: Workers = ALONE, progress: Progress | None = None, form: Form = "values"
    ) -> Generator[BatchOutcome, None, None]:
        """Yields an outcome for each set of facts, in their order. A bad row has one too."""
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
        """Writes CSV, Excel or else JSON lines, by the ending. The file appears only when it is complete.

        `seen` is given each outcome, without its value.
        """
        path, tally = Path(output), Tally()
        check_output(path, [*self.feed.recipe.files, *(each.file for each in self.feed.arguments)])
        ending = path.suffix.lower()
        if ending in _OTHER_FORMATS:
            cause = "Results are written as JSON lines, CSV or Excel. End the name with .jsonl, .csv or .xlsx."
            raise FileError(cause, Place(str(path)))

        def blocks() -> Generator[Any, None, None]:
            total = self.feed.estimated_runs() if progress else None
            work = _ChunkWriter(replace(self.runner, form="values"), path)
            with (
                closing(self.feed.entries()) as entries,
                closing(workers.map_promptly(work, reported(entries, "Running", total, progress))) as parts,
            ):
                for outcomes, block in parts:
                    tally.add(*outcomes)
                    if seen:
                        deque(map(seen, outcomes), maxlen=0)
                    yield block
            if tally.ending == "refused" and not tally.count("fine", "failed"):
                raise FileError("Nothing ran, so this file was not written.", Place(str(path)))

        with atomic_file(path, is_result=True) as stream, closing(blocks()) as results:
            if ending not in _TABLES:
                stream.writelines(results)
            else:
                from engine.batch import result_tables

                if ending == ".xlsx" and (self.feed.estimated_runs() or 0) > result_tables.MOST_SHEET_ROWS:
                    result_tables.check_sheet_rows(
                        sum(1 for _ in reported(self.feed.entries(), "Counting", None, progress)), path
                    )
                result_tables.write_table(results, stream, path, progress)
        return tally


def check_output(output: Path, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    """Refuses an output file that is one of the inputs."""
    if output.is_file():
        for each in filter(None, inputs):
            with suppress(OSError):  # not a file: a host or a schema may be a module's name
                given = os.fstat(sys.stdin.fileno()) if each == STANDARD_INPUT else Path(each).stat()
                if os.path.samestat(given, output.stat()):
                    cause = "This is one of the inputs, which are never overwritten. Name another file."
                    raise FileError(cause, Place(str(output)))
