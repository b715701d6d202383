"""Gathers the facts of several files into one run of an inference ruleset."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeAlias

from engine.batch.arguments import Argument
from engine.execution.rules import Rules
from engine.facts.files import is_table, read_records
from engine.facts.input_files import file_bytes
from engine.facts.json_reading import as_facts, parse_json
from engine.facts.row_sources import CsvTable
from engine.facts.tabular.dialect import AmbiguityError, Notify
from engine.facts.xml.documents import XmlDocument, document_type_of, read_xml
from engine.language.spelling import suggestion
from engine.library.zones import in_zone
from engine.model.errors import FileError, Place, RuleError, located
from engine.model.types import FactMember, FactType

Facts: TypeAlias = dict[str, list[Any]]  # by type name


class Gathering:
    """The facts that every run gets. `series` are the files that hold one run a row, which are read later."""

    def __init__(self, rules: Rules, arguments: Iterable[Argument], notify: Notify) -> None:
        self._rules, self._notify = rules, notify
        self._types = rules.fact_types
        self._document_types = list(dict.fromkeys(each.document for each in self._types.values() if each.document))
        self._shared: Facts = {}
        self.series: list[Argument] = []
        # A table of one run a row heads its columns Type.Member.
        self.row_type = FactType("row", members={name: FactMember(name, each) for name, each in self._types.items()})
        for argument in arguments:
            try:
                self._gather(argument)
            except RuleError as error:
                if not error.place.file:
                    error.place = replace(error.place, file=argument.file)
                raise

    @property
    def portable(self) -> dict[str, Any]:
        """The facts that every run gets, for `adopt` in another process."""
        plain: dict[str, Any] = self._rules.plain(self._shared)
        return plain

    def adopt(self, portable: dict[str, Any]) -> None:
        self._shared = self._conformed(portable)

    def joined(self, row: dict[str, Any] | XmlDocument, argument: Argument) -> Facts:
        """The facts of one run. A run changes its facts, so each gets a copy."""
        shared = {name: [*map(deepcopy, group)] for name, group in self._shared.items()}
        if isinstance(row, XmlDocument):
            return _merged({self._typed(row, argument).type_name: [row]}, shared)
        return _merged(self._conformed(row), shared)

    def given(self, row: dict[str, Any] | XmlDocument, argument: Argument) -> Facts:
        if isinstance(row, XmlDocument):
            row = {self._typed(row, argument).type_name: row.text()}
        return _merged({name: each if isinstance(each, list) else [each] for name, each in row.items()}, self.portable)

    def alone(self) -> Facts:
        """The facts of a run that is the only one, which need no copy."""
        return self._shared

    def _gather(self, argument: Argument) -> None:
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
            found = {name: in_zone(self._rules.checked.ruleset.timezone, table.rows)(self._row_type(name))}
            for each in table.notices:
                self._notify(each)
        else:
            fact = self._row_type(name)
            found = self._conformed({name: [each.facts(fact) for each in read_records(file, fact)]})
        self._shared = _merged(self._shared, found)

    def _refuse_untyped_rows(self, argument: Argument) -> None:
        if is_table(file := argument.file):
            try:
                with closing(read_records(file, self.row_type, argument.dialect)) as records:
                    next(records)
            except AmbiguityError:
                raise
            except FileError as error:
                advice = f"For one run on all the rows, name their type: TYPE={file}"
                raise FileError(f"{error.message} {advice}", error.place) from None

    def _row_type(self, name: str) -> FactType:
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
                name, group = document_type, [_as_document(each, document_type) for each in group]
            found.setdefault(name, []).extend(group)
        return found

    def _document_type(self, name: str) -> str:
        """A document may also go by the name of any of its facts."""
        return name if name in self._document_types else self._types[name].document if name in self._types else ""

    def _typed(self, document: XmlDocument, argument: Argument) -> XmlDocument:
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


def _as_document(fact: Any, type_name: str) -> Any:
    return XmlDocument(fact, type_name) if isinstance(fact, str) else fact


def _merged(first: Facts, second: Facts) -> Facts:
    return {name: [*first.get(name, ()), *second.get(name, ())] for name in first | second}
