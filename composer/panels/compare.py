"""The Compare tab: any two versions or files, by meaning."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent

from composer.dialogs.batch import impact_button
from composer.dialogs.repository import ask_version
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument
from composer.editors.diff_view import ChangesView
from composer.state import comparison_sides
from composer.state.background import LatestJob, soon
from composer.state.comparison_sides import ComparisonSide
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import Label, Message, button, combo_box, named, set_entries
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.panel import Panel
from composer.widgets.prompts import Cancelled, ask_files
from engine.analysis.comparison import Change, compare, summary
from engine.analysis.equivalence import NO_RULES, Behaviour
from engine.formats.registry import READABLE, file_patterns
from engine.language.checking.rulesets import Checked
from engine.model.documents import RuleSet
from engine.model.errors import RuleError

_MARKS = {"same": ("✓", "muted"), "different": ("≠", ""), "undecided": ("?", "muted")}

_FURTHER = ("A file…", "Another ruleset in the repository…")
_SAME = "They say the same. Layout, comments and the file's format are not changes."


class _BehaviourBar(Panel):
    """Says whether two versions give the same results, and leads to facts on which they do not."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.job = LatestJob(self, cuts_short=True)
        self._found: Behaviour | None = None
        self._words = named(Message(), "Behaviour")
        self._cancel = named(button("Cancel", self._stop), "Cancel comparing results")
        self._debug = button("Debug example", self._open)
        self.setLayout(row(self._words, self._cancel, self._debug, grow=[self._words]))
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
    from engine.analysis.behaviour import compare_behaviour
    from engine.analysis.solver.process import run_in_solver_process

    try:
        (old, old_callees), (new, new_callees) = (_checked(each, like, types) for each in sources)
        if has_changes and not (old or new):
            return NO_RULES
        return run_in_solver_process(compare_behaviour, old, new, old_callees, new_callees)
    except RuleError as error:
        return Behaviour("undecided", f"The results cannot be compared. {error}")


def _checked(
    source: ComparisonSide, like: RuleSet, types: TypeSource
) -> tuple[list[Checked], dict[str, Checked | None]]:
    """The side's checked rulesets, and those that they run."""
    from engine.analysis.equivalence import callees_of

    rule_source = source.recipe(like, types).rule_source
    rulesets = [*map(rule_source.check, rule_source.rulesets())]
    return rulesets, callees_of(rulesets, rule_source)


class ComparePanel(Panel):
    """Chooses the two sides, and lists the changes between them."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._document: RulesDocument | None = None
        self._offered: list[ComparisonSide] = []
        self._chosen: list[ComparisonSide | None] = [None, None]  # None leaves the choice to us
        self._compared: object = None
        self.job = LatestJob(self)
        self._boxes = [combo_box(name, least_characters=0) for name in ("Compare", "With")]
        for side, box in enumerate(self._boxes):
            box.activated.connect(lambda at, side=side: self._choose(side, at))
        self._summary = named(Label(look="muted"), "Summary of changes")
        self._fault = named(Message(), "Why they cannot be compared")
        self._changes, self._behaviour = ChangesView(), _BehaviourBar(context)
        choices = row(
            Label("Compare", "muted"), self._boxes[0], Label("with", "muted"), self._boxes[1], grow=self._boxes
        )
        impact = impact_button(context, self._pair)
        top = column(choices, row(self._summary, STRETCH, impact), self._behaviour, self._fault, margins=(16, 8, 14, 0))
        self.setLayout(column(top, self._changes))
        self.setFocusProxy(self._boxes[0])
        self._workspace.changed.connect(self._refresh)
        self._catalogue.changed.connect(self._refresh)
        context.on_reveal(Spot.COMPARE, self._reveal)
        context.on_reveal(Spot.IMPACT, lambda: soon(impact, impact.showMenu))

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _reveal(self, earlier: ComparisonSide | None = None) -> None:
        self._document, self._chosen = self._workspace.document, [earlier, None]
        self._refresh()
        self.setFocus()

    def _refresh(self) -> None:
        document = self._workspace.document
        if not self.isVisible():
            return
        if document is not self._document:
            self._document, self._chosen = document, [None, None]
        versions = comparison_sides.other_versions(self._catalogue, document)
        now, saved = comparison_sides.as_it_is(document), comparison_sides.as_saved(document)
        others = [
            comparison_sides.as_it_is(each)
            for each in self._workspace.documents
            if each is not document and not each.version
        ]
        usual = versions[0] if versions and not document.is_modified else saved
        pair = self._chosen[0] or usual, self._chosen[1] or now
        self._offered = list(dict.fromkeys([now, saved, *versions, *others, *pair]))
        for box, source in zip(self._boxes, pair, strict=True):
            set_entries(box, [*(each.title for each in self._offered), *_FURTHER])
            box.setCurrentIndex(self._offered.index(source))
        inputs = pair, document.content, document.saved
        if inputs != self._compared:
            self._compared = inputs
            self._summary.setText("Comparing…")
            self._behaviour.clear()
            self.job.start(lambda _: _changes(*pair), lambda found: self._show(found, *pair))

    def _pair(self) -> tuple[ComparisonSide, ComparisonSide]:
        earlier, later = (self._offered[each.currentIndex()] for each in self._boxes)
        return earlier, later

    def _choose(self, side: int, at: int) -> None:
        further = at - len(self._offered)
        with suppress(Cancelled):
            self._chosen[side] = (
                self._offered[at] if further < 0 else self._ask_version() if further else self._ask_file()
            )
        self._compared = None
        self._refresh()

    def _ask_file(self) -> ComparisonSide:
        file = self._workspace.document.file
        kinds = f"Rules and policies ({file_patterns(READABLE)})"
        return comparison_sides.in_file(
            ask_files(self, "Compare with", file.path.parent if file else Path.cwd(), kinds)[0]
        )

    def _ask_version(self) -> ComparisonSide:
        return comparison_sides.in_repository(self._catalogue, ask_version(self, self._catalogue, "Compare with")[0])

    def _show(self, found: list[Change] | RuleError, before: ComparisonSide, after: ComparisonSide) -> None:
        is_refused = isinstance(found, RuleError)
        changes = [] if isinstance(found, RuleError) else found
        self._fault.say(f"✕ {found}" if is_refused else "", "error-box")
        self._summary.setText("" if is_refused else summary(changes))
        self._changes.show_changes(changes, (before.title, after.title), "" if is_refused else _SAME)
        if not is_refused:  # a schema, a shared vocabulary or a ruleset that is run may differ, and no change show it
            self._behaviour.compare(before, after, has_changes=any(each.bears_on_runs for each in changes))


def _changes(before: ComparisonSide, after: ComparisonSide) -> list[Change] | RuleError:
    try:
        return compare(before.read(), after.read())
    except RuleError as error:
        return error
