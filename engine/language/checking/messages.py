"""The wording of type errors, which says what to write instead, and the places in the source that they point to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from engine.language.checking.overloads import signature
from engine.language.suggestions import library_alternative
from engine.language.syntax.lexer import COMPARISON_SIGNS
from engine.language.typed import Constant, Operation, SemanticError, Typed
from engine.library.conversions import converts_explicitly, converts_implicitly
from engine.model import syntax, types
from engine.model.documents import ClauseOwner, Rule, RuleSet, Term
from engine.model.errors import Part, Place
from engine.model.syntax import MarkedSpan, Node, Span
from engine.model.tables import HEADING
from engine.model.types import EnumType, FactType, Function, Nullable, Type, without_null

if TYPE_CHECKING:
    from engine.language.syntax.printer import Printer


_PLAIN_WORDS: dict[Type, str] = {
    types.STRING: "text",
    types.BOOL: "a true/false value",
    types.DATETIME: "a date",
    types.NULL: "null",
}
_NO_VALUE = "This method gives no value, so it can only stand alone as an action."
_DAYS_BETWEEN = "For the days between two dates, write DAYS(End, Start). A timespan has .TotalDays and .TotalHours."
_EXCERPT_LENGTH = 60
CLOCK_HINTS = {"today": " For today's date, write TODAY().", "now": " For the present time, write DateTime.Now."}


def described(type_: Type) -> str:
    """A type as a sentence names it: "text", "an int"."""
    if type_ in _PLAIN_WORDS:
        return _PLAIN_WORDS[type_]
    return f"{'an' if str(type_)[0] in 'aeioAEIO' else 'a'} {type_}"


def for_operator(symbol: str, left: Typed, right: Typed) -> str:
    """The message for an operator that does not take these operands."""
    first, second = without_null(left.type), without_null(right.type)
    kinds = {first, second}
    is_comparison = symbol in COMPARISON_SIGNS
    problem = (
        f"{described(left.type)} cannot be compared with {described(right.type)}"
        if is_comparison
        else f"`{symbol}` does not work on {described(left.type)} and {described(right.type)}"
    )
    if types.VOID in kinds:
        return _NO_VALUE
    if is_comparison and isinstance(left, Operation) and left.type is types.BOOL and second in types.NUMBERS:
        remedy = "Compare twice and join with `and`, as in 1 < A and A < 5."
    elif symbol == "&" and types.STRING in kinds:
        remedy = 'To join text, write CONCAT(First, " ", Last), or + in place of &.'
    elif symbol in "&|" and types.BOOL in kinds:
        remedy = f"`==` binds tighter than `{symbol}`; add brackets, as in (A {symbol} 1) == 1."
    elif symbol in "&|":
        remedy = "It takes whole numbers or true/false values."
    elif types.DECIMAL in kinds and kinds & {types.DOUBLE, types.FLOAT}:
        remedy = "Convert one side with (decimal) or (double)."
    elif first == second and is_comparison:
        problem, remedy = f"{described(first)} has no order", "Use == or !=."
    elif types.STRING in kinds and not is_comparison:
        remedy = "Text can only be joined, with +. To take a piece out, use Replace or Substring."
    elif first is types.DATETIME and second in types.NUMBERS and symbol in ("+", "-"):
        remedy = "To add days, write Start.AddDays(30), with a minus to go back. For months, write EDATE(Start, 1)."
    elif types.TIMESPAN in kinds and kinds & types.NUMBERS:
        remedy = _DAYS_BETWEEN
    elif first is types.DATETIME and isinstance(right.source, syntax.Binary) and right.source.operator == "/":
        remedy = "Write a date with its year first, like 2024-01-31."
    else:
        remedy = _written_as(right, first) or _written_as(left, second) or "Make both sides the same kind of value."
    return f"{problem[0].upper()}{problem[1:]}. {remedy}"


def for_conversion(value: Typed, target: Type) -> str:
    """The message for a value that does not convert to `target` by itself."""
    source, plain = value.type, without_null(target)
    if source is types.VOID:
        return _NO_VALUE
    if source is types.NULL:
        remedy = f"Only a member declared as {target}? can be null."
    elif isinstance(source, Nullable) and converts_implicitly(source.inner, target):
        remedy = "It may be null: add .Value once you have tested that it is not."
    elif plain is types.FLOAT and isinstance(value, Constant) and source is types.DOUBLE:
        remedy = f"Write {value.value}f."
    elif source is types.BOOL and isinstance(value, Operation):
        remedy = "Only the first = of an action assigns; write one assignment a line."
    elif plain is types.STRING:
        remedy = _written_as(value, plain) or "Add .ToString() to make it text."
    elif not isinstance(plain, EnumType) and converts_explicitly(source, target):
        rounds = " to round it" if source in types.FRACTIONS and plain not in types.FRACTIONS else ""
        remedy = f"Put ({plain}) before it{rounds}."
    else:
        remedy = _written_as(value, plain)
    return f"This is {described(source)}, but {described(target)} is needed. {remedy}".rstrip()


def for_cast(value: Typed, target: Type) -> str:
    """The message for a value that no cast converts to `target`."""
    remedy = _written_as(value, without_null(target))
    return f"A cast cannot turn {described(value.type)} into {described(target)}. {remedy}".rstrip()


def for_condition(value: Typed) -> str:
    """The message for a value where true or false is needed."""
    if isinstance(value.type, Nullable) and value.type.inner is types.BOOL:
        return "This may be null, and `and` and `or` need true or false. Add == true."
    is_number = without_null(value.type) in types.NUMBERS
    example = '== "…"' if value.type is types.STRING else "> 0" if is_number else "!= null"
    problem = f"This is {described(value.type)}, but true or false is needed"
    return f"{problem}. Compare it with something, such as {example}."


def for_arguments(overloads: Sequence[Function], target: Typed | None, arguments: Sequence[Typed]) -> str:
    """The message for a call whose arguments suit no overload."""
    given = ", ".join(str(each.type) for each in arguments)
    nearest = sorted(overloads, key=lambda each: abs(len(each.parameters) - len(arguments)))
    forms = ", ".join(map(signature, nearest[:4]))
    name = overloads[0].name
    hint = library_alternative(target.type if target else overloads[0].returns, name)
    return f"{name} does not take ({given}). Write it as one of: {forms}.{hint}"


def for_enum_value(enum: EnumType, name: str) -> str:
    """The message for a name that is none of an enum's values."""
    return f"{enum} has no {name}. Its values are {', '.join(enum.numbers)}."


