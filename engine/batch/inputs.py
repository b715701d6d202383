"""The input of a batch: the files and folders of facts, read as a stream of records with one for each run."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from engine.batch.conforming import Conformer
from engine.batch.recipes import Recipe
from engine.execution.rules import Rules
from engine.facts.files import STANDARD_INPUT, FactRecord, ParsedJson, check_facts_file, is_table, read_records
from engine.facts.input_files import WORKBOOK_ENDINGS, file_bytes
from engine.facts.json_codec import as_facts, parse_json
from engine.facts.row_sources import CsvTable
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, Notify, kept_dialect
from engine.facts.xml.documents import XmlDocument, document_type_of, read_xml
from engine.language.suggestions import suggestion
from engine.library.dates import in_zone
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.types import FactType
from engine.scenarios.given import row_type

Facts: TypeAlias = dict[str, list[Any]]  # by type name

_BYTES_AT_ONCE = 2**20
_LAST_ROW = re.compile(rb'dimension ref="[A-Z0-9]+:[A-Z]+([0-9]+)"')


class FactsFile(NamedTuple):
    """A file or folder of facts as a caller names it, with any `TYPE=` and the dialect to read it in."""

    file: str
    type_name: str = ""
    dialect: Dialect = UNSTATED

    @property
    def ending(self) -> str:
        return "" if self.is_folder else Path(self.file).suffix.lower()

    @property
    def is_folder(self) -> bool:
        return self.file not in ("", STANDARD_INPUT) and Path(self.file).is_dir()


def facts_file(given: str | os.PathLike[str] | FactsFile, dialect: Dialect = UNSTATED) -> FactsFile:
    """Reads an argument: a path, or `TYPE=file` unless a file has that very name."""
    if isinstance(given, FactsFile):
        return given if dialect == UNSTATED else given._replace(dialect=dialect)
    text = os.fspath(given)
    type_name, equals, file = text.partition("=")
    argument = FactsFile(file, type_name) if equals and type_name and not os.path.lexists(text) else FactsFile(text)
    if argument.type_name and argument.file in ("", STANDARD_INPUT):
        raise FileError(f"Name a file after {type_name}=, with no space between.")
    if not argument.is_folder:
        check_facts_file(argument.file)
    return argument._replace(dialect=dialect)


class SharedFacts:
    """The facts that every run of an inference ruleset gets, gathered from several files.

    `series` are the files that hold one run a row, which are read later.
    """

    def __init__(self, rules: Rules, arguments: Iterable[FactsFile], notify: Notify) -> None:
        self._rules, self._notify = rules, notify
        self._types = rules.fact_types
        self._document_types = list(dict.fromkeys(each.document for each in self._types.values() if each.document))
        self.facts: Facts = {}
        self.series: list[FactsFile] = []
        for argument in arguments:
            try:
                self._gather(argument)
            except RuleError as error:
                if not error.place.file:
                    error.place = replace(error.place, file=argument.file)
                raise

    @property
    def portable(self) -> dict[str, Any]:
        """The facts as JSON's values, for `adopt` in another process."""
        plain: dict[str, Any] = self._rules.plain(self.facts)
        return plain

    def adopt(self, portable: dict[str, Any]) -> None:
        self.facts = self._conformed(portable)

    def joined(self, row: dict[str, Any] | XmlDocument, argument: FactsFile) -> Facts:
        """The facts of one run: the row's own, and a copy of the shared ones, since a run changes its facts."""
        shared = {name: [*map(deepcopy, group)] for name, group in self.facts.items()}
        if isinstance(row, XmlDocument):
            return _merged({self._typed(row, argument).type_name: [row]}, shared)
        return _merged(self._conformed(row), shared)

    def given(self, row: dict[str, Any] | XmlDocument, argument: FactsFile) -> Facts:
        """The same as `joined`, but as JSON would give them."""
        if isinstance(row, XmlDocument):
            row = {self._typed(row, argument).type_name: row.text()}
        return _merged({name: each if isinstance(each, list) else [each] for name, each in row.items()}, self.portable)

    def _gather(self, argument: FactsFile) -> None:
        file, name, dialect = argument
        found: Facts
        if argument.is_folder:
            self.series.append(argument)
            return
        if argument.ending == ".xml":
            document = self._typed(read_xml(file), argument)
            own = [each for each in self._types.values() if each.document == document.type_name]
            if name and own and not document_type_of(document, own):
                cause = f"No selector of {document.type_name} starts with {_root_words(document)}."
                self._notify(located(Place(file), cause))
            found = {document.type_name: [document]}
        elif argument.ending == ".json":
            value = parse_json(file_bytes(file), file)
            if not name and isinstance(value, list):
                self.series.append(argument)
                return
            found = self._conformed({name: value} if name else as_facts(value, Place(file)))
        elif not name:
            self._refuse_untyped_rows(argument)
            self.series.append(argument)
            return
        elif is_table(file):
            table = CsvTable(file, dialect, checked=self._rules.checked)
            found = {name: in_zone(self._rules.checked.ruleset.timezone, table.rows)(self._type_of_rows(name))}
            for each in table.notices:
                self._notify(each)
        else:
            fact = self._type_of_rows(name)
            found = self._conformed({name: [each.facts(fact) for each in read_records(file, fact)]})
        self.facts = _merged(self.facts, found)

    def _refuse_untyped_rows(self, argument: FactsFile) -> None:
        if is_table(file := argument.file):
            try:
                with closing(read_records(file, row_type(self._rules.checked), argument.dialect)) as records:
                    next(records)
            except AmbiguityError:
                raise
            except FileError as error:
                advice = f"For one run on all the rows, name their type: TYPE={file}"
                raise FileError(f"{error.message} {advice}", error.place) from None

    def _type_of_rows(self, name: str) -> FactType:
        if name not in self._types:
            hint = suggestion(name, self._types) or f" They have {', '.join(self._types) or 'none'}."
            raise FileError(f"The rules have no fact named {name}.{hint}")
        if document := self._types[name].document:
            raise FileError(f"{name} is part of an XML document, so it cannot be a row. Give {document}=file.xml.")
        return self._types[name]

    def _conformed(self, facts: dict[str, Any]) -> Facts:
        found: Facts = {}
        for name, group in self._rules.conformed(facts).items():
            if document_type := self._document_type(name):
                name = document_type
                group = [XmlDocument(each, name) if isinstance(each, str) else each for each in group]
            found.setdefault(name, []).extend(group)
        return found

    def _document_type(self, name: str) -> str:
        """The type of document that a name stands for: its own name, or that of any of its facts."""
        return name if name in self._document_types else self._types[name].document if name in self._types else ""

    def _typed(self, document: XmlDocument, argument: FactsFile) -> XmlDocument:
        if argument.type_name:
            document.type_name = self._document_type(argument.type_name) or argument.type_name
        elif found := document_type_of(document, self._types.values()):
            document.type_name = found
        elif self._document_types:
            raise FileError(
                f"The root element, {_root_words(document)}, does not tell which type of document this is. "
                f"The rules use {', '.join(self._document_types)}. Name one: {self._document_types[0]}={argument.file}"
            )
        else:
            raise FileError("The rules use no XML. Give their facts a `document` and a `selector`.")
        return document


