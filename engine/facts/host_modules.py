"""Finds the classes and functions that a user's host registers."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from engine.model.diagnostics import Place
from engine.model.errors import FileError

Host: TypeAlias = ModuleType | str | Path | type | Iterable[Any]


def registered_by(host: Any) -> list[Any]:
    """A module registers what `__all__` lists, or else its public classes and functions, but not what it imports."""
    if isinstance(host, str | Path):
        return registered_by(import_host(host))
    if isinstance(host, ModuleType):
        if hasattr(host, "__all__"):
            return [each for name in host.__all__ if callable(each := getattr(host, name))]
        package = host.__name__.partition(".")[0]
        return [
            each
            for name, each in vars(host).items()
            if not name.startswith("_")
            and (inspect.isclass(each) or inspect.isfunction(each))
            and each.__module__.partition(".")[0] == package
        ]
    if isinstance(host, Mapping):
        return registered_by(host.values())
    if isinstance(host, Iterable) and not isinstance(host, type):
        return [each for part in host for each in registered_by(part)]
    if not hasattr(host, "__name__"):
        raise FileError(f"A host is a module, or a list of classes and functions, not a {type(host).__name__}.")
    return [host]


def import_host(name: str | Path) -> ModuleType:
    """A module's name, or the path of a .py file. A name may also be that of a file in the current folder."""
    path = Path(name) if str(name).endswith(".py") else Path(f"{name}.py")
    try:
        if not path.is_file() and not str(name).endswith(".py"):
            return importlib.import_module(str(name))
        return _import_file(path.resolve(strict=True))
    except (Exception, SystemExit) as error:
        raise FileError(f"The host module did not load: {type(error).__name__}: {error}", Place(str(name))) from error


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    while (loaded := sys.modules.get(name)) is not None or _is_another_module(name, path):
        if getattr(loaded, "__file__", None) == str(path):
            assert loaded is not None
            return loaded
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    # Dataclasses and annotations look their module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    lent = [] if str(path.parent) in sys.path else [str(path.parent)]  # for its imports of the files beside it
    sys.path += lent
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        for folder in lent:
            sys.path.remove(folder)
    return module


def _is_another_module(name: str, path: Path) -> bool:
    """Whether the program would get another file by importing this name, which must then stay free."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    return spec is not None and Path(spec.origin or "").resolve() != path


def import_class(reference: str) -> type:
    """`module:Class`."""
    module, _, name = reference.rpartition(":")
    found: Any = import_host(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    if not isinstance(found, type):
        raise FileError(f"This module has no class named {name}.", Place(module))
    return found
