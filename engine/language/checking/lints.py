"""Lints: what a well-typed clause still needs from the user, such as a type, a host's code or a second look."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from engine.background import paced
from engine.language import typed
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.queries import callee_name, code_of, every_node, find_all, member_path, unconverted
from engine.language.scope import TypeScope
from engine.language.suggestions import is_near_miss
from engine.language.syntax.lexer import scan
from engine.language.type_traversal import is_unsettled
from engine.language.typed import Typed, Unbound
from engine.library.dates import HOST
from engine.library.members.lookup import instance_members
from engine.model import types
from engine.model.syntax import Node, Unparsed
from engine.model.types import FactMember, FactType, Function, Indexer, ListType, without_null

_NEVER_LINTED = (typed.Constant, typed.Field)  # and the commonest
_KEEPS_ITS_KIND = frozenset({"Abs", "Max", "Min", "Value", "GetValueOrDefault", "Current"})

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ISO_DATE = re.compile(r"\d{4}-[01]\d-[0-3]\d(?:[ T].*)?").fullmatch
_OTHER_DATE = re.compile(
    rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d{{4}}[/.][01]?\d[/.][0-3]?\d|"
    rf"(?:\d\d?(?:st|nd|rd|th)?[-/. ]+{_MONTH}|{_MONTH}[-/. ]+\d\d?(?:st|nd|rd|th)?)[-/., ]+\d{{2,4}})(?:[ T].*)?",
    re.IGNORECASE,
).fullmatch
WARNING_CODES = ("host-needed", "slip", "text-order", "two-zones", "always-true", "thousands")  # others stop a run

_GROUPED_DIGITS = re.compile(r"(?<![\w.])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?(?![0-9])")
_LAST_STEP = re.compile(r"/(?:[^/\[]|\[[^\]]*\])*$")


@dataclass(frozen=True, slots=True)
class Lint:
    """A problem in a well-typed node, which the check of a ruleset turns into a `Diagnostic`."""

    node: Node
    code: str
    message: str
    member: tuple[str, ...] = ()
    replacement: str = ""


def lints(scope: TypeScope, roots: Iterable[Typed]) -> Iterator[Lint]:
    """The lints of these conditions and actions, misspelt members aside."""
    for node in paced(every_node(roots)):
        if isinstance(node, _NEVER_LINTED):
            continue
        if isinstance(node, typed.Invoke) and (missing := _missing_code(node)):
            is_excels = isinstance(node.target, typed.Root) and missing.name.upper() in EXCEL_FUNCTIONS
            hint = f" For Excel's function, write {missing.name.upper()}(…)." * is_excels
            yield Lint(node.source, "host-needed", missing.advice + hint)
        if isinstance(node, typed.Operation) and node.symbol[0] in "<>" and node.left.type is types.STRING:
            yield from _dates_as_text(node, scope)
        if isinstance(node, typed.Operation) and scope.timezone not in ("", "UTC", HOST):
            yield from _two_zones(node, scope.timezone)
        if isinstance(node, typed.Logical) and not node.is_and:
            yield from _always_true(node)
        if scope.is_imported:
            yield from _guesses_that_matter(node)


def misspelt_members(clauses: Sequence[Sequence[Typed]]) -> Iterator[tuple[int, Lint]]:
    """Undeclared members that are used once and spelled like another, each with its clause's index.

    Where nothing declares the members, a misspelt one becomes a new member.
    """
    uses: dict[FactMember, list[tuple[int, typed.Field]]] = {}
    for index, nodes in enumerate(paced(clauses)):
        for node in every_node(nodes):
            if isinstance(node, typed.Field) and node.member.is_inferred:
                uses.setdefault(node.member, []).append((index, node))
    for member, ((index, node), *others) in uses.items():
        if not others and node.source.span is not None and isinstance(fact := node.owner.type, FactType):
            # .NET classes often have a field and a property whose names differ only in case.
            alike = (each for each in fact.members.values() if each.name.casefold() != member.name.casefold())
            meant = (
                each.name for each in alike if len(uses.get(each, ())) != 1 and is_near_miss(member.name, each.name)
            )
            if name := next(meant, None):
                yield index, Lint(node.source, "slip", f"{member.name} is used only here. Did you mean {name}?")


def grouped_digits(text: str) -> Iterator[Lint]:
    """Finds the 1,000 of `MAX(Hours, 1,000)`. `IF(A,1,500)` is not one, as none of its commas has a space."""
    found = [*_GROUPED_DIGITS.finditer(text)] if "," in text else []
    commas = {each.span[0] for each in scan(text) if each.type == "COMMA"} if found else set()
    is_spaced = any(text[at + 1 : at + 2] == " " for at in commas)
    for each in found:
        if text.index(",", each.start()) in commas and (is_spaced or ",0" in each[0]):
            one, several = each[0].replace(",", ""), each[0].replace(",", " and ")
            message = f"This is read as separate values: {several}. For one number, write {one}."
            yield Lint(Unparsed(message, span=each.span()), "thousands", message, replacement=one)


def _dates_as_text(node: typed.Operation, scope: TypeScope) -> Iterator[Lint]:
    """Finds dates that are ordered as text. Only ISO dates sort so, and only a declaration promises those."""
    for text, other in ((node.left, node.right), (node.right, node.left)):
        if isinstance(text, typed.Constant) and isinstance(text.value, str) and not isinstance(other, typed.Constant):
            is_undeclared = isinstance(other, typed.Field) and other.member.is_inferred
            if _OTHER_DATE(text.value) or (is_undeclared and _ISO_DATE(text.value)):
                message = (
                    f'"{text.value}" is text, so this compares letter by letter, and not by date. '
                    'Make the member a datetime, and write the date as in DateTime.Parse("2024-01-31").'
                )
                # WF does compare them so, and versions that were published must still run.
                yield Lint(node.source, "text-order" if scope.truncates else "date-as-text", message)


def _two_zones(node: typed.Operation, zone: str) -> Iterator[Lint]:
    for clock, other in permutations(map(_time_behind, node.parts())):
        is_utc = callee_name(clock) == "UtcNow"
        if is_utc and isinstance(other, typed.Field) and without_null(other.type) is types.DATETIME:
            name = other.member.name
            message = f"{name} is read as a time in {zone}, but UtcNow is the time in UTC. Write DateTime.Now."
            yield Lint(clock.source, "two-zones", message)


def _time_behind(node: Typed) -> Typed:
    """What a time such as `Placed.AddDays(1).Date` starts from, unless it is moved to another zone."""
    node = unconverted(node)
    if isinstance(node, typed.Invoke) and node.target and not getattr(node.callee, "name", "To").startswith("To"):
        return _time_behind(node.target)
    return node


def _always_true(node: typed.Logical) -> Iterator[Lint]:
    """Finds `Region != "EU" or Region != "US"`, which is a slip for "neither"."""
    barred: dict[tuple[object, ...], object] = {}
    for operand in node.operands:
        match operand:
            case typed.Not(
                operand=typed.Operation(symbol="==", left=typed.Field() as member, right=typed.Constant(value=value))
            ):
                if (place := _place(member)) and barred.setdefault(place, value) != value:
                    cause = f"{member.member.name} cannot have both values at once, so this is always true."
                    yield Lint(node.source, "always-true", f"{cause} For “neither”, write “and” in place of “or”.")
                    return


def _place(node: typed.Field) -> tuple[object, ...] | None:
    return (node.owner.name, node.member) if isinstance(node.owner, typed.Variable) else member_path(node)


def _missing_code(node: typed.Invoke) -> Unbound | None:
    call = code_of(node.callee)
    if not isinstance(call, Unbound) or call.kind == "index":
        return None
    could_be_library = any(call.name in instance_members(each) for each in (types.STRING, ListType(types.STRING)))
    return None if could_be_library and node.target and is_unsettled(node.target.type) else call


def _guesses_that_matter(node: Typed) -> Iterator[Lint]:
    guessed: list[typed.Field | typed.Invoke] = []
    if isinstance(node, typed.Operation) and node.symbol == "/":
        guessed, effect = guesses_in(node) or [], "7 / 2 is 3 for whole numbers and 3.5 for others"
    elif isinstance(node, typed.Convert) and node.is_cast:
        guessed, effect = guesses_in(node.operand) or [], "a cast treats each kind of number in its own way"
    elif node.type is types.STRING and isinstance(node, typed.Operation | typed.Invoke) and not _is_host(node):
        guessed = [each for part in _operands(node) for each in guesses_in(part) or []]
        effect = "each kind of number is written in its own way (5, 5.0, 5.00)"
    for each in dict.fromkeys(guessed):
        if isinstance(each, typed.Field):
            path = _full_path(each)
            question = f"What kind of number is {'.'.join(path)}? The file does not say, and {effect}."
            yield Lint(node.source, "type-needed", f"{question} Choose its type, or give a schema.", path)
        elif isinstance(each.callee, Function):
            question = f"What kind of number does {each.callee.name} give? The file does not say, and {effect}."
            remedy = "Annotate its result in a host module."
            if isinstance(each.callee.call, Unbound):
                remedy = "Give it a stand-in, written like 7 if it is whole and like 7.0 if it is not."
            yield Lint(node.source, "type-needed", f"{question} {remedy}")


def _is_host(node: Typed) -> bool:
    return isinstance(node, typed.Invoke) and (node.callee.is_host or not isinstance(node.callee, Function))


def _operands(node: Typed) -> Iterator[Typed]:
    for part in node.parts():
        yield from part.parts() if isinstance(part.type, ListType) and not isinstance(part, typed.Field) else (part,)


def _full_path(node: Typed) -> tuple[str, ...]:
    if isinstance(node, typed.Field):
        return (*_full_path(node.owner), node.member.name)
    if isinstance(node, typed.Variable):
        return (str(node.type),) if node.is_slot else tuple((node.path or "").removeprefix("this/").split("/")[:-1])
    return _full_path(node.target) if isinstance(node, typed.Invoke) and node.target else ()


def unrelated_selectors(slots: Sequence[typed.Variable], condition: Typed) -> str | None:
    """A warning if a rule pairs nodes of one document that may each repeat, and no test ties them together."""
    nodes = [
        (each, each.type) for each in slots if isinstance(each.type, FactType) and each.type.selector not in ("", "/")
    ]
    tests = [{*find_all(typed.Variable, [test])} for test in _comparisons(condition)]
    for (first, one), (second, other) in combinations(nodes, 2):
        if one is other or one.document != other.document or any({first, second} <= each for each in tests):
            continue
        # Nodes can only be mismatched if both lie in an element below the root, which may repeat.
        if (shared := _shared_ancestor(one.selector, other.selector)) and _parent(shared):
            return (
                f"This rule pairs every {one} with every {other} in the document, related or not. If the element "
                f"that holds them repeats, use one selector with a field that climbs (../Name), or compare their keys."
            )
    return None


def _comparisons(node: Typed) -> Iterator[Typed]:
    if node.type is types.BOOL and not isinstance(node, typed.Operation | typed.Invoke | typed.Aggregate):
        for part in node.parts():
            yield from _comparisons(part)
    else:
        yield node


def _parent(selector: str) -> str:
    parent = _LAST_STEP.sub("", selector)
    return "" if parent == selector else parent


def _shared_ancestor(first: str, second: str) -> str:
    while first and not f"{second}/".startswith(f"{first}/"):
        first = _parent(first)
    return first


def guesses_in(node: Typed) -> list[typed.Field | typed.Invoke] | None:
    """The members and calls on whose guessed type it hangs whether a value is whole.

    None if it is surely a fraction or no number.
    """
    if without_null(node.type) in types.WHOLE_NUMBERS:
        return []
    parts: Iterable[Typed]
    match node:
        case typed.Constant(source=source):
            written = getattr(getattr(source, "operand", source), "type", None)
            return [] if written in types.WHOLE_NUMBERS else None
        case typed.Field(member=member):
            return [node] if member.is_guessed else None
        case typed.Invoke(callee=Function(is_guessed=True)):
            return [node]
        case typed.Invoke(callee=Indexer(), target=typed.TypedNode() as target):
            parts = (target,)
        case typed.Invoke() if callee_name(node) in _KEEPS_ITS_KIND:
            parts = node.parts()
        case typed.Convert(is_cast=True):
            return None
        case typed.Operation() | typed.Wrapper() if node.type not in (types.BOOL, types.STRING):
            parts = node.parts()
        case _:
            return None
    found = [guesses_in(each) for each in parts]
    return None if None in found else [each for guesses in found for each in guesses or []]
