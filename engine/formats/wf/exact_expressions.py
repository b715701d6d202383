"""Rewrites expressions, mostly with casts, so that they give in WF what their text gives here.

WF takes its number types from the .NET classes, wraps on overflow, and reads its host's clock. Its casts do fail on
overflow, so casts close most of the gap.
"""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal
from itertools import product
from weakref import WeakKeyDictionary

from engine.formats.markup.writing import ExportError
from engine.formats.wf.conditionals import ConditionalForm
from engine.formats.wf.notes import is_as_imported, is_imported
from engine.language.bindings import PROPOSED
from engine.language.checking.lints import guesses_in
from engine.language.checking.overloads import COMPARISONS
from engine.language.checking.rulesets import Checked
from engine.language.optional_members import member_of
from engine.language.queries import find_all
from engine.language.typed import Constant, Convert, Field, Invoke, Not, Operation, Typed, TypedNode, Unbound
from engine.library.clr_types import MSCORLIB, clr_name
from engine.library.conversions import converts_implicitly
from engine.library.dates import HOST
from engine.library.operators import ARITHMETIC, COMPARING
from engine.model import syntax, types
from engine.model.documents import EnumDeclaration, FactDeclaration
from engine.model.syntax import Action, Binary, Call, Expression, Literal, Member, TypeName, TypeReference
from engine.model.types import EnumType, Function, Indexer, Nullable, Property, Type, without_null

_UTC = ("", "UTC")
_UTC_NOW = Member(TypeReference(clr_name(types.DATETIME)), "UtcNow")
_NULL = Literal(types.NULL, None)
_CLOCKS = ("Now", "Today")
_READS_OFFSETS = ("Parse", "TryParse", "ToDateTime")
_OFFSET = re.compile(r"(Z|GMT|:\d\d\S*? ?[+-]\d[\d:]*)\s*$", re.IGNORECASE)
_SMALL_PARTS = range(10_000)  # of a date


def unsure_member(checked: Checked, node: Typed | None) -> Field | None:
    """The member behind a number whose .NET type nobody has stated: it is an `integer`, or was worked out."""
    if node is None or without_null(node.type) not in types.NUMBERS:
        return None
    return unsure_holder(checked, node, node.type)


def unsure_holder(checked: Checked, node: Typed | None, number: Type) -> Field | None:
    """Like `unsure_member`, for a member that is such a number, or a list or map of them."""
    while isinstance(node, Invoke) and isinstance(node.callee, Indexer):
        node = node.target
    if not isinstance(node, Field):
        return None
    is_assumed = node.member.is_inferred and not is_imported(checked.ruleset)
    return node if is_assumed or without_null(number) is types.INTEGER else None


def is_unknown_call(node: Typed | None) -> bool:
    return isinstance(node, Invoke) and isinstance(node.callee, Function) and isinstance(node.callee.call, Unbound)


def stated_name(checked: Checked, type_: Type) -> str:
    """A type's full .NET name, if anything gives it."""
    declared: list[EnumDeclaration | FactDeclaration] = [*checked.ruleset.enums, *checked.ruleset.facts]
    return next((each.clr for each in declared if each.name == str(type_) and each.clr), getattr(type_, "clr", ""))


# An export asks its questions about the trees that it then writes. Each node is held, so that its id stays its own.
_SPELLED: WeakKeyDictionary[Checked, dict[int, tuple[Action, Action, bool]]] = WeakKeyDictionary()


