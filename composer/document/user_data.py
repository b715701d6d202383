"""The user's data folder: recent files, the repository in use, chosen schemas, and an earlier release's test facts."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from engine.formats.atomic import write_atomically
from engine.formats.scenario_files import ScenarioFile, sections_for
from engine.model.documents import Document, RuleSet, Scenario
from engine.model.errors import FileError
from engine.model.words import free_name, ruleset_label
from engine.repository.locations import data_folder

T = TypeVar("T")

_RECENT_FILES = 8


def recent_files() -> list[Path]:
    return read_json("recent.json", lambda names: [*map(Path, names)]) or []


def recent_folder() -> Path:
    return next((each.parent for each in recent_files()), Path.cwd())


def remember_file(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_files()]))[:_RECENT_FILES]
    with suppress(FileError):  # a convenience must not stand in the way of opening or saving
        write_json(data_folder() / "recent.json", [str(each) for each in paths])


def chosen_repository() -> str | None:
    """The repository that the environment names, or else the one last chosen. None means the user's own."""
    kept = read_json("repository.json", itemgetter("location"))
    return os.environ.get("RULE_COMPOSER_REPOSITORY") or (kept if isinstance(kept, str) else None)


def remember_repository(label: str) -> None:
    """Keeps the choice for the next start. A repository's label never has a password."""
    write_json(data_folder() / "repository.json", {"location": label})


def chosen_schema(path: Path) -> Path | None:
    """The schema file that was last chosen for a file. A host module is never remembered."""
    name = _chosen_schemas().get(str(path))
    return Path(name) if name else None


def remember_schema(path: Path, schema: Path | None) -> None:
    old = _chosen_schemas()
    new = {file: name for file, name in (old | {str(path): str(schema or "")}).items() if name}
    if new != old:
        with suppress(OSError, FileError):  # a convenience must not stand in the way of saving
            write_json(data_folder() / "schemas.json", new)


def _chosen_schemas() -> dict[str, str]:
    return read_json("schemas.json", lambda names: dict[str, str](names)) or {}


def legacy_test_facts(path: Path) -> list[RuleSet]:
    """The test facts that an earlier release kept here for a file, as rulesets of only a label and scenarios."""

    def rulesets(record: Any) -> list[RuleSet]:
        return [RuleSet(label, scenarios=tuple(starmap(_scenario, sets))) for label, sets in record["rulesets"]]

    kept = read_json(_facts_file(path), rulesets) or []
    return kept if any(each.scenarios for each in kept) else []


def with_legacy_facts(content: Document, kept: list[RuleSet]) -> Document:
    """The content with those facts added. A colleague may have moved theirs first, so a namesake is numbered."""

    def joined(ruleset: RuleSet, section: RuleSet | None) -> RuleSet:
        scenarios = [*ruleset.scenarios]
        names, known = {each.name for each in scenarios}, set(scenarios)
        for each in section.scenarios if section else ():
            if each not in known:
                names.add(name := free_name([each.name], names, f"{each.name} "))
                scenarios.append(replace(each, name=name))
        return replace(ruleset, scenarios=tuple(scenarios))

    return replace(content, rulesets=tuple(map(joined, content.rulesets, _sections(content, kept))))


def move_legacy_facts(content: Document, kept: list[RuleSet], file: ScenarioFile) -> None:
    """Writes the kept facts, which `content` has as far as they fit, beside the rules. After a FileError they stay."""
    used = _sections(content, kept)
    spare = [each for each in kept if each.scenarios and not any(each is one for one in used)]
    new = file.holding([*content.rulesets, *spare], file.rules)
    write_atomically(new.path, new.data, like=file.rules)
    with suppress(OSError):
        (old := _facts_file(file.rules)).replace(old.with_suffix(".moved"))


def _sections(content: Document, kept: list[RuleSet]) -> list[RuleSet | None]:
    return sections_for([*map(ruleset_label, content.rulesets)], kept)


def _scenario(name: str, given: str, *rest: str | list[str]) -> Scenario:
    """An expectation is kept as its text, and a stand-in's answer as a pair."""
    expectations = tuple(each for each in rest if isinstance(each, str))
    return Scenario(name, given, expectations, tuple((each[0], each[1]) for each in rest if isinstance(each, list)))


def _facts_file(path: Path) -> Path:
    return data_folder() / "test-facts" / f"{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]}.json"


def read_json(name: str | Path, convert: Callable[[Any], T]) -> T | None:
    """What `convert` makes of a JSON file in the data folder, or None if that is missing or damaged."""
    try:
        return convert(json.loads((data_folder() / name).read_bytes()))
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None


def write_json(path: Path, value: Any) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"The folder {path.parent} cannot be made: {error.strerror}.") from None
    write_atomically(path, json.dumps(value, indent=1).encode())
