"""Checks a whole ruleset: its types, its clauses, and which rule wakes which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_
from typing import TYPE_CHECKING, Literal

from engine.background import paced
from engine.language.checking.expressions import ExpressionChecker
from engine.language.checking.inference import InferenceChecker
from engine.language.checking.lints import WARNING_CODES, lints, misspelt_members, unrelated_selectors
from engine.language.checking.tables import allowed_by, check_table, lint_cells, table_clauses
from engine.language.deduction.solver import class_offering, deduce_types
from engine.language.dependencies import Paths, Readers, UsageFinder, arrival_path, positions_in, shown
from engine.language.ordering import firing_order
from engine.language.queries import every_node, find_all
from engine.language.scope import Scope
from engine.language.type_traversal import is_unsettled
from engine.language.typed import (
    Actions,
    Aggregate,
    ApplyRows,
    CheckedTable,
    Control,
    Halt,
    RunOther,
    SemanticError,
    Typed,
    Update,
    Variable,
)
from engine.model import syntax
from engine.model.documents import Clause, Item, ItemKey, Mode, NamedCondition, Rule, RuleSet, Term
from engine.model.errors import Diagnostic, Part, Place, Severity
from engine.model.syntax import MarkedSpan, Node, Span
from engine.model.tables import HEADING, DecisionTable
from engine.model.types import FactType, Schema, Type, lineage

if TYPE_CHECKING:
    from engine.language.syntax.printer import Printer

_EXCERPT_LENGTH = 60

_COUNTS_AS_A_WRITE: dict[Mode, Callable[[Typed], bool]] = {
    "chaining": lambda action: True,
    "explicit": lambda action: isinstance(action, Update),
    "sequential": lambda action: False,
    "inference": lambda action: isinstance(action, Control),
}


class SourceMap:
    def __init__(self, ruleset: RuleSet, file: str) -> None:
        self._ruleset = ruleset
        self.file = file

    @cached_property
    def _printer(self) -> Printer:
        from engine.language.syntax.printer import Printer

        return Printer(self._ruleset)

    def text_of(self, node: Node) -> str:
        return self._printer.node(node)

    def of(self, item: Rule | NamedCondition | Term, part: Part, node: Node) -> tuple[Place, Span]:
        """A clause from XML has no lines of its own, so its place is the rule's line and an excerpt."""
        mark = node.span if isinstance(node.span, MarkedSpan) else MarkedSpan(None)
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


def check_definitions(checker: ExpressionChecker, ruleset: RuleSet, places: SourceMap) -> Iterator[Diagnostic]:
    """Of a ruleset's own terms, ranges and sets. These stop no run: a rule that uses one has a fault of its own."""
    names, keys = Counter(each.name for each in ruleset.value_sets), Counter(each.key for each in ruleset.terms)
    for index, values in enumerate(ruleset.value_sets):
        place = Place(places.file, values.line)
        if names[values.name] > 1 or checker.scope.names_type(values.name):
            problem = f"{values.name} already names a type, a range or a set. Give this one its own name."
            yield Diagnostic("declaration", problem, place)
        try:
            allowed_by(checker, values)
        except SemanticError as refusal:
            span = refusal.node.span and (*refusal.node.span,)
            yield Diagnostic(refusal.code, refusal.message, place, item=("values", index), span=span)
    for index, term in enumerate(ruleset.terms):
        place = Place(places.file, term.line, term=term.name)
        try:
            _begin_term(checker, term, has_twin=keys[term.key] > 1)
        except SemanticError as refusal:
            yield Diagnostic(refusal.code, refusal.message, place, item=("term", index))
            continue
        ((part, body),) = checker.scope.terms.expanded(term).clauses.items()
        for node in body.nodes:
            try:
                (checker.action if term.is_action else checker.check)(node)
            except SemanticError as refusal:
                place, span = places.of(term, part, refusal.node)
                yield Diagnostic(refusal.code, refusal.message, place, item=("term", index), span=span)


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


@dataclass(frozen=True, slots=True)
class Branch:
    """Then or Else. `writes` are those that count in the ruleset's mode; `wakes` has a bit for each position."""

    actions: Actions
    writes: Paths
    wakes: int
    # Where it matters which rows of a table act: sets of rows, each with what those rows wake.
    wakes_by_rows: tuple[tuple[int, int], ...] = ()

    def wakes_for(self, hits: int) -> int:
        """What is woken when these rows of a table act."""
        if not self.wakes_by_rows:
            return self.wakes
        return reduce(or_, (wakes for rows, wakes in self.wakes_by_rows if rows & hits), 0)

    @property
    def halts(self) -> bool:
        return bool(self.actions) and isinstance(self.actions[-1], Halt)


