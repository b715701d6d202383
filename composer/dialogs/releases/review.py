"""The list of drafts in review, and the screen on which one is read, discussed, and approved or sent back."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QPushButton, QSpinBox, QWidget

from composer.dialogs.releases.publishing import VersionChangesView, impact_offer
from composer.state.background import LatestJob, or_error
from composer.widgets.controls import Label, Message, combo_box, named, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import boxed, column, row, splitter
from composer.widgets.prompts import FormDialog, cancellable, confirm_loss, require
from composer.wording import time_text
from engine.model.errors import RuleError
from engine.model.words import counted
from engine.repository.records import Action, Address

if TYPE_CHECKING:
    from composer.state.context import Context
    from engine.analysis.comparison import Change
    from engine.repository.reviews import Review
    from engine.repository.sign_offs import ApprovalPolicy, Remark, SignOff

_Button = QDialogButtonBox.StandardButton
_TONES = {"waiting": "accent", "approved": "good", "sent back": "error", "changed": "warning"}
_LOOKS = {"approved": "good-box", "sent back": "error-box"}
_ANSWERS: dict[Action, str] = {"submitted": "Ask for review", "rejected": "Send back", "approved": "Approve"}
_DEEDS = {"submitted": "asked for a review", "rejected": "sent it back", "approved": "approved it"}


def ask_draft(window: QWidget, drafts: Sequence[SignOff], person: str) -> Address:
    """Lists the drafts in review, with those that this person can approve first."""
    drafts = sorted(drafts, key=lambda each: not each.awaits(person))

    def row_of(each: SignOff) -> Row:
        name = Cell(each.version.name, note=str(each.version.number), keeps_end=True)
        stage = Cell("waiting for you" if each.awaits(person) else each.stage, _TONES[each.stage])
        asked = [one for one in each.remarks if one.action == "submitted"][-1]
        return Row(
            (name, stage, Cell(asked.author), Cell(time_text(asked.time), "muted"), Cell(asked.text)), tip=each.summary
        )

    table = Table(
        "Drafts in review", {"Draft": 0.3, "Stage": 0.2, "Asked by": 0.2, "When": 0.2, "Note": 0}, has_header=True
    )
    table.empty_text = "No draft is in review. An author asks for one with Review in the Version menu."
    table.rows.show_items(drafts, row_of)
    table.mark(0 if drafts else -1)
    dialog = FormDialog(window, "Drafts in review", table, buttons=_Button.Open | _Button.Cancel)
    dialog.accept_button.setEnabled(bool(drafts))
    table.entered_by_key.connect(dialog.accept_button.click)
    table.doubleClicked.connect(dialog.accept_button.click)
    dialog.resize(dialog_size(56, 22))
    table.setFocus()
    require(dialog)
    return drafts[table.currentIndex().row()].version.address


class Discussion(QPlainTextEdit):
    """All that was said in a review, oldest first."""

    def __init__(self, sign_off: SignOff) -> None:
        super().__init__()
        named(self, "Discussion").setReadOnly(True)
        self.setTabChangesFocus(True)
        self.setPlaceholderText("Nothing has been said yet.")
        self.show_remarks(sign_off.remarks)

    def show_remarks(self, remarks: Sequence[Remark]) -> None:
        self.clear()
        for each in remarks:
            deed = _DEEDS.get(each.action) or (f"on {each.place}" if each.place else "commented")
            earlier = "" if each.is_current else ", before the last change"
            said = "".join(
                f"\n    {line}" for line in each.text.splitlines()
            )  # indented, so none can pass for a heading
            self.appendPlainText(f"{each.author} {deed} · {time_text(each.time)}{earlier}{said}\n")


class ReviewDialog(FormDialog):
    """One draft's changes, scenarios, findings and impact, beside what people have said of it.

    `act` submits, approves or rejects it, and `comment` comments. Each raises `Cancelled` if it was refused.
    """

    def __init__(
        self,
        context: Context,
        window: QWidget,
        review: Review,
        places: Mapping[str, int],
        person: str,
        act: Callable[[Action, str], object],
        comment: Callable[[str, str, int | None], SignOff],
    ) -> None:
        version, sign_off = review.content.version, review.sign_off
        stage = named(Message(), "Stage of the review")
        obstacle = review.obstacle("approved", person) if sign_off.stage == "waiting" else ""
        obstacle = "You cannot approve it." if obstacle and not sign_off.awaits(person) else obstacle
        stage.say(f"{sign_off.summary} {obstacle}".strip(), _LOOKS.get(sign_off.stage, "warning-box"))
        changes = VersionChangesView(review, "The first version", in_words=True)
        checks = Table("Scenarios and findings", {"Result": 0}, padding=7)
        checks.setFixedHeight((line_height() + 7) * 4 + 4)
        previous = review.previous
        offers = [impact_offer(context, window, review)] if previous and not review.errors else []
        left = column(
            changes, Label("SCENARIOS AND FINDINGS", "heading"), checks, *offers, margins=(0, 0, 12, 0), grow=[changes]
        )
        discussion, about = (
            Discussion(sign_off),
            combo_box("Comment on", ["The whole draft", *places], least_characters=12),
        )
        at_row = named(QSpinBox(), "Row")
        text = text_field("Comment", "", "Write a comment, and press Enter")
        add = QPushButton("Comment")
        right = column(
            Label("DISCUSSION", "heading"),
            discussion,
            row(about, at_row, grow=[about]),
            row(text, add),
            margins=(12, 0, 0, 0),
            spacing=6,
        )
        parts = splitter(Qt.Orientation.Horizontal, (boxed(left), 800, 2), (boxed(right), 380, 1))
        why = text_field("Why", "", "A note for the history. Sending back needs one")
        body = column(stage, parts, spacing=8, grow=[parts])
        super().__init__(window, f"Review of {version.name} {version.number}", body, foot=[why], buttons=_Button.Close)
        self._review, self._places, self._act, self._comment = review, places, act, comment
        self._checks, self._discussion, self._about, self._row, self._text, self._why = (
            checks,
            discussion,
            about,
            at_row,
            text,
            why,
        )
        self._add_answers(person)
        at_row.setPrefix("Row ")
        at_row.setSpecialValueText("Any row")
        about.currentIndexChanged.connect(self._offer_rows)
        self._offer_rows()
        changes.view.chosen.connect(self._aim_at)
        for signal in (add.clicked, text.returnPressed):
            signal.connect(lambda: self._add_comment())
        pushed: list[QPushButton] = [*self.findChildren(QPushButton)]
        for each in pushed:
            each.setAutoDefault(False)  # Enter in a comment must never approve
        self.buttons.rejected.disconnect()
        self.buttons.rejected.connect(self.reject)
        self._show_checks(None)
        self.job = LatestJob(self, cuts_short=True)
        self.job.start(lambda _: or_error(review.findings), self._show_checks)
        self.finished.connect(self.job.cancel)
        self.resize(dialog_size(84, 48))

    def _add_answers(self, person: str) -> None:
        sign_off = self._review.sign_off
        is_open = not sign_off.obstacle("rejected", person)
        for action, title in _ANSWERS.items():
            if is_open != (action == "submitted"):
                answer = self.buttons.addButton(title, QDialogButtonBox.ButtonRole.ActionRole)
                answer.setEnabled(not self._review.obstacle(action, person))
                answer.clicked.connect(partial(self._answer, action))

    @cancellable
    def _answer(self, action: Action, *_: object) -> None:
        if self._text.text().strip():
            self._send_comment()
        self._act(action, self._why.text())
        self.accept()

    @cancellable
    def reject(self) -> None:
        if self._text.text().strip() or self._why.text().strip():
            confirm_loss(self, "Discard what you typed?", "Nobody else has seen it yet.", "Discard")
        super().reject()

    def _show_checks(self, findings: list[str] | RuleError | None) -> None:
        review = self._review
        cells = [Cell(f"✕ {each}", "error") for each in review.errors]
        is_tested = bool(review.scenarios and review.scenarios.verdicts)
        mark, tone = ("✕", "error") if review.failures else ("✓", "good") if is_tested else ("⚠", "warning")
        if findings is None or isinstance(findings, RuleError):
            verdict, found = str(findings or "Looking for faults…"), []
        else:
            verdict, found = f"Checks: {counted(len(findings), 'remark') if findings else 'no findings'}.", findings
        if not review.errors:
            cells += Cell(f"{mark} {review.scenarios_text}", tone), Cell(verdict, "warning" if found else "muted")
        cells += [*(Cell(f"✕ {each}", "error") for each in review.failures), *(Cell(f"⚠ {each}") for each in found)]
        self._checks.rows.show_items(cells, lambda each: Row((each,)))

    def _aim_at(self, change: Change) -> None:
        """Makes the change that was chosen the subject of the next comment, unless one is being written."""
        if not self._text.text():
            self._about.setCurrentIndex([*self._places].index(change.name) + 1 if change.name in self._places else 0)
            number = re.search(r"row (\d+)$", change.part)
            self._row.setValue(int(number[1]) if number else 0)

    @property
    def _rule(self) -> str:
        return ["", *self._places][self._about.currentIndex()]

    def _offer_rows(self, *_: object) -> None:
        self._row.setRange(0, rows := self._places.get(self._rule, 0))
        self._row.setValue(0)
        self._row.setVisible(bool(rows))

    @cancellable
    def _add_comment(self) -> None:
        if self._text.text().strip():
            self._send_comment()

    def _send_comment(self) -> None:
        self._discussion.show_remarks(self._comment(self._text.text(), self._rule, self._row.value() or None).remarks)
        self._text.clear()


def show_discussion(window: QWidget, sign_off: SignOff) -> None:
    """Shows the review that a published version had."""
    title = f"Review of {sign_off.version.name} {sign_off.version.number}"
    dialog = FormDialog(window, title, Label(sign_off.summary, wraps=True), Discussion(sign_off), buttons=_Button.Close)
    dialog.resize(dialog_size(40, 26))
    require(dialog)


def ask_policy(window: QWidget, policies: Sequence[ApprovalPolicy], is_file: bool) -> tuple[int, str]:
    """Asks how many approvals publishing is to need, and why."""
    from engine.repository.sign_offs import MOST_APPROVALS

    count, why = named(QSpinBox(), "Approvals needed"), text_field("Why", "", "Why? This goes into the history")
    count.setRange(0, MOST_APPROVALS)
    count.setValue(policies[0].approvals if policies else 0)
    question = "How many people must approve a draft before it is published? Those who edited it do not count."
    lines = [f"{time_text(e.time)}: set to {e.approvals} by {e.author}. {e.why}".strip() for e in policies[:4]]
    if is_file:
        lines.append("This repository is a file, which cannot enforce this against someone who can write to it.")
    parts = Label(question, wraps=True), count, why, Label("\n".join(lines), "muted", wraps=True)
    dialog = FormDialog(window, "Approval policy", *parts)
    dialog.setMinimumWidth(line_height() * 30)
    count.setFocus()
    count.selectAll()
    require(dialog)
    return count.value(), why.text()
