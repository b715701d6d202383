"""The user's time zone, and the question that chooses a ruleset's."""

from __future__ import annotations

from PySide6.QtCore import Qt, QTimeZone
from PySide6.QtWidgets import QCompleter, QWidget

from composer.widgets.controls import Label, text_field
from composer.widgets.prompts import ask_form
from engine.library.dates import zone_named, zone_names

_QUESTION = "In which time zone are Now, Today and times with an offset read? Type a city, or nothing for UTC."


def own_zone() -> str:
    """The name of the computer's zone, or "" if that is UTC or has no name."""
    name = QTimeZone.systemTimeZoneId().toStdString()
    return name if name in zone_names() and name.removeprefix("Etc/") not in ("UTC", "GMT", "Universal") else ""


def ask_zone(parent: QWidget, current: str) -> str:
    field = text_field("Time zone", current or own_zone())
    field.selectAll()
    completer = QCompleter(sorted(zone_names()), field)
    completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
    completer.setFilterMode(Qt.MatchFlag.MatchContains)
    field.setCompleter(completer)

    def answer() -> str:
        zone_named(name := field.text().strip())
        return "" if name == "UTC" else name

    return ask_form(parent, "Time zone", answer, (field.textChanged,), (Label(_QUESTION, wraps=True), field))