def not_a_value(node: Node, type_: Type | str) -> SemanticError:
    return SemanticError(node, "type", f"{type_} is a type, not a value. Follow it with one of its members.")


def not_understood(node: syntax.Opaque) -> SemanticError:
    if not node.xml:
        return SemanticError(node, "opaque", f"This {node.kind} is empty. Write one, or delete it.")
    problem = f"This {node.kind} is of a kind that only the program that wrote it knows"
    return SemanticError(
        node, "opaque", f"{problem}. It is kept when you save; to run the rules, write it another way."
    )


def _written_as(value: Typed, wanted: Type) -> str:
    """How to write `value` so that it is a `wanted`."""
    if isinstance(wanted, EnumType) and wanted.numbers:
        given = value.value if isinstance(value, Constant) else ""
        return f"Write {wanted}.{given if given in wanted.numbers else next(iter(wanted.numbers))}."
    if wanted is types.DATETIME and value.type is types.STRING:
        return "Write a date without quotes, like 2024-01-31, or read text with DateTime.Parse(…)."
    if wanted is types.DATETIME and value.type is types.INT:
        return "Write a date like 2024-01-31, with all its digits and no spaces."
    if wanted is types.DATETIME and value.type is types.TIMESPAN:
        return "For the time of day of a date, add .TimeOfDay to it."
    if wanted in types.NUMBERS and value.type is types.DATETIME and isinstance(value, Constant):
        return "To subtract numbers, put spaces around the minus signs."
    if wanted in types.NUMBERS and value.type is types.TIMESPAN:
        return _DAYS_BETWEEN
    if wanted in types.NUMBERS and value.type is types.STRING:
        return "Leave the quotes out." if isinstance(value, Constant) else f"Read the number with {wanted}.Parse(…)."
    if wanted is types.BOOL and value.type in types.NUMBERS:
        return "Write true or false."
    if wanted is types.STRING and isinstance(value, Constant):
        return f'Put it in double quotes: "{value.value}".'
    if isinstance(wanted, FactType) and isinstance(value.type, FactType):
        return "They are different kinds of fact; use their members instead."
    return ""


class SourceMap:
    """Says where a node stands, in the file and in its clause's text."""

    def __init__(self, ruleset: RuleSet, file: str) -> None:
        self._ruleset = ruleset
        self.file = file

    @cached_property
    def _printer(self) -> Printer:
        from engine.language.syntax.printer import ShownPrinter

        return ShownPrinter(self._ruleset)

    def text_of(self, node: Node) -> str:
        return self._printer.node(node)

    def of(self, item: ClauseOwner, part: Part, node: Node) -> tuple[Place, Span]:
        """A node's place and span. A clause from XML has no lines, so its place is the rule's line and an excerpt."""
        mark = node.span if isinstance(node.span, MarkedSpan) else MarkedSpan(None)
        if isinstance(item, Rule) and item.effective and part == "if" and node.span is None:
            return Place(self.file, item.line, rule=item.name, excerpt=f"dated by {self._ruleset.dated_by}"), (0, 0)
        if isinstance(item, Rule) and item.table:
            return self.of_cell(item, mark.cell, node)
        clause, node = item.clauses[part], mark.use or node
        text = self._printer.text(clause)
        start, end = node.span or self._printer.span(clause, node) or (0, len(text))
        line, column = item.line, None
        row = text.count("\n", 0, start)
        if row < len(clause.starts):
            line, column = clause.starts[row]
            column += start - (text.rfind("\n", 0, start) + 1)
        excerpt = _excerpt(text[start:end])
        if isinstance(item, Term):
            return Place(self.file, line, column, excerpt=excerpt, term=item.name), (start, end)
        return Place(self.file, line, column, item.name, part, excerpt, term=mark.term), (start, end)

    def of_cell(self, rule: Rule, cell: tuple[int, int] | None, node: Node) -> tuple[Place, Span]:
        """The place of a node in a table, and its span in the cell."""
        table = rule.table
        if table is None or cell is None:
            return Place(self.file, rule.line, rule=rule.name), (0, 0)
        row, column = cell[0], table.columns[cell[1]]
        text = column.text if row == HEADING else table.rows[row][cell[1]]
        mark = node.span if isinstance(node.span, MarkedSpan) else MarkedSpan(None)
        is_elsewhere = mark.cell is not None and (mark.cell[0] == HEADING) != (row == HEADING)
        start, end = (0, len(text)) if node.span is None or is_elsewhere else node.span
        line = table.lines[row + 1] if len(table.lines) == len(table.rows) + 1 else rule.line
        place = Place(self.file, line, None, rule.name, column.part, _excerpt(text[start:end]))
        return replace(place, row=row + 1 or None, term=mark.term), (start, end)


def _excerpt(text: str) -> str:
    excerpt = " ".join(text.split())
    return excerpt if len(excerpt) <= _EXCERPT_LENGTH else excerpt[: _EXCERPT_LENGTH - 1] + "…"
