"""The window's size and place: those that it last had, as far as the screens of today allow."""

from __future__ import annotations

from PySide6.QtCore import QMargins, QRect, QSize, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from composer.document.saved_layout import SavedLayout

SMALLEST = QSize(820, 390)  # what a task bar and a frame leave of 1280 by 720 at 150%
_PREFERRED = QSize(1440, 860)
_FRAME = QMargins(4, 34, 4, 4)  # the real one is not known until the window is shown


def place(window: QWidget, layout: SavedLayout) -> None:
    screens = [each.availableGeometry() for each in (QGuiApplication.primaryScreen(), *QGuiApplication.screens())]
    area = fitted(QRect(*layout.window) if layout.window else None, screens)
    window.setMinimumSize(SMALLEST.boundedTo(area.size()))
    window.setWindowState(Qt.WindowState.WindowNoState)
    window.setGeometry(area)
    if layout.is_maximised:
        window.setWindowState(Qt.WindowState.WindowMaximized)


def fitted(wanted: QRect | None, screens: list[QRect]) -> QRect:
    """The area, moved and shrunk onto the screen that has most of it. If none has any, the middle of the first."""

    def overlap(screen: QRect) -> int:
        shared = screen & (wanted or QRect())
        return shared.width() * shared.height()

    screen = max(screens, key=overlap)
    room = screen.marginsRemoved(_FRAME)
    area = QRect(room.topLeft(), (wanted.size() if wanted else _PREFERRED).expandedTo(SMALLEST).boundedTo(room.size()))
    if wanted and overlap(screen):
        area.moveLeft(max(room.left(), min(wanted.left(), room.right() + 1 - area.width())))
        area.moveTop(max(room.top(), min(wanted.top(), room.bottom() + 1 - area.height())))
    else:
        area.translate((room.width() - area.width()) // 2, (room.height() - area.height()) // 2)
    return area
