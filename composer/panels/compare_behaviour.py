"""Says whether two versions give the same results, and leads to facts on which they do not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from composer.document.open_document import TypeSource
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.sources import ComparisonSide
from composer.widgets.controls import Message, button, named, row
from engine.analysis.verdicts import NO_RULES, Behaviour
from engine.language.checking import Checked
from engine.model.documents import RuleSet
from engine.model.errors import RuleError

_MARKS = {"same": ("✓", "muted"), "different": ("≠", ""), "undecided": ("?", "muted")}


class BehaviourBar(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._player = context.workspace, context.player
        self.job = LatestJob(self, cuts_short=True)
        self._found: Behaviour | None = None
        self._words = named(Message(), "Behaviour")
        self._cancel = named(button("Cancel", self._stop), "Cancel comparing results")
        self._debug = button("Debug example", self._open)
        self.setLayout(line := row(self._words, self._cancel, self._debug))
        line.setStretch(0, 1)
        self.clear()

    def clear(self) -> None:
        self.job.cancel()
        self._show("")

    def compare(self, before: ComparisonSide, after: ComparisonSide, *, has_changes: bool) -> None:
        like, types = self._workspace.ruleset, self._workspace.document.types
        self.job.start(partial(_behaviour, (before, after), like, types, has_changes), self._accept)
        self._show("Working out whether the results can differ…")

    def _stop(self) -> None:
        self.job.cancel()
        self._show("? The results were not compared.")

    def _accept(self, found: Behaviour) -> None:
        (mark, look), self._found = ("≈", "") if found.assumed else _MARKS[found.verdict], found
        self._show(f"{mark} {found.in_full}", look, has_example=found.example is not None)

    def _show(self, words: str, look: str = "muted", *, has_example: bool = False) -> None:
        self._words.say(words, look)
        self._cancel.setVisible(self.job.is_busy)
        self._debug.setVisible(has_example)

    def _open(self) -> None:
        found, workspace = self._found, self._workspace
        assert found is not None and found.example is not None
        names = [each.name for each in workspace.document.content.rulesets]
        if found.ruleset in names and found.ruleset != workspace.ruleset.name:
            workspace.switch_to(workspace.document, names.index(found.ruleset))
        self._player.debug(found.example, "Facts on which the versions differ")


def _behaviour(
    sources: Sequence[ComparisonSide], like: RuleSet, types: TypeSource, has_changes: bool, _: object
) -> Behaviour:
    from engine.analysis.apart import apart
    from engine.analysis.behaviour import compare_behaviour

    try:
        (old, old_callees), (new, new_callees) = (_checked(each, like, types) for each in sources)
        if has_changes and not (old or new):
            return NO_RULES
        return apart(compare_behaviour, old, new, old_callees, new_callees)
    except RuleError as error:
        return Behaviour("undecided", f"The results cannot be compared. {error}")


def _checked(
    source: ComparisonSide, like: RuleSet, types: TypeSource
) -> tuple[list[Checked], dict[str, Checked | None]]:
    """Its rulesets, and those that they run."""
    from engine.analysis.callees import callees_of

    rule_source = source.recipe(like, types).rule_source
    rulesets = [*map(rule_source.check, rule_source.rulesets())]
    return rulesets, callees_of(rulesets, rule_source)
