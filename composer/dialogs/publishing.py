"""The dialogs that publish and deploy a version, and ask why for the history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QWidget

from composer.dialogs.batch import impact_button
from composer.state.comparison_sides import in_repository
from composer.widgets.controls import Label, Message, named, styled, text_field
from composer.widgets.item_views import dialog_size
from composer.widgets.layouts import STRETCH, boxed, row
from composer.widgets.prompts import FormDialog, require
from engine.model.words import counted, first_lines, listing

if TYPE_CHECKING:
    from composer.dialogs.impact_report import ImpactReport
    from composer.state.context import Context
    from engine.analysis.comparison import Change
    from engine.repository.contents import VersionContent
    from engine.repository.reviews import DeploymentReview, Review


_MOST_LINES = 4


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
    dialog = FormDialog(window, title, Label(effect, wraps=True), scenarios, why, despite, answer=answer)
    scenarios.setVisible(bool(review.tested))
    return _reasons(dialog, why, despite, has_failures=bool(review.failures))


def ask_to_publish(context: Context, window: QWidget, review: Review, changes: Sequence[Change]) -> tuple[str, str]:
    """Shows the changes and the review. Gives why, and the reason to go ahead although scenarios fail."""
    from composer.editors.diff_view import ChangesView
    from engine.analysis.comparison import summary

    version, previous = review.content.version, review.previous
    title = f"{version.name} {version.number}"
    before = f"{previous.version.name} {previous.version.number}" if previous else "nothing published"
    since = f"Since {previous.version.number}" if previous else "The first published version"
    view = ChangesView()
    removed_first = sorted(changes, key=lambda each: each.kind != "removed")  # the easiest to overlook
    view.show_changes(removed_first, (before, title), "Its text says the same as the last published version's.")
    if previous and previous.packed.types != review.content.packed.types:
        since += ", the types that come from a schema have changed. In the rules"
    errors, scenarios = named(Message(), "Errors"), named(Message(), "Scenarios")
    errors.say(_lines("✕ It cannot be published until these are mended:", review.errors), "error-box")
    count = sum(bool(each.expectations) for ruleset in review.content.runnable.rulesets for each in ruleset.scenarios)
    if review.failures:
        scenarios.say(
            _lines(f"✕ {len(review.failures):,} of {counted(count, 'scenario')} failed:", review.failures),
            "warning-box",
        )
    elif not review.errors:
        passed = (
            f"✓ No errors, and {counted(count, 'scenario')} passed."
            if count
            else "✓ No errors. No scenario expects anything of it."
        )
        scenarios.say(passed, "good-box")
    why = text_field("Why", "", "Why is it published? This goes into the history")
    despite = text_field(
        "Reason to publish although scenarios fail", "", "Why publish although scenarios fail? This is needed"
    )
    parts = (
        named(Label(f"{since}: {summary(changes).lower()}", "subtitle"), "Summary of changes"),
        view,
        *((_impact_offer(context, window, previous, review.content),) if previous and not review.errors else ()),
        errors,
        scenarios,
    )
    note = Label("A published version never changes. Callers get it only once it is deployed.", "muted", wraps=True)
    dialog = FormDialog(window, f"Publish {title}", *parts, why, despite, note, answer="Publish")
    dialog.resize(dialog_size(58, 42))
    for each in (why, dialog.accept_button):
        each.setEnabled(not review.errors)
    return _reasons(dialog, why, despite, has_failures=bool(review.failures) and not review.errors)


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
