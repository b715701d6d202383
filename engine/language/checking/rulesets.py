"""Checks a whole ruleset: its types, its clauses, and which rule wakes which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_
from typing import Literal

from engine.background import paced
from engine.language import typed
from engine.language.checking.expressions import ExpressionChecker
from engine.language.checking.formulas import check_shape, formula_faults
from engine.language.checking.functions import FunctionChecker
from engine.language.checking.inference import InferenceChecker
from engine.language.checking.lints import (
    WARNING_CODES,
    Lint,
    grouped_digits,
    lints,
    misspelt_members,
    unrelated_selectors,
)
from engine.language.checking.messages import SourceMap
from engine.language.checking.periods import PERIOD, check_period, within_period
from engine.language.checking.tables import check_table, lint_cells, miss_actions, table_clauses
from engine.language.checking.terms import check_argument, check_definitions
from engine.language.deduction.solver import class_offering, deduce_types
from engine.language.dependencies import Paths, Readers, UsageFinder, arrival_path, positions_in, shown
from engine.language.display_formats import apply_formats
from engine.language.ordering import firing_order
from engine.language.periods import is_dated
from engine.language.queries import every_node, find_all
from engine.language.scope import TypeScope
from engine.language.type_traversal import is_unsettled
from engine.language.typed import Actions, CheckedTable, SemanticError, Typed
from engine.model import syntax
from engine.model.documents import Clause, Item, ItemKey, Mode, NamedCondition, Rule, RuleSet
from engine.model.errors import Diagnostic, Part, Place, Severity
from engine.model.syntax import MarkedSpan, Node
from engine.model.tables import DecisionTable
from engine.model.types import FactType, Schema, Type, lineage

_COUNTS_AS_A_WRITE: dict[Mode, Callable[[Typed], bool]] = {
    "chaining": lambda action: True,
    "explicit": lambda action: isinstance(action, typed.Update),
    "sequential": lambda action: False,
    "inference": lambda action: isinstance(action, typed.Control),
}


@dataclass(frozen=True, slots=True)
class Branch:
    """A rule's Then or Else. `writes` are those that count in its mode, and `wakes` has a bit for each position."""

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
        return bool(self.actions) and isinstance(self.actions[-1], typed.Halt)


@dataclass(frozen=True, slots=True)
class CheckedRule:
    """An active rule's typed trees, with what it reads and wakes. A condition that has a fault is None."""

    rule: Rule
    index: int  # in the ruleset
    condition: Typed | None
    reads: Paths
    then: Branch
    otherwise: Branch
    slots: tuple[typed.Variable, ...] = ()  # in inference mode
    period: Typed | None = None  # the first operand of the condition, which must hold for the Else too

    @property
    def own_condition(self) -> Typed | None:
        """The condition without the period."""
        return (
            self.condition.operands[1] if self.period and isinstance(self.condition, typed.Logical) else self.condition
        )

    @property
    def actions(self) -> Actions:
        """Those of Then, and those of Else."""
        return self.then.actions + self.otherwise.actions

    @property
    def nodes(self) -> Actions:
        """The condition, unless it has a fault, and the actions."""
        return self.actions if self.condition is None else (self.condition, *self.actions)

    def may_wake(self, own_position: int) -> int:
        """The positions that either branch wakes. A rule that fires at most once cannot wake itself."""
        return (self.then.wakes | self.otherwise.wakes) & ~(self.rule.once << own_position)

    def branch(self, result: bool) -> Branch:
        return self.then if result else self.otherwise


