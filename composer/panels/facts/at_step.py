"""The facts after the current step, with what that step changed, and any warnings about them."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from composer.panels.facts.marked_xml import MarkedXml
from composer.panels.facts.step_rows import StepRows
from composer.state.context import Context
from composer.widgets.parts import Label, Message, action_button, boxed, column, heading, named, splitter, tooltip
from composer.widgets.tree import Tree

_MOST_OPENED = 20
_MOST_WARNINGS = 2


class FactsAtStep(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player = context.player
        self._rows: StepRows | None = None
        self._document = ""
        self._title = Label(look="heading")
        self._warnings = named(Message(), "Warnings about the facts")
        self._tree = Tree("Facts at this step", columns=2)
        self._tree.on_current_changed(self._follow_cursor)
        self._tree.setMinimumHeight(30)
        self._xml = MarkedXml()
        self._xml_box = boxed(column(self._xml, margins=(8, 6, 8, 8)))
        edit = action_button(context.actions["stop"], text="Edit test facts")
        views = splitter(Qt.Orientation.Vertical, (self._tree, 110, 2), (self._xml_box, 200, 3))
        layout = column(heading(self._title, edit), column(self._warnings, margins=(8, 0, 8, 2)), views, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFocusProxy(self._tree)
        self._player.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recording, position = self._player.recording, self._player.position
        self._rows = None
        if recording is None:
            self._tree.rows.show([])
            return
        self._title.setText(f"FACTS AFTER STEP {position:,}" if position else "FACTS AT THE START")
        warnings = [f"⚠ {each}" for each in recording.timeline.warnings]
        more = [f"… and {len(warnings) - _MOST_WARNINGS} more."] if len(warnings) > _MOST_WARNINGS else []
        self._warnings.say("\n".join(warnings[:_MOST_WARNINGS] + more), "warning-box")
        self._warnings.setToolTip(tooltip("\n".join(warnings)))
        rows = StepRows(recording, position)
        self._tree.rows.show(rows.top())
        for path in reversed(rows.touched[:_MOST_OPENED]):
            self._tree.reveal_whole(path)
        self._rows = rows
        self._xml_box.setVisible(bool(rows.documents))
        changed = (label for label in rows.documents if (label,) in rows.before)
        shown = next(changed, self._document if self._document in rows.documents else next(iter(rows.documents), ""))
        if shown:
            self._show_document(rows, shown)

    def _follow_cursor(self) -> None:
        if self._rows and (subject := self._tree.current_subject):
            label, change = subject
            self._show_document(self._rows, label)
            if change:
                self._xml.bring_into_view(change)

    def _show_document(self, rows: StepRows, label: str) -> None:
        self._document = label
        self._xml.show_document(rows.documents[label], rows.node_changes(label))