@dataclass(frozen=True, slots=True)
class CheckedRule:
    rule: Rule
    index: int  # in the ruleset
    condition: Typed | None
    reads: Paths
    then: Branch
    otherwise: Branch
    slots: tuple[Variable, ...] = ()  # in inference mode

    @property
    def actions(self) -> Actions:
        """Those of Then, and those of Else."""
        return self.then.actions + self.otherwise.actions

    @property
    def nodes(self) -> Actions:
        """The condition, unless it has a fault, and the actions."""
        return self.actions if self.condition is None else (self.condition, *self.actions)

    def may_wake(self, own_position: int) -> int:
        """A rule that fires at most once cannot wake itself."""
        return (self.then.wakes | self.otherwise.wakes) & ~(self.rule.once << own_position)

    def branch(self, result: bool) -> Branch:
        return self.then if result else self.otherwise


@dataclass(eq=False)
class Checked:
    """`agenda` has the active rules in firing order; a rule's place there is its *position*."""

    ruleset: RuleSet
    scope: Scope
    checker: ExpressionChecker
    places: SourceMap
    agenda: tuple[CheckedRule, ...]
    conditions: tuple[Typed | None, ...]
    slots: Mapping[ItemKey, tuple[Variable, ...]]
    diagnostics: tuple[Diagnostic, ...]
    readers: Readers = field(repr=False)
    tables: Mapping[int, CheckedTable] = field(default_factory=dict)  # by rule index, inactive and faulty ones too

    @property
    def root(self) -> FactType:
        return self.scope.root

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(each for each in self.diagnostics if each.severity == "error")

    @property
    def nodes(self) -> list[Typed]:
        """The conditions and actions of the active rules."""
        return [node for each in self.agenda for node in each.nodes]

    @property
    def all_nodes(self) -> list[Typed]:
        """Those of the active rules, and the named conditions."""
        return [*self.nodes, *filter(None, self.conditions)]

    @cached_property
    def callees(self) -> list[str]:
        """The names of the rulesets that these rules run themselves, each once."""
        calls = find_all(RunOther, self.nodes if self.scope.has_working_memory else ())
        return [*dict.fromkeys(each.name for each in calls)]

    @cached_property
    def fact_types(self) -> dict[str, FactType]:
        """What working memory can hold: the facts that are declared in full, and any others that a rule uses."""
        used = {slot.type for slots in self.slots.values() for slot in slots}
        for node in every_node(self.nodes):
            if isinstance(node, Aggregate) and node.items is None:
                used.add(node.variable.type)
            elif isinstance(node, Control) and node.fact is not None:
                used.add(node.fact.type)
        facts = (each for each in self.scope.named_types if isinstance(each, FactType))
        return {
            each.name: each
            for each in facts
            if not (each.is_open or each.python_class) or used.intersection(lineage(each))
        }

    def slots_of(self, rule_index: int) -> tuple[tuple[str, Type], ...]:
        return tuple((each.name, each.type) for each in self.slots.get(("rule", rule_index), ()))

    def without_rules(self) -> Checked:
        """The named conditions alone, which a faulty rule does not stop."""
        kept = tuple(each for each in self.diagnostics if each.item is None or each.item[0] != "rule")
        return replace(self, agenda=(), diagnostics=kept)

    @cached_property
    def _by_index(self) -> dict[int, tuple[int, CheckedRule]]:
        return {each.index: (position, each) for position, each in enumerate(self.agenda)}

    def wakes(self, rule_index: int) -> dict[int, tuple[str, ...]]:
        """The rules that this one wakes, by index, each with the members through which."""
        if rule_index not in self._by_index:
            return {}
        position, writer = self._by_index[rule_index]
        woken = positions_in(writer.may_wake(position))
        return {
            self.agenda[each].index: self.through(writer.then.writes + writer.otherwise.writes, each) for each in woken
        }

    def woken_by(self, rule_index: int) -> dict[int, tuple[str, ...]]:
        if rule_index not in self._by_index:
            return {}
        position = self._by_index[rule_index][0]
        writers = (each for own, each in enumerate(self.agenda) if each.may_wake(own) >> position & 1)
        return {each.index: self.through(each.then.writes + each.otherwise.writes, position) for each in writers}

    def through(self, writes: Paths, position: int) -> tuple[str, ...]:
        """Which of these writes wake the rule at that position."""
        return tuple(dict.fromkeys(shown(each) for each in writes if self.readers.woken_by(each) >> position & 1))


