"""Gives return values to the methods that rules call and no host supplies."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

from engine.compiler.root.members import MemberUse
from engine.debugging.rewriting import Implementation, redirecting, rewritten
from engine.execution.loading import RuleSource, rules_for
from engine.execution.rules import Linkage, Rules
from engine.facts.blank import blank_facts
from engine.facts.json_codec import json_text, parse_json
from engine.facts.values import MismatchError, converter, neutral_value
from engine.language.checking.lints import lints
from engine.language.checking.rulesets import Checked
from engine.language.queries import call_name, code_of, every_node
from engine.language.typed import Blank, Invoke, Typed, Unbound
from engine.model.errors import FactError, FileError
from engine.model.types import VOID, FactType, Function, Type

Answers: TypeAlias = Sequence[tuple[str, str]]  # a method's name, and what it returns as JSON


@dataclass(frozen=True, slots=True)
class MissingMethod:
    """A method that needs an answer. Its type is VOID if no rule uses what it returns."""

    name: str
    type: Type
    rules: tuple[int, ...]  # that call it

    @property
    def blank(self) -> str:
        """An answer to start from."""
        return json_text(blank_facts(self.type) if isinstance(self.type, FactType) else neutral_value(self.type))


def missing_methods(checked: Checked) -> list[MissingMethod]:
    """The methods that no host supplies, and each `new T` whose members only its constructor can have set."""
    found: dict[str, MissingMethod] = {}
    use = MemberUse(checked.nodes)
    unset = {e.member for e in use.read if e.member.is_inferred} - {each.member for each in use.written}
    for rule in sorted(checked.agenda, key=lambda each: each.index):
        missing = {id(each.node) for each in lints(checked.scope, rule.nodes) if each.code == "host-needed"}
        for node in reversed([*every_node(rule.nodes)]):
            if id(node.source) in missing and isinstance(node, Invoke) and isinstance(code_of(node.callee), Unbound):
                name = call_name(node)
            elif isinstance(node, Blank) and isinstance(node.type, FactType) and unset & {*node.type.members.values()}:
                name = f"new {node.type}"
            else:
                continue
            known = found.get(name, MissingMethod(name, VOID, ()))
            rules = tuple(dict.fromkeys((*known.rules, rule.index)))
            found[name] = MissingMethod(name, known.type if node in rule.actions else node.type, rules)
    return [*found.values()]


def answered(checked: Checked, answers: Answers) -> Checked:
    """The rules with stand-ins where no host has the method. Raises FactError for an answer that does not fit."""
    given = dict(answers)

    def stand_in(call: Invoke, code: Implementation) -> Implementation:
        name = call_name(call)
        if not isinstance(code, Unbound) or name not in given:
            return code
        try:
            value = parse_json(given[name])
            if call.type is not VOID and value is not None:
                converter(call.type)(deepcopy(value))
        except FileError as error:
            raise FactError(f"The answer for {name} cannot be read. {error.message}") from None
        except MismatchError as misfit:
            raise FactError(f"The answer for {name} does not fit: {misfit}.") from None
        return StandIn(name, value)

    def constructed(node: Typed) -> Typed:
        if not (isinstance(node, Blank) and (name := f"new {node.type}") in given):
            return node
        constructor = Function(name, (), node.type, Unbound("static", name), is_host=True)
        return Invoke(node.type, node.source, constructor, None)

    redirect = redirecting(stand_in)
    return rewritten(checked, lambda node: redirect(constructed(node))) if given else checked


@dataclass(frozen=True, slots=True)
class StandIn:
    """Takes the place of a method, and always gives the same value."""

    name: str
    value: Any

    def __call__(self, *arguments: Any) -> Any:
        return deepcopy(self.value)


def answered_rules(checked: Checked, answers: Answers = (), source: RuleSource | None = None) -> Rules:
    """Compiles rules with these answers. `source` has the rulesets that they run."""
    return with_answers(checked, (source or RuleSource.around(checked)).linkage(checked), answers)


def with_answers(checked: Checked, linkage: Linkage, answers: Answers) -> Rules:
    """Compiles rules with these answers, and gives the same to the rulesets that they run."""
    if not answers:
        return rules_for(checked, linkage)

    def check_with(root: type | None, classes: Sequence[type]) -> Checked | None:
        again = linkage.check_with(root, classes)
        return again and answered(again, answers)

    @cache
    def resolve(name: str) -> Rules:
        other = linkage.resolve(name)
        return with_answers(other.checked, other.linkage, answers)

    return rules_for(answered(checked, answers), replace(linkage, check_with=check_with, resolve=resolve))
