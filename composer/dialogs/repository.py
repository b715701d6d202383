"""The dialogs that choose a repository, search it for a version, and publish or deploy one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLineEdit, QWidget

from composer.dialogs.batch import impact_button
from composer.state.background import LatestJob
from composer.state.catalogue import Catalogue
from composer.state.comparison_sides import in_repository
from composer.widgets.controls import Label, Message, button, named, search_box, styled, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, row
from composer.widgets.prompts import FormDialog, ask_files, cancellable, require
from engine.model.errors import RuleError
from engine.model.words import counted, first_lines, listing
from engine.repository.locations import default_file
from engine.repository.records import Address, SearchMatch

if TYPE_CHECKING:
    from composer.dialogs.impact_report import ImpactReport
    from composer.state.context import Context
    from engine.analysis.comparison import Change
    from engine.repository.contents import VersionContent
    from engine.repository.reviews import DeploymentReview, Review

_Button = QDialogButtonBox.StandardButton
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_MOST_MATCHES = 500
_MOST_LINES = 4
_EMPTY = "The repository is empty. Open a file or a sample, and choose Add to the repository in the Version menu."


class _Found(NamedTuple):
    address: Address
    row: Row
    match: SearchMatch | None = None


def ask_version(parent: QWidget, catalogue: Catalogue, title: str) -> tuple[Address, SearchMatch | None]:
    """Searches by name or by text. Gives the version that was chosen, and the line of it that was found."""
    return _VersionSearch(parent, catalogue, title).ask()


class _VersionSearch(QObject):
    def __init__(self, parent: QWidget, catalogue: Catalogue, title: str) -> None:
        super().__init__()
        self._catalogue = catalogue
        self._found: list[_Found] = []
        self._query = search_box("Search the repository", "Type the name of a ruleset, or any text in its rules")
        self._query.textChanged.connect(self._search)
        self._query.installEventFilter(self)
        self._list = Table("Found", {"Version": 0.5, "Place": 0.2, "Text": 0})
        self._dialog = FormDialog(parent, title, self._query, self._list, buttons=_Button.Open | _Button.Cancel)
        self._open = self._dialog.accept_button
        self._list.entered_by_key.connect(self._open.click)
        self._list.doubleClicked.connect(self._open.click)
        self._dialog.resize(dialog_size(56, 28))
        self._job = LatestJob(self._dialog)
        self._search()

    def ask(self) -> tuple[Address, SearchMatch | None]:
        require(self._dialog)
        found = self._found[self._list.currentIndex().row()]
        return found.address, found.match

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_move = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in _MOVES
        return is_move and QApplication.sendEvent(self._list, event)

    def _search(self) -> None:
        text = self._query.text().strip()
        self._open.setEnabled(False)
        self._job.start(lambda _: self._find(text), lambda answer: self._show(*answer))

    def _find(self, text: str) -> tuple[list[_Found], str]:
        try:
            repository = self._catalogue.repository()
            if text:
                return [*map(_of_match, repository.search(text, _MOST_MATCHES))], "No version has this text."
            entries = repository.entries()
        except RuleError as error:
            return [], f"✕ {error}"
        found = []
        for each in entries:
            deployed = Cell(f"{each.deployed} is deployed" if each.deployed else "", "good")
            cells = Cell(each.name, note=str(each.latest), keeps_end=True), Cell(each.kind, "muted"), deployed
            found.append(_Found(Address(each.name, each.latest, each.kind), Row(cells)))
        return found, _EMPTY

    def _show(self, found: list[_Found], if_none: str) -> None:
        self._found, self._list.empty_text = found, if_none
        self._list.rows.show_items(found, lambda each: each.row)
        self._list.mark(0 if found else -1)
        self._list.viewport().update()
        self._open.setEnabled(bool(found))
        more = f" (the first {_MOST_MATCHES})" if self._query.text().strip() and len(found) == _MOST_MATCHES else ""
        self._dialog.setWindowTitle(self._dialog.windowTitle().partition(" (")[0] + more)


def _of_match(match: SearchMatch) -> _Found:
    version = match.version
    name = Cell(version.name, note=f"{version.number} {version.state}", keeps_end=True)
    return _Found(version.address, Row((name, Cell(match.item, "muted"), Cell(match.text, is_code=True))), match)


def ask_location(window: QWidget, label: str) -> tuple[str, str]:
    """Asks for the repository's path or URL, and its password."""
    place = text_field("Path or URL", label, "A file's path, or postgresql://USER@HOST/DATABASE")
    place.selectAll()
    password = text_field("Password", placeholder="Password, if the server asks for one")
    password.setEchoMode(QLineEdit.EchoMode.Password)

    @cancellable
    def browse() -> None:
        place.setText(str(ask_files(place, "Choose a repository", Path.home(), "Repository (*.db *.sqlite)")[0]))

    use_own = button("Use my own", lambda: place.setText(str(default_file())))
    offers = row(button("Choose a file…", browse), use_own, STRETCH, spacing=14)
    words = "Where are the versions kept? A team shares a PostgreSQL database. A file that is not there yet is made."
    note = Label("The password is never stored, so it is needed again at the next start.", "muted", wraps=True)
    parts = Label(words, wraps=True), place, boxed(offers), password, note
    dialog = FormDialog(window, "Choose the repository", *parts, answer="Use it")
    dialog.setMinimumWidth(line_height() * 34)
    require(dialog)
    return place.text().strip() or str(default_file()), password.text()


