"""From a file, with its schema and host, to rules that are ready to run."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from engine.execution.rules import Rules
from engine.formats.files import read_document
from engine.language.checking import Checked, check
from engine.language.spelling import suggestion
from engine.model.diagnostics import Place
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError
from engine.model.types import Schema

if TYPE_CHECKING:
    from engine.facts.host_modules import Host

SchemaSource: TypeAlias = str | PathLike[str] | dict[str, Any] | type | Schema

_CLASS_REFERENCE = re.compile(r".{2,}:[A-Za-z_]\w*(\.[A-Z]\w*)*")


def load(
    source: str | PathLike[str] | Document,
    *,
    schema: SchemaSource | None = None,
    name: str | None = None,
    host: Host | None = None,
) -> Rules:
    """Reads, checks and compiles a ruleset.

    `schema` is a JSON Schema (a path or a dict) or the root fact's class. `name` picks a ruleset, or the one that holds
    a named condition. `host` is a module, or a list of classes and functions, that stands in for .NET code.
    """
    with _collector_paused():
        document = source if isinstance(source, Document) else read_document(Path(source))
        ruleset = pick_ruleset(document, name)
        types = load_schema(schema, host)

        def check_against(types: Schema | None) -> Checked:
            checked = check(ruleset, types, document.file)
            is_for_condition = name != ruleset.name and any(each.name == name for each in ruleset.conditions)
            return checked.without_rules() if is_for_condition else checked

        def for_class(python_class: type) -> Checked | None:
            from engine.facts.classes import is_users_class

            return check_against(load_schema(python_class, host)) if is_users_class(python_class) else None

        def others() -> list[Checked]:
            return [check(each, types, document.file) for each in holders]

        holders = [each for each in document.rulesets if each.conditions and each is not ruleset]
        checked = check_against(types)
        return Rules(checked, for_class if schema is None and checked.root.is_open else None, others)


def pick_ruleset(document: Document, name: str | None) -> RuleSet:
    """`name` is a ruleset's, with `@version` if need be, or a named condition's."""
    rulesets, place = document.rulesets, Place(document.file)
    if name is None:
        found = [each for each in rulesets if each.rules] or [*rulesets[:1]]
    else:
        found = [each for each in rulesets if name in (each.name, f"{each.name}@{each.version}")]
        found = found or [each for each in rulesets if any(condition.name == name for condition in each.conditions)]
    if len(found) == 1:
        return found[0]
    labels = ", ".join(
        f'"{each.name}@{each.version}"' if each.version else f'"{each.name}"' for each in found or rulesets
    )
    if found:
        raise FileError(f"This file has several rulesets. Choose one by name: {labels}.", place)
    if name is None:
        raise FileError("This file has no rulesets.", place)
    names = [each.name for each in rulesets] + [condition.name for each in rulesets for condition in each.conditions]
    hint = suggestion(name, names) or f" It has {labels or 'none'}."
    raise FileError(f'This file has no ruleset or condition named "{name}".{hint}', place)


def load_schema(schema: SchemaSource | None, host: Host | None = None) -> Schema | None:
    """A schema may also be given as `module:Class`."""
    described: Schema | None = None
    root: type | None = None
    if isinstance(schema, type):
        root = schema
    elif isinstance(schema, Schema):
        described = schema
    elif isinstance(schema, str) and _CLASS_REFERENCE.fullmatch(schema):
        from engine.facts.host_modules import import_class

        root = import_class(schema)
    elif schema is not None:
        from engine.facts.json_schema import read_schema

        described = read_schema(schema if isinstance(schema, dict) else Path(schema))
    if root is None and host is None:
        return described
    from engine.facts.classes import schema_of
    from engine.facts.host_modules import registered_by

    return schema_of(root, () if host is None else registered_by(host), described)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and frees few, so the cycle collector would only search them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
