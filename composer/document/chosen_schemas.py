"""Remembers, in the user's data folder, which schema file was chosen for a file. A host module is never remembered."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from composer.document.flow_document import FlowDocument
from composer.document.open_document import TypeSource
from composer.document.rule_sources import load_types
from composer.document.rules_document import RulesDocument
from engine.formats.atomic import write_atomically
from engine.model.errors import FileError, RuleError
from engine.repository.locations import data_folder

_last_seen: WeakKeyDictionary[RulesDocument | FlowDocument, object] = WeakKeyDictionary()


def remember_schema(document: RulesDocument | FlowDocument) -> None:
    """Acts only when the file or the types have changed. A document that has just opened has chosen nothing yet."""
    state, name = (document.file and document.file.path, document.types), document.types.schema_name
    last, _last_seen[document] = _last_seen.get(document), state
    if document.file and state != last and (last or name):
        _keep(document.file.path, Path(name).resolve() if name and Path(name).is_file() else None)


def remembered_types(path: Path) -> TypeSource | None:
    """Raises RuleError, once, if the schema can no longer be read."""
    name = _chosen().get(str(path))
    try:
        return load_types(Path(name)) if name else None
    except RuleError:
        _keep(path, None)
        raise


def _keep(path: Path, schema: Path | None) -> None:
    old = _chosen()
    new = {file: name for file, name in (old | {str(path): str(schema or "")}).items() if name}
    if new != old:
        with suppress(OSError, FileError):  # a convenience must not stand in the way of saving
            data_folder().mkdir(parents=True, exist_ok=True)
            write_atomically(data_folder() / "schemas.json", json.dumps(new, indent=1).encode())


def _chosen() -> dict[str, str]:
    try:
        return dict(json.loads((data_folder() / "schemas.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