@dataclass(eq=False)
class Checked:
    """A checked ruleset: its types, typed trees and diagnostics.

    `agenda` has the active rules in firing order; a rule's place there is its *position*.
    """

    ruleset: RuleSet
    scope: TypeScope
    checker: ExpressionChecker
    places: SourceMap
    agenda: tuple[CheckedRule, ...]
    conditions: tuple[Typed | None, ...]
    slots: Mapping[ItemKey, tuple[typed.Variable, ...]]
    diagnostics: tuple[Diagnostic, ...]
    readers: Readers = field(repr=False)
    tables: Mapping[int, CheckedTable] = field(default_factory=dict)  # by rule index, inactive and faulty ones too
    periods: Mapping[int, Typed] = field(default_factory=dict)  # likewise, but only sound ones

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
        calls = find_all(typed.RunOther, self.nodes if self.scope.has_working_memory else ())
        return [*dict.fromkeys(each.name for each in calls)]

    @cached_property
    def fact_types(self) -> dict[str, FactType]:
        """What working memory can hold: the facts that are declared in full, and any others that a rule uses."""
        used = {slot.type for slots in self.slots.values() for slot in slots}
        for node in every_node(self.nodes):
            if isinstance(node, typed.Aggregate) and node.items is None:
                used.add(node.variable.type)
            elif isinstance(node, typed.Control) and node.fact is not None:
                used.add(node.fact.type)
        facts = (each for each in self.scope.named_types if isinstance(each, FactType))
        return {
            each.name: each
            for each in facts
            if not (each.is_open or each.python_class or each.assembly) or used.intersection(lineage(each))
        }

    def slots_of(self, rule_index: int) -> tuple[tuple[str, Type], ...]:
        """The name and the type of each of a rule's slots."""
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
        writes = writer.then.writes + writer.otherwise.writes
        return {self.agenda[each].index: self.through(writes, each) for each in positions_in(writer.may_wake(position))}

    def woken_by(self, rule_index: int) -> dict[int, tuple[str, ...]]:
        """The rules that wake this one, by index, each with the members through which."""
        if rule_index not in self._by_index:
            return {}
        position = self._by_index[rule_index][0]
        writers = (each for own, each in enumerate(self.agenda) if each.may_wake(own) >> position & 1)
        return {each.index: self.through(each.then.writes + each.otherwise.writes, position) for each in writers}

    def through(self, writes: Paths, position: int) -> tuple[str, ...]:
        """Which of these writes wake the rule at that position."""
        return tuple(dict.fromkeys(shown(each) for each in writes if self.readers.woken_by(each) >> position & 1))


def check(ruleset: RuleSet, schema: Schema | None = None, file: str = "", in_edit: Container[int] = ()) -> Checked:
    """Checks a ruleset. It never raises: faults are diagnostics, and a rule that has one leaves the others sound.

    `in_edit` has the ids of clauses and tables that are being written. Even under `arithmetic wf`, their author must
    say whether a quotient of whole numbers keeps its remainder.
    """
    checked = _RuleSetChecker(ruleset, schema, file, in_edit).check()
    if schema is None or schema.root is not None or not is_unsettled(checked.root):
        return checked
    # Nothing names the root's type, but a host's class may have the methods that the rules call on it.
    root = class_offering(schema, checked.root.methods.keys())
    return checked if root is None else check(ruleset, replace(schema, root=root), file, in_edit)


def new_checker(scope: TypeScope) -> ExpressionChecker:
    """A checker of single conditions and actions, for the scope's mode."""
    return (InferenceChecker if scope.has_working_memory else ExpressionChecker)(
        scope, check_argument, FunctionChecker()
    )


