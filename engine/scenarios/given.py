"""The facts of a scenario: JSON, or the quoted name of a file beside the rules."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from engine.facts.files import read_records
from engine.facts.json_codec import json_text, parse_facts
from engine.facts.tabular import dialect as dialects
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, Notify, unheard
from engine.facts.xml.documents import XmlDocument, document_type_of
from engine.language.checking.rulesets import Checked, check
from engine.model.documents import RuleSet, Scenario
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import FactMember, FactType, Schema

_reading: ContextVar[tuple[Dialect, Notify]] = ContextVar("reading", default=(UNSTATED, unheard))


@contextmanager
def reading_givens(dialect: Dialect, notify: Notify) -> Iterator[None]:
    """Reads the tables that scenarios name in that dialect, for as long as it is entered."""
    token = _reading.set((dialect, cache(notify)))
    try:
        yield
    finally:
        _reading.reset(token)


def named_file(scenario: Scenario) -> str:
    """The file from which a scenario takes its facts, or nothing if it holds them itself."""
    with suppress(ValueError):
        if scenario.given.lstrip().startswith('"'):
            return str(json.loads(scenario.given))
    return ""


def given_facts(checked: Checked, scenario: Scenario, folder: Path | None) -> dict[str, Any]:
    """A scenario's facts, as JSON gives them. `folder` holds the rules, if they are in a file. Raises RuleError."""
    name = named_file(scenario)
    if not name:
        return parse_facts(scenario.given)
    (stated, notify), path = _reading.get(), str(facts_path(folder, name))
    dialect = dialects.kept_dialect(checked.ruleset, path, stated)
    try:
        with closing(read_records(path, row_type(checked), dialect, notify, checked)) as rows:
            first, *further = islice(rows, 2)
        if further:
            raise FileError("This holds the facts of several runs. Import its rows as scenarios instead.", Place(name))
        facts = first.facts(row_type(checked))
    except AmbiguityError as error:
        line = " ".join(map(json_text, (dialects.dialect_detail(error.setting, path), error.choices[0])))
        error.message += f" The ruleset can keep the answer, in a line such as: detail {line}"
        raise
    return _with_document(checked, facts, name) if isinstance(facts, XmlDocument) else dict(facts)


def moved(ruleset: RuleSet, schema: Schema | None, old: Path, new: Path) -> RuleSet:
    """The ruleset for another folder, with the facts in place of the name of each file that is not there too."""
    checked = cache(partial(check, ruleset, schema))

    def facts_in(folder: Path, scenario: Scenario) -> str:
        with suppress(RuleError):
            return json_text(given_facts(checked(), scenario, folder), indent=2)
        return ""

    def moved_one(scenario: Scenario) -> Scenario:
        facts = named_file(scenario) and facts_in(old, scenario)
        return replace(scenario, given=facts) if facts and facts != facts_in(new, scenario) else scenario

    scenarios = tuple(map(moved_one, ruleset.scenarios))
    return ruleset if scenarios == ruleset.scenarios else replace(ruleset, scenarios=scenarios)


def row_type(checked: Checked) -> FactType:
    """What a row of a table holds. In inference mode its columns are headed Type.Member."""
    if not checked.scope.has_working_memory:
        return checked.root
    return FactType("row", members={name: FactMember(name, each) for name, each in checked.fact_types.items()})


def facts_path(folder: Path | None, name: str) -> Path:
    """The path of a named file. Scenarios run unasked, so someone else's rules must not reach just any file."""
    if folder is None:
        raise FileError("Only rules that are saved in a file can take their facts from one.", Place(name))
    path = folder / name.replace("\\", "/")
    if "\0" in name or not path.resolve().is_relative_to(folder.resolve()):
        raise FileError("A scenario's file must lie in the folder of the rules, or in one below it.", Place(name))
    if any(each.startswith(".") for each in path.resolve().relative_to(folder.resolve()).parts):
        raise FileError("A scenario cannot take its facts from a hidden file or folder.", Place(name))
    return path


def _with_document(checked: Checked, document: XmlDocument, name: str) -> dict[str, Any]:
    if not checked.scope.has_working_memory:
        raise FileError("Only scenarios in inference mode take XML. Give these facts as JSON.", Place(name))
    type_name = document_type_of(document, checked.fact_types.values())
    if type_name is None:
        raise FileError(f"No rule expects a document that starts with <{document.root_name}>.", Place(name))
    return {type_name: document.text()}