class ExactSpeller(ConditionalForm):
    """Spells out one clause so that WF gets the same results. Raises ExportError if it cannot."""

    def __init__(self, checked: Checked) -> None:
        super().__init__(checked)
        self._added: dict[int, syntax.Cast] = {}  # casts of unsure members, which their parents may do without
        self._unbounded: dict[int, syntax.Cast] = {}  # casts to long of `integer`s that were worked out as decimals
        self._is_rewritten = False
        self._narrowed: dict[Typed | None, Type] = {}

    @property
    def has_rewritten(self) -> bool:
        return self._is_rewritten or self.has_functions or bool(self._added)

    def action(self, node: Action) -> Action:
        known = _SPELLED.setdefault(self._checked, {})
        if id(node) not in known:
            speller = ExactSpeller(self._checked)
            known[id(node)] = node, speller._action(node), speller.has_rewritten
        _, spelled, has_rewritten = known[id(node)]
        self._is_rewritten |= has_rewritten
        return spelled

    def _action(self, node: Action) -> Action:
        self._note_conversions(self.typed(node))
        match spelled := super().action(node):
            case syntax.Assign() | syntax.Update():
                return replace(spelled, target=self.bare(spelled.target))
        return spelled

    def _note_conversions(self, typed: Typed | None) -> None:
        for each in filter(self._lacks, find_all(Convert, [typed])):
            self._narrowed[each.operand] = each.type

    def _lacks(self, node: Convert) -> bool:
        """Whether this conversion, which the checker makes unasked, takes a cast in WF."""
        source, target = without_null(node.operand.type), without_null(node.type)
        if node.is_cast or not {source, target} <= types.NUMBERS:
            return False
        if source is types.INTEGER:
            return not converts_implicitly(types.LONG, target)
        return not (converts_implicitly(source, target) or is_imported(self._checked.ruleset))

    def expression(self, node: Expression) -> Expression:
        written, meant = self.typed(node), self.meant(node)
        typed = self.typed(meant)
        if typed is not written:
            self._note_conversions(typed)
        spelled = super().expression(node)
        wanted = next((self._narrowed[each] for each in (typed, written) if each in self._narrowed), None)
        if wanted and typed and typed.type != wanted and not isinstance(node, syntax.Directed):
            return self._rewritten(_cast(wanted, self.bare(spelled)))
        return spelled

    def spelled(self, node: Expression) -> Expression:
        typed = self.typed(node)
        if typed is None:
            return super().spelled(node)
        spelled = self._exact(node, typed, super().spelled(node))
        if id(node) in self._checked.checker.reread:  # a member that facts may leave out, and that is needed here
            return self._rewritten(_cast(typed.type, self.standing_in(member_of(typed), spelled)))
        return spelled

    def _rewritten(self, node: Expression) -> Expression:
        self._is_rewritten = True
        return node

    def bare(self, node: Expression) -> Expression:
        cast = self._added.pop(id(node), None)
        return cast.operand if cast else node

    def _exact(self, node: Expression, typed: Typed, spelled: Expression) -> Expression:
        operation = typed.operand if isinstance(typed, Not) else typed
        if isinstance(spelled, Binary) and isinstance(operation, Operation) and _works_as_decimals(operation):
            left, right = (self._unbounded.get(id(each)) for each in (spelled.left, spelled.right))
            spelled = replace(spelled, left=left.operand if left else spelled.left)
            spelled = replace(spelled, right=right.operand if right else spelled.right)
        match spelled:
            case syntax.Directed() | syntax.Cast():
                operand = spelled.operand
                return replace(spelled, operand=operand if self._casts_fraction(node, typed) else self.bare(operand))
            case Binary() if isinstance(operation, Operation) and spelled.operator in (*COMPARISONS, "!="):
                assert isinstance(node, Binary)
                return self._comparison(spelled, self._checked_as(node.left), self._checked_as(node.right))
            case Binary() if isinstance(operation, Operation):
                return self._calculation(spelled, operation)
            case syntax.Unary("-", operand) if isinstance(operation, Operation):
                difference = Binary("-", Literal(types.INT, 0), operand)
                return spelled if (exact := self._calculation(difference, operation)) is difference else exact
            case Member(TypeReference() as owner) if isinstance(typed.type, EnumType) and isinstance(typed, Constant):
                name, _, assembly = stated_name(self._checked, typed.type).partition(",")
                in_full = TypeReference(TypeName(name, (), assembly.strip()))
                return replace(spelled, target=in_full if name and not typed.type.clr else owner)
            case Call() | syntax.New() if is_unknown_call(typed):
                spelled = replace(spelled, arguments=tuple(map(self.bare, spelled.arguments)))
            case Member() | Call() if isinstance(typed, Invoke) and not typed.callee.is_host:
                spelled = self._in_zone(spelled, typed)
        is_guessed = isinstance(typed, Invoke) and isinstance(typed.callee, Function) and typed.callee.is_guessed
        if unsure_member(self._checked, typed) or (is_guessed and not is_imported(self._checked.ruleset)):
            cast = _cast(typed.type, spelled)
            return self._added.setdefault(id(cast), cast)
        return spelled

    def _casts_fraction(self, node: Expression, typed: Typed) -> bool:
        """Whether the author casts a fraction to another type, which depends on the type that it starts from."""
        operand = self._checked_as(node.operand) if isinstance(node, syntax.Cast) else None
        exact = (*types.WHOLE_NUMBERS, without_null(typed.type))
        return operand is not None and without_null(operand.type) not in exact

    def _checked_as(self, node: Expression) -> Typed:
        return self._checked.checker.check(self.meant(node))

    def _comparison(self, node: Binary, left: Typed, right: Typed) -> Expression:
        if names := self._ordered_choice(node, left, right):
            return names
        sides = [(node.left, left, right), (node.right, right, left)]
        if any(isinstance(without_null(each.type), EnumType) for each in (left, right)):
            first, second = (self._compared_choice(node.operator, *each) for each in sides)
        else:
            first, second = (self.bare(each) if self._suits_any_number(other) else each for each, _, other in sides)
        return replace(node, left=first, right=second)

    def _suits_any_number(self, node: Typed) -> bool:
        is_whole = without_null(node.type) in types.WHOLE_NUMBERS
        member = unsure_member(self._checked, node)
        return node.type is types.NULL or (is_whole and not (member and member.member.is_inferred))

    def _compared_choice(self, symbol: str, node: Expression, own: Typed, other: Typed) -> Expression:
        """One side of a comparison of enums. WF finds an enum only by its full .NET name, and null only if nullable."""
        enum = without_null(own.type)
        if not isinstance(enum, EnumType):
            return node
        if other.type is types.NULL:
            return node if isinstance(own.type, Nullable) else self._rewritten(_cast(Nullable(types.INT), node))
        is_named = any(isinstance(each, Constant) for each in (own, other)) and without_null(other.type) is enum
        if not is_named or stated_name(self._checked, enum):
            return node
        goes_by_name = symbol in ("==", "!=") and _has_distinct_numbers(enum)
        if isinstance(own, Constant) and own.value is not None:
            name, number = enum.name_of(own.value), enum.number_of(own.value)
            return self._rewritten(Literal(types.STRING, name) if goes_by_name else Literal(types.INT, number))
        if not goes_by_name:
            return _cast(types.INT if own.type is enum else Nullable(types.INT), node)
        return _as_text(node, own)

    def _ordered_choice(self, node: Binary, left: Typed, right: Typed) -> Expression | None:
        """`Level >= Silver` as the names that pass, since the .NET enum may be numbered in another way."""
        enum = without_null(left.type)
        if node.operator in ("==", "!=") or not isinstance(enum, EnumType) or stated_name(self._checked, enum):
            return None
        for value, own, other, sign in ((node.left, left, right, 1), (node.right, right, left, -1)):
            if isinstance(other, Constant) and other.type is enum and _has_distinct_numbers(enum):
                bound, passes = enum.number_of(other.value), COMPARING[node.operator]
                names = [name for name, number in enum.numbers.items() if passes(sign * number, sign * bound)]
                tests = tuple(Binary("==", _as_text(value, own), Literal(types.STRING, name)) for name in names)
                if tests and not isinstance(own, Constant):
                    return self._rewritten(syntax.Logical("or", tests) if tests[1:] else tests[0])
        return None

    def _calculation(self, node: Binary, operation: Operation) -> Expression:
        if operation.is_lifted and _NULL in (node.left, node.right):
            # WF would take a bare null for text.
            sides = ((node.left, operation.left), (node.right, operation.right))
            left, right = (_cast(typed.type, each) if each == _NULL else each for each, typed in sides)
            return self._rewritten(Binary(node.operator, left, right))
        type_ = operation.operator.returns
        if node.operator == "/" and type_ is types.DECIMAL and self._may_be_whole(operation):
            return self._rewritten(replace(node, left=_cast(operation.type, node.left)))
        if node.operator not in ARITHMETIC or not (operation.operator.is_checked or type_ is types.INTEGER):
            return node
        if _fits(_reach(operation), types.INT if type_ is types.INTEGER else type_):
            return node
        wide = types.LONG if type_ is types.INT else types.DECIMAL
        if isinstance(node.right, Literal) and node.right.type in types.WHOLE_NUMBERS:
            wider: Expression = Literal(wide, node.right.value if wide is types.LONG else Decimal(node.right.value))
        else:
            wider = _cast(Nullable(wide) if operation.is_lifted else wide, self.bare(node.right))
        cast = _cast(operation.type, replace(node, right=wider))
        if type_ is types.INTEGER:
            self._unbounded[id(cast)] = cast
        return self._rewritten(cast)

    def _may_be_whole(self, node: Typed) -> bool:
        """Whether the .NET class may have it as an int, since a sample's numbers are proposed as decimals."""
        if isinstance(node, Field) and without_null(node.type) is types.DECIMAL:
            fact = self._scope.declarations.get(node.owner.type)
            return fact is not None and PROPOSED in dict(fact.details)
        if isinstance(node, Operation) or (isinstance(node, Convert) and not node.is_cast):
            sides = [each for each in node.parts() if guesses_in(each) != []]
            return bool(sides) and all(map(self._may_be_whole, sides))
        return False

    def _in_zone(self, node: Member | Call, typed: Invoke) -> Expression:
        ruleset, zone = self._checked.ruleset, self._checked.ruleset.timezone
        if zone == HOST or is_as_imported(ruleset):
            return node
        if typed.type is types.DATETIME and typed.target is None and node.name in _CLOCKS:
            now = _UTC_NOW if zone in _UTC else _now_in(zone)
            return self._rewritten(now if node.name == "Now" else Member(now, "Date"))
        if node.name in ("ToUniversalTime", "ToLocalTime") and zone in _UTC:
            return self._rewritten(node.target)
        if isinstance(node, Call) and _depends_on_zone(node, typed):
            cause = f"Here {node.name} works in the ruleset's time zone, and in WF it would use the server's."
            raise ExportError(f'{cause} Let the facts give the result, or state the server\'s with timezone "{HOST}".')
        return node


