"""The way in to the window, which first finds out whether Qt can open one. Importing this module does not import Qt."""

from __future__ import annotations

import builtins
import ctypes
import os
import sys
from importlib import import_module
from pathlib import Path

_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 libice6 libsm6 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)
_WITHOUT_WINDOW = "The commands run, show and convert work without a window."


def run(files: list[Path], schema: str | None, host: str | None, repository: str | None = None) -> int:
    """Show the window until it is closed, and give the exit status."""
    plain_import = builtins.__import__
    if advice := unmet_requirement():
        print(advice, file=sys.stderr)
        return 2
    # PySide's hook reads the source of every module that is imported, to look for `from __feature__`. Ours have none.
    builtins.__import__ = plain_import
    from composer.window.launch import launch

    return launch(files, schema, host, repository)


def unmet_requirement() -> str:
    """What is missing for a window and how to get it, or nothing. Qt itself would abort the process."""
    try:
        import_module("PySide6.QtWidgets")
    except ImportError as error:
        return _missing_library(error)
    if sys.platform != "linux":
        return ""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    return _unmet_by_x11() if platform == "xcb" or not (platform or _has_wayland()) else ""


def _has_wayland() -> bool:
    display = os.environ.get("WAYLAND_DISPLAY")
    return bool(display and Path(os.environ.get("XDG_RUNTIME_DIR", ""), display).exists())


def _unmet_by_x11() -> str:
    from PySide6.QtCore import QLibraryInfo

    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
    try:
        xcb = ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except OSError as error:
        return _missing_library(error)
    xcb.xcb_connect.restype = ctypes.c_void_p
    # The connection is left open: a server that loses its last client resets, and may then turn Qt away.
    if not xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None))):
        return ""
    display = os.environ.get("DISPLAY")
    cause = f"the display {display} does not answer" if display else "there is no display"
    return (
        f"The window cannot open: {cause}.\n"
        "Start it from a desktop, connect with `ssh -X`, or install xvfb and xauth and use `xvfb-run`.\n"
        f"{_WITHOUT_WINDOW}"
    )


def _missing_library(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) or sys.platform != "linux":
        remedy = "Install Qt for Python with:\n  pip install PySide6-Essentials"
    else:
        remedy = f"On Debian or Ubuntu, install Qt's system libraries with:\n  sudo apt-get install {_PACKAGES}"
    return f"The window cannot open: {error}\n{remedy}\n{_WITHOUT_WINDOW}"
