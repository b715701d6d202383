"""Checks a use of one of Excel's functions, and notes in `reread` the core syntax that it stands for.

The typed tree of a use is one call, so each argument is worked out once however often the definition names it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from engine.language import typed
from engine.language.checking import messages, quotients
from engine.language.checking.definitions import defined_function, variable_name
from engine.language.checking.expressions import ExpressionChecker
from engine.language.functions import definitions
from engine.language.functions.catalogue import EXCEL_FUNCTIONS, LACKING, ExcelFunction, ExcelParameter
from engine.language.functions.definitions import INVARIANT, CoreForm, Given, SettingError
from engine.language.queries import callee_name, every_node, is_whole_valued
from engine.language.typed import Constant, DefinedFunction, SemanticError, Typed
from engine.library import decimals
from engine.library.clr_types import LINQ, MATH, clr_name
from engine.library.conversions import conversion, converts_implicitly
from engine.model import syntax, types
from engine.model.errors import RunError
from engine.model.syntax import Call, Expression, Literal
from engine.model.types import BOOL, DECIMAL, INT, STRING, ListType, Nullable, Parameter, Type, without_null

_MOST_ARGUMENTS, _MOST_LEVELS = 255, 64  # as in Excel
_MOST_NODES = 10_000  # in what an export writes for one use
_LARGEST_WHOLE = 10**9  # a greater count of digits, characters or months acts as this does
_SURE_PLACES = 18  # of a calculation with a quotient that never ends
_ROUNDING = ("ROUND", "ROUNDUP", "ROUNDDOWN", "INT", "CEILING", "FLOOR", "MROUND")
_ASSUMED: dict[str, Type] = {"number": DECIMAL, "whole": DECIMAL, "text": STRING, "date": types.DATETIME}
_MATH = syntax.TypeReference(clr_name(MATH))
_WORDS: dict[str, Any] = {"AND": "and", "OR": "or"}
_TRUE, _FALSE, _NULL = Literal(BOOL, True), Literal(BOOL, False), Literal(types.NULL, None)


class _Passed(NamedTuple):
    """An argument, as syntax that needs no rereading and as a typed tree."""

    parameter: ExcelParameter
    node: Expression
    value: Typed


class FunctionChecker:
    """Checks the uses of functions for one `ExpressionChecker`."""

    def __init__(self) -> None:
        self._levels = 0.0
        self._sizes: dict[int, tuple[Call, int]] = {}  # of uses when they are written out

    def __call__(self, checker: ExpressionChecker, node: Call) -> Typed:
        name = node.name.upper()
        if name in LACKING:
            raise SemanticError(node, "unknown-member", f"Rules have no {name}. {LACKING[name]}")
        function = EXCEL_FUNCTIONS[name]
        _check_count(function, node)
        outer = self._levels
        self._levels += max(1, len(node.arguments) / 4) if name == "IFS" else 1
        try:
            if self._levels > _MOST_LEVELS:
                problem = f"Functions are nested more than {_MOST_LEVELS} levels deep here"
                raise SemanticError(node, "call", f"{problem}. Keep a result in a member, or use a decision table.")
            arguments = [_with_exact_quotients(checker, each) for each in node.arguments]
            if function.define is None:
                core = self._in_core(checker, node, arguments)
                found = replace(checker.check_made(core), source=node)
            else:
                core, found = self._applied(checker, node, function.define, _passed(checker, function, arguments))
        finally:
            self._levels = outer
        checker.reread[id(node)] = core
        self._sizes[id(node)] = node, self._size(core)
        return found

    def _in_core(self, checker: ExpressionChecker, node: Call, arguments: list[Expression]) -> Expression:
        name, span = node.name.upper(), node.span
        match name:
            case "AND" | "OR":
                first, *rest = arguments
                word = _WORDS[name]
                leading = first.operands if isinstance(first, syntax.Logical) and first.operator == word else (first,)
                return syntax.Logical(word, (*leading, *(rest or [Literal(BOOL, name == "AND")])), span=span)
            case "NOT":
                return syntax.Unary("not", arguments[0], span=span)
            case "TODAY":
                return syntax.Member(syntax.TypeReference(clr_name(types.DATETIME)), "Today", span=span)
            case "ISBLANK" if checker.check_made(arguments[0]).type is STRING:
                return Call(syntax.TypeReference(clr_name(STRING)), "IsNullOrEmpty", (arguments[0],), span=span)
            case "ISBLANK":
                return syntax.Binary("==", arguments[0], _NULL, span=span)
        if name == "IF" and len(arguments) == 2:
            if without_null(checker.check_made(arguments[1]).type) is not BOOL:
                advice = "Add the value for when the test is false: IF(test, then, otherwise)."
                raise SemanticError(node, "call", f"This IF would give FALSE in place of a value. {advice}")
            arguments.append(_FALSE)
        elif name == "IFS" and arguments[-2] == _TRUE and len(arguments) > 2:
            del arguments[-2]
        elif name == "IFS":
            test, value = arguments[-2:]
            passed = _Passed(EXCEL_FUNCTIONS[name].parameters[0], test, checker.fit(checker.condition(test), BOOL))
            arguments[-2], holds = self._applied(checker, node, definitions.last_test, [passed])
            checker.know(arguments[-2], replace(holds, source=test))
            arguments.append(_never_used(checker, checker.check_made(value).type))
        *pairs, core = arguments
        for test, then in reversed([*zip(pairs[::2], pairs[1::2], strict=True)]):
            branches = _where_present(checker, test, then, True), _where_present(checker, test, core, False)
            core = syntax.Conditional(test, *branches, span=span)
        return core

    def _applied(
        self, checker: ExpressionChecker, node: Call, define: Callable[..., CoreForm], passed: Sequence[_Passed]
    ) -> tuple[Expression, Typed]:
        name = node.name.upper()
        given = [_given(name, variable_name(at), each) for at, each in enumerate(passed)]
        try:
            body, errors, is_whole = define(*given)
        except SettingError as error:
            raise SemanticError(node.arguments[error.position], "call", error.message) from None
        values = tuple(each.value for each in passed)
        is_double = any(without_null(each.type) in (types.DOUBLE, types.FLOAT) for each in values)
        if is_double and EXCEL_FUNCTIONS[name].returns is DECIMAL:  # so that it can meet other doubles
            body = f"(double)({body})"
        parameters = tuple(Parameter(each.parameter.name, each.value.type) for each in passed)
        needed = tuple(at for at, each in enumerate(passed) if each.parameter.kind != "text" and given[at].count == "1")
        function = defined_function(name, parameters, body, tuple(errors), needed, is_whole)
        found: Typed = typed.Invoke(function.returns, node, function, None, values)
        if len(constants := [each.value for each in values if isinstance(each, Constant)]) == len(values):
            with suppress(RunError):  # it fails only if the run gets there
                found = Constant(function.returns, node, function.call(*constants))
        return self._written_out(node, function, passed), found

    def _written_out(self, node: Call, function: DefinedFunction, passed: Sequence[_Passed]) -> Expression:
        """The definition with the arguments in it, or else why an export cannot have that."""
        arguments = {variable_name(at): each for at, each in enumerate(passed)}
        uses: Counter[str] = Counter()

        def filled(part: Any) -> Any:
            if isinstance(part, syntax.Name) and part.name in arguments:
                uses[part.name] += 1
                return arguments[part.name].node
            if isinstance(part, syntax.Aggregate) and isinstance(part.items, syntax.Name):
                listed = arguments[part.items.name].value.type
                return _over_list(part.function, filled(part.items), listed)
            return syntax.map_children(replace(part, span=node.span), filled)

        core: Expression = filled(function.body.source)
        repeated = (arguments[name].value for name, count in uses.items() if count > 1)
        lists = (x.value.type for x in passed if isinstance(x.value.type, ListType) and x.parameter.kind != "text")
        exact = (INT, DECIMAL, types.LONG) if function.name in ("MIN", "MAX") else (INT, DECIMAL)
        if other := next((each for each in lists if each.item not in exact), None):
            problem = f"An export of {function.name} can go through a list of decimal or of int, but not a {other}"
        elif call := next(filter(_may_have_effect, every_node(repeated)), None):
            problem = f"An export of {function.name} would call {callee_name(call)} more than once"
            problem += ". Keep its result in a member first"
        elif self._size(core) > _MOST_NODES:
            problem = f"Written out for an export, this {function.name} is too long. Keep a part of it in a member"
        else:
            return core
        return syntax.Unparsed(f"{problem}.", span=node.span)

    def _size(self, node: Expression) -> int:
        if id(node) in self._sizes:
            return self._sizes[id(node)][1]
        return 1 + sum(map(self._size, syntax.children(node)))


def _over_list(function: str, items: Expression, type_: Type) -> Expression:
    """A definition's aggregate over a list that is not empty, as .NET says it."""
    assert isinstance(type_, ListType)
    count, linq = syntax.Member(items, "Length" if type_.is_array else "Count"), syntax.TypeReference(clr_name(LINQ))
    if function == "count":
        return count
    found: Expression = Call(linq, function.title(), (items,))
    if function == "sum" and type_.item is INT:  # Sum would overflow as an int, and Average does not
        found = syntax.Cast(clr_name(types.LONG), syntax.Binary("*", Call(linq, "Average", (items,)), count))
    return found if type_.item is DECIMAL else syntax.Cast(clr_name(DECIMAL), found)


