"""Vocabulary terms: which ones a ruleset can use, which it does, and their expansion into what they stand for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from engine.language.periods import period_operands
from engine.language.syntax.cells import CellTest, parse_result, parse_test
from engine.language.syntax.literals import RuleSyntaxError
from engine.model import syntax
from engine.model.documents import (
    Clause,
    ClauseOwner,
    NamedCondition,
    Rule,
    RuleSet,
    Term,
    TermParameter,
    ValueSet,
    VocabularyUse,
)
from engine.model.syntax import MAX_DEPTH, Action, Expression, MarkedSpan, Node, TermUse, TypeName, walk

Owner = TypeVar("Owner", bound=ClauseOwner)

_MOST_NODES = 20_000  # in what one condition or action stands for


def terms_by_key(ruleset: RuleSet) -> dict[str, Term]:
    """The terms that a ruleset can use, by wording key. Its own come first, and win."""
    shared = (term for each in ruleset.shared for term in each.terms)
    return {key: terms[0] for key, terms in _by_key((*ruleset.terms, *shared)).items()}


def value_sets_of(ruleset: RuleSet) -> list[ValueSet]:
    return [*ruleset.value_sets, *(values for each in ruleset.shared for values in each.value_sets)]


def missing_vocabularies(ruleset: RuleSet) -> list[VocabularyUse]:
    found = {each.name for each in ruleset.shared}
    return [each for each in ruleset.uses if each.name not in found]


def used_terms(ruleset: RuleSet) -> list[Term]:
    """The terms that a ruleset uses, directly or through others."""
    terms = terms_by_key(ruleset) if keys_used_by(ruleset.clause_owners, {}) else {}
    keys = keys_used_by(ruleset.clause_owners, terms)
    return [term for key, term in terms.items() if key in keys]


def keys_used_by(items: Iterable[ClauseOwner], terms: Mapping[str, Term]) -> set[str]:
    """The wording keys that these items use, also through `terms`."""
    keys: set[str] = set()
    waiting = list(items)
    while waiting:
        for node in walk(*_nodes_with_terms(waiting.pop())):
            if isinstance(node, TermUse) and node.key not in keys:
                keys.add(node.key)
                waiting += filter(None, [terms.get(node.key)])
    return keys


def _nodes_with_terms(item: ClauseOwner) -> Iterator[Node]:
    for clause in item.clauses.values():
        if clause.text and "[" in clause.text:
            yield from clause.nodes
    if isinstance(item, Rule) and "[" in item.effective:
        yield from period_operands(item)
    if isinstance(item, Rule) and item.table:
        for column, *cells in zip(item.table.columns, *item.table.rows, strict=True):
            parse = parse_test if column.part == "if" else parse_result
            for each in (parse_result(column.text), *(parse(cell) for cell in set(cells) if "[" in cell)):
                yield from each.operands if isinstance(each, CellTest) else filter(None, [each])


class Terms:
    """Expands the terms in a ruleset's clauses.

    `visible` is by wording key. A ruleset's own terms and value sets hide those of the vocabularies that it uses.
    """

    def __init__(self, ruleset: RuleSet) -> None:
        self.has_this = ruleset.mode != "inference"
        shared_sets = (values for each in ruleset.shared for values in each.value_sets)
        self.value_sets: dict[str, ValueSet] = {each.name: each for each in (*shared_sets, *ruleset.value_sets)}
        self._rivals = _by_key(term for each in ruleset.shared for term in each.terms) | _by_key(ruleset.terms)
        self.visible: dict[str, Term] = {key: terms[0] for key, terms in self._rivals.items()}
        self.missing = missing_vocabularies(ruleset)
        self._expanded: dict[int, tuple[Any, Any]] = {}

    def is_ambiguous(self, term: Term) -> bool:
        """Whether another term has the same wording and another meaning."""
        meanings = ((each.parameters, each.body.nodes, each.is_action) for each in self._rivals[term.key])
        return any(each != (term.parameters, term.body.nodes, term.is_action) for each in meanings)

    def type_of(self, parameter: TermParameter) -> TypeName:
        """A parameter's type, which for a range or a set is that of its values."""
        values = self.value_sets.get(parameter.type.name)
        return parameter.type if values is None else values.type

    def expanded(self, item: Owner) -> Owner:
        """The item as it is checked. A use that has a fault becomes an `Unparsed` node."""
        if not any(map(self._may_use_terms, item.clauses.values())):
            return item
        if id(item) not in self._expanded:
            self._expanded[id(item)] = item, self._expanding(item)
        expanded: Owner = self._expanded[id(item)][1]
        return expanded

    def expression(self, node: Action, variables: Collection[str], cell: tuple[int, int] | None = None) -> Any:
        """A copy without terms. `variables` are the names that slots and aggregates have taken."""
        return next(self._nodes((node,), _Frame.around(variables, cell=cell), are_actions=False))

    def _may_use_terms(self, clause: Clause) -> bool:
        if not (self.visible if clause.text is None else "[" in clause.text):
            return False
        return any(isinstance(each, TermUse) for each in walk(*clause.nodes))

    def _expanding(self, item: ClauseOwner) -> ClauseOwner:
        def clause(written: Clause, frame: _Frame, are_actions: bool) -> Clause:
            if not self._may_use_terms(written):
                return written
            return Clause(tuple(self._nodes(written.nodes, frame, are_actions)))

        if isinstance(item, Term):
            frame = _Frame.around([each.name for each in item.parameters], within=(item,))
            return replace(item, body=clause(item.body, frame, item.is_action))
        if isinstance(item, NamedCondition):
            return replace(item, condition=clause(item.condition, _Frame.around(()), False))
        frame = _Frame.around([each.name for each in item.slots])
        condition, then, otherwise = (clause(each, frame, part != "if") for part, each in item.clauses.items())
        return replace(item, condition=condition, then=then, otherwise=otherwise)

    def _nodes(self, nodes: Sequence[Action], frame: _Frame, are_actions: bool) -> Iterator[Action]:
        for node in nodes:
            expansion, bound = _Expansion(self), frozenset(frame.variables)
            try:
                if are_actions:
                    yield from expansion.actions(node, frame, bound, 0)
                else:
                    yield expansion.value(node, frame, bound, 0)
            except RuleSyntaxError as error:
                yield error.node

    def suggestion(self, use: TermUse) -> str:
        from difflib import get_close_matches

        if self.missing:
            return f' It may be in the vocabulary "{self.missing[0].name}", which was not found.'
        close = get_close_matches(use.key, self.visible, n=1, cutoff=0.6)
        return f" Did you mean [{self.visible[close[0]].name}]?" if close else " Add it to the vocabulary."


