"""The dialogs that ask for effective dates, and for the date that they test."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime, time

from PySide6.QtWidgets import QComboBox, QWidget

from composer.widgets.controls import Label, combo_box, named
from composer.widgets.date_box import DateBox
from composer.widgets.prompts import ask_form
from engine.assistance.condition_builder import field_choices
from engine.assistance.snippets import Snippet
from engine.language.checking.rulesets import Checked
from engine.language.periods import DAY, Period, period_words, periods_of
from engine.language.syntax.literals import moment_text
from engine.model.types import DATETIME, without_null

_DATED_BY = "The date that decides, for all rules"
_TODAY = "Today"


def ask_period(parent: QWidget, checked: Checked, what: str, texts: Collection[str]) -> tuple[str, str]:
    """Asks for the `effective` of rules that now have these, and for their ruleset's `dated by`."""
    first, last, dates = named(DateBox(), "From"), named(DateBox(), "Until"), _date_choice(checked)
    first.setPlaceholderText("No first day")
    last.setPlaceholderText("No last day")
    periods = periods_of(*texts) if len(texts) == 1 else None
    if periods and not periods[1:]:
        start, end = periods[0]
        first.setText("" if start == datetime.min else moment_text(start))
        last.setText("" if end == datetime.max else moment_text(end - DAY if end.time() == time() else end))
        first.selectAll()
        note = "Both days count in full. Outside them, nothing of it runs. Leave both empty for always."
    else:
        note = f"This replaces {'their several periods' if len(texts) > 1 else f'“{period_words(*texts)}”'}."

    def answer() -> tuple[str, str]:
        start = first.required_date() if first.text().strip() else datetime.min
        end = last.required_date() if last.text().strip() else datetime.max
        period = Period(start, min(end, datetime.max - DAY) + DAY if end.time() == time() else end)
        if not period:
            raise ValueError("The last day lies before the first.")
        return period.text, _chosen(dates) if period.text or checked.ruleset.dated_by else ""

    labels = (Label(each, "muted") for each in ("From", "Until", _DATED_BY))
    fields = (part for pair in zip(labels, (first, last, dates), strict=True) for part in pair)
    parts = Label(f"Effective dates of {what}", wraps=True), *fields, Label(note, "muted", wraps=True)
    signals = first.textChanged, last.textChanged, dates.currentIndexChanged
    return ask_form(parent, "Effective dates", answer, signals, parts)


def ask_dated_by(parent: QWidget, checked: Checked) -> str:
    dates = _date_choice(checked)
    question = Label("Which date decides what is in effect? “Today” is the day on which the rules run.", wraps=True)
    return ask_form(parent, "New period", lambda: _chosen(dates), [dates.currentIndexChanged], (question, dates))


def _chosen(dates: QComboBox) -> str:
    if not dates.currentText():
        raise ValueError("Choose the date that decides.")
    return dates.currentText()


def _date_choice(checked: Checked) -> QComboBox:
    """The members that are dates, and Today. Of several, none is chosen unless its name alone suggests a start."""
    fields = field_choices(Snippet(checked, "")).values()
    members = [each.text for each in fields if without_null(each.type) is DATETIME and each.term is None]
    likely = [each for each in members if any(word in each.lower() for word in ("start", "effective", "order"))]
    box = combo_box(_DATED_BY, dict.fromkeys(filter(None, (checked.ruleset.dated_by, *likely, *members, _TODAY))))
    if not checked.ruleset.dated_by and len(likely or members) > 1:
        box.setPlaceholderText("Choose…")
        box.setCurrentIndex(-1)
    return box