def _check_count(function: ExcelFunction, node: Call) -> None:
    count, parameters = len(node.arguments), function.parameters
    if count > _MOST_ARGUMENTS:
        raise SemanticError(node, "call", f"{function.name} takes up to {_MOST_ARGUMENTS} values. Split it.")
    advice = f"Write {function.signature}, as in {function.example}."
    if count and function.parameter_at(count - 1) is None:
        raise SemanticError(node.arguments[len(parameters)], "call", f"This is one value too many. {advice}")
    following = function.parameter_at(count)
    if following and not following.is_optional and (count == 0 or count % len(parameters)):
        raise SemanticError(node, "call", f"{function.name} lacks its {following.name}. {advice}")


def _may_have_effect(node: Typed) -> bool:
    if not (isinstance(node, typed.Invoke) and isinstance(node.callee, types.Function)):
        return False
    changes_target = node.callee.name in ("Remove", "MoveNext", "Append") and node.type is not STRING
    return node.callee.is_host or changes_target or any(isinstance(each, typed.Reference) for each in node.arguments)


def _with_exact_quotients(checker: ExpressionChecker, node: Any) -> Any:
    """As in Excel, 7 / 2 is 3.5 within a function's brackets. A cast says that the remainder is to be dropped."""
    if isinstance(node, syntax.Directed):
        raise SemanticError(node, "call", f"A function only reads its values. Remove `{node.direction}`.")
    if isinstance(node, Call | syntax.Index | syntax.Aggregate | syntax.New | syntax.NewArray):
        return node
    if type(node) is syntax.Cast and without_null(checker.scope.resolve(node.type)) not in types.FRACTIONS:
        return node
    if isinstance(node, syntax.TermUse):
        node = checker.scope.terms.expression(node, checker.variables)
    node = syntax.with_children_changed(node, lambda each: _with_exact_quotients(checker, each))
    if isinstance(node, syntax.Binary) and node.operator == "/":
        left, right = (checker.check_made(each).type for each in (node.left, node.right))
        if {without_null(left), without_null(right)} <= types.WHOLE_NUMBERS:
            fraction = clr_name(Nullable(DECIMAL) if isinstance(left, Nullable) else DECIMAL)
            # Unlike a cast, this conversion does not show where a message quotes the quotient.
            return replace(node, left=syntax.Argument(fraction, node.left, "", fraction, span=node.left.span))
    return node