class _RuleSetChecker:
    """One check of a ruleset, which gathers its diagnostics."""

    def __init__(self, ruleset: RuleSet, schema: Schema | None, file: str, in_edit: Container[int]) -> None:
        self._in_edit = in_edit
        self._ruleset = ruleset
        self._file = file
        self._places = SourceMap(ruleset, file)
        self._diagnostics: list[Diagnostic] = []
        self._scope = TypeScope(ruleset, schema, self._report_declaration)
        deduce_types(self._scope, ruleset.clause_owners)
        for line, fault in apply_formats(self._scope, ruleset).values():
            self._diagnostics.append(Diagnostic("display-format", fault, Place(file, line.line), "warning"))
        self._checker = new_checker(self._scope)
        self._slots: dict[ItemKey, tuple[typed.Variable, ...]] = {}
        self._tables: dict[int, CheckedTable] = {}
        self._periods: dict[int, Typed] = {}
        self._usage = UsageFinder()
        self._sound: list[tuple[ItemKey, Part, Sequence[Typed]]] = []  # the clauses, less their faulty parts

    def check(self) -> Checked:
        ruleset = self._ruleset
        for each in ruleset.unread:
            self._report_declaration(each, each.message, "unread")
        for use in self._scope.terms.missing:
            name = f'"{use.name}" {use.version}'.rstrip()
            problem = f"The vocabulary {name} is not in this file, in a file named after it, or in the repository."
            self._report_declaration(ruleset, f"{problem} Add it, or stop using it.", "vocabulary")
        self._diagnostics += check_definitions(new_checker(self._scope), ruleset, self._places)
        self._check_names("rule", ruleset.rules)
        self._check_names("condition", ruleset.conditions)
        conditions = tuple(self._item(("condition", i), each)[0] for i, each in enumerate(ruleset.conditions))
        clauses = [self._item(("rule", index), rule) for index, rule in enumerate(paced(ruleset.rules))]
        self._report_lints()
        self._report_misspellings()
        self._report_grouped_digits()
        order = [index for index in firing_order(ruleset.rules, ruleset.mode) if ruleset.rules[index].active]
        self._check_formulas({index: clauses[index][1] for index in sorted(order) if ruleset.rules[index].is_formula})
        reads = [self._reads(index, *clauses[index][:2]) for index in paced(order)]
        readers = Readers(reads)
        agenda = []
        for index, paths in zip(paced(order), reads, strict=True):
            condition, then, otherwise = clauses[index]
            branches = (self._branch(then, readers), self._branch(otherwise, readers))
            slots = self._slots.get(("rule", index), ())
            agenda.append(
                CheckedRule(ruleset.rules[index], index, condition, paths, *branches, slots, self._periods.get(index))
            )
        found = (tuple(agenda), conditions, self._slots, tuple(self._diagnostics), readers)
        return Checked(ruleset, self._scope, self._checker, self._places, *found, self._tables, self._periods)

    def _item(self, key: ItemKey, item: Rule | NamedCondition) -> tuple[Typed | None, Actions, Actions]:
        written = (*item.clauses.values(), getattr(item, "table", None))
        checker, item = self._checker, self._scope.terms.expanded(item)
        checker.questions_quotients = any(id(each) in self._in_edit for each in written)
        if not self._scope.has_working_memory and isinstance(item, Rule) and item.slots:
            self._report_item(key, item, "slot", "`for` names facts in working memory, which only inference mode has.")
        if isinstance(checker, InferenceChecker):
            for problem in checker.begin(item):
                self._report_item(key, item, "slot", problem)
        if isinstance(item, Rule) and item.table:
            condition, then, otherwise = self._table(key, item, item.table)
        elif isinstance(item, Rule) and item.is_formula:
            condition, then, otherwise = self._condition(key, item.condition), self._formula(key, item.then), ()
        else:
            clauses = item.clauses
            condition = self._condition(key, item.condition)
            then = self._actions(key, "then", clauses.get("then", Clause()))
            otherwise = self._actions(key, "else", clauses.get("else", Clause()))
        if isinstance(item, Rule) and is_dated(item):
            condition = self._dated(key, item, condition)
        if isinstance(checker, InferenceChecker):
            self._slots[key] = slots = tuple(checker.slots)
            if condition is not None and (warning := unrelated_selectors(slots, condition)):
                self._report_item(key, item, "unrelated-selectors", warning, "warning")
        checker.questions_quotients = False
        return condition, then, otherwise

    def _table(self, key: ItemKey, rule: Rule, table: DecisionTable) -> tuple[Typed | None, Actions, Actions]:
        def report(problem: SemanticError | Lint, cell: tuple[int, int], severity: Severity = "error") -> None:
            place, span = self._places.of_cell(rule, cell, problem.node)
            self._diagnostics.append(Diagnostic(problem.code, problem.message, place, severity, key, span, cell=cell))

        faults_before = len(self._diagnostics)
        checked = self._tables[key[1]] = check_table(self._checker, table, report)
        if len(self._diagnostics) > faults_before:
            return None, (), ()
        for lint, cell in lint_cells(checked, table):
            report(lint, cell, "warning")
        condition, action = table_clauses(checked, rule.name)
        self._sound += [(key, "if", (condition,)), (key, "then", (action,))]
        return condition, (action,), miss_actions(checked, rule.name)

    def _dated(self, key: ItemKey, rule: Rule, condition: Typed | None) -> Typed | None:
        try:
            period = check_period(self._checker, rule, self._ruleset.dated_by)
            condition = condition and within_period(period, condition)
        except SemanticError as error:
            place = Place(self._file, rule.line, rule=rule.name, excerpt=f"effective {rule.effective}")
            self._diagnostics.append(Diagnostic(PERIOD, error.message, place, item=key))
            return None
        self._periods[key[1]] = period
        return condition

    def _formula(self, key: ItemKey, clause: Clause) -> Actions:
        try:
            check_shape(clause)
        except SemanticError as error:
            self._report(key, "then", error.node, error.code, error.message)
            return ()
        return self._actions(key, "then", clause)

    def _check_formulas(self, actions: Mapping[int, Actions]) -> None:
        rules, indexes = self._ruleset.rules, [*actions]
        for at, code, message in formula_faults([(rules[i], self._usage.of_all(actions[i])) for i in indexes]):
            self._report(("rule", indexes[at]), "then", actions[indexes[at]][0].source, code, message)

    def _reads(self, index: int, condition: Typed | None, then: Actions) -> Paths:
        """What wakes a rule. On one root fact, a formula also follows all that its value reads."""
        if condition is not None and self._ruleset.rules[index].is_formula and not self._scope.has_working_memory:
            return self._usage.of_all((condition, *then)).reads
        arrivals = (arrival_path(each.type) for each in self._slots.get(("rule", index), ()))
        return () if condition is None else (*self._usage.of(condition).reads, *arrivals)

    def _branch(self, actions: Actions, readers: Readers) -> Branch:
        writes = self._usage.of_all(filter(_COUNTS_AS_A_WRITE[self._ruleset.mode], actions)).writes
        wakes = reduce(or_, map(readers.woken_by, writes), 0)
        if wakes and isinstance(table := actions[0], typed.ApplyRows):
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
        except SemanticError as error:
            self._report(item, "if", error.node, error.code, error.message)
            return None
        self._sound.append((item, "if", (condition,)))
        return condition

    def _actions(self, item: ItemKey, part: Part, clause: Clause) -> Actions:
        actions: list[Typed] = []
        for node in clause.nodes:
            try:
                if actions and isinstance(actions[-1], typed.Halt):
                    raise SemanticError(node, "after-halt", "Nothing after Halt can run. Move Halt to the end.")
                actions.append(self._checker.action(node))
            except SemanticError as error:
                self._report(item, part, error.node, error.code, error.message)
        self._sound.append((item, part, actions))
        return tuple(actions)

    def _report_lints(self) -> None:
        """Reports the lints. They are rare, so all clauses are searched in one go before any is alone."""
        if any(lints(self._scope, (node for _, _, nodes in self._sound for node in nodes))):
            asked: set[str] = set()
            for item, part, nodes in self._sound:
                for lint in lints(self._scope, reversed(nodes)):
                    if lint.code != "host-needed" or lint.message not in asked:
                        self._report(item, part, lint.node, lint.code, lint.message, lint.member)
                    asked.add(lint.message)

    def _report_grouped_digits(self) -> None:
        for (kind, index), part, _ in self._sound:
            owner = self._ruleset.rules[index] if kind == "rule" else self._ruleset.conditions[index]
            for lint in grouped_digits(owner.clauses.get(part, Clause()).text or ""):
                self._report((kind, index), part, lint.node, lint.code, lint.message)
                self._diagnostics[-1] = replace(self._diagnostics[-1], replacement=lint.replacement)

    def _report_misspellings(self) -> None:
        if any(each.is_open for each in (self._scope.root, *self._scope.named_types)):
            for index, lint in misspelt_members([nodes for _, _, nodes in self._sound]):
                self._report(*self._sound[index][:2], lint.node, lint.code, lint.message)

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
