"""From a file, with its schema and host, to rules that are ready to run."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from engine.execution.root_rules import RootRules
from engine.execution.rules import Linkage, Rules
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.files import read_document
from engine.formats.registry import WF
from engine.formats.vocabularies import VocabularySource, linked
from engine.language.checking.rulesets import Checked, check
from engine.language.scope import full_name
from engine.language.suggestions import suggestion
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, Place
from engine.model.process import collector_paused
from engine.model.types import FactType, Schema

if TYPE_CHECKING:
    from engine.facts.hosts import Host

SchemaSource: TypeAlias = str | PathLike[str] | dict[str, Any] | type | Schema
Resolver: TypeAlias = Callable[[str], Rules]  # gives the ruleset that a `Run` names

_EMPTY = Document()
_CLASS_REFERENCE = re.compile(r".{2,}:[A-Za-z_]\w*(\.[A-Z]\w*)*")
_ASSEMBLY = re.compile(r"(.+\.(?:dll|exe))(?::([\w.+]+))?", re.IGNORECASE)


def load(
    source: str | PathLike[str] | Document,
    *,
    schema: SchemaSource | None = None,
    name: str | None = None,
    host: Host | None = None,
    retriever: Any = None,
    resolver: Resolver | None = None,
    vocabularies: VocabularySource | None = None,
    dialect: Dialect = UNSTATED,
) -> Rules:
    """Reads, checks and compiles a ruleset.

    `schema` is a JSON Schema (a path or a dict), an XSD, a sample XML document or the root fact's class. `name` picks a
    ruleset, or the one that holds a named condition. `host` is a module, or a list of classes and functions, that
    stands in for .NET code. Either may be an assembly, as `Shop.dll:Shop.Order`, which runs if it is the host.
    In inference mode `retriever` supplies long-term facts, and `resolver` gives the rulesets
    that `Run` names, where those are not in the same file. `vocabularies` is a list of files, or a function that
    finds one, for what `uses` names. `dialect` settles the cells of a workbook that have two readings.
    """
    return RuleSource(source, schema, host, resolver, vocabularies=vocabularies, dialect=dialect).load(name, retriever)


class RuleSource:
    """A document with all that its rules need: a schema, a host, and a resolver for the rulesets that they run.

    It is the one way from those to checked and compiled rules. Nothing is read before it is needed, or twice.
    The arguments are those of `load`, and `to_read` is that of `linked`. For types alone, leave out the document.
    """

    def __init__(
        self,
        document: str | PathLike[str] | Document = _EMPTY,
        schema: SchemaSource | None = None,
        host: Host | None = None,
        resolver: Resolver | None = None,
        *,
        vocabularies: VocabularySource | None = None,
        dialect: Dialect = UNSTATED,
        to_read: bool = False,
    ) -> None:
        self.schema, self.host, self.resolver = schema, host, resolver
        self._given, self._dialect = document, dialect
        self._link = partial(linked, source=vocabularies, to_read=to_read)
        # Not `cached_property`, whose one lock would make each thread that loads rules wait for all the others.
        self._types: Schema | None = None
        self._linked: Document | None = None

    @classmethod
    def around(cls, checked: Checked, resolver: Resolver | None = None) -> RuleSource:
        """The source of a checked ruleset whose document is not at hand."""
        return cls(Document((checked.ruleset,)), checked.scope.given_schema, resolver=resolver)

    @property
    def types(self) -> Schema | None:
        """What the schema and the host give. Asking for them imports the host."""
        if self._types is None:
            self._types = _load_types(self.schema, self._host_with_class())
        return self._types

    def _host_with_class(self) -> Host | None:
        """An assembly that is named alone gets the class that the rules declare, whose private members they may use."""
        assembly = assembly_named(self.host)
        if not assembly or assembly[1] or self.schema is not None:
            return self.host
        from engine.facts.dotnet.metadata import class_members

        given = self._given
        document = given if isinstance(given, Document) else read_document(Path(given), None, self._dialect)
        roots = (fact for each in document.rulesets for fact in each.facts if fact.name == (each.this or "this"))
        classes = {full_name(each.clr) for each in roots}
        is_known = len(classes) == 1 and classes <= class_members(assembly[0]).keys()
        return f"{assembly[0]}:{classes.pop()}" if is_known else self.host

    @property
    def unlinked(self) -> Document:
        """The document as it was given or read."""
        if not isinstance(self._given, Document):
            self._given = read_document(Path(self._given), self.types, self._dialect)
        return self._given

    @property
    def document(self) -> Document:
        """The document, with the vocabularies that its rulesets use."""
        if self._linked is None:
            self._linked = self._link(self.unlinked)
        return self._linked

    def ruleset(self, name: str | None = None) -> RuleSet:
        """Picks a ruleset of the document, as `pick_ruleset` does."""
        return pick_ruleset(self.document, name)

    def rulesets(self, name: str | None = None) -> tuple[RuleSet, ...]:
        """The ruleset of that name, or else all."""
        return (self.ruleset(name),) if name else self.document.rulesets

    def check(self, ruleset: RuleSet) -> Checked:
        """Checks a ruleset against the types. Its faults come back as diagnostics."""
        checked = check(ruleset, self.types, self.unlinked.file)
        lacks_class = ruleset.target == "rules" and checked.root.is_open and not checked.root.python_class
        if lacks_class and (assembly := assembly_named(self.host)):
            example = f"{assembly[0].name}:Namespace.Class"
            cause = f"A {WF.ending} file does not say which class it runs on. Name it, as {example}."
            raise FileError(cause, Place(self.unlinked.file))
        return checked

    def load(self, name: str | None = None, retriever: Any = None) -> Rules:
        """Picks, checks and compiles a ruleset. For the name of a condition, its rules are left out."""
        with collector_paused():
            ruleset = self.ruleset(name)
            checked = self.check(ruleset)
            if name != ruleset.name and any(each.name == name for each in ruleset.conditions):
                checked = checked.without_rules()
            return rules_for(checked, self.linkage(checked, retriever))

    def linkage(self, checked: Checked, retriever: Any = None) -> Linkage:
        """The calls by which these rules come back to this source, once `rules_for` has compiled them."""
        return Linkage(
            check_with=partial(self._check_with_classes, checked),
            condition_holders=partial(self._condition_holders, checked.ruleset),
            resolve=self.resolver or cache(self.load),
            refuse_unknown_ruleset=(lambda name: None) if self.resolver else self._refuse_unknown_callee,
            retriever=_retriever(retriever or checked.ruleset.retriever, checked.scope.schema),
            notices=self.unlinked.notices,
        )

    def _refuse_unknown_callee(self, name: str) -> None:
        try:
            pick_ruleset(self.unlinked, name)
        except FileError as error:
            error.message += " Run does not look in other files. Put both rulesets in one file, or in a repository."
            raise

    def _check_with_classes(self, checked: Checked, root: type | None, classes: Sequence[type]) -> Checked | None:
        from engine.facts.hosts import is_users_class

        if not any(map(is_users_class, (root, *classes))) or (root is not None and self.schema is not None):
            return None
        hosts = [*filter(None, [self.host]), *filter(is_users_class, classes)]
        again = RuleSource(self.unlinked, root or self.schema, hosts).check(checked.ruleset)
        return again if checked.agenda else again.without_rules()

    def _condition_holders(self, ruleset: RuleSet) -> list[Checked]:
        return [self.check(each) for each in self.document.rulesets if each.conditions and each is not ruleset]


def rules_for(checked: Checked, linkage: Linkage | None = None) -> Rules:
    """Compiles checked rules, with the back end of their mode. Without a linkage, they stand alone."""
    linkage = linkage or Linkage()
    if checked.scope.has_working_memory:
        from engine.execution.inference_rules import InferenceRules

        return InferenceRules(checked, linkage)
    return RootRules(checked, linkage)


def _retriever(given: Any, schema: Schema) -> Callable[[Any, Any], Any] | None:
    """Finds the retriever: a function of the long-term facts and a handle, a holder of `UpdateFacts`, or its name."""
    if isinstance(given, str):
        classes = (each.python_class for each in schema.types if each.name == given)
        given = next(classes, None) or next((each.call for each in schema.extensions.get(given, ())), None)
    given = given() if isinstance(given, type) else given
    return getattr(given, "UpdateFacts", given)  # type: ignore[no-any-return]


def pick_ruleset(document: Document, name: str | None) -> RuleSet:
    """Picks a ruleset by its name, with `@version` if need be, or by a named condition that it holds."""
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


def assembly_named(source: object) -> tuple[Path, str | None] | None:
    """The file and the class, if a schema or a host is `Shop.dll` or `Shop.dll:Shop.Order`."""
    found = _ASSEMBLY.fullmatch(str(source)) if isinstance(source, str | PathLike) else None
    return (Path(found[1]), found[2]) if found else None


def _real_types(schema: SchemaSource | None, path: Path, root: str | None) -> Schema:
    """The types of an assembly that is the host. A schema can then only name the root's class, or add XML's types."""
    from engine.facts.dotnet.metadata import read_assembly
    from engine.runtime.dotnet.binding import with_real_code

    described = _load_types(schema, None) or Schema()
    if root is None and described.root and not described.root.document:
        root = full_name(described.root.clr) or described.root.name
    real = with_real_code(read_assembly(path, root), path)
    documents = tuple(each for each in described.types if isinstance(each, FactType) and each.document)
    return replace(real, root=real.root or described.root, types=real.types + documents)


def _load_types(schema: SchemaSource | None, host: Host | None) -> Schema | None:
    """Reads the types of a schema, which may also be `module:Class`, and adds those of a host."""
    if assembly := assembly_named(host):
        return _real_types(schema, *assembly)
    described: Schema | None = None
    root: type | None = None
    if isinstance(schema, type):
        root = schema
    elif isinstance(schema, Schema):
        described = schema
    elif assembly := assembly_named(schema):
        from engine.facts.dotnet.metadata import read_assembly

        described = read_assembly(*assembly)
    elif isinstance(schema, str) and _CLASS_REFERENCE.fullmatch(schema):
        from engine.facts.hosts import import_class

        root = import_class(schema)
    elif isinstance(schema, str | PathLike) and Path(schema).suffix.lower() in (".xsd", ".xml"):
        from engine.facts.xml.schemas import read_xml_schema

        notices: list[str] = []
        described = replace(read_xml_schema(Path(schema), notices.append), notices=tuple(notices))
    elif schema is not None:
        from engine.facts.json_schema import read_schema

        described = read_schema(schema if isinstance(schema, dict) else Path(schema))
    if root is None and host is None:
        return described
    from engine.facts.hosts import registered_by, schema_of

    joined = schema_of(root, () if host is None else registered_by(host), described)
    return replace(joined, notices=described.notices) if described else joined
