"""From a file, with its schema and host, to rules that are ready to run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from engine.execution.root_rules import RootRules
from engine.execution.rules import Context, Rules
from engine.facts.dialect import UNSTATED, Dialect
from engine.formats.files import read_document
from engine.formats.vocabularies import Source, linked
from engine.language.checking import Checked, check
from engine.language.spelling import suggestion
from engine.model.diagnostics import Place
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError
from engine.model.process import collector_paused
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
    retriever: Any = None,
    resolver: Callable[[str], Rules] | None = None,
    vocabularies: Source | None = None,
    dialect: Dialect = UNSTATED,
) -> Rules:
    """Reads, checks and compiles a ruleset.

    `schema` is a JSON Schema (a path or a dict), an XSD, a sample XML document or the root fact's class. `name` picks a
    ruleset, or the one that holds a named condition. `host` is a module, or a list of classes and functions, that
    stands in for .NET code. In inference mode `retriever` supplies long-term facts, and `resolver` gives the rulesets
    that `Run` names, where those are not in the same file. `vocabularies` is a list of files, or a function that
    finds one, for what `uses` names. `dialect` settles the cells of a workbook that have two readings.
    """
    with collector_paused():
        types = load_schema(schema, host)
        document = source if isinstance(source, Document) else read_document(Path(source), types, dialect)
        document = linked(document, vocabularies)
        ruleset = pick_ruleset(document, name)
        checked = check(ruleset, types, document.file)
        if name != ruleset.name and any(each.name == name for each in ruleset.conditions):
            checked = checked.without_rules()
        return rules_for(checked, context_of(checked, document, schema, host, retriever, resolver))


def rules_for(checked: Checked, context: Context | None = None) -> Rules:
    if checked.scope.has_working_memory:
        from engine.execution.inference_rules import InferenceRules

        return InferenceRules(checked, context)
    return RootRules(checked, context)


def context_of(
    checked: Checked,
    document: Document,
    schema: SchemaSource | None = None,
    host: Host | None = None,
    retriever: Any = None,
    resolver: Callable[[str], Rules] | None = None,
) -> Context:
    ruleset = checked.ruleset

    def check_with(root: type | None, classes: Sequence[type]) -> Checked | None:
        from engine.facts.classes import is_users_class

        if not any(map(is_users_class, (root, *classes))) or (root is not None and schema is not None):
            return None
        hosts = [*filter(None, [host]), *filter(is_users_class, classes)]
        again = check(ruleset, load_schema(root or schema, hosts), document.file)
        return again if checked.agenda else again.without_rules()

    def condition_holders() -> list[Checked]:
        holders = (each for each in document.rulesets if each.conditions and each is not ruleset)
        return [check(each, load_schema(schema, host), document.file) for each in holders]

    @cache
    def in_same_file(name: str) -> Rules:
        return load(document, schema=schema, name=name, host=host)

    refuse_unknown = partial(pick_ruleset, document) if resolver is None else lambda name: None
    found = _retriever(retriever or ruleset.retriever, checked.scope.schema)
    return Context(check_with, condition_holders, resolver or in_same_file, refuse_unknown, found, document.notices)


def _retriever(given: Any, schema: Schema) -> Callable[[Any, Any], Any] | None:
    """A function of the long-term facts and its last handle, a holder of such an `UpdateFacts`, or its name."""
    if isinstance(given, str):
        classes = (each.python_class for each in schema.types if each.name == given)
        given = next(classes, None) or next((each.call for each in schema.extensions.get(given, ())), None)
    given = given() if isinstance(given, type) else given
    return getattr(given, "UpdateFacts", given)  # type: ignore[no-any-return]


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
    elif isinstance(schema, str | PathLike) and Path(schema).suffix.lower() in (".xsd", ".xml"):
        from engine.facts.xml.schemas import read_xml_schema

        described = read_xml_schema(Path(schema))
    elif schema is not None:
        from engine.facts.json_schema import read_schema

        described = read_schema(schema if isinstance(schema, dict) else Path(schema))
    if root is None and host is None:
        return described
    from engine.facts.classes import schema_of
    from engine.facts.host_modules import registered_by

    return schema_of(root, () if host is None else registered_by(host), described)
