"""The dialogs that publish a draft, and that deploy a version or take it back."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QWidget

from composer.dialogs.batch import impact_button
from composer.editors.diff_view import ChangesView
from composer.state.background import LatestJob
from composer.state.comparison_sides import in_repository
from composer.widgets.controls import Label, Message, check_box, combo_box, named, styled, text_field
from composer.widgets.date_box import DateBox
from composer.widgets.item_views import dialog_size, line_height
from composer.widgets.layouts import boxed, column, row
from composer.widgets.prompts import FormDialog, ask_form, require
from composer.wording import time_text
from engine.analysis.comparison import summary
from engine.model.words import counted, first_lines, listing
from engine.repository.schedules import moment_text

if TYPE_CHECKING:
    from composer.dialogs.impact_report import ImpactReport
    from composer.state.context import Context
    from engine.repository.deployment_plans import DeploymentPlan
    from engine.repository.reviews import Review, VersionChanges

_MOST_LINES = 4


class VersionChangesView(QWidget):
    """A version's changes under a summary. They must have been worked out, off the UI thread."""

    def __init__(self, found: VersionChanges, if_first: str, *, in_words: bool = False) -> None:
        super().__init__()
        self._found, self.view = found, ChangesView()
        since = f"Since {found.previous.version.number}" if found.previous else if_first
        since += ", the types that come from a schema have changed. In the rules" * found.has_new_types
        heading = named(
            Label(f"{since}: {summary(found.changes).lower()}", "subtitle", wraps=True), "Summary of changes"
        )
        self._words = check_box("In plain language")
        self._words.setChecked(in_words)
        self._words.toggled.connect(self._show)
        self.view.setMinimumHeight(line_height() * 11)
        self.setLayout(column(row(heading, self._words, grow=[heading]), self.view, spacing=8, grow=[self.view]))
        self._show()

    def _show(self, *_: object) -> None:
        found = self._found
        changes = found.plain_changes if self._words.isChecked() else found.changes
        removed_first = sorted(changes, key=lambda each: each.kind != "removed")  # the easiest to overlook
        before = f"version {found.previous.version.number}" if found.previous else "nothing"
        titles = before, f"version {found.content.version.number}"
        self.view.show_changes(removed_first, titles, f"Its text says the same as that of {before}.")


def ask_moment(window: QWidget, title: str) -> datetime:
    """Asks for a day and a time of day, by this computer's zone or in UTC."""
    day, clock = named(DateBox(), "Day"), text_field("Time of day", "00:00")
    day.setText(f"{datetime.now().astimezone() + timedelta(days=1):%Y-%m-%d}")
    day.selectAll()
    zone = combo_box("Time zone", ("This computer's time", "UTC"))

    def answer() -> datetime:
        date = day.required_date()
        try:
            moment = datetime.combine(date, time.fromisoformat(clock.text().strip().zfill(5)))
            moment = moment.replace(tzinfo=UTC) if zone.currentIndex() and not moment.tzinfo else moment
            readings = {moment.replace(fold=each).astimezone(UTC) for each in (0, 1)}
        except (ValueError, OverflowError, OSError):
            raise ValueError("Write a day to come, and the time as hours and minutes, like 06:30.") from None
        if date.time() != time():
            raise ValueError("Write the time of day in its own box.")
        if len(readings) > 1:
            raise ValueError("The clocks change then, so that time comes twice or not at all. Give it in UTC.")
        return readings.pop()

    parts = Label("From when are callers to get it?", wraps=True), boxed(row(day, clock, zone))
    return ask_form(window, title, answer, (day.textChanged, clock.textChanged, zone.currentIndexChanged), parts)


def effect_of(plan: DeploymentPlan) -> str:
    name = plan.version.name
    if plan.served is None:
        return f"No version of {name} will be live, so callers can no longer run it."
    when = f"From {time_text(plan.moment)} here ({moment_text(plan.moment)})" if plan.moment else "Within seconds"
    return f"{when}, callers of {name} get {plan.served.number}. {plan.reminder}".strip()


