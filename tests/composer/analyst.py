"""Works the window with real keys and clicks, and finds its parts as a screen reader would: by accessible name."""

from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QLineEdit, QListWidget, QMenu, QMessageBox, QWidget

from composer.widgets.panes import Pages

TREE = "Rules"
RULES = "Rules in firing order"  # the overview
_MADE_LATE = {RULES: "Overview", "Fact members": "Facts", "Add member": "Facts", "More about types": "Facts"}
_MADE_LATE |= {"Keep these types in the file": "Facts", "Terms": "Terms"}
LEFT = Qt.MouseButton.LeftButton
_PATIENCE_MS = 20_000


def copy_of_sample(name, folder):
    path = folder / name
    path.write_bytes((files("resources") / "samples" / name).read_bytes())
    return path


class Analyst:
    def __init__(self, window, qtbot):
        self.window = window
        self.qtbot = qtbot
        self.workspace = window.context.workspace
        self.player = window.context.player

    @property
    def document(self):
        return self.workspace.in_view

    def rule(self, name):
        return next(each for each in self.workspace.ruleset.rules if each.name == name)

    def settle(self):
        """Wait until the window has the focus, and nothing is being checked or run."""
        if not QApplication.activePopupWidget() and not self.window.isActiveWindow():
            self.window.activateWindow()
            self.until(self.window.isActiveWindow)
        checks = self.window.context.checks
        self.until(lambda: not self.player.job.is_busy and bool(checks.fresh or not self.workspace.documents))
        QApplication.processEvents()

    def until(self, condition):
        self.qtbot.waitUntil(condition, timeout=_PATIENCE_MS)

    def all(self, name):
        return [
            each for each in self.window.findChildren(QWidget) if each.accessibleName() == name and each.isVisible()
        ]

    def find(self, name):
        """The widget of that name. If it lies behind a tab, that is clicked first."""
        if not self.all(name) and (tab := self._tab_of(name)):
            self.turn_to(tab)
        found = self.all(name)
        assert found, f"nothing named {name!r} is in view"
        return found[0]

    def reads(self, name):
        """The text of a label, or nothing if it is hidden."""
        return "".join(each.text() for each in self.all(name))

    def turn_to(self, title):
        """Clicks the tab of that title, on the left, in the centre or at the bottom, which is opened if need be."""
        pages, number = self._page_titled(title)
        if pages.tabs.accessibleName() == "Details" and not pages.isVisible():
            self.press("Ctrl+Shift+B", settle=False)
            QApplication.processEvents()
        assert pages.tabs.isVisible(), f"the tab {title!r} is not in view"
        QTest.mouseClick(pages.tabs, LEFT, pos=pages.tabs.tabRect(number).center())
        QApplication.processEvents()

    @contextmanager
    def glancing_at(self, name):
        """Like `find`, but afterwards the tabs and the focus are put back."""
        tab = None if self.all(name) else self._tab_of(name)
        if tab is None:
            yield self.find(name)
            return
        pages, focused = self._page_titled(tab)[0], QApplication.focusWidget()
        before, was_open = pages.tabs.tabText(pages.tabs.currentIndex()), pages.isVisible()
        yield self.find(name)
        self.turn_to(before)
        if not was_open:
            self.click("Close the bottom panel")
        if focused:
            focused.setFocus()

    def _page_titled(self, title):
        return next(
            (pages, number)
            for pages in self.window.findChildren(Pages)
            for number in range(pages.count())
            if title in (text := pages.tabs.tabText(number), text.partition(" (")[0])
        )

    def _tab_of(self, name):
        """The title of the tab behind which a widget of that name lies."""
        for pages in self.window.findChildren(Pages):
            for number, page in enumerate(map(pages.widget, range(pages.count()))):
                if any(each.accessibleName() == name and each.isVisibleTo(page) for each in page.findChildren(QWidget)):
                    return pages.tabs.tabText(number)
        return _MADE_LATE.get(name)

    def click(self, name):
        widget = self.find(name)
        point = widget.rect().center()
        QTest.mouseClick(widget.viewport() if hasattr(widget, "viewport") else widget, LEFT, pos=point)
        self.settle()

    def click_tab(self, name, number):
        tabs = self.find(name)
        QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(number).center())

    def press(self, *chords, settle=True):
        for chord in chords:
            keys = QKeySequence(chord)[0]
            QTest.keyClick(self._focused(), keys.key(), keys.keyboardModifiers())
            if settle:
                self.settle()

    def type(self, text):
        for character in text:
            if character.isascii():
                QTest.keyClick(self._focused(), Qt.Key.Key_Return if character == "\n" else character)
            else:
                event = QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, character)
                QApplication.sendEvent(self._focused(), event)

    def fill(self, name, text):
        self.click(name)
        self.press("Ctrl+A")
        self.type(text)
        self.settle()

    def command(self, words):
        self.press("Ctrl+K")
        self.type(words)
        self.press("Return")

    def open(self, path):
        with self.answering(path):
            self.press("Ctrl+O")

    def rows(self, name):
        """What a screen reader would read out of each row in view."""
        with self.glancing_at(name) as view:
            is_hidden = view.isColumnHidden if name == RULES else lambda number: False
            rows = (self._cells(index) for index in self._indexes(view, view.rootIndex()))
            return [tuple(cell for number, cell in enumerate(row) if not is_hidden(number)) for row in rows]

    def column(self, name, number):
        return [row[number] for row in self.rows(name)]

    def point_at(self, name, text, column=0):
        view = self.find(name)
        index = next(each for each in self._indexes(view, view.rootIndex()) if text in self._texts(each))
        view.scrollTo(index)
        return view.viewport(), view.visualRect(index.siblingAtColumn(column)).center()

    def click_row(self, name, text, column=0):
        viewport, point = self.point_at(name, text, column)
        QTest.mouseClick(viewport, LEFT, pos=point)
        self.settle()

    def select(self, rule):
        self.click_row(TREE, rule)

    def pick(self, start):
        """Click the entry of the open menu whose text starts so."""
        menu = QApplication.activePopupWidget()
        action = next(each for each in menu.actions() if each.text().startswith(start))
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        self.settle()

    def open_text(self, name, text):
        Path(name).write_text(text, encoding="utf-8")
        self.open(Path(name).resolve())

    def marked_xml(self):
        """The pieces of the document at this step that are marked as changed."""
        return [each.cursor.selectedText() for each in self.find("XML at this step").extraSelections()]

    @contextmanager
    def answering(self, *answers):
        """Answers the dialogs in turn: a path for a file, a button's text, a name, or Enter. Yields what boxes said."""
        waiting, said, faults = list(answers), [], []

        def answer():
            dialog = QApplication.activeModalWidget()
            if dialog is None or dialog.windowTitle() == "Please wait" or not dialog.isActiveWindow():
                return
            try:
                if isinstance(dialog, QMessageBox):
                    said.append(dialog.text())
                assert waiting, f"unexpected dialog: {dialog.windowTitle()} {said}"
                _answer(dialog, waiting.pop(0))
            except Exception as fault:
                faults.append(fault)
                dialog.reject()

        timer = QTimer()
        timer.timeout.connect(answer)
        timer.start(5)
        try:
            yield said
            self.until(lambda: not waiting)
        finally:
            timer.stop()
            if faults:
                raise faults[0]
        if self.window.isVisible():
            self.settle()

    def _focused(self):
        popup = QApplication.activePopupWidget()
        return popup if isinstance(popup, QMenu) else QApplication.focusWidget() or self.window

    def _indexes(self, view, parent):
        for number in range(view.model().rowCount(parent)):
            index = view.model().index(number, 0, parent)
            yield index
            if hasattr(view, "isExpanded") and view.isExpanded(index):
                yield from self._indexes(view, index)

    def _texts(self, index, role=Qt.ItemDataRole.DisplayRole):
        return tuple(index.siblingAtColumn(each).data(role) for each in range(index.model().columnCount()))

    def _cells(self, index):
        return self._texts(index, Qt.ItemDataRole.AccessibleTextRole)


def _answer(dialog, answer):
    if answer is Qt.Key.Key_Return:
        QTest.keyClick(dialog, answer)
        return
    if isinstance(dialog, QMessageBox):
        QTest.mouseClick(next(each for each in dialog.buttons() if each.text().replace("&", "") == answer), LEFT)
        return
    if dialog.windowTitle() == "How to read the table":
        choices = dialog.findChild(QListWidget)
        (item,) = choices.findItems(answer, Qt.MatchFlag.MatchStartsWith)
        QTest.mouseClick(choices.viewport(), LEFT, pos=choices.visualItemRect(item).center())
        QTest.keyClick(dialog, Qt.Key.Key_Return)
        return
    field = (
        dialog.findChild(QLineEdit, "fileNameEdit") if isinstance(dialog, QFileDialog) else dialog.findChild(QLineEdit)
    )
    if field is None:
        QTest.keyClicks(dialog.findChild(QComboBox), answer)
        QTest.keyClick(dialog, Qt.Key.Key_Return)
        return
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Delete)
    field.setCompleter(None)  # it would fill in names while the folder is still being read
    QTest.keyClicks(field, str(answer))
    QTest.keyClick(field, Qt.Key.Key_Return)
