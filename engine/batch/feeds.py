"""The stream of records that some files and folders hold, each the input of one run."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from engine.batch.arguments import Argument
from engine.batch.gathering import Gathering
from engine.batch.recipes import Recipe
from engine.facts.files import STANDARD_INPUT, FactRecord, ParsedJson, is_table, read_records
from engine.facts.tabular.dialect import AmbiguityError, Notify, kept_dialect
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import FileError, Place, RuleError

_BYTES_AT_ONCE = 2**20
_LAST_ROW = re.compile(rb'dimension ref="[A-Z0-9]+:[A-Z]+([0-9]+)"')


class Source(NamedTuple):
    """Which of the files a record came from, and whether it stands for the refusal of that whole file."""

    number: int
    is_refused: bool = False


Entry: TypeAlias = tuple[Source, FactRecord]


class Feed:
    """`series` hold one run a record. A copy in another process makes the facts of a record, and reads no file.

    `warnings` grows as the files are read, by whatever is left out of them.
    """

    def __init__(self, recipe: Recipe, arguments: Sequence[Argument]) -> None:
        self.recipe, self.rules, self.arguments = recipe, recipe.rules, arguments
        ruleset = self.rules.checked.ruleset
        arguments = [each._replace(dialect=kept_dialect(ruleset, each.file, each.dialect)) for each in arguments]
        self.warnings: list[str] = []
        self.can_ask = False  # then an AmbiguityError ends the reading, and is not the fault of one row or file
        self._listeners: list[Notify] = []
        self.is_inference = ruleset.mode == "inference"
        self._gathering = gathering = Gathering(self.rules, arguments, self._warn) if self.is_inference else None
        self.series = gathering.series if gathering else [*map(self._untyped, arguments)]
        self._row_type = gathering.row_type if gathering else self.rules.root
        self._begun: tuple[list[Entry], Generator[Entry, None, None]] | None = None

    def listen(self, notify: Notify) -> None:
        """It is told of each warning, past and to come."""
        self._listeners.append(notify)
        for each in self.warnings:
            notify(each)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:  # a file may be read twice
            self.warnings.append(warning)
            for notify in self._listeners:
                notify(warning)

    def _untyped(self, argument: Argument) -> Argument:
        if argument.type_name:
            cause = f'"{self.rules.name}" runs on one fact at a time, so leave out {argument.type_name}=.'
            raise FileError(cause, Place(argument.file))
        return argument

    def __reduce__(self) -> tuple[Any, ...]:
        return Feed, (self.recipe, ()), (self.series, self._gathering and self._gathering.portable)

    def __setstate__(self, state: tuple[list[Argument], Any]) -> None:
        self.series, shared = state
        if self._gathering:
            self._gathering.adopt(shared)

    def peek(self, count: int) -> list[Entry]:
        """The first entries. `entries` still gives them, although standard input can be read only once."""
        first, rest = self._begun = self._begun or ([], self._read())
        first += islice(rest, max(count - len(first), 0))
        return first

    def entries(self) -> Generator[Entry, None, None]:
        (first, rest), self._begun = self._begun or ([], self._read()), None
        with closing(rest):
            yield from first
            yield from rest

    def _read(self) -> Generator[Entry, None, None]:
        """Without a series, there is one run of the facts that were gathered."""
        if not self.series:
            yield Source(0), FactRecord(", ".join(each.file for each in self.arguments), None, ParsedJson({}))
        for number, argument in enumerate(self.series):
            source = Source(number)
            try:
                for record in self._records(argument):
                    if self.can_ask and isinstance(record.content, AmbiguityError):
                        raise record.content
                    yield source, record
            except RuleError as error:
                if self.can_ask and isinstance(error, AmbiguityError):
                    raise
                yield Source(number, is_refused=True), FactRecord(error.place.file, None, error)

    def _records(self, argument: Argument) -> Iterator[FactRecord]:
        if not argument.is_folder:
            yield from read_records(argument.file, self._row_type, argument.dialect, self._warn, self.rules.checked)
            return
        for file in _documents_in(argument.file):
            try:
                yield from read_records(file, self._row_type)
            except RuleError as error:
                yield FactRecord(file, None, error)

    def facts_of(self, entry: Entry, *, is_only_run: bool = False) -> Any:
        """Ready to run. Unless that is to be the entry's only run, a run changes nothing that the next one gets."""
        if self._gathering and is_only_run and not self.series:
            return self._gathering.alone()
        source, record = entry
        row = record.facts(self._row_type)
        if not is_only_run and isinstance(record.content, ParsedJson):
            row = deepcopy(row)
        return self._gathering.joined(row, self._argument(source)) if self._gathering else self.rules.conformed(row)

    def given(self, entry: Entry) -> Any:
        """The facts as JSON would give them, with no defaults filled in."""
        row = entry[1].facts(self._row_type)
        if self._gathering:
            return self._gathering.given(row, self._argument(entry[0]))
        return row.text() if isinstance(row, XmlDocument) else row

    def _argument(self, source: Source) -> Argument:
        return self.series[source.number] if self.series else Argument("")

    def estimated_runs(self) -> int | None:
        """For a progress bar: found far faster than by reading the facts, or else not at all."""
        try:
            counts = [*map(_estimate, self.series)]
        except (RuleError, OSError):  # which reading will report
            return None
        return None if None in counts else max(sum(filter(None, counts)), 1)


def _documents_in(folder: str) -> list[str]:
    try:
        names = [each.name for each in Path(folder).iterdir()]
    except OSError as error:
        raise FileError(f"The folder cannot be read: {error.strerror}.", Place(folder)) from None
    found = sorted(each for each in names if each.lower().endswith(".xml") and not each.startswith("."))
    if not found:
        raise FileError("A folder of facts holds .xml files, and this one has none.", Place(folder))
    return [str(Path(folder, each)) for each in found]


def _estimate(argument: Argument) -> int | None:
    file, ending = argument.file, argument.ending
    if argument.is_folder:
        return len(_documents_in(file))
    if file == STANDARD_INPUT or not Path(file).is_file():  # a pipe can be read only once
        return None
    if ending in (".xlsx", ".xlsm"):
        return _stated_rows(file)
    with Path(file).open("rb") as stream:
        if ending in (".json", ".xml"):
            return None if stream.read(64).lstrip().startswith(b"[") else 1
        return sum(each.count(b"\n") for each in iter(partial(stream.read, _BYTES_AT_ONCE), b"")) - is_table(file)


def _stated_rows(workbook: str) -> int | None:
    """Of its longest sheet. openpyxl would first read all the workbook's texts."""
    from zipfile import ZipFile

    counts: list[int] = []
    with suppress(Exception), ZipFile(workbook) as archive:  # reading will report whatever is wrong with it
        for name in (each for each in archive.namelist() if each.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                counts += map(int, _LAST_ROW.findall(sheet.read(2048)))
    return max(counts, default=1) - 1 or None