def _where_present(checker: ExpressionChecker, test: Expression, branch: Expression, result: bool) -> Expression:
    """A branch of IF, in which a member that the test has shown to have a value is no longer optional."""
    match test:
        case syntax.Unary("not", operand):
            return _where_present(checker, operand, branch, not result)
        case Call(_, "NOT", (operand,)) if checker.scope.function_of(test):
            return _where_present(checker, operand, branch, not result)
        case syntax.Logical(operator, operands) if result == (operator == "and"):
            for each in operands:
                branch = _where_present(checker, each, branch, result)
            return branch
        case Call(_, name, operands) if name.upper() in _WORDS and checker.scope.function_of(test):
            return _where_present(checker, syntax.Logical(_WORDS[name.upper()], operands), branch, result)
        case Call(_, name, (subject,)) if name.upper() == "ISBLANK" and not result and checker.scope.function_of(test):
            pass
        case syntax.Binary("==" | "!=" as symbol, subject, other) if other == _NULL and result == (symbol == "!="):
            pass
        case _:
            return branch
    type_ = checker.check_made(subject).type
    if not (isinstance(subject, syntax.Name | syntax.Member) and isinstance(type_, Nullable)):
        return branch
    plain = checker.scope.name_of(type_.inner)

    def present(node: Any) -> Any:
        if node == subject:
            return syntax.Cast(plain, node, span=node.span)
        is_settled = isinstance(node, syntax.Aggregate) or getattr(node, "target", None) == subject
        return node if is_settled else syntax.with_children_changed(node, present)

    changed: Expression = present(branch)
    return changed


