"""Which rules have a part in a row's changed outcome."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeAlias

from engine.analysis.comparison import compare
from engine.analysis.impact import Role
from engine.batch.recipes import Recipe
from engine.language.checking import CheckedRule
from engine.language.dependencies import UsageFinder, shown
from engine.language.queries import every_node
from engine.language.typed import Control, Halt, Invoke, RunOther
from engine.model.documents import Document
from engine.model.types import VOID

Evaluations: TypeAlias = Iterable[tuple[str, bool]]

_ANY_FIELD = ""


class Involvement:
    """Rules go by their new names."""

    def __init__(self, old: Recipe, new: Recipe) -> None:
        agendas = [each.rules.checked.agenda for each in (old, new)]
        self._is_inference = new.rules.checked.scope.has_working_memory
        # An evaluation that is false does nothing, unless the rule has an Else.
        self._with_else = [{each.rule.name for each in agenda if each.otherwise.actions} for agenda in agendas]
        self._renamed: dict[str, str] = {}
        self.edited: dict[str, set[str]] = {}  # each with the fields that it may change although it fires as before
        acts_otherwise = set()
        for change in compare(_expanded(old), _expanded(new)):
            if change.item in ("rule", "table") and change.kind == "renamed":
                self._renamed[change.old] = change.name
            elif change.item in ("rule", "table") and change.bears_on_runs:
                fields = self.edited.setdefault(change.name, set())
                if change.kind in ("reprioritised", "moved"):
                    fields.add(_ANY_FIELD)
                elif change.part != "if":
                    acts_otherwise.add(change.name)
        for names, agenda in zip((self._renamed, {}), agendas, strict=True):
            for each in agenda:
                if (name := names.get(each.rule.name, each.rule.name)) in acts_otherwise:
                    self.edited[name] |= _fields_set_by(each)

    def new_name(self, old_name: str) -> str:
        return self._renamed.get(old_name, old_name)

    def roles(self, old: Evaluations, new: Evaluations, fields: Collection[str] | None) -> dict[str, Role]:
        """`fields` are those that changed, if they are named as the rules name them."""
        was, now = (defaultdict[str, list[bool]](list) for _ in range(2))
        for name, result in old:
            if result or name in self._with_else[0]:
                was[self.new_name(name)].append(result)
        for name, result in new:
            if result or name in self._with_else[1]:
                now[name].append(result)
        roles: dict[str, Role] = {}
        for name in now | was:
            before, after = was[name], now[name]
            if (True in before) != (True in after):
                roles[name] = "starts" if True in after else "stops"
            elif (before != after and self._fires_otherwise(name, before, after)) or self._may_change(name, fields):
                roles[name] = "differs"
        return roles

    def _fires_otherwise(self, name: str, before: list[bool], after: list[bool]) -> bool:
        """A rule that is only woken more often follows the change. In inference mode, it fires for other facts."""
        if name in self.edited or self._is_inference:
            return Counter(before) != Counter(after)
        return {*before} != {*after}

    def _may_change(self, name: str, fields: Collection[str] | None) -> bool:
        own = self.edited.get(name)
        if not own or fields is None or _ANY_FIELD in own:
            return bool(own)
        return any(
            f"{field}.".startswith(f"{each}.") or each.startswith(f"{field}.") for field in fields for each in own
        )


def _expanded(recipe: Recipe) -> Document:
    """An edit of a term is an edit of the rules that use it."""
    checked = recipe.rules.checked
    rules = tuple(map(checked.scope.terms.expanded, checked.ruleset.rules))
    return replace(recipe.document, rulesets=(replace(checked.ruleset, name="Rules", rules=rules, scenarios=()),))


def _fields_set_by(rule: CheckedRule) -> set[str]:
    actions = rule.actions
    for node in every_node(actions):
        if isinstance(node, Control | RunOther | Halt) or (
            isinstance(node, Invoke) and (node.type is VOID or node in actions)
        ):
            return {_ANY_FIELD}
    names = {shown(each).removesuffix(".*") for each in UsageFinder().of_all(actions).writes}
    return {_ANY_FIELD} if not names or names & {"this", "*"} else names
