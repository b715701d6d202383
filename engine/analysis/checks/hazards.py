"""Nulls, empty lists, divisions by zero, lost fractions and whole numbers that get too large.

Most are possible in nearly any rule on strange enough facts. Only ordinary facts make a finding, and the others an
assumption.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from engine.analysis.checks.context import CheckContext, CheckResult
from engine.analysis.checks.findings import FAILING_CALLS
from engine.analysis.solver.examples import ExampleRunner, Facts
from engine.analysis.solver.formulas import Truth, is_simple
from engine.analysis.solver.operations import CUT, NOT_FINITE, NULL_ARGUMENT, WRAP
from engine.analysis.solver.runs import SymbolicRun
from engine.debugging.rewriting import rewritten
from engine.language.checking.overloads import COMPARISONS
from engine.language.checking.quotients import taken_for_fractions, whole_cast
from engine.language.checking.rulesets import CheckedRule
from engine.language.queries import callee_name, defined_callee, every_node, find_all, unconverted
from engine.language.typed import Aggregate, CellValue, Constant, Convert, Field, Invoke, Operation, Store, Typed
from engine.library.operators import ARITHMETIC
from engine.model import syntax, types
from engine.model.types import FactMember, Indexer, Nullable, is_value_type, without_null

_ORDINARY = 1_000_000  # the size up to which a number is, unless the rule itself names larger ones
_ORDINARY_NUMBERS = "numbers in the facts stay within a million, since larger ones can overflow"
_KINDS = {
    "null": ("NullReference", "RuleEvaluation", NULL_ARGUMENT),
    "division-by-zero": ("DivideByZero",),
    "int-wrap": (WRAP, "Overflow"),
    "integer-division": (CUT,),
    "empty-list": ("InvalidOperation",),
}
_MAY_FAIL = ("Substring", "Parse", "ParseExact", "Remove", "Insert", "RemoveAt", "DaysInMonth")


def check_hazards(context: CheckContext) -> None:
    hazards = _Hazards(context)
    for code in _KINDS:
        for _, (position, nodes) in context.within_budget(code, hazards.suspects(code)):
            hazards.check(code, position, nodes)
    hazards.name_assumptions()
    # The solver knows too little of texts, lists and dates to tell whether calls on them fail.
    rules = zip(context.agenda, context.effects.of, strict=True)
    for rule, node in ((rule, each) for rule, effect in rules for each in effect.nodes if _may_fail(each)):
        if dates := _given_dates(context, node):
            context.assume(FAILING_CALLS, [rule], f"{dates[0]} is never after {dates[1]}")
        else:
            context.not_checked(FAILING_CALLS, [rule])


def _given_dates(context: CheckContext, node: Typed) -> list[str]:
    """The start and the end of a DATEDIF that fails only on facts in which they are the wrong way round."""
    dates = [*node.parts()][:2] if defined_callee(node) and callee_name(node) == "DATEDIF" else []
    is_given = all(
        each.type is types.DATETIME
        and (each.member not in context.effects.set_members if isinstance(each, Field) else _is_fixed(each))
        for each in dates
    )
    return [context.checked.places.text_of(each.source) for each in dates] if is_given else []


def _is_fixed(date: Typed) -> bool:
    return isinstance(date, Constant) or callee_name(date) in ("Today", "Now")


def _may_fail(node: Typed) -> bool:
    if function := defined_callee(node):
        return function.can_fail or any(isinstance(each.type, Nullable) for each in node.parts())
    if not isinstance(node, Invoke) or node.callee.is_host or all(isinstance(e, Constant) for e in node.parts()):
        return isinstance(node, Convert) and node.is_cast and node.operand.type in (types.OBJECT, types.UNKNOWN)
    if isinstance(node.callee, Indexer) or isinstance(node.source, syntax.New):
        return is_simple(node.type) or isinstance(node.callee, Indexer)
    is_parsing = node.target is None and node.callee.name.startswith("To") and node.type is not types.STRING
    return node.callee.name in _MAY_FAIL or (is_parsing and any(each.type is types.STRING for each in node.arguments))


def _member_of(node: Typed) -> FactMember | None:
    node = unconverted(node)
    return node.member if isinstance(node, Field) else None


class _Hazards:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._nodes = [each.nodes for each in context.effects.of]
        self._nulls: set[FactMember | None] = set()  # that some rule compares with null, or sets to it
        self._zeros: set[FactMember | None] = set()
        self._grown: set[FactMember | None] = set()  # that rules may make larger than ordinary
        self._spoilt: set[int] = set()  # the sources of the operations that wrapped or were cut in the last replay
        for node in (node for each in self._nodes for node in each):
            is_whole = isinstance(node, Store) and without_null(node.target.type) in types.INTEGER_RANGES
            if is_whole and any(_is_large(each, self._grown) for each in every_node([node])):
                self._grown.add(_member_of(next(iter(node.parts()))))
            if isinstance(node, Store) or (isinstance(node, Operation) and node.symbol in COMPARISONS):
                for one, other in ([*node.parts()], [*node.parts()][::-1]):
                    if isinstance(other, Constant) and other.value in (None, 0):
                        (self._nulls if other.value is None else self._zeros).add(_member_of(one))

    def _may_be_null(self, member: FactMember | None) -> bool:
        """Whether it is declared optional or the rules expect a null. Any text or object of an import could be."""
        return member is not None and ((member.is_optional and not member.is_inferred) or member in self._nulls)

    def _null_subjects(self, rule: CheckedRule, node: Typed) -> list[Typed]:
        subjects = filter(None, (_subject_of(rule, node), *(node.arguments if isinstance(node, Invoke) else ())))
        return [e for e in subjects if any(self._may_be_null(_member_of(each)) for each in _sources_of_null(e))]

    def suspects(self, code: str) -> Iterator[tuple[CheckedRule, tuple[int, list[Typed]]]]:
        for position, (rule, nodes) in enumerate(zip(self._context.agenda, self._nodes, strict=True)):
            if code == "integer-division":
                dividing = nodes if any(isinstance(each, Operation) and each.symbol == "/" for each in nodes) else ()
                found: list[Typed] = [*dict.fromkeys(each for node in dividing for each in taken_for_fractions(node))]
            else:
                found = [each for each in reversed(nodes) if self._is_suspect(code, rule, each)]
            if found:
                yield rule, (position, found)

    def name_assumptions(self) -> None:
        """Notes as assumed what is too common to be a finding."""
        context, text = self._context, self._context.checked.places.text_of
        for rule, position in context.rules_within_budget("null", range(len(context.agenda))):
            for node in self._nodes[position]:
                member = _member_of(subject) if (subject := _subject_of(rule, node)) else None
                if member and member.accepts_null and not self._may_be_null(member):
                    context.assume("null", [rule], "texts and objects that no rule tests for null are never null")
                is_left_alone = _is_division(node) and not self._is_suspect("division-by-zero", rule, node)
                if is_left_alone and self._can_happen(position, node, ("DivideByZero", NOT_FINITE)):
                    context.assume("division-by-zero", [rule], f"{text([*node.parts()][1].source)} is never 0")

    def _can_happen(self, position: int, node: Typed, kinds: Sequence[str]) -> bool:
        context = self._context

        def ask() -> bool | None:
            run = context.leading_to(position)
            return run.search.can_be(_happens(run, node, kinds), roughly=True)

        question = "can happen", kinds, self._nodes[position].index(node)
        return context.verdicts.answer(question, (*context.halting_before(position), position), ask) is not False

    def _is_ruled_out(self, code: str, position: int, node: Typed) -> bool:
        context, nodes, goal = self._context, self._nodes[position], partial(self._goal, code, position, node)
        # Other rules have a say in which members may be null.
        question = code, nodes.index(node), [self._may_be_null(e.member) for e in nodes if isinstance(e, Field)]
        return bool(context.verdicts.answer(question, [position], lambda: context.rules_out(position, goal) or None))

    def _is_suspect(self, code: str, rule: CheckedRule, node: Typed) -> bool:
        if code == "null":
            return bool(self._null_subjects(rule, node))
        if code == "empty-list":
            return isinstance(node, Aggregate) and node.function in ("min", "max") and is_value_type(node.type)
        if code == "int-wrap":
            return without_null(node.type) in types.INTEGER_RANGES and _may_grow(node)
        if not _is_division(node) or without_null(node.type) not in (types.DECIMAL, *types.WHOLE_NUMBERS):
            return False
        assert isinstance(node, Operation)
        if self._context.is_inference and node in every_node([rule.condition]):
            # No test can guard another there, so this would be said of every ratio.
            member = _member_of(node.right)
            return member is None or member in self._zeros or member.default == 0
        return True

    def check(self, code: str, position: int, nodes: list[Typed]) -> None:
        """Searches for the hazard at each node, until the rule has one finding."""
        context, rule = self._context, self._context.agenda[position]
        for node in nodes:
            goal, shows = partial(self._goal, code, position, node), partial(self._shows, code, rule, node)
            is_ruled_out = self._is_ruled_out(code, position, node)
            answer = CheckResult(is_ruled_out=True) if is_ruled_out else context.in_place(position, goal, shows)
            if answer.is_ruled_out and code == "int-wrap" and not context.is_inference and self._reads_grown(node):
                answer = context.in_whole(goal, shows)
            if context.settle(code, [rule], answer, "" if answer.example is None else self._message(code, rule, node)):
                return
            if answer.is_ruled_out and code == "int-wrap" and self._may_overflow(position, node):
                context.assume(code, [rule], _ORDINARY_NUMBERS)

    def _may_overflow(self, position: int, node: Typed) -> bool:
        return isinstance(node, Aggregate) or self._can_happen(position, node, _KINDS["int-wrap"])

    def _reads_grown(self, node: Typed) -> bool:
        members = self._context.effects.set_members if getattr(node, "symbol", "") == "*" else self._grown
        return any(_member_of(each) in members for each in every_node([node]))

    def _goal(self, code: str, position: int, node: Typed, run: SymbolicRun) -> Truth:
        logic, world = run.logic, run.world
        ordinary = [*world.uneventful]
        tested = find_all(Constant, [self._context.agenda[position].condition])
        constants = (each.value for each in tested if each.type in types.WHOLE_NUMBERS)
        size = max(_ORDINARY, *(2 * abs(each) for each in (0, *constants) if abs(each) < 2**31 - 1))
        for each in world.inputs.values():
            if not self._may_be_null(each.member):
                ordinary.append(logic.negated(each.value.null))
            if code == "int-wrap" and without_null(each.member.type) in types.NUMBERS:
                ordinary.append(world.within(each.value.term, range(-size, size + 1)))
        return logic.all_of(_happens(run, node, _KINDS[code]), *ordinary)

    def _shows(self, code: str, rule: CheckedRule, node: Typed, facts: Facts) -> bool:
        self._spoilt.clear()
        if code == "integer-division" or _wraps(node):
            self._watching(facts)
            return id(node.source) in self._spoilt
        return self._context.replay(facts).fails_in(rule, *_KINDS[code])

    @cached_property
    def _watching(self) -> ExampleRunner:
        return ExampleRunner(rewritten(self._context.checked, self._watched))

    def _watched(self, node: Typed) -> Typed:
        if not isinstance(node, Operation | Aggregate) or not node.operator:
            return node
        symbol, usual = node.symbol if isinstance(node, Operation) else "+", node.operator.call

        def call(left: int, right: int) -> int:
            result: int = usual(left, right)
            if left % right if symbol == "/" else result != ARITHMETIC[symbol](left, right):
                self._spoilt.add(id(node.source))
            return result

        may_spoil = node.operator.returns in types.WHOLE_NUMBERS and (symbol == "/" or _wraps(node))
        return replace(node, operator=replace(node.operator, call=call)) if may_spoil else node

    def _message(self, code: str, rule: CheckedRule, node: Typed) -> str:
        text, is_inference = self._context.checked.places.text_of, self._context.is_inference
        is_test = is_inference and node in every_node([rule.condition])
        first = "In inference mode no test guards another, so use two rules." if is_test else "Test for that first."
        if code == "null":
            subjects = " or ".join(text(each.source) for each in self._null_subjects(rule, node))
            return f"{subjects} can be null here, and the run then fails. {first}"
        whole, type_ = text(node.source), without_null(node.type)
        if code == "empty-list":
            return f"{whole} can have no items to choose from, and the run then fails. Test for that first."
        if code == "int-wrap":
            effect = "it then wraps round to a wrong number" if _wraps(node) else "the run then fails"
            wider = "decimal" if type_ is types.LONG else "long or decimal"
            return f"{whole} can be too large for {type_}, and {effect}. Use {wider}."
        assert isinstance(node, Operation)
        if code == "division-by-zero":
            return f"{text(node.right.source)} can be 0, and {whole} then fails. {first}"
        return (
            f"{whole} divides whole numbers, which drops the fraction. Write (decimal) before "
            f"{text(node.left.source)} to keep it, or {whole_cast(node)}({whole}) to say that this is meant."
        )


def _happens(run: SymbolicRun, node: Typed, kinds: Sequence[str]) -> Truth:
    """That a hazard of these kinds occurs at the node. The steps of a sum have nodes of their own, and its source."""
    return run.logic.any_of(*(e.when for e in run.hazards if e.node.source is node.source and e.kind in kinds))


def _is_division(node: Typed) -> bool:
    """Whether it divides by something that may be 0."""
    is_one = isinstance(node, Operation) and node.symbol in "/%"
    return is_one and not any(isinstance(each, Constant) and each.value for each in [*node.parts()][1:])


def _may_grow(node: Typed) -> bool:
    match node:
        case Operation():
            return node.symbol in ARITHMETIC
        case Convert():
            return node.function is not None and without_null(node.operand.type) in types.NUMBERS
    return isinstance(node, Aggregate) and node.function == "sum"


def _wraps(node: Typed) -> bool:
    operator = node.operator if isinstance(node, Operation | Aggregate) else None
    return operator is not None and operator.wraps is not None and not operator.is_checked


def _is_large(node: Typed, grown: Container[FactMember | None]) -> bool:
    if isinstance(node, CellValue):
        return any(isinstance(each, int) and abs(each) > _ORDINARY for each in node.column.constants.values())
    if isinstance(node, Constant):
        return isinstance(node.value, int) and abs(node.value) > _ORDINARY
    return node.member in grown if isinstance(node, Field) else isinstance(node, Operation) and node.symbol == "*"


def _subject_of(rule: CheckedRule, node: Typed) -> Typed | None:
    """What must not be null at this node."""
    if node is rule.condition and isinstance(node.type, Nullable):
        return node
    match node:
        case Field(owner=subject) | Invoke(target=subject) | Aggregate(items=subject):
            return subject
        case Convert(operand=subject) if is_value_type(node.type) and not is_value_type(subject.type):
            return subject
    return None


def _sources_of_null(node: Typed) -> Iterator[Typed]:
    """The operands whose null makes this node null, as it does a sum or a product."""
    if isinstance(node, Operation | Convert) and isinstance(node.type, Nullable):
        yield from (source for each in node.parts() for source in _sources_of_null(each))
    else:
        yield node
