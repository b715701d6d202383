"""Starts the application, and keeps it alive through an unexpected error."""

from __future__ import annotations

import platform
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer, qVersion
from PySide6.QtWidgets import QApplication, QWidget

from composer.state.background import LatestJob, soon
from composer.widgets import prompts, theme
from composer.window.main_window import MainWindow
from engine.language.syntax.parser import parse_condition

_PAUSE_MS = 200


def launch(files: list[Path], schema: str | None, host: str | None, repository: str | None = None) -> int:
    """Shows the window, opens the files, and runs the event loop. Gives the exit status."""
    application = QApplication(["rule-composer"])
    application.setApplicationName("Rule Composer")
    theme.follow_system(application)
    window = MainWindow()
    window.context.catalogue.location = repository or window.context.catalogue.location
    sys.excepthook = ErrorReporter(window)
    signal.signal(signal.SIGINT, lambda *_: soon(window, window.close))
    window.show()
    soon(window, lambda: _open(window, files, schema, host))
    return application.exec()


def _open(window: MainWindow, files: list[Path], schema: str | None, host: str | None) -> None:
    """Opens the files. What can wait is loaded only then, so as not to hold them up."""
    window.files.open_with_types(files, schema, host)
    QTimer.singleShot(_PAUSE_MS, window, lambda: _get_ready(window))


def _get_ready(window: MainWindow) -> None:
    """Loads what only an open file needs, while the user chooses one. The window starts without it."""

    def import_without_qt(_: object) -> None:
        import pygments.lexers.data  # noqa: F401

        import engine.assistance.completion
        import engine.assistance.refactoring  # noqa: F401

        parse_condition("true")

    # PySide makes its types as they are first named, which is best left to the UI thread.
    LatestJob(window).start(import_without_qt, lambda _: window.workbench)


class ErrorReporter:
    """Shows an uncaught exception. The documents are immutable, so it cannot have left one half changed."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._reported: set[str] = set()

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        report = "".join(traceback.format_exception(kind, error, trace))
        print(report, file=sys.stderr)
        if report not in self._reported:  # an error that recurs must not keep the user from saving
            self._reported.add(report)
            # Not at once: the error may have struck in the middle of painting.
            soon(self._window, lambda: self._show(report))

    def _show(self, report: str) -> None:
        prompts.tell(
            self._window,
            "Something went wrong in Rule Composer.",
            "Your work is still here, and you can save it. The details can be copied into a bug report.",
            f"Python {platform.python_version()}, Qt {qVersion()}, {platform.platform()}\n\n{report}",
        )
