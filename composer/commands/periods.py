"""Commands on the effective dates of the selected rules and folders. Each is one step to undo."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from composer.commands.base import Commands
from composer.widgets.date_box import ask_date
from composer.widgets.prompts import checked_now
from engine.language.periods import DAY, Period, periods_of
from engine.language.syntax.literals import quoted_text
from engine.model.documents import ItemKey, RuleSet
from engine.model.words import counted, day_words


class PeriodCommands(Commands):
    """Sets effective dates, and starts a new period."""

    def set_period(self) -> None:
        from composer.dialogs.periods import ask_period  # the window starts without it

        checked, chosen = checked_now(self._context, self._window), self._chosen()
        old = self._ruleset
        effective, dated_by = ask_period(
            self._window, checked, self._words(chosen), {old.rules[at].effective for at in chosen}
        )
        rules = (replace(e, effective=effective) if at in chosen else e for at, e in enumerate(old.rules))
        new = replace(old, rules=tuple(rules), dated_by=dated_by)
        # A formula's name may have its period in it.
        names = {
            quoted_text(a.name): quoted_text(b.name)
            for a, b in zip(old.rules, new.rules, strict=True)
            if a.name != b.name
        }
        if new != old:
            from engine.assistance.search import with_expected_rules

            self._workspace.edit_ruleset("change of effective dates", with_expected_rules(new, names))

    def add(self) -> None:
        from composer.dialogs.periods import ask_dated_by
        from engine.assistance.periods import can_split, with_new_period

        checked, chosen = checked_now(self._context, self._window), self._chosen()
        ruleset = (
            self._ruleset
            if self._ruleset.dated_by
            else replace(self._ruleset, dated_by=ask_dated_by(self._window, checked))
        )

        def about(start: datetime) -> str:
            split = {at for at in chosen if can_split(ruleset.rules[at], start)}
            if not split:
                raise ValueError(
                    f"Nothing selected is in effect both before {day_words(start)} and on it. Choose another day."
                )
            rest = f" {counted(len(chosen - split), 'other')} will stay as it is." if len(chosen - split) == 1 else ""
            rest = rest or f" {len(chosen - split):,} others will stay as they are." * bool(chosen - split)
            copies = "copies" if len(split) > 1 else "a copy"
            until = Period(end=start).words
            return f"{self._words(split)} will be in effect {until}, and then {copies} that you can change.{rest}"

        start = ask_date(self._window, "New period", "The new period starts on", _likely_start(ruleset, chosen), about)
        folders = self._context.folders.selected
        with self._reporting("No period was started."):
            new, copies = self._wait("Copying", with_new_period, ruleset, chosen, start, folders)
        keys: list[ItemKey] = [("rule", each) for each in copies]
        self._workspace.edit_ruleset("new period", new, self._workspace.selection.on(keys[0], frozenset(keys)))
        self._announce(
            f"Copied {counted(len(keys), 'rule')} from {day_words(start)}. No result changes until you edit a copy."
        )

    def _chosen(self) -> set[int]:
        return {at for kind, at in self._context.folders.chosen_items if kind == "rule"}

    def _words(self, chosen: set[int]) -> str:
        return counted(len(chosen), "rule") if len(chosen) > 1 else f"“{self._ruleset.rules[min(chosen)].name}”"


def _likely_start(ruleset: RuleSet, chosen: set[int]) -> datetime:
    """A year after the latest start, or else the first of next month."""
    periods = (period for at in chosen for period in periods_of(ruleset.rules[at].effective) or ())
    latest = max((each.start for each in periods), default=datetime.min)
    if datetime.min < latest and latest.year < datetime.max.year:
        return datetime(latest.year + 1, latest.month, 1) + DAY * (latest.day - 1)
    return (datetime.now().replace(day=1) + DAY * 31).replace(day=1)