def _cast(type_: Type, operand: Expression) -> syntax.Cast:
    return syntax.Cast(clr_name(type_), operand)


def _has_distinct_numbers(enum: EnumType) -> bool:
    return len({*enum.numbers.values()}) == len(enum.numbers)


def _as_text(node: Expression, typed: Typed) -> Expression:
    return Binary("+", Literal(types.STRING, ""), node) if isinstance(typed.type, Nullable) else Call(node, "ToString")


def _works_as_decimals(node: Operation) -> bool:
    """Whether an `integer` may stay a decimal here, which holds more than a long."""
    sides = {node.operator.left, node.operator.right}
    if node.symbol in COMPARISONS:
        return sides <= {types.INTEGER, types.DECIMAL}
    is_widened = node.symbol in ARITHMETIC and sides == {types.INTEGER} and not _fits(_reach(node), types.INT)
    return is_widened or sides == {types.DECIMAL}


def _fits(bounds: tuple[int, int], type_: Type) -> bool:
    return all(each in types.INTEGER_RANGES[type_] for each in bounds)


def _reach(node: Typed) -> tuple[int, int]:
    """The least and the most that a whole number could be, if nothing stopped an overflow."""
    match node:
        case Constant(value=int(value)):
            return value, value
        case Convert(is_cast=False) if without_null(node.operand.type) in types.WHOLE_NUMBERS:
            return _bounds(node.operand)
        case Operation(symbol=symbol) if symbol in ARITHMETIC and without_null(node.left.type) in types.WHOLE_NUMBERS:
            corners = [ARITHMETIC[symbol](*each) for each in product(_bounds(node.left), _bounds(node.right))]
            return min(corners), max(corners)
        case Invoke(target=TypedNode(type=types.DATETIME), arguments=()) if node.type is types.INT:
            return _SMALL_PARTS[0], _SMALL_PARTS[-1]
    return _ends(node.type)


