"""Whole rules, tables, terms and conditions in plain language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from engine.facts.display import displayed_cell
from engine.formats.plain_language.expressions import ExpressionParaphraser, Phrase, Precedence
from engine.language.display_formats import declared_format
from engine.language.syntax.cells import CellTest, Comparison, parse_result, parse_test
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import type_text
from engine.model import syntax, types
from engine.model.documents import Clause, NamedCondition, Rule, RuleSet, Term, UnparsedSlot, clause_nodes
from engine.model.syntax import Expression, Node, TypeName
from engine.model.tables import Column
from engine.model.words import table_summary

if TYPE_CHECKING:
    from engine.formats.brl.terms import ImportedTerms

_BOUNDS = {"==": "", "!=": "not ", "<": "less than ", "<=": "at most ", ">": "more than ", ">=": "at least "}
_STATED_NUMBER = re.compile(r"([\w.]+) (?:[=!<>]=|<|>) (-?[0-9.]+)").fullmatch
_TYPES = {
    "string": "text",
    "bool": "yes/no",
    "datetime": "date and time",
    "timespan": "duration",
    "object": "any value",
}
_TYPES |= dict.fromkeys(("int", "long", "integer"), "whole number")


class Sentence(NamedTuple):
    """One part of an item, such as its "then", with a line for each action or each test of an `and` or an `or`."""

    opening: str
    lines: list[str]


class Paraphraser:
    """Puts the items of one ruleset into words. Making one costs a pass over its declarations, but not its rules."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset, self._expressions = ruleset, ExpressionParaphraser(ruleset)
        self._imported: ImportedTerms | None = None
        if any(each.definitions for each in ruleset.shared):
            from engine.formats.brl import terms

            self._imported = terms.ImportedTerms(ruleset)

    def condition(self, node: Node) -> str:
        return self._expressions.condition(node).text

    def value(self, node: Node) -> str:
        return self._expressions.value(node).text

    def action(self, node: Node) -> str:
        return self._expressions.action(node)

    def item(self, item: Rule | NamedCondition | Term) -> str:
        """The whole item on one line."""
        if isinstance(item, Rule) and item.table:
            return table_summary(item.table)
        text = " ".join(f"{each.opening} {' '.join(each.lines)}" for each in self.sentences(item))
        return text.removeprefix("means ")

    def sentences(self, item: Rule | NamedCondition | Term) -> list[Sentence]:
        if isinstance(item, Term):
            return [Sentence("means", self._actions(item.body) if item.is_action else self._meaning(item.body))]
        if isinstance(item, NamedCondition):
            return [Sentence("true if", self._tests(item.condition))]
        self._expressions.terms_by_node = self._imported.in_rule(item) if self._imported else {}
        try:
            return [each for each in self._rule(item) if each.lines]
        finally:
            self._expressions.terms_by_node = {}

    def column(self, column: Column) -> str:
        node = parse_result(column.text)
        return column.text if node is None or isinstance(node, syntax.Unparsed) else self.value(node)

    def cell_readers(self, rule: Rule) -> list[Callable[[str], str]]:
        """For each column of a table, what puts its cells into words, in the display format of its member."""
        return [
            cache(partial(self.cell, each.part, shown=declared_format(self._ruleset, each.text, rule.slots)))
            for each in (rule.table.columns if rule.table else ())
        ]

    def cell(self, part: str, text: str, shown: str = "") -> str:
        parsed = parse_test(text) if part == "if" else parse_result(text)
        if parsed is None:
            return "any" if part == "if" else "no change"
        if isinstance(parsed, syntax.Unparsed):
            return _unfinished(text)
        if not isinstance(parsed, CellTest):
            return _displayed(self.value(parsed), shown)
        alternatives = [self._bounds(each, shown) for each in parsed.alternatives]
        least = Precedence.TEST if alternatives[1:] else Precedence.LOOSE
        text = " or ".join(each.within(least) for each in alternatives)
        return f"not ({text})" if parsed.is_negated else text

    def expectation(self, text: str) -> str:
        clause = parse_condition(text)
        words = " ".join(text.split()) if _as_typed(clause) else self.condition(clause.nodes[0])
        if (stated := _STATED_NUMBER(text)) and words.endswith(stated[2]):
            return words.removesuffix(stated[2]) + _displayed(stated[2], declared_format(self._ruleset, stated[1]))
        return words

    def imported_terms(self, rules: Iterable[Rule]) -> list[Term]:
        """The terms that the paraphrases of imported rules use."""
        return self._imported.used_in(rules) if self._imported else []

    def _bounds(self, bounds: Sequence[Comparison[Expression]], shown: str) -> Phrase:
        values = ((symbol, self._expressions.value(bound).within(Precedence.WORDS)) for symbol, bound in bounds)
        texts = (_BOUNDS[symbol] + _displayed(value, shown) for symbol, value in values)
        return Phrase(" but ".join(texts), Precedence.LOOSE if bounds[1:] else Precedence.TEST)

    def _rule(self, item: Rule) -> list[Sentence]:
        worded = self._expressions.terms_by_node
        nodes = syntax.walk(*clause_nodes(item)) if worded else ()
        reworded = {each.name for each in nodes if isinstance(each, syntax.Name) and id(each) in worded}
        slots = [
            each.text if isinstance(each, UnparsedSlot) else f"each {type_words(each.type)} {each.name}"
            for each in item.slots
            if each.name not in reworded
        ]
        start = Sentence("for", [f"{each}," for each in slots])
        if item.table:
            return [start]
        if item.is_formula:
            return [start, Sentence("formula:", self._actions(item.then) or [_unfinished("")])]
        then, otherwise = self._actions(item.then) or ["do nothing"], self._actions(item.otherwise)
        if item.condition.nodes == (syntax.Literal(types.BOOL, True),) and not otherwise:
            return [start, Sentence("always", then)]
        tests = self._tests(item.condition)
        return [start, Sentence("if", tests), Sentence("then", then), Sentence("otherwise", otherwise)]

    def _tests(self, clause: Clause) -> list[str]:
        node = clause.nodes[0] if clause.nodes else syntax.Opaque("condition", "")
        if isinstance(node, syntax.Logical):
            first, *rest = (self._expressions.condition(each).within(Precedence.TEST) for each in node.operands)
            return [first, *(f"{node.operator} {each}" for each in rest)]
        return _as_typed(clause) or [self.condition(node)]

    def _meaning(self, clause: Clause) -> list[str]:
        return _as_typed(clause) or [self.value(each) for each in clause.nodes]

    def _actions(self, clause: Clause) -> list[str]:
        lines = _as_typed(clause) or [self.action(each) for each in clause.nodes]
        return [f"{each};" for each in lines[:-1]] + lines[-1:]


def term_title(term: Term, blank: str = "") -> str:
    """A term's wording, with `blank`, if one is given, in place of each parameter's name."""
    return " ".join((blank.join(term.words) if blank else term.name).split())


def type_words(type_: TypeName) -> str:
    match type_:
        case TypeName(syntax.OPTIONAL, (inner,)):
            return f"{type_words(inner)} or no value"
        case TypeName("List" | syntax.ARRAY, (item,)):
            return f"list of {type_words(item)}"
    return _TYPES.get(type_.name) or type_text(type_)


def _displayed(words: str, shown: str) -> str:
    return displayed_cell(words, shown) or words


def _as_typed(clause: Clause) -> list[str]:
    """The text of a clause that does not parse, and so cannot be paraphrased. For any other, nothing."""
    is_unparsed = any(isinstance(each, syntax.Unparsed) for each in clause.nodes)
    return [_unfinished(clause.text or "")] if is_unparsed else []


def _unfinished(text: str) -> str:
    return f"‹unfinished: {' '.join(text.split())}›" if text.strip() else "‹unfinished›"