def _by_key(terms: Iterable[Term]) -> dict[str, list[Term]]:
    found: dict[str, list[Term]] = {}
    for term in terms:
        found.setdefault(term.key, []).append(term)
    return found


@dataclass(frozen=True, slots=True)
class _Frame:
    """What names mean in one piece of text: the author's clause, or the body of a term at one use."""

    variables: Mapping[str, str]  # each with the name that it has in the expansion
    arguments: Mapping[str, tuple[TermParameter, Expression, _Frame]] = field(default_factory=dict)
    within: tuple[Term, ...] = ()
    span: MarkedSpan | None = None  # of the use that the author wrote
    cell: tuple[int, int] | None = None

    @staticmethod
    def around(variables: Collection[str], **others: Any) -> _Frame:
        return _Frame({each: each for each in variables}, **others)

    def span_of(self, node: Node) -> syntax.Span | None:
        return self.span or (node.span if self.cell is None else MarkedSpan(node.span, self.cell))

    def error(self, node: Node, message: str, code: str = "term") -> RuleSyntaxError:
        return RuleSyntaxError(message, self.span_of(node), code)


class _Expansion:
    """Writes out one condition or action. `bound` are the variables in reach.

    Every node that it gives is new, as the checker knows nodes by identity.
    """

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._count = 0

    def actions(self, node: Action, frame: _Frame, bound: frozenset[str], depth: int) -> list[Action]:
        if not isinstance(node, TermUse):
            return [self.value(node, frame, bound, depth)]
        term, inner = self._enter(node, frame, depth, is_action=True)
        return [action for each in term.body.nodes for action in self.actions(each, inner, bound, depth + 1)]

    def value(self, node: Any, frame: _Frame, bound: frozenset[str], depth: int) -> Any:
        span = frame.span_of(node)
        if isinstance(node, TermUse):
            term, inner = self._enter(node, frame, depth, is_action=False)
            return self.value(next(iter(term.body.nodes), syntax.Opaque("expression", "")), inner, bound, depth + 1)
        self._count_node(node, frame, depth)
        if isinstance(node, syntax.Name):
            if node.name in frame.variables:
                return syntax.Name(frame.variables[node.name], span=span)
            if node.name in frame.arguments:
                parameter, argument, outer = frame.arguments[node.name]
                value = self.value(argument, outer, bound, depth + 1)
                return syntax.Argument(self._terms.type_of(parameter), value, parameter.name, parameter.type, span=span)
            if node.name in bound and self._terms.has_this:
                return syntax.Member(syntax.This(span=span), node.name, span=span)
        if isinstance(node, syntax.Aggregate):
            return self._aggregate(replace(node, span=span), frame, bound, depth + 1)
        return syntax.map_children(replace(node, span=span), lambda each: self.value(each, frame, bound, depth + 1))

    def _aggregate(self, node: syntax.Aggregate, frame: _Frame, bound: frozenset[str], depth: int) -> Expression:
        name = node.variable
        while name in bound:
            name += "_"
        inner = replace(frame, variables={**frame.variables, node.variable: name})
        value, where = (each and self.value(each, inner, bound | {name}, depth) for each in (node.value, node.where))
        items = node.items and self.value(node.items, frame, bound, depth)
        return replace(node, variable=name, items=items, value=value, where=where)

    def _enter(self, use: TermUse, frame: _Frame, depth: int, *, is_action: bool) -> tuple[Term, _Frame]:
        self._count_node(use, frame, depth)
        term = self._terms.visible.get(use.key)
        if term is None:
            wording = " ".join("{…}".join(use.words).split())
            raise frame.error(use, f"There is no term [{wording}].{self._terms.suggestion(use)}", "unknown-term")
        if self._terms.is_ambiguous(term):
            raise frame.error(use, f"Two terms read [{term.name}]. Reword or remove one of them.")
        if any(each.words == term.words for each in frame.within):
            circle = " uses ".join(f"[{each.name}]" for each in (*frame.within, term))
            raise frame.error(use, f"A term cannot lead back to itself, but {circle}.")
        if term.is_action != is_action:
            problem = "is an action, so it stands on its own line" if term.is_action else "is a value, not an action"
            raise frame.error(use, f"[{term.name}] {problem}.")
        arguments = {
            each.name: (each, given, frame) for each, given in zip(term.parameters, use.arguments, strict=True)
        }
        written = frame.span.use if frame.span and frame.span.use else use
        span = MarkedSpan(written.span, frame.cell, written, term.name)
        return term, _Frame({}, arguments, (*frame.within, term), span, frame.cell)

    def _count_node(self, node: Node, frame: _Frame, depth: int) -> None:
        self._count += 1
        if depth > MAX_DEPTH or self._count > _MOST_NODES:
            problem = f"With its terms written out, this has over {_MOST_NODES:,} parts or {MAX_DEPTH} levels"
            raise frame.error(node, f"{problem}. Keep a result in a member, and use that.")
