"""The facts of the files that scenarios name. They are stored beside the text, which so stays as it was written."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.facts.json_codec import json_text
from engine.language.checking.rulesets import Checked, check
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import FactType, ListType, Schema, Type
from engine.scenarios.given import given_facts, named_file, row_type


def files_to_store(document: Document) -> list[str]:
    """The files whose facts would be stored with these rules, for the user to see first."""
    if not Path(document.file).is_file():
        return []
    names = dict.fromkeys(named_file(each) for ruleset in document.rulesets for each in ruleset.scenarios)
    return [name for name in names if name and os.path.lexists(Path(document.file).parent / name.replace("\\", "/"))]


def unknown_facts(document: Document, schema: Schema | None) -> dict[str, list[str]]:
    """What each of those files holds beyond the members that the rules know. Raises RuleError for one not to store."""
    files, found = files_to_store(document), dict[str, list[str]]()
    for ruleset in document.rulesets:
        if naming := {name: each for each in ruleset.scenarios if (name := named_file(each)) in files}:
            checked = check(ruleset, schema)
            for name, scenario in naming.items():
                _refuse_unrelated(facts := given_facts(checked, scenario, Path(document.file).parent), checked, name)
                found[name] = [*dict.fromkeys(_unknown(facts, row_type(checked)))]
    return found


def _unknown(value: Any, type_: Type) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _unknown(each, type_.item if isinstance(type_, ListType) else type_)
    elif isinstance(value, dict) and isinstance(type_, FactType):
        for name, each in value.items():
            yield from _unknown(each, type_.members[name].type) if name in type_.members else [name]


def read_givens(ruleset: RuleSet, schema: Schema | None, file: str, earlier: bytes | None) -> bytes | None:
    """The facts of each named file, as JSON to store.

    A file that is not beside the rules keeps its `earlier` facts, as an export does not write it.
    """
    naming = {name: each for each in ruleset.scenarios if (name := named_file(each))}
    found = {name: facts for name, facts in json.loads(earlier or "{}").items() if name in naming}
    if naming and Path(file).is_file():
        checked, folder = check(ruleset, schema), Path(file).parent
        for name, scenario in naming.items():
            try:
                facts = given_facts(checked, scenario, folder)
            except RuleError:
                if name not in found or (folder / name).exists():
                    raise
            else:
                _refuse_unrelated(facts, checked, name)
                found[name] = json_text(facts, indent=2)
    return json.dumps(found, sort_keys=True).encode() if found else None


def _refuse_unrelated(facts: dict[str, Any], checked: Checked, name: str) -> None:
    """Refuses a file of other facts: someone else's rules could name any, and so have it copied for others."""
    if facts and facts.keys().isdisjoint(row_type(checked).members):
        cause = "A scenario names this file, but it holds none of the facts that the rules know, so it is not stored."
        raise FileError(f"{cause} Correct the scenario, or remove it.", Place(name))


def merged_givens(base: bytes | None, mine: bytes | None, theirs: bytes | None) -> tuple[bytes | None, list[str]]:
    """Merges two edits of the stored facts, and names the files that both changed."""
    old, own, other = (json.loads(each or "{}") for each in (base, mine, theirs))
    changed = {name: facts for name, facts in own.items() if facts != old.get(name)}
    disputed = [name for name, facts in changed.items() if other.get(name) not in (None, facts, old.get(name))]
    found = own | other | changed
    return json.dumps(found, sort_keys=True).encode() if found else None, disputed


def with_givens(ruleset: RuleSet, givens: bytes) -> RuleSet:
    """The ruleset with the stored facts in place of the names of files."""
    found = json.loads(givens)
    scenarios = (replace(each, given=found.get(named_file(each), each.given)) for each in ruleset.scenarios)
    return replace(ruleset, scenarios=tuple(scenarios))
