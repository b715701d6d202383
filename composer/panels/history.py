"""The History tab: who did what to any version of this ruleset, when and why."""

from __future__ import annotations

from PySide6.QtGui import QShowEvent

from composer.state.background import LatestJob
from composer.state.catalogue import name_address
from composer.state.comparison_sides import in_repository
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import Message, action_button, button, named
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.panel import Hint, Panel
from composer.wording import time_text
from engine.model.errors import RuleError
from engine.repository.records import Address, HistoryEvent

_TONES = {"published": "accent", "deployed": "good", "undeployed": "warning", "deleted": "error"}
_TONES |= {"approved": "good", "rejected": "error", "scheduled": "accent", "cancelled": "warning", "policy": "warning"}


class HistoryPanel(Panel):
    """Lists the events of the repository, and compares or restores an earlier save."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._name: Address | None = None
        self._events: list[HistoryEvent] = []
        self._asked: object = None
        self.job = LatestJob(self)
        columns = {"Version": 0.2, "When": 0.3, "Who": 0.2, "What": 0.4, "Why": 0}
        self._list = Table("History", columns, has_header=True)
        self._list.visited.connect(self._enable)
        self._list.entered_by_key.connect(self._compare)
        self._list.doubleClicked.connect(self._compare)
        self._buttons = button("Compare this save with now", self._compare), button("Restore this save", self._restore)
        self._detail = named(Message(), "Chosen line of history")
        tools = column(self._detail, row(*self._buttons, STRETCH, spacing=14), margins=(14, 0, 14, 6))
        self._shown = boxed(column(self._list, tools))
        words = "The repository keeps every save of a ruleset, with who made it, when and why. This one is not in it."
        self._hint = Hint(words, action_button(context.actions["add_to_repository"]))
        self.setLayout(column(self._hint, self._shown))
        self.setFocusProxy(self._list)
        self._workspace.changed.connect(self._refresh)
        self._catalogue.changed.connect(self._refresh)
        context.on_reveal(Spot.HISTORY, self.setFocus)

    def showEvent(self, event: QShowEvent) -> None:
        self._asked = None
        self._refresh()

    def _refresh(self) -> None:
        version = self._workspace.document.version
        self._hint.setVisible(version is None)
        self._shown.setVisible(version is not None)
        if version is None or not self.isVisible():
            return
        name = name_address(version)
        asked = name, version, self._catalogue.versions_of(name), self._catalogue.listing.in_review
        if asked != self._asked:
            if name != self._name:
                self._show([])
            self._asked, self._name = asked, name
            self.job.start(lambda _: self._read(name), self._show)

    def _read(self, name: Address) -> list[HistoryEvent] | RuleError:
        try:
            return self._catalogue.repository().history(name)
        except RuleError as error:
            return error

    def _show(self, found: list[HistoryEvent] | RuleError) -> None:
        chosen = self._selected()
        events = self._events = [] if isinstance(found, RuleError) else found
        self._list.empty_text = f"✕ {found}" if isinstance(found, RuleError) else ""
        self._list.rows.show_items(events, _row)
        self._list.mark(events.index(chosen) if chosen in events else 0 if events else -1)
        self._enable()

    def _selected(self) -> HistoryEvent | None:
        at = self._list.currentIndex().row()
        return self._events[at] if 0 <= at < len(self._events) else None

    def _selected_save(self) -> tuple[Address, int] | None:
        event = self._selected()
        if self._name is None or event is None or event.revision is None:
            return None
        return Address(self._name.name, event.number, self._name.kind), event.revision

    def _enable(self, *_: object) -> None:
        event = self._selected()
        self._detail.say(_sentence(event) if event else "", "muted")
        for each in self._buttons:
            each.setEnabled(self._selected_save() is not None)

    def _restore(self) -> None:
        if save := self._selected_save():
            self._catalogue.restoring.emit(*save)

    def _compare(self, *_: object) -> None:
        if (event := self._selected()) and (save := self._selected_save()):
            note = f"as {event.action} {time_text(event.time)}"
            self._workspace.reveal(Spot.COMPARE, in_repository(self._catalogue, *save, note))


def _what(event: HistoryEvent) -> str:
    return f"{event.action.capitalize()} {event.detail}".strip()


def _sentence(event: HistoryEvent) -> str:
    return f"{_what(event)}, by {event.author}. {event.why}".strip()


def _row(event: HistoryEvent) -> Row:
    what = Cell(_what(event), _TONES.get(event.action, "text"))
    cells = Cell(str(event.number or "All")), Cell(time_text(event.time), "muted"), Cell(event.author), what
    return Row((*cells, Cell(event.why)), tip=_sentence(event))
