"""The box for a date, and the dialog that asks for one."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, time

from PySide6.QtCore import QDate, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCharFormat
from PySide6.QtWidgets import QCalendarWidget, QLineEdit, QMenu, QWidget, QWidgetAction

from composer.widgets import theme
from composer.widgets.controls import Label, named
from composer.widgets.prompts import ask_form
from engine.facts.tabular.cells import date_readings
from engine.library.dates import iso_text


class DateBox(QLineEdit):
    """A box in which a date is typed, or picked from a calendar."""

    picked = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        action = self.addAction(theme.icon("calendar", "muted"), QLineEdit.ActionPosition.TrailingPosition)
        action.setText("Pick a date (Alt+Down)")
        action.triggered.connect(self._show_calendar)

    @property
    def date(self) -> datetime | None:
        """What the text means, if it can mean only one thing."""
        readings = set(date_readings(self.text()).values())
        return readings.pop() if len(readings) == 1 else None

    def required_date(self) -> datetime:
        """Raises ValueError, whose text says what to write."""
        if self.date is None:
            problem = f"“{self.text().strip()}” is not a date, or could be two. " if self.text().strip() else ""
            raise ValueError(f"{problem}Write year, month and day, like 2026-04-01, or pick the day with Alt+Down.")
        return self.date

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self._show_calendar()
        else:
            super().keyPressEvent(event)

    def _show_calendar(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        calendar = named(QCalendarWidget(), "Calendar")
        calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
        for day in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
            calendar.setWeekdayTextFormat(day, QTextCharFormat())  # red would look like a fault
        if date := self.date:
            calendar.setSelectedDate(QDate(date.year, date.month, date.day))
        for chosen in (calendar.clicked, calendar.activated):
            chosen.connect(menu.close)
            chosen.connect(self._pick)
        holder = QWidgetAction(menu)
        holder.setDefaultWidget(calendar)
        menu.addAction(holder)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
        calendar.setFocus()

    def _pick(self, day: QDate) -> None:
        """Sets the day, and leaves the time of day as it was."""
        old = self.date
        new = datetime.combine(datetime(day.year(), day.month(), day.day()), old.time() if old else time())
        self.setText(iso_text(new).removesuffix("T00:00:00"))
        self.setModified(True)
        self.picked.emit()


def ask_date(
    parent: QWidget, title: str, question: str, day: datetime, about: Callable[[datetime], str] = lambda day: ""
) -> datetime:
    """Asks for a date. `about` says what would follow from one, or raises ValueError if it will not do."""
    box, note = named(DateBox(), question), named(Label(look="muted", wraps=True), "What follows")
    box.setText(day.date().isoformat())
    box.selectAll()

    def answer() -> datetime:
        note.clear()
        note.setText(about(date := box.required_date()))
        return date

    return ask_form(parent, title, answer, (box.textChanged,), (Label(question, wraps=True), box, note))