def _bounds(node: Typed) -> tuple[int, int]:
    (low, high), (least, most) = _reach(node), _ends(node.type)
    return max(low, least), min(high, most)


def _ends(type_: Type) -> tuple[int, int]:
    values = types.INTEGER_RANGES.get(without_null(type_), types.INTEGER_RANGES[types.LONG])
    return values[0], values[-1]


def _depends_on_zone(node: Call, typed: Invoke) -> bool:
    """Whether the call moves a time between zones, prints its offset, or may read one from text."""
    if types.DATETIME not in (without_null(each.type) for each in (typed, *typed.parts())):
        return False
    texts = [each.value for each in node.arguments if isinstance(each, Literal) and each.type is types.STRING]
    if node.name in _READS_OFFSETS and typed.arguments[0].type is types.STRING:
        return not (isinstance(node.arguments[0], Literal) and texts and not _OFFSET.search(texts[0]))
    formats = texts[-1:] if node.name in ("ToString", "ParseExact", "TryParseExact") else []
    styles = (each.value for each in typed.arguments if isinstance(each, Constant))
    is_moved = node.name in ("ToUniversalTime", "ToLocalTime") or "AssumeUniversal" in styles
    callees = (each.callee for each in find_all(Invoke, [typed]))
    is_clock = any(isinstance(each, Property) and each.name in _CLOCKS for each in callees)
    shows_kind = is_clock and any("K" in each or each in ("o", "O") for each in formats)
    return is_moved or shows_kind or any("z" in each or each == "U" for each in formats)


def _now_in(zone: str) -> Expression:
    """The time in a zone, under both names: .NET Framework knows only Windows' names, and Mono only IANA's."""
    from tzlocal.windows_tz import tz_win

    if zone not in tz_win:
        raise ExportError(f'Windows has no time zone like "{zone}". Choose one that is named after a city near you.')

    def static(name: str) -> TypeReference:
        return TypeReference(TypeName(f"System.{name}", assembly=MSCORLIB))

    names = Literal(types.STRING, tz_win[zone]), Literal(types.STRING, zone)
    separator = Member(static("IO.Path"), "DirectorySeparatorChar", is_field=True)
    choice = _cast(types.INT, Binary("==", separator, Literal(types.CHAR, "/")))
    name = syntax.Index(syntax.NewArray(clr_name(types.STRING), None, names), (choice,), on_array=True)
    return Call(static("TimeZoneInfo"), "ConvertTimeBySystemTimeZoneId", (_UTC_NOW, name))