def _root_words(document: XmlDocument) -> str:
    namespace = document.root.tag.rpartition("}")[0].removeprefix("{")
    return f"{document.root_name} in " + (f"the namespace {namespace}" if namespace else "no namespace")


def _merged(first: Facts, second: Facts) -> Facts:
    return {name: [*first.get(name, ()), *second.get(name, ())] for name in first | second}


class FileNumber(NamedTuple):
    """Which of the files a record came from, and whether it stands for the refusal of that whole file."""

    number: int
    is_refused: bool = False


Entry: TypeAlias = tuple[FileNumber, FactRecord]


class Feed:
    """Reads the files of a batch into entries, and turns an entry into the facts of its run.

    `series` are the files that hold one run a record. `warnings` grows as they are read, by whatever is left out. A
    copy in another process makes the facts of a record, and reads no file.
    """

    def __init__(self, recipe: Recipe, arguments: Sequence[FactsFile]) -> None:
        self.recipe, self.rules, self.arguments = recipe, recipe.rules, arguments
        ruleset = self.rules.checked.ruleset
        arguments = [each._replace(dialect=kept_dialect(ruleset, each.file, each.dialect)) for each in arguments]
        self.warnings: list[str] = []
        self.can_ask = False  # then an AmbiguityError ends the reading, and is not the fault of one row or file
        self._listeners: list[Notify] = []
        self.is_inference = ruleset.mode == "inference"
        self._shared = shared = SharedFacts(self.rules, arguments, self._warn) if self.is_inference else None
        self.series = shared.series if shared else [*map(self._untyped, arguments)]
        self.row_type = row_type(self.rules.checked)
        self._conformed = Conformer(self.rules).facts
        self._begun: tuple[list[Entry], Generator[Entry, None, None]] | None = None

    def listen(self, notify: Notify) -> None:
        """Tells `notify` of each warning, past and to come."""
        self._listeners.append(notify)
        for each in self.warnings:
            notify(each)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:  # a file may be read twice
            self.warnings.append(warning)
            for notify in self._listeners:
                notify(warning)

    def _untyped(self, argument: FactsFile) -> FactsFile:
        if argument.type_name:
            cause = f'"{self.rules.name}" runs on one fact at a time, so leave out {argument.type_name}=.'
            raise FileError(cause, Place(argument.file))
        return argument

    def __reduce__(self) -> tuple[Any, ...]:
        return Feed, (self.recipe, ()), (self.series, self._shared and self._shared.portable)

    def __setstate__(self, state: tuple[list[FactsFile], Any]) -> None:
        self.series, shared = state
        if self._shared:
            self._shared.adopt(shared)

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
        """Yields each file's records. Without a series, there is one run of the shared facts."""
        if not self.series:
            yield FileNumber(0), FactRecord(", ".join(each.file for each in self.arguments), None, ParsedJson({}))
        for number, argument in enumerate(self.series):
            source = FileNumber(number)
            try:
                for record in self._records(argument):
                    if self.can_ask and isinstance(record.content, AmbiguityError):
                        raise record.content
                    yield source, record
            except RuleError as error:
                if self.can_ask and isinstance(error, AmbiguityError):
                    raise
                yield FileNumber(number, is_refused=True), FactRecord(error.place.file, None, error)

    def _records(self, argument: FactsFile) -> Iterator[FactRecord]:
        if not argument.is_folder:
            yield from read_records(argument.file, self.row_type, argument.dialect, self._warn, self.rules.checked)
            return
        for file in _documents_in(argument.file):
            try:
                yield from read_records(file, self.row_type)
            except RuleError as error:
                yield FactRecord(file, None, error)

    def facts_of(self, entry: Entry, *, is_only_run: bool = False) -> Any:
        """The entry's facts, ready to run. Unless `is_only_run`, a run changes nothing that the next one gets."""
        source, record = entry
        if not self._shared and type(record[2]) is not ParsedJson:
            return self._conformed(record)
        if self._shared and is_only_run and not self.series:
            return self._shared.facts  # which then need no copy
        row = record.facts(self.row_type)
        if not is_only_run and isinstance(record.content, ParsedJson):
            row = deepcopy(row)
        return self._shared.joined(row, self._file_of(source)) if self._shared else self.rules.conformed(row)

    def given(self, entry: Entry) -> Any:
        """The facts as JSON would give them, with no defaults filled in."""
        row = entry[1].facts(self.row_type)
        if self._shared:
            return self._shared.given(row, self._file_of(entry[0]))
        return row.text() if isinstance(row, XmlDocument) else row

    def _file_of(self, source: FileNumber) -> FactsFile:
        return self.series[source.number] if self.series else FactsFile("")

    def estimated_runs(self) -> int | None:
        """Guesses the number of runs, for a progress bar: far faster than by reading the facts, or else not at all."""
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


def _estimate(argument: FactsFile) -> int | None:
    file, ending = argument.file, argument.ending
    if argument.is_folder:
        return len(_documents_in(file))
    if file == STANDARD_INPUT or not Path(file).is_file():  # a pipe can be read only once
        return None
    if ending in WORKBOOK_ENDINGS:
        return _stated_rows(file)
    with Path(file).open("rb") as stream:
        if ending in (".json", ".xml"):
            return None if stream.read(64).lstrip().startswith(b"[") else 1
        return sum(each.count(b"\n") for each in iter(partial(stream.read, _BYTES_AT_ONCE), b"")) - is_table(file)


def _stated_rows(workbook: str) -> int | None:
    """The rows that a workbook states for its longest sheet. openpyxl would first read all its texts."""
    from zipfile import ZipFile

    counts: list[int] = []
    with suppress(Exception), ZipFile(workbook) as archive:  # reading will report whatever is wrong with it
        for name in (each for each in archive.namelist() if each.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                counts += map(int, _LAST_ROW.findall(sheet.read(2048)))
    return max(counts, default=1) - 1 or None
