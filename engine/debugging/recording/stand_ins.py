"""Stands in for the methods that rules call and no host supplies: what they return, and what they set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from engine.compiler.root.members import MemberUse
from engine.debugging.recording.calls import (
    Arguments,
    CalledMethod,
    arguments_words,
    called_methods,
    fits,
    plain_argument,
)
from engine.debugging.rewriting import Implementation, redirecting, rewritten
from engine.execution.loading import RuleSource, rules_for
from engine.execution.rules import Linkage, Rules
from engine.facts.blank import blank_facts
from engine.facts.json_codec import json_text, parse_json
from engine.facts.values import MismatchError, converter, neutral_value
from engine.language.checking.lints import lints
from engine.language.checking.rulesets import Checked
from engine.language.queries import call_name, code_of, every_node, unconverted
from engine.language.suggestions import suggestion
from engine.language.syntax.calls import CallPattern, answered_calls, argument_number
from engine.language.typed import Blank, Invoke, Reference, Typed, Unbound
from engine.model.errors import FactError, FileError, RunError
from engine.model.types import UNKNOWN, VOID, FactType, Function, Ref, Type, without_null
from engine.runtime.members import reader, writer

Answers: TypeAlias = Sequence[tuple[str, str]]  # the text of a `CallPattern`, and a value as JSON
Change: TypeAlias = Callable[[Checked], Checked]

GUESSED = " (guessed)"  # in the name of a proposed scenario, until its author renames it

_DEEPEST, _MOST_PLACES = 3, 500


@dataclass(frozen=True, slots=True)
class MissingMethod:
    """A method that needs an answer. Its type is VOID if no rule uses what it returns."""

    name: str
    type: Type
    rules: tuple[int, ...]  # that call it, apart from any named conditions

    @property
    def blank(self) -> str:
        """An answer to start from."""
        return json_text(blank_facts(self.type) if isinstance(self.type, FactType) else neutral_value(self.type))


def missing_methods(checked: Checked) -> list[MissingMethod]:
    """The methods that no host supplies, and each `new T` whose members only its constructor can have set."""
    found: dict[str, MissingMethod] = {}
    use, methods = MemberUse(checked.all_nodes), called_methods(checked)
    unset = {e.member for e in use.read if e.member.is_inferred} - {each.member for each in use.written}
    rules = sorted(checked.agenda, key=lambda each: each.index)
    items: list[tuple[tuple[int, ...], Sequence[Typed]]] = [((each.index,), each.nodes) for each in rules]
    for index, nodes in (*items, ((), [*filter(None, checked.conditions)])):
        missing = {id(each.node) for each in lints(checked.scope, nodes) if each.code == "host-needed"}
        for node in reversed([*every_node(nodes)]):
            if id(node.source) in missing and isinstance(node, Invoke) and isinstance(code_of(node.callee), Unbound):
                name = call_name(node)
            elif isinstance(node, Blank) and isinstance(node.type, FactType) and unset & {*node.type.members.values()}:
                name = f"new {node.type}"
            else:
                continue
            known = found.get(name, MissingMethod(name, VOID, ()))
            is_used = name not in methods or methods[name].is_used
            type_ = node.type if is_used and known.type in (VOID, UNKNOWN) else known.type
            found[name] = MissingMethod(name, type_, tuple(dict.fromkeys((*known.rules, *index))))
    return [*found.values()]


def answered(checked: Checked, answers: Answers) -> Checked:
    """The rules with stand-ins where no host has the method. Raises FactError for an answer that does not fit."""
    given: dict[str, list[tuple[CallPattern, str]]] = defaultdict(list)
    for text, value in dict(answers).items():
        given[answered_calls(text).method].append((answered_calls(text), value))

    def stand_in(call: Invoke, code: Implementation) -> Implementation:
        name = call_name(call)
        if not isinstance(code, Unbound) or name not in given:
            return code
        if code.kind == "store":
            return StandIn(name)
        method = called_methods(checked).get(name) or CalledMethod(name, [call], is_used=True)
        return StandIn.of(method, given[name], call)

    def constructed(node: Typed) -> Typed:
        if not (isinstance(node, Blank) and (name := f"new {node.type}") in given):
            return node
        constructor = Function(name, (), node.type, Unbound("static", name), is_host=True)
        return Invoke(node.type, node.source, constructor, None)

    redirect = redirecting(stand_in)
    return rewritten(checked, lambda node: redirect(constructed(node))) if given else checked


class _Case(NamedTuple):
    """One line of a stand-in. `value` and `store` take the target, if there is one, and the arguments."""

    wanted: Arguments | None
    value: Callable[[Sequence[Any]], Any]
    store: Callable[[Sequence[Any], Any], None] | None


@dataclass(frozen=True, slots=True)
class StandIn:
    """Takes the place of a method. The first result whose arguments fit is given, and each effect that fits is had."""

    name: str
    results: tuple[_Case, ...] = ()
    effects: tuple[_Case, ...] = ()
    first: int = 0  # where the arguments start, after any target
    needs_result: bool = False

    @classmethod
    def of(cls, method: CalledMethod, lines: Sequence[tuple[CallPattern, str]], call: Invoke | None = None) -> StandIn:
        """The stand-in for the overload that a call uses. Raises FactError for a line that does not fit."""
        call = call or method.calls[0]
        cases = [each for pattern, value in lines if (each := _case(method, call, pattern, value))]
        results = sorted((each for each in cases if not each.store), key=lambda each: each.wanted is None)
        effects = sorted((each for each in cases if each.store), key=lambda each: each.wanted is not None)
        needs_result = method.is_used and call.type is not VOID
        return cls(method.name, tuple(results), tuple(effects), int(call.target is not None), needs_result)

    def __call__(self, *given: Any) -> Any:
        is_choosy = any(each.wanted for each in (*self.results[:1], *self.effects[-1:]))
        arguments = tuple(map(plain_argument, given[self.first :])) if is_choosy else given[self.first :]
        result = next((each for each in self.results if each.wanted is None or fits(each.wanted, arguments)), None)
        if result is None and self.needs_result:
            words = arguments_words([*map(plain_argument, given[self.first :])])
            remedy = "Give it one for these arguments, or one for all other calls."
            raise RunError("MissingMethod", f"The stand-in has no answer for {self.name}{words}. {remedy}")
        try:
            for each in self.effects:
                if each.store and (each.wanted is None or fits(each.wanted, arguments)):
                    each.store(given, each.value(given))
        except MismatchError as misfit:
            raise FactError(f"What the stand-in for {self.name} sets does not fit: {misfit}.") from None
        return result.value(given) if result else None


def _case(method: CalledMethod, call: Invoke, pattern: CallPattern, text: str) -> _Case | None:
    """None for a line that is about an overload with another number of arguments."""
    wanted, copied, count = method.wanted(pattern), argument_number(text), len(call.arguments)
    numbers = [each for each in (copied, argument_number(pattern.place.partition(".")[0])) if each is not None]
    if (highest := max(numbers, default=-1)) >= (max(method.forms) if wanted is None else len(wanted)):
        raise FactError(f"The answer for {pattern.text} names argument {highest + 1}, which the call does not have.")
    if highest >= count or (wanted is not None and len(wanted) != count):
        return None
    type_, store = _effect(call, pattern) if pattern.place else (call.type, None)
    if copied is not None:
        at = copied + (call.target is not None)
        return _Case(wanted, lambda given: given[at].value if isinstance(given[at], Ref) else given[at], store)
    try:
        value = parse_json(text)
        if type_ is not VOID and (value is not None or store):
            converter(type_)(deepcopy(value))
    except FileError as error:
        raise FactError(f"The answer for {pattern.text} cannot be read. {error.message}") from None
    except MismatchError as misfit:
        raise FactError(f"The answer for {pattern.text} does not fit: {misfit}.") from None
    return _Case(wanted, lambda _: deepcopy(value), store)


def _effect(call: Invoke, pattern: CallPattern) -> tuple[Type, Callable[[Sequence[Any], Any], None]]:
    """The type of the place that a stand-in sets, and what sets it."""
    start, *names = (each.strip() for each in pattern.place.split("."))
    if (number := argument_number(start)) is None:
        owner, at, names = call.target, 0, [start, *names]
    else:
        owner, at = call.arguments[number], number + (call.target is not None)
    type_, steps = unconverted(owner).type if owner else VOID, []
    for name in names:
        if isinstance(fact := without_null(type_), FactType) and name in fact.members:
            steps.append((fact, fact.members[name]))
            type_ = fact.members[name].type
    if len(steps) < len(names) or not (names or _is_output(owner)):
        hint = suggestion(pattern.place, settable_places(call))
        reach = "It can set the known members of what it is called on and of its arguments, and out arguments."
        raise FactError(f"The stand-in for {pattern.method} cannot set {pattern.place}.{hint or f' {reach}'}")
    reads, convert = [reader(*each) for each in steps[:-1]], converter(type_)
    write = writer(*steps[-1]) if steps else lambda passed, value: setattr(passed, "value", value)

    def store(given: Sequence[Any], value: Any) -> None:
        holder = given[at].value if steps and isinstance(given[at], Ref) else given[at]
        for read in reads:
            holder = read(holder)
        write(holder, convert(value))

    return type_, store


def _is_output(argument: Typed | None) -> bool:
    return isinstance(argument, Reference) and argument.direction != "in"


def settable_places(call: Invoke) -> dict[str, Type]:
    """What a stand-in for the call could set, with its type. Like real code, it reaches only what it is given."""

    def within(type_: Type, start: str, depth: int) -> Iterator[tuple[str, Type]]:
        if depth and isinstance(fact := without_null(type_), FactType):
            for name, member in fact.members.items():
                if isinstance(member.type, FactType):
                    yield from within(member.type, f"{start}{name}.", depth - 1)
                elif not member.is_computed:
                    yield start + name, member.type

    found = {f"argument {number}": each.type for number, each in enumerate(call.arguments, 1) if _is_output(each)}
    found.update(islice(within(call.target.type, "", _DEEPEST), _MOST_PLACES) if call.target else ())
    for number, each in enumerate(call.arguments, 1):
        found.update(islice(within(unconverted(each).type, f"argument {number}.", _DEEPEST), _MOST_PLACES))
    return found


def answered_rules(
    checked: Checked, answers: Answers = (), source: RuleSource | None = None, then: Change | None = None
) -> Rules:
    """Rules with these answers, for runs that are traced or recorded. `source` has the rulesets that they run."""
    linkage = replace((source or RuleSource.around(checked)).linkage(checked), compiles_ahead=False)
    return with_answers(checked, linkage, answers, then)


def with_answers(checked: Checked, linkage: Linkage, answers: Answers, then: Change | None = None) -> Rules:
    """Compiles rules with these answers, and gives the same to the rulesets that they run.

    `then` changes these rules further, once they have their stand-ins.
    """
    if not (answers or then):
        return rules_for(checked, linkage)

    def changed(plain: Checked) -> Checked:
        return then(answered(plain, answers)) if then else answered(plain, answers)

    def check_with(root: type | None, classes: Sequence[type]) -> Checked | None:
        again = linkage.check_with(root, classes)
        return again and changed(again)

    @cache
    def resolve(name: str) -> Rules:
        other = linkage.resolve(name)
        return with_answers(other.checked, other.linkage, answers) if answers else other

    def holders() -> list[Checked]:
        return [answered(each, answers) for each in linkage.condition_holders()]

    return rules_for(
        changed(checked), replace(linkage, check_with=check_with, resolve=resolve, condition_holders=holders)
    )
