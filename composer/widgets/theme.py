"""Colours, fonts and icons, in light and dark."""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from composer.document.saved_layout import ThemeChoice

_RESOURCES = files("resources")
_THEMES = _RESOURCES / "themes"
_Role = QPalette.ColorRole
_PALETTE = {
    "page": (_Role.Window, _Role.Base, _Role.Button, _Role.ToolTipBase),
    "panel": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText),
    "muted": (_Role.PlaceholderText,),
    "marked": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.Accent),
}
_SMALLEST_POINTS = 9.75
_FONT_SCALES = {"small": 0.85, "large": 1.15, "title": 1.4, "banner": 2.2}

_SCHEMES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}

_colours: dict[str, QColor] = {}
_chosen = Qt.ColorScheme.Unknown


def follow_system(application: QApplication) -> None:
    """Sets the application's style, font and palette, and keeps to the system's choice of light or dark."""
    QDir.setSearchPaths("icons", [str(_RESOURCES / "icons")])
    application.setStyle("Fusion")
    base = application.font()
    base.setPointSizeF(max(base.pointSizeF(), _SMALLEST_POINTS))
    application.setFont(base)
    hints = application.styleHints()
    hints.colorSchemeChanged.connect(lambda scheme: _apply(application, scheme))
    _apply(application, hints.colorScheme())


def choose(choice: ThemeChoice) -> None:
    """Keeps to light or dark from now on, or follows the system again."""
    global _chosen
    application = QApplication.instance()
    if _SCHEMES[choice] != _chosen and isinstance(application, QApplication):
        _chosen = _SCHEMES[choice]
        application.styleHints().setColorScheme(_chosen)  # for the title bar, on the systems that allow it
        _apply(application, application.styleHints().colorScheme())


def apply_style_sheet(window: QWidget) -> None:
    """Styles a window. Call it once that is put together: under a style sheet, each change of a parent is slow."""
    sizes = {name: f"{QApplication.font().pointSizeF() * scale:.1f}" for name, scale in _FONT_SCALES.items()}
    colours = {name: each.name() for name, each in _colours.items()}
    window.setStyleSheet(Template((_THEMES / "window.qss").read_text("utf-8")).substitute(colours | sizes))


def _apply(application: QApplication, system: Qt.ColorScheme) -> None:
    scheme = system if _chosen == Qt.ColorScheme.Unknown else _chosen
    values = json.loads((_THEMES / ("dark.json" if scheme == Qt.ColorScheme.Dark else "light.json")).read_bytes())
    _colours.update({name: QColor(value) for name, value in values.items()})
    palette = QPalette(colour("page"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("faint"))
    application.setPalette(palette)
    for window in application.topLevelWidgets():
        if isinstance(window, QMainWindow):
            apply_style_sheet(window)


def colour(name: str) -> QColor:
    return _colours[name]


@cache
def font(*, is_code: bool = False, is_bold: bool = False, scale: float = 1) -> QFont:
    result = QApplication.font()
    if is_code:
        result.setFamilies([QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
        result.setStyleHint(QFont.StyleHint.Monospace)
        result.setPointSizeF(result.pointSizeF() * 1.05)
    result.setPointSizeF(result.pointSizeF() * scale)
    result.setBold(is_bold)
    return result


def icon(name: str, tone: str) -> QIcon:
    result = QIcon()
    for mode, shade in ((QIcon.Mode.Normal, tone), (QIcon.Mode.Disabled, "faint")):
        pixmap = QIcon(f"icons:{name}.svg").pixmap(48)
        with QPainter(pixmap) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), colour(shade))
        result.addPixmap(pixmap, mode)
    return result
