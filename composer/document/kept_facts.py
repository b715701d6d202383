"""Test facts that an earlier release kept in the user's data folder, and their move to the file beside the rules."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.formats.atomic import write_atomically
from engine.formats.scenario_files import ScenarioFile, sections_for
from engine.model.documents import Document, RuleSet, Scenario
from engine.model.words import free_name, ruleset_label
from engine.repository.locations import data_folder


def kept_test_facts(path: Path) -> list[RuleSet]:
    """The test facts that the data folder has for a file, as rulesets with only a label and scenarios."""
    try:
        entries = json.loads(_facts_file(path).read_bytes())["rulesets"]
        kept = [RuleSet(label, scenarios=tuple(_scenario(*each) for each in sets)) for label, sets in entries]
    except (OSError, ValueError, TypeError, KeyError):
        return []
    return kept if any(each.scenarios for each in kept) else []


def with_kept(content: Document, kept: list[RuleSet]) -> Document:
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


def move_kept(content: Document, kept: list[RuleSet], file: ScenarioFile) -> None:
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
