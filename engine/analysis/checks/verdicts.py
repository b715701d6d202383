"""Keeps the solver's verdicts on single rules and small groups, so that a check after an edit asks only what is new.

A verdict is filed under a digest of the question and of the typed trees that it is about. An edit of a rule, a term or
a type changes the digests of just the rules that it reaches. Whatever depends on all the rules is never kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import blake2b
from typing import Any, TypeAlias, TypeVar

from engine.language.checking.rulesets import Checked
from engine.language.queries import every_node
from engine.language.typed import Invoke, Typed
from engine.model.types import NO_DEFAULT, FactType

T = TypeVar("T")
Verdicts: TypeAlias = dict[str, Any]  # plain data, which can go from one process to another


class VerdictCache:
    """The verdicts of one check, in `kept`. With None for the `earlier` ones, it keeps nothing and costs nothing."""

    def __init__(self, checked: Checked, earlier: Verdicts | None) -> None:
        self.kept: Verdicts = {}
        self._checked, self._earlier = checked, earlier
        self._descriptions: dict[int, str] = {}  # by the id of what `checked` holds
        self._digest_at = cache(self._rule_digest)

    def answer(self, question: object, positions: Iterable[int], work: Callable[[], T]) -> T:
        """What `work` gives, which must depend only on those rules and the question's repr. None is not kept."""
        if self._earlier is None or not all(rules := [*map(self._digest_at, positions)]):
            return work()
        key = _digest(f"{question!r}{rules}")
        verdict: T = self._earlier[key] if key in self._earlier else work()
        if verdict is not None:
            self.kept[key] = verdict
        return verdict

    def _rule_digest(self, position: int) -> str:
        """All that the solver sees of a rule, which leaves out its name and its place. A table has none."""
        ruleset, entry = self._checked.ruleset, self._checked.agenda[position]
        if entry.rule.table:
            return ""
        nodes = [*every_node(entry.nodes)]
        for node in reversed(nodes):  # parts first, so that a long sum does not recurse deeply
            self._described(node)
        settings = ruleset.mode, ruleset.arithmetic, ruleset.timezone, ruleset.limit, entry.rule.once
        trees = entry.condition, entry.period, entry.then.actions, entry.otherwise.actions, entry.slots
        paths = sorted(entry.reads), sorted(entry.then.writes), sorted(entry.otherwise.writes)
        return _digest(f"{settings}{paths}{self._described(trees)}{_sharing(nodes)}")

    def _described(self, value: Any) -> str:
        """A text that differs between values that mean different things. It takes in every field that they have."""
        if known := self._descriptions.get(id(value)):
            return known
        if callable(value):
            return str(getattr(value, "__qualname__", type(value).__name__))
        if isinstance(value, FactType):  # its members are described where they are used
            return f"fact {value.name!r}"
        if names := _field_names(value.__class__):
            parts = [self._described(getattr(value, each)) for each in names]
            if isinstance(value, Invoke):  # only the text tells whose static method it is
                parts.append(self._checked.places.text_of(value.source))
            known = self._descriptions[id(value)] = _digest(f"{type(value).__name__}{parts}")
            return known
        if isinstance(value, tuple | list):
            return str([*map(self._described, value)])
        return "no default" if value is NO_DEFAULT else repr(dict(value) if isinstance(value, Mapping) else value)


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    """Those of a dataclass, less a node's source, which tells only where it was written."""
    return tuple(each.name for each in fields(kind) if each.name != "source") if is_dataclass(kind) else ()


def _sharing(nodes: list[Typed]) -> list[int]:
    """Which nodes are one, and which come from one source, since a question may name a node by its number."""
    numbers: dict[int, int] = {}
    ids = (id(each) for node in nodes for each in (node, node.source, *node.parts()))
    return [numbers.setdefault(each, len(numbers)) for each in ids]


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