def ask_note(window: QWidget) -> str:
    effect = Label("The history shows the note beside this save.", wraps=True)
    why = text_field("Why", "", "Why? This goes into the history")
    require(FormDialog(window, "Save with a note", effect, why, answer="Save"))
    return why.text().strip()


def ask_to_deploy(window: QWidget, title: str, effect: str, answer: str, review: DeploymentReview) -> tuple[str, str]:
    """Shows whom it affects. Gives why, and the reason to go ahead although it breaks rulesets that run this one."""
    scenarios = named(Message(), "Scenarios")
    if review.failures:
        scenarios.say(_lines("✕ Rulesets that are in use would be affected:", review.failures), "warning-box")
    elif review.untested:
        names = listing([f"{each.name} {each.number}" for each in review.untested])
        scenarios.say(f"⚠ The results of {names} may change. There are no scenarios to test that with.", "warning-box")
    elif review.tested:
        names = listing([f"{each.name} {each.number}" for each in review.tested])
        scenarios.say(f"✓ With this change, no scenario of {names} fails.", "good-box")
    why = text_field("Why", "", "Why? This goes into the history")
    despite = text_field("Reason to go ahead although scenarios fail", "", "Why go ahead all the same? This is needed")
    dialog = FormDialog(window, title, Label(effect, wraps=True), scenarios, foot=[why, despite], answer=answer)
    dialog.setMinimumWidth(line_height() * 30)
    scenarios.setVisible(bool(review.tested))
    return _reasons(dialog, why, despite, has_failures=bool(review.failures))


def ask_to_publish(context: Context, window: QWidget, review: Review, changes: Sequence[Change]) -> tuple[str, str]:
    """Shows the changes and the review. Gives why, and the reason to go ahead although scenarios fail."""
    from composer.editors.diff_view import ChangesView
    from engine.analysis.comparison import summary

    version, previous = review.content.version, review.previous
    title = f"{version.name} {version.number}"
    before = f"version {previous.version.number}" if previous else "nothing published"
    since = f"Since {previous.version.number}" if previous else "The first published version"
    view = ChangesView()
    view.setMinimumHeight(line_height() * 11)
    removed_first = sorted(changes, key=lambda each: each.kind != "removed")  # the easiest to overlook
    view.show_changes(
        removed_first, (before, f"version {version.number}"), "Its text says the same as the last published version's."
    )
    if previous and previous.packed.types != review.content.packed.types:
        since += ", the types that come from a schema have changed. In the rules"
    errors = named(Message(), "Errors")
    errors.say(_lines("✕ It cannot be published until these are mended:", review.errors), "error-box")
    why = text_field("Why", "", "Why is it published? This goes into the history")
    despite = text_field(
        "Reason to publish although scenarios fail", "", "Why publish although scenarios fail? This is needed"
    )
    heading = named(Label(f"{since}: {summary(changes).lower()}", "subtitle"), "Summary of changes")
    offers = [_impact_offer(context, window, previous, review.content)] if previous and not review.errors else []
    parts = heading, errors, _scenario_verdict(review), view, *offers  # on a small screen, the first are in view
    note = Label("A published version never changes. Callers get it only once it is deployed.", "muted", wraps=True)
    dialog = FormDialog(window, f"Publish {title}", *parts, foot=[why, despite, note], answer="Publish")
    dialog.resize(dialog_size(58, 42))
    for each in (why, dialog.accept_button):
        each.setEnabled(not review.errors)
    return _reasons(dialog, why, despite, has_failures=bool(review.failures) and not review.errors)


def _scenario_verdict(review: Review) -> Message:
    verdict = named(Message(), "Scenarios")
    count = sum(bool(each.expectations) for ruleset in review.content.runnable.rulesets for each in ruleset.scenarios)
    scenarios = counted(count, "scenario")
    if review.failures:
        verdict.say(_lines(f"✕ {len(review.failures):,} of {scenarios} failed:", review.failures), "warning-box")
    elif not review.errors:
        passed = (
            f"✓ No errors, and {scenarios} passed." if count else "✓ No errors. No scenario expects anything of it."
        )
        verdict.say(passed, "good-box")
    return verdict


def _reasons(dialog: FormDialog, why: QLineEdit, despite: QLineEdit, *, has_failures: bool) -> tuple[str, str]:
    """Shows the dialog, and gives the two texts. Where scenarios fail, it cannot be accepted without the second."""
    despite.setVisible(has_failures)
    if has_failures:
        dialog.accept_button.setEnabled(False)
        despite.textChanged.connect(lambda text: dialog.accept_button.setEnabled(bool(text.strip())))
    why.setFocus()
    require(dialog)
    return why.text().strip(), despite.text().strip()


def _impact_offer(context: Context, window: QWidget, *saves: VersionContent) -> QWidget:
    """The button that measures the impact. Debugging a row puts off publishing, and leaves the report open."""
    old, new = (in_repository(context.catalogue, each.version.address, each.revision) for each in saves)
    found = named(Label("See how many outcomes this changes, before it is published.", "muted"), "Impact found")

    def follow(report: ImpactReport) -> None:
        def leave() -> None:
            report.debugging.disconnect(leave)
            report.setParent(window, report.windowFlags())
            found.window().close()
            report.show()

        styled(found, "").setText(report.impact.headline)
        report.debugging.connect(leave)

    return boxed(row(impact_button(context, lambda: (old, new), follow), found, STRETCH, spacing=12))


def _lines(heading: str, faults: Sequence[object]) -> str:
    return f"{heading}\n{first_lines(faults, _MOST_LINES)}" if faults else ""