def check(ruleset: RuleSet, schema: Schema | None = None, file: str = "", typed: Container[int] = ()) -> Checked:
    """Never raises: faults come back as diagnostics, and a rule that has one leaves the others sound.

    `typed` has the ids of clauses and tables that are being written. Even under `arithmetic wf`, their author must say
    whether a quotient of whole numbers keeps its remainder.
    """
    checked = _RuleSetChecker(ruleset, schema, file, typed).check()
    if schema is None or schema.root is not None or not is_unsettled(checked.root):
        return checked
    # Nothing names the root's type, but a host's class may have the methods that the rules call on it.
    root = class_offering(schema, checked.root.methods.keys())
    return checked if root is None else check(ruleset, replace(schema, root=root), file, typed)


class _RuleSetChecker:
    def __init__(self, ruleset: RuleSet, schema: Schema | None, file: str, typed: Container[int]) -> None:
        self._typed = typed
        self._ruleset = ruleset
        self._file = file
        self._places = SourceMap(ruleset, file)
        self._diagnostics: list[Diagnostic] = []
        self._scope = Scope(ruleset, schema, self._report_declaration)
        deduce_types(self._scope, (*ruleset.rules, *ruleset.conditions, *ruleset.terms))
        self._checker = (InferenceChecker if self._scope.has_working_memory else ExpressionChecker)(self._scope)
        self._slots: dict[ItemKey, tuple[Variable, ...]] = {}
        self._tables: dict[int, CheckedTable] = {}
        self._usage = UsageFinder()
        self._sound: list[tuple[ItemKey, Part, Sequence[Typed]]] = []

    def check(self) -> Checked:
        ruleset = self._ruleset
        for each in ruleset.unread:
            self._report_declaration(each, each.message, "unread")
        for use in self._scope.terms.missing:
            name = f'"{use.name}" {use.version}'.rstrip()
            problem = f"The vocabulary {name} is not in this file, in a file named after it, or in the repository."
            self._report_declaration(ruleset, f"{problem} Add it, or stop using it.", "vocabulary")
        self._diagnostics += check_definitions(type(self._checker)(self._scope), ruleset, self._places)
        self._check_names("rule", ruleset.rules)
        self._check_names("condition", ruleset.conditions)
        conditions = tuple(self._item(("condition", i), each)[0] for i, each in enumerate(ruleset.conditions))
        clauses = [self._item(("rule", index), rule) for index, rule in enumerate(paced(ruleset.rules))]
        self._report_doubts()
        self._report_slips()
        order = [index for index in firing_order(ruleset.rules, ruleset.mode) if ruleset.rules[index].active]
        reads = [self._reads(index, clauses[index][0]) for index in paced(order)]
        readers = Readers(reads)
        agenda = []
        for index, paths in zip(paced(order), reads, strict=True):
            condition, then, otherwise = clauses[index]
            branches = (self._branch(then, readers), self._branch(otherwise, readers))
            slots = self._slots.get(("rule", index), ())
            agenda.append(CheckedRule(ruleset.rules[index], index, condition, paths, *branches, slots))
        found = (tuple(agenda), conditions, self._slots, tuple(self._diagnostics), readers)
        return Checked(ruleset, self._scope, self._checker, self._places, *found, self._tables)

    def _item(self, key: ItemKey, item: Rule | NamedCondition) -> tuple[Typed | None, Actions, Actions]:
        written = (*item.clauses.values(), getattr(item, "table", None))
        checker, item = self._checker, self._scope.terms.expanded(item)
        checker.questions_quotients = any(id(each) in self._typed for each in written)
        if not self._scope.has_working_memory and isinstance(item, Rule) and item.slots:
            self._report_item(key, item, "slot", "`for` names facts in working memory, which only inference mode has.")
        if isinstance(checker, InferenceChecker):
            for problem in checker.begin(item):
                self._report_item(key, item, "slot", problem)
        if isinstance(item, Rule) and item.table:
            condition, then = self._table(key, item, item.table)
            otherwise: Actions = ()
        else:
            clauses = item.clauses
            condition = self._condition(key, item.condition)
            then = self._actions(key, "then", clauses.get("then", Clause()))
            otherwise = self._actions(key, "else", clauses.get("else", Clause()))
        if isinstance(checker, InferenceChecker):
            self._slots[key] = slots = tuple(checker.slots)
            if condition is not None and (warning := unrelated_selectors(slots, condition)):
                self._report_item(key, item, "unrelated-selectors", warning, "warning")
        checker.questions_quotients = False
        return condition, then, otherwise

    def _table(self, key: ItemKey, rule: Rule, table: DecisionTable) -> tuple[Typed | None, Actions]:
        def report(refusal: SemanticError, cell: tuple[int, int], severity: Severity = "error") -> None:
            place, span = self._places.of_cell(rule, cell, refusal.node)
            self._diagnostics.append(Diagnostic(refusal.code, refusal.message, place, severity, key, span, cell=cell))

        faults_before = len(self._diagnostics)
        checked = self._tables[key[1]] = check_table(self._checker, table, report)
        if len(self._diagnostics) > faults_before:
            return None, ()
        for doubt, cell in lint_cells(checked):
            report(doubt, cell, "warning")
        condition, action = table_clauses(checked, rule.name)
        self._sound += [(key, "if", (condition,)), (key, "then", (action,))]
        return condition, (action,)

    def _reads(self, index: int, condition: Typed | None) -> Paths:
        arrivals = (arrival_path(each.type) for each in self._slots.get(("rule", index), ()))
        return () if condition is None else (*self._usage.of(condition).reads, *arrivals)

    def _branch(self, actions: Actions, readers: Readers) -> Branch:
        writes = self._usage.of_all(filter(_COUNTS_AS_A_WRITE[self._ruleset.mode], actions)).writes
        wakes = 0
        for path in writes:
            wakes |= readers.woken_by(path)
        if wakes and isinstance(table := actions[0], ApplyRows):
            # A blank cell writes nothing, and so wakes nothing.
            by_rows = tuple((each.column.filled, self._branch(each.actions, readers).wakes) for each in table.columns)
            if any(woken and rows.bit_count() < table.table.row_count for rows, woken in by_rows):
                return Branch(actions, writes, wakes, by_rows)
        return Branch(actions, writes, wakes)

    def _check_names(self, kind: Literal["rule", "condition"], items: Sequence[Rule | NamedCondition]) -> None:
        counts = Counter(each.name for each in items)
        for index, each in enumerate(items):
            if not each.name or counts[each.name] > 1:
                problem = f"Another {kind} has this name." if each.name else f"This {kind} has no name."
                self._report_item((kind, index), each, "name", f"{problem} Give it its own.")

    def _condition(self, item: ItemKey, clause: Clause) -> Typed | None:
        node = clause.nodes[0] if clause.nodes else syntax.Opaque("condition", "")
        try:
            condition = self._checker.condition(node)
        except SemanticError as refusal:
            self._report(item, "if", refusal.node, refusal.code, refusal.message)
            return None
        self._sound.append((item, "if", (condition,)))
        return condition

    def _actions(self, item: ItemKey, part: Part, clause: Clause) -> Actions:
        actions: list[Typed] = []
        for node in clause.nodes:
            try:
                if actions and isinstance(actions[-1], Halt):
                    raise SemanticError(node, "after-halt", "Nothing after Halt can run. Move Halt to the end.")
                actions.append(self._checker.action(node))
            except SemanticError as refusal:
                self._report(item, part, refusal.node, refusal.code, refusal.message)
        self._sound.append((item, part, actions))
        return tuple(actions)

    def _report_doubts(self) -> None:
        """Doubts are rare, so all clauses are searched in one go before any is searched alone."""
        if any(lints(self._scope, (node for _, _, nodes in self._sound for node in nodes))):
            asked: set[str] = set()
            for item, part, nodes in self._sound:
                for doubt in lints(self._scope, reversed(nodes)):
                    if doubt.code != "host-needed" or doubt.message not in asked:
                        self._report(item, part, doubt.node, doubt.code, doubt.message, doubt.member)
                    asked.add(doubt.message)

    def _report_slips(self) -> None:
        if any(each.is_open for each in (self._scope.root, *self._scope.named_types)):
            for index, doubt in misspelt_members([nodes for _, _, nodes in self._sound]):
                self._report(*self._sound[index][:2], doubt.node, doubt.code, doubt.message)

    def _report(self, item: ItemKey, part: Part, node: Node, code: str, message: str, member: Paths = ()) -> None:
        kind, index = item
        owner = self._ruleset.rules[index] if kind == "rule" else self._ruleset.conditions[index]
        place, span = self._places.of(owner, part, node)
        severity: Severity = "warning" if code in WARNING_CODES else "error"
        cell = node.span.cell if isinstance(node.span, MarkedSpan) else None
        self._diagnostics.append(Diagnostic(code, message, place, severity, item, span, member, cell))

    def _report_item(
        self, key: ItemKey, item: Rule | NamedCondition, code: str, message: str, severity: Severity = "error"
    ) -> None:
        self._diagnostics.append(Diagnostic(code, message, Place(self._file, item.line, rule=item.name), severity, key))

    def _report_declaration(self, item: Item, message: str, code: str = "declaration") -> None:
        self._diagnostics.append(Diagnostic(code, message, Place(self._file, item.line)))