def ask_to_deploy(window: QWidget, title: str, answer: str, plan: DeploymentPlan) -> tuple[str, str]:
    """Shows what changes for callers. Gives why, and the reason to go ahead although others' scenarios fail."""
    scenarios = named(Message(), "Scenarios")
    if plan.failures:
        scenarios.say(_lines("✕ Rulesets that are in use would be affected:", plan.failures), "warning-box")
    elif plan.untested:
        names = listing([f"{each.name} {each.number}" for each in plan.untested])
        scenarios.say(f"⚠ The results of {names} may change. There are no scenarios to test that with.", "warning-box")
    elif plan.tested:
        names = listing([f"{each.name} {each.number}" for each in plan.tested])
        scenarios.say(f"✓ With this change, no scenario of {names} fails.", "good-box")
    why = text_field("Why", "", "Why? This goes into the history")
    despite = text_field("Reason to go ahead although scenarios fail", "", "Why go ahead all the same? This is needed")
    effect = named(Label(" ".join((effect_of(plan), *plan.notes)), wraps=True), "Effect")
    waiver = named(Message(), "Reason given for failing scenarios")
    changes = [VersionChangesView(plan.difference, "No version is live")] if plan.difference else []
    dialog = FormDialog(window, title, effect, waiver, scenarios, *changes, foot=[why, despite], answer=answer)
    waiver.say(plan.waiver and f"⚠ {plan.waiver}", "warning-box")
    if changes:
        dialog.resize(dialog_size(58, 38))
    dialog.setMinimumWidth(line_height() * 30)
    scenarios.setVisible(bool(plan.tested))
    return _reasons(dialog, why, despite, has_failures=bool(plan.failures))


def ask_to_publish(context: Context, window: QWidget, review: Review) -> tuple[str, str]:
    """Shows the changes and the review. Gives why, and the reason to go ahead although scenarios fail."""
    version, previous = review.content.version, review.previous
    title = f"{version.name} {version.number}"
    view = VersionChangesView(review, "The first published version")
    errors = named(Message(), "Errors")
    errors.say(_lines("✕ It cannot be published until these are mended:", review.errors), "error-box")
    why = text_field("Why", "", "Why is it published? This goes into the history")
    despite = text_field(
        "Reason to publish although scenarios fail", "", "Why publish although scenarios fail? This is needed"
    )
    offers = [impact_offer(context, window, review)] if previous and not review.errors else []
    parts = errors, _scenario_verdict(review), view, *offers  # on a small screen, the first are in view
    stage = "" if review.sign_off.stage == "not asked" else f"{review.sign_off.summary} "
    note = Label(
        f"{stage}A published version never changes. Callers get it only once it is deployed.", "muted", wraps=True
    )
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


def impact_offer(context: Context, window: QWidget, review: Review) -> QWidget:
    """The impact on the scenarios' facts, and the button that measures it on others.

    Debugging a row puts off publishing, and leaves the report open.
    """
    assert review.previous is not None
    saves = review.previous, review.content
    old, new = (in_repository(context.catalogue, each.version.address, each.revision) for each in saves)
    found = named(Label("Measuring the impact…", "muted", wraps=True), "Impact found")
    job = LatestJob(found, cuts_short=True)

    def show(words: str) -> None:
        styled(found, "").setText(words)

    job.start(lambda _: review.impact_text(), show)

    def follow(report: ImpactReport) -> None:
        def leave() -> None:
            report.debugging.disconnect(leave)
            report.setParent(window, report.windowFlags())
            found.window().close()
            report.show()

        job.cancel()
        show(report.impact.headline)
        report.debugging.connect(leave)

    return boxed(row(impact_button(context, lambda: (old, new), follow), found, spacing=12, grow=[found]))


def _lines(heading: str, faults: Sequence[object]) -> str:
    return f"{heading}\n{first_lines(faults, _MOST_LINES)}" if faults else ""
