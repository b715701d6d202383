"""The impact of a change on the facts of the scenarios, which needs no file of facts."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

from engine.analysis.impact import Replay, field_words
from engine.background import paced
from engine.batch.inputs import Entry, Feed, FileNumber
from engine.batch.recipes import Recipe
from engine.facts.files import FactRecord, ParsedJson
from engine.model.errors import RuleError
from engine.model.words import counted
from engine.scenarios.given import given_facts


class _ScenarioFeed(Feed):
    """Gives the facts of the new version's scenarios, and of those that it has dropped."""

    def __init__(self, old: Recipe, new: Recipe) -> None:
        super().__init__(new, ())
        found = [(new, each) for each in new.rules.checked.ruleset.scenarios]
        kept = {each.name for _, each in found}
        found += ((old, each) for each in old.rules.checked.ruleset.scenarios if each.name not in kept)
        # Without its stand-ins, a scenario would call the very code that they keep it from.
        self.scenarios = [(recipe, each) for recipe, each in found if not each.answers]

    def _read(self) -> Generator[Entry, None, None]:
        for recipe, scenario in paced(self.scenarios):
            file = Path(recipe.document.file)
            content: ParsedJson | RuleError
            try:
                content = ParsedJson(
                    given_facts(recipe.rules.checked, scenario, file.parent if file.is_file() else None)
                )
            except RuleError as error:
                content = error
            yield FileNumber(0), FactRecord(scenario.name, None, content)


class ScenarioReplay(Replay):
    """Runs the facts of both versions' scenarios and samples, so that removing a scenario hides no change."""

    def __init__(self, old: Recipe, new: Recipe) -> None:
        super().__init__(old, new, ())
        self.feed = feed = _ScenarioFeed(old, new)
        if not feed.scenarios:
            raise RuleError("No scenario has facts that can be replayed.")


def scenario_impact_words(old: Recipe, new: Recipe) -> str:
    impact = ScenarioReplay(old, new).measure()
    totals = (f" {name}: {field_words(each)}." for name, each in impact.last_totals(1))
    failed = f" {counted(impact.failed, 'row')} failed in both versions." if impact.failed else ""
    return f"On the scenarios' facts: {impact.headline}{''.join(totals)}{failed}"
