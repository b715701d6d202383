"""The list in which a function is found by its name, its category or its purpose."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QWidget

from composer.widgets import theme
from composer.widgets.controls import Label, button, combo_box, is_enter, named, search_box, styled
from composer.widgets.item_views import MOVES, Cell, Row, Table, line_height
from composer.widgets.layouts import column, row
from engine.assistance.function_help import example_words, find_functions, usable_functions
from engine.assistance.snippets import Snippet
from engine.language.functions.catalogue import ExcelFunction

_ALL = "All categories"


class FunctionPicker(QDialog):
    """Opens at once, and gives `insert` the name that is chosen. As a child of a cell's box, it keeps that open."""

    def __init__(self, box: QWidget, snippet: Snippet, insert: Callable[[str], None]) -> None:
        super().__init__(box, Qt.WindowType.Popup)
        named(styled(self, "popup"), "Function picker").setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFont(theme.font())
        self._functions, self._insert = usable_functions(snippet), insert
        self._matches: list[ExcelFunction] = []
        self._query = search_box("Search for a function", "A name, or what you want to do, such as round or age")
        self._query.textChanged.connect(self._search)
        self._category = combo_box("Category", (_ALL, *dict.fromkeys(each.category for each in self._functions)))
        self._category.currentIndexChanged.connect(self._search)
        self._list = Table("Functions", {"Function": 16, "Purpose": 0}, padding=9)
        self._list.empty_text = "No function has these words in its name or its purpose."
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.visited.connect(self._explain)
        self._list.doubleClicked.connect(self._choose)
        self._form, self._purpose = named(Label(), "How it is written"), named(Label(wraps=True), "What it does")
        self._example = named(Label(look="muted", wraps=True), "Example")
        self._form.setFont(theme.font(is_code=True, is_bold=True))
        self._purpose.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._purpose.setMinimumHeight(2 * line_height())
        self._button = button("Insert", self._choose, "primary")
        below = column(
            self._form, self._purpose, row(self._example, self._button, grow=[self._example]), margins=(6, 0, 0, 0)
        )
        above = row(self._query, self._category, grow=[self._query])
        self.setLayout(column(above, self._list, below, margins=(8, 8, 8, 8), spacing=6, grow=[self._list]))
        self._search()
        window = box.window()
        self.resize(line_height() * 40, line_height() * 25)
        self.move(window.mapToGlobal(window.rect().center()) - self.rect().center())
        self.show()
        self._query.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in MOVES:
            self._list.move_by(MOVES[Qt.Key(event.key())])
            self._explain()
        elif is_enter(event):
            self._choose()
        else:
            super().keyPressEvent(event)
        event.accept()

    def _search(self) -> None:
        listed = [each for each in self._functions if self._category.currentText() in (_ALL, each.category)]
        self._matches = find_functions(listed, self._query.text())
        self._list.rows.show_items(self._matches, lambda each: Row((Cell(each.name, is_code=True), Cell(each.summary))))
        self._list.mark(0)
        self._explain()

    @property
    def _chosen(self) -> ExcelFunction | None:
        return self._matches[self._list.currentIndex().row()] if self._matches else None

    def _explain(self) -> None:
        chosen = self._chosen
        words = (chosen.signature, chosen.summary, example_words(chosen)) if chosen else ("", "", "")
        for label, text in zip((self._form, self._purpose, self._example), words, strict=True):
            label.setText(text)
        self._query.setAccessibleDescription(" ".join(words))
        self._button.setEnabled(chosen is not None)

    def _choose(self) -> None:
        if chosen := self._chosen:
            self.close()
            self._insert(chosen.name)
