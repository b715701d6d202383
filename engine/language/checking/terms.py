"""Checks terms by themselves, their arguments, and the ranges and sets that limit them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from engine.language.checking.expressions import ExpressionChecker
from engine.language.checking.messages import SourceMap
from engine.language.checking.tables import check_cells
from engine.language.syntax.cells import BLANKS, CellTest, parse_test
from engine.language.tables import NOT_CONSTANT, constant_of, in_column, passes
from engine.language.typed import CheckedColumn, Constant, SemanticError, Typed
from engine.model import syntax
from engine.model.documents import RuleSet, Term, ValueSet, Vocabulary
from engine.model.errors import Diagnostic, Place
from engine.model.syntax import Unparsed
from engine.model.types import NUMBERS, OBJECT, is_value_type, without_null


def check_argument(checker: ExpressionChecker, node: syntax.Argument) -> Typed:
    """Converts a term's argument, and notes in `reread` the ordinary syntax that converts as this does."""
    target = checker.scope.resolve(node.type)
    operand = in_column(node.operand, target)
    value = checker.check_made(operand)
    fitted = value if target is OBJECT else checker.fit(value, target)
    values = checker.scope.terms.value_sets.get(node.declared.name)
    if values is not None and value not in checker.parameters:
        _check_limit(checker, node, fitted, values)
    plain: syntax.Expression = syntax.Cast(node.type, operand, span=node.span)
    if fitted is value or not is_value_type(without_null(target)):
        plain = operand
    elif isinstance(fitted, Constant) and target in NUMBERS:
        plain = syntax.Literal(target, fitted.value, span=node.span)  # type: ignore[arg-type]
    elif id(value.source) in checker.reread:
        plain = syntax.Cast(node.type, checker.reread[id(value.source)], span=node.span)
    checker.reread[id(node)] = plain
    return fitted


def _check_limit(checker: ExpressionChecker, node: syntax.Argument, value: Typed, values: ValueSet) -> None:
    """Holds an argument to its range or set. It must be a constant, since an exported rule carries no limit."""
    try:
        test = _value_set_test(checker, values)
    except SemanticError as error:
        raise SemanticError(node, "values", f"{values.name} has a fault. {error.message}") from None
    limit, constant = f"{node.parameter} is limited to {values.name}: {values.test}", constant_of(value)
    if constant is NOT_CONSTANT:
        raise SemanticError(node.operand, "values", f"{limit}. Write the value itself, or a constant.")
    if not passes(test, constant):
        raise SemanticError(node.operand, "values", f"{limit}. This value is not among those.")


def _value_set_test(checker: ExpressionChecker, values: ValueSet) -> CellTest[Any]:
    """The test that a range or a set stands for. Its faults have spans in its text."""
    whole = syntax.Name(values.name, span=(0, len(values.test)))
    if values.test in BLANKS:
        raise SemanticError(whole, "values", 'Say which values belong, like [0..100] or "EU", "US".')
    if values.name in checker.open_value_sets:
        raise SemanticError(whole, "values", f"{values.name} leads back to itself.")
    heading = syntax.Cast(values.type, syntax.Name(""), span=whole.span)
    value = checker.stand_in(heading, values.type)
    column = CheckedColumn("if", (values.test,), heading, value, value.type)
    checker.open_value_sets.add(values.name)
    faults = check_cells(checker, column, 0)
    checker.open_value_sets.remove(values.name)
    if faults:
        raise faults[values.test]
    if column.computed:
        raise SemanticError(whole, "values", "A set lists constants, and a range runs between two numbers or dates.")
    test: CellTest[Any] = column.constants[values.test]
    return test


def check_definitions(checker: ExpressionChecker, ruleset: RuleSet, places: SourceMap) -> Iterator[Diagnostic]:
    """Checks a ruleset's own terms, ranges and sets.

    Their faults stop no run: a rule that uses one has a fault of its own.
    """
    names, keys = Counter(each.name for each in ruleset.value_sets), Counter(each.key for each in ruleset.terms)
    for index, values in enumerate(ruleset.value_sets):
        place = Place(places.file, values.line)
        if names[values.name] > 1 or checker.scope.names_type(values.name):
            problem = f"{values.name} already names a type, a range or a set. Give this one its own name."
            yield Diagnostic("declaration", problem, place)
        try:
            _value_set_test(checker, values)
        except SemanticError as error:
            span = error.node.span and (*error.node.span,)
            yield Diagnostic(error.code, error.message, place, item=("values", index), span=span)
    for index, term in enumerate(ruleset.terms):
        place = Place(places.file, term.line, term=term.name)
        try:
            _begin_term(checker, term, has_twin=keys[term.key] > 1)
        except SemanticError as error:
            yield Diagnostic(error.code, error.message, place, item=("term", index))
            continue
        ((part, body),) = checker.scope.terms.expanded(term).clauses.items()
        for node in body.nodes:
            try:
                (checker.action if term.is_action else checker.check)(node)
            except SemanticError as error:
                place, span = places.of(term, part, error.node)
                yield Diagnostic(error.code, error.message, place, item=("term", index), span=span)


def _begin_term(checker: ExpressionChecker, term: Term, *, has_twin: bool) -> None:
    whole = syntax.Name(term.name)
    if has_twin or not term.key:
        problem = "Another term has this wording." if has_twin else "This term has no wording."
        raise SemanticError(whole, "name", f"{problem} Give it its own.")
    checker.begin(term)
    for each in term.parameters:
        if each.name in checker.variables:
            raise SemanticError(whole, "name", f"Two parameters are named {each.name}. Give each its own name.")
        checker.variables[each.name] = checker.stand_in(syntax.Name(each.name), checker.scope.terms.type_of(each))
    checker.parameters = {*checker.variables.values()}


def check_vocabulary(vocabulary: Vocabulary, file: str = "") -> Iterator[Diagnostic]:
    """What is wrong with a vocabulary whatever uses it. Members and types are checked where a term is used."""
    for unread in vocabulary.unread:
        yield Diagnostic("unread", unread.message, Place(file, unread.line))
    keys, names = Counter(each.key for each in vocabulary.terms), Counter(each.name for each in vocabulary.value_sets)
    for at, term in enumerate(vocabulary.terms):
        messages = [each.message for each in term.body.nodes if isinstance(each, Unparsed)]
        for message in messages + ["Another term has this wording."] * (keys[term.key] > 1):
            yield Diagnostic("term", message, Place(file, term.line, term=term.name), item=("term", at))
    for at, values in enumerate(vocabulary.value_sets):
        messages = [test.message] if isinstance(test := parse_test(values.test), Unparsed) else []
        for message in messages + ["Another range or set has this name."] * (names[values.name] > 1):
            yield Diagnostic("values", f"{values.name}: {message}", Place(file, values.line), item=("values", at))