def _never_used(checker: ExpressionChecker, type_: Type) -> Expression:
    """Any value that suits a type."""
    if without_null(type_) in types.NUMBERS:
        return Literal(INT, 0)
    if type_ is BOOL:
        return _FALSE
    if type_ is types.DATETIME:
        return syntax.Member(syntax.TypeReference(clr_name(type_)), "MinValue", is_field=True)
    return syntax.New(checker.scope.name_of(type_)) if types.is_value_type(type_) else _NULL


def _passed(checker: ExpressionChecker, function: ExcelFunction, arguments: Sequence[Expression]) -> list[_Passed]:
    defaults = [Literal(INT, each.default) for each in function.parameters[len(arguments) :] if each.default]
    found = []
    for position, node in enumerate([*arguments, *defaults]):
        parameter = function.parameter_at(position)
        assert parameter is not None
        value = checker.check_made(node)
        if value.type in (types.UNKNOWN, types.OBJECT):
            node = syntax.Cast(clr_name(_ASSUMED[parameter.kind]), node, span=node.span)
        elif parameter.kind == "text" and (value.type is types.CHAR or isinstance(value.type, types.EnumType)):
            node = Call(node, "ToString", span=node.span)
        elif exact := checker.as_decimal(value):
            node = exact.source  # type: ignore[assignment]
        elif quotient := next(quotients.whole_quotients(value), None):
            raise quotients.quotient_error(quotient)
        value = checker.check_made(node)
        _check_kind(function, parameter, node, value)
        if isinstance(value, Constant) and value.type in types.NUMBERS and parameter.kind != "text":
            with suppress(RunError):
                node = _literal(parameter, value)
        elif function.name in _ROUNDING and position == 0 and _may_be_just_off(value):
            node = Call(_MATH, "Round", (node, Literal(INT, _SURE_PLACES)), span=node.span)
        found.append(_Passed(parameter, node, checker.check_made(node)))
    return found


def _literal(parameter: ExcelParameter, constant: Constant) -> Literal:
    """The constant in the parameter's type, in which the solver can see that it is one."""
    number = (conversion(constant.type, DECIMAL) or decimals.fit)(constant.value)
    if parameter.kind == "whole":
        return Literal(INT, max(-_LARGEST_WHOLE, min(int(number), _LARGEST_WHOLE)), span=constant.source.span)
    return Literal(DECIMAL, number, span=constant.source.span)


