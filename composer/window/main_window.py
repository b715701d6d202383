"""Wires the shared state, the commands and the panels together."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QLineEdit, QMainWindow, QStackedWidget, QWidget

from composer.commands.files import FileCommands
from composer.commands.rules import RuleCommands
from composer.document.rules_document import RulesDocument
from composer.panels.palette import Palette
from composer.panels.welcome import WelcomePage
from composer.state.background import soon
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import local_files
from composer.widgets.prompts import Cancelled
from composer.window.actions import Actions
from composer.window.bars import StatusBar, Toolbar
from composer.window.menus import command_table
from composer.window.placement import place


class MainWindow(QMainWindow):
    """The window, which shows the welcome page, the workbench of rules, or that of a flow."""

    def __init__(self) -> None:
        super().__init__()
        self.context = context = Context(self)
        self.files = FileCommands(context, self)
        rules, arrangement = RuleCommands(context, self), context.arrangement
        theme.choose(arrangement.saved.theme)
        arrangement.changed.connect(lambda: theme.choose(arrangement.saved.theme))
        Actions(context, self, command_table(context, self, self.files, rules))
        Palette(context, self)
        self.setStatusBar(StatusBar(context))
        self._welcome = WelcomePage(context)
        self._welcome.file_chosen.connect(lambda path: self.files.open_paths([path]))
        self._pages = QStackedWidget()
        self._pages.addWidget(self._welcome)
        self.setCentralWidget(self._pages)
        self.setAcceptDrops(True)
        theme.apply_style_sheet(self)
        self.setWindowIcon(QIcon("icons:application.svg"))
        place(self, arrangement.saved)
        arrangement.was_reset.connect(lambda: place(self, arrangement.saved))
        context.workspace.adding.connect(lambda _: self._toolbar)
        context.workspace.adding.connect(lambda document: isinstance(document, RulesDocument) and self.workbench)
        context.workspace.changed.connect(self._refresh)
        self._refresh()
        self._welcome.setFocus()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.context.workspace.committing.emit()
        try:
            self.files.settle_all()
        except Cancelled:
            event.ignore()
        else:
            self.context.player.stop()
            area = self.normalGeometry()
            window = area.x(), area.y(), area.width(), area.height()
            self.context.arrangement.remember(window=window, is_maximised=self.isMaximized())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_files(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = local_files(event.mimeData())
        # Opening may ask something, and the program that the files came from waits until the drop is over.
        soon(self, lambda: self.files.open_paths(paths))
        event.acceptProposedAction()

    @cached_property
    def _toolbar(self) -> Toolbar:
        self.addToolBar(toolbar := Toolbar(self.context))
        self.context.follow(lambda: toolbar.setVisible(bool(self.context.workspace.open_documents)))
        return toolbar

    @cached_property
    def workbench(self) -> QWidget:
        """The page for rules. It is made before the first are added, so that its panels hear of that."""
        from composer.window.workbench import workbench

        page = workbench(self.context)
        self._pages.addWidget(page)
        children: Iterable[QWidget] = self.findChildren(QLineEdit)
        for child in children:
            child.setAcceptDrops(False)  # a text box would take a dropped file for its name
        # The panels must be up to date before they are shown and given the focus.
        self.context.workspace.changed.disconnect(self._refresh)
        self.context.workspace.changed.connect(self._refresh)
        return page

    @cached_property
    def _flow_workbench(self) -> QWidget:
        from composer.flows.workbench import FlowWorkbench
        from composer.panels.files import FilesPanel
        from composer.panels.ruleset_header import DocumentNotice

        page = FlowWorkbench(self.context, FilesPanel(self.context, "FILES"), DocumentNotice(self.context))
        self._pages.addWidget(page)
        return page

    def _refresh(self) -> None:
        workspace = self.context.workspace
        is_open = bool(workspace.open_documents)
        self.statusBar().setVisible(is_open)
        page = self._flow_workbench if workspace.flow else self.workbench if is_open else self._welcome
        if page is not self._pages.currentWidget():
            self._pages.setCurrentWidget(page)
            if is_open:
                workspace.reveal(Spot.DIAGRAM if workspace.flow else Spot.RULES)
        mark = "• " if workspace.in_view.has_unsaved_work else ""
        self.setWindowTitle(f"{mark}{workspace.in_view.name} – Rule Composer" if is_open else "Rule Composer")
