"""Rules as data. Compiled rules cannot cross to another process, so each process compiles its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

from engine.background import paced
from engine.execution.loading import RuleSource, SchemaSource, assembly_named
from engine.execution.rules import Rules
from engine.language.scope import telling_scenarios
from engine.model.documents import Document, RuleSet

if TYPE_CHECKING:
    from engine.facts.hosts import Host


class StoredRelease(Protocol):
    """A version in a repository, which knows the other rulesets that it runs."""

    def source(self, document: Document, *, schema: SchemaSource | None, host: Host | None) -> RuleSource: ...


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments of `load`, from which any process can compile the same rules.

    A pickled one names no file but its host's, which is code and must be installed.
    """

    source: str | PathLike[str] | Document
    schema: SchemaSource | None = None
    name: str | None = None
    host: Host | None = None
    release: StoredRelease | None = None
    answers: tuple[tuple[str, str], ...] = ()  # a scenario's stand-ins

    @cached_property
    def rule_source(self) -> RuleSource:
        if self.release and isinstance(self.source, Document):
            return self.release.source(self.source, schema=self.schema, host=self.host)
        return RuleSource(self.source, self.schema, self.host)

    @property
    def document(self) -> Document:
        return self.rule_source.document

    @cached_property
    def rules(self) -> Rules:
        rules = self.rule_source.load(self.name)
        if not self.answers:
            return rules
        from engine.debugging.recording.stand_ins import with_answers

        return with_answers(rules.checked, rules.linkage, self.answers)

    @property
    def files(self) -> list[str | PathLike[str]]:
        """Whatever may name one of the files that it is made from."""
        named = [each for each in (self.document.file, self.schema, self.host) if isinstance(each, str | PathLike)]
        return [(assembly_named(each) or (each,))[0] for each in named]

    def __reduce__(self) -> tuple[Any, ...]:
        types, host = RuleSource(schema=self.schema).types, self.host
        is_code = types is not None and types.root is not None and types.root.python_class is not None
        if isinstance(host, ModuleType):
            host = host.__name__
        elif assembly := assembly_named(host):
            host = ":".join(filter(None, (str(assembly[0].resolve()), assembly[1])))
        elif isinstance(host, str | Path) and (file := Path(f"{str(host).removesuffix('.py')}.py")).is_file():
            host = file.resolve()  # a cluster's workers start in a folder of their own
        schema = self.schema if is_code else types
        return Recipe, (_bare(self.document), schema, self.name, host, self.release, self.answers)


def _bare(document: Document) -> Document:
    rulesets = (replace(without_origin(each), scenarios=telling_scenarios(each)) for each in document.rulesets)
    return replace(document, origin=None, rulesets=tuple(rulesets))


def without_origin(ruleset: RuleSet) -> RuleSet:
    """The ruleset without the file that it was read from, which only saving needs, and which can be 30 MB of XML."""

    def each_bare(items: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(each, origin=None) for each in paced(items))

    return replace(ruleset, origin=None, rules=each_bare(ruleset.rules), conditions=each_bare(ruleset.conditions))