def _may_be_just_off(value: Typed) -> bool:
    """Whether it goes on from a quotient that may never end. 1 / 3 * 3 is 0.99…9, which must not be rounded down."""
    for each in every_node(value.parts() if value.type is DECIMAL else ()):
        if isinstance(each, typed.Operation) and each.symbol == "/" and each.type is DECIMAL:
            divisor = each.right.value if isinstance(each.right, Constant) else None
            if not divisor or 10**28 % Decimal(divisor).as_integer_ratio()[0]:
                return True
    return False


def _check_kind(function: ExcelFunction, parameter: ExcelParameter, node: Expression, value: Typed) -> None:
    type_, kind = without_null(value.type), parameter.kind
    if isinstance(type_, ListType) and parameter.repeats:
        if type_.item is STRING if kind == "text" else without_null(type_.item) in types.NUMBERS:
            return
        advice = "" if kind == "text" else "For a member of each item, write sum(x.Amount for x in Lines)."
    elif kind == "date":
        if type_ is types.DATETIME:
            return
        advice = "Write a date as 2026-04-01 or DATE(2026, 4, 1), without quotes."
    elif type_ in types.NUMBERS or (kind == "text" and type_ in (STRING, BOOL)):
        return
    elif type_ is types.DATETIME:
        as_number = "Count days with DAYS, or choose between dates with IF(A > B, A, B)."
        advice = 'Add .ToString("yyyy-MM-dd").' if kind == "text" else as_number
    elif type_ is STRING:
        advice = "Leave the quotes out." if isinstance(value, Constant) else "Read the number with VALUE(…)."
    else:
        advice = "Write IF(test, 1, 0)." if type_ is BOOL else ""
    wanted = {"text": "text", "date": "a date"}.get(kind, "a number")
    problem = f"This is {messages.described(value.type)}, but {function.name} needs {wanted} here."
    raise SemanticError(node, "type", f"{problem} {advice}".rstrip())


def _given(function: str, name: str, passed: _Passed) -> Given:
    """The argument as the definition sees it, converted to what its parameter takes."""
    parameter, _, value = passed
    type_, constant = value.type, value.value if isinstance(value, Constant) else None
    if parameter.kind == "text":
        is_made = isinstance(value, typed.Invoke) and isinstance(value.callee, DefinedFunction)
        is_sure = type_ is STRING and (constant is not None or is_made or function == "CONCAT")
        return Given(name if is_sure else _as_text(name, type_), constant if type_ is STRING else None)
    if isinstance(listed := without_null(type_), ListType):
        is_whole = without_null(listed.item) in types.WHOLE_NUMBERS
        return Given(name, None, is_whole, f"count(x in {name} where x != null)", is_list=True)
    if parameter.kind in ("test", "date"):
        return Given(f"((DateTime){name})" if isinstance(type_, Nullable) else name)
    number = name if type_ is DECIMAL else f"((decimal){name})"
    if parameter.kind == "whole":
        limited = f"((int)Math.Max(-{_LARGEST_WHOLE}m, Math.Min(Math.Truncate({number}), {_LARGEST_WHOLE}m)))"
        is_int = type_ is not types.INTEGER and converts_implicitly(type_, INT)
        return Given(name if type_ is INT else f"((int){name})" if is_int else limited, constant, is_whole=True)
    # Excel skips a blank cell, but not a calculation with one.
    is_skipped = parameter.repeats and isinstance(type_, Nullable) and isinstance(value, typed.Field)
    return Given(number, constant, is_whole_valued(value), f"Convert.ToInt32({name} != null)" if is_skipped else "1")


def _as_text(code: str, type_: Type) -> str:
    if isinstance(type_, Nullable):
        return f'IF({code} == null, "", {_as_text(f"(({type_.inner}){code})", type_.inner)})'
    if type_ is BOOL:
        return f"{code}.ToString().ToUpperInvariant()"
    if type_ in types.NUMBERS:
        return f'((decimal){code}).ToString("0.{"#" * decimals.MAX_PLACES}", {INVARIANT})'
    return f"string.Concat({code})" if isinstance(type_, ListType) else f'string.Concat({code}, "")'
