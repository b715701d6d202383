"""Splits each rule's condition into slot memories, joins and aggregates."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from types import NoneType

from engine.compiler.inference.network import (
    AggregatePlan,
    AlphaExpression,
    AlphaMemory,
    DeltaJoin,
    IndexLookup,
    JoinStep,
    MemoryAttributes,
    ProductionPlan,
)
from engine.compiler.options import CompilerOptions
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import (
    MEMORY,
    ExpressionShapes,
    Key,
    can_fail,
    declared_writes,
    equated,
    every_node,
    is_logical,
    is_new,
    key_of,
    member_chain,
    negation,
    required_tests,
    written_by,
)
from engine.language.type_traversal import reachable_facts
from engine.language.typed import Actions, AnyHit, Hits, Invoke, RowsPassing, Try, Typed
from engine.model.types import NO_DEFAULT, OBJECT, UNKNOWN, EnumType, FactType, Primitive, Type, lineage, without_null
from engine.runtime.agenda import Production, Watchers


class MemoryEffects:
    """In a session the caller may add, update or retract anything, so nothing is ruled out there."""

    def __init__(self, checked: Checked, *, is_session: bool) -> None:
        # By a member's name, the types on which rules change it: at all, and with no Update to tell the matcher.
        self._assigned: dict[str, set[Type]] = {}
        self._quiet: dict[str, set[Type]] = {}
        self._updated: set[str] = set()  # members that an Update names
        self._is_session = is_session
        self.runs_host_code = False
        self._arriving: set[Type] = {OBJECT} if is_session else set()
        self._leaving: set[Type] = {OBJECT} if is_session else set()
        for rule in checked.agenda:
            for actions in (rule.then.actions, rule.otherwise.actions):
                self._note(actions)

    def may_arrive(self, type_: Type) -> bool:
        """Whether entries of this type can be made once the run is under way."""
        return any(_may_overlap(type_, each) for each in self._arriving)

    def may_leave(self, type_: Type) -> bool:
        return any(_may_overlap(type_, each) for each in self._leaving)

    @property
    def only_adds(self) -> bool:
        return not (self._leaving or self.runs_host_code)

    def updated_among(self, members: frozenset[str]) -> frozenset[str]:
        return members if self._is_session else members & self._updated

    def is_assigned(self, owner: Type, member: str) -> bool:
        return any(_may_be_one(owner, each) for each in self._assigned.get(member, ()))

    def is_quiet(self, field: typed.Field) -> bool:
        """Whether it can change without an Update, so that joins must read it afresh."""
        owners = self._quiet.get(field.member.name, ())
        return field.member.is_computed or any(_may_be_one(field.owner.type, each) for each in owners)

    def _note(self, actions: Actions) -> None:
        controls = [each for each in actions if isinstance(each, typed.Control)]
        for control in controls:
            type_ = OBJECT if control.fact is None else control.fact.type
            if control.member is not None:
                self._updated.add(control.member)
            if control.kind in ("assert", "update"):
                self._arriving.add(type_)
            if not control.kind.startswith("halt") and not (control.kind == "assert" and is_new(control.fact)):
                self._leaving.add(type_)
        for node in every_node(actions):
            if isinstance(target := written_by(node), typed.Field):
                self._assigned.setdefault(target.member.name, set()).add(target.owner.type)
                if not any(_announces(control, target) for control in controls):
                    self._quiet.setdefault(target.member.name, set()).add(target.owner.type)
            if isinstance(node, typed.RunOther):
                self.runs_host_code = True
                self._changed_unseen(
                    {name for fact in reachable_facts(each.type for each in node.facts) for name in fact.members}
                )
            elif isinstance(node, typed.Invoke) and node.callee.is_host:
                self.runs_host_code = True
                self._changed_unseen(declared_writes(node))

    def _changed_unseen(self, names: set[str]) -> None:
        for name in names:
            self._assigned.setdefault(name, set()).add(OBJECT)
            self._quiet.setdefault(name, set()).add(OBJECT)


def _announces(control: typed.Control, target: typed.Field) -> bool:
    chain = member_chain(target)
    return chain is not None and control.fact is chain[0] and control.member in (None, chain[1][0].member.name)


def _may_overlap(first: Type, second: Type) -> bool:
    """Whether a change to a fact of one type can be a change to a fact of the other."""
    if not (isinstance(first, FactType) and isinstance(second, FactType)):
        return True
    if first.document and first.document == second.document:
        return True
    are_classes = all(each.is_open or each.python_class is not None for each in (first, second))
    return are_classes or first in lineage(second) or second in lineage(first)


def _may_be_one(first: Type, second: Type) -> bool:
    """Whether one object can be read as the first type and written as the second.

    A type that is worked out from the rules, as that of `Order.Customer`, may be any other under another name.
    """
    if isinstance(first, FactType) and isinstance(second, FactType) and (first.is_open or second.is_open):
        return True
    return _may_overlap(first, second)


def _take_keys(
    plan: ProductionPlan,
    shapes: ExpressionShapes,
    key: Key,
    tests: Sequence[Typed],
    is_bound: Callable[[frozenset[Key]], bool],
) -> tuple[tuple[int, ...], tuple[Typed, ...], list[Typed]]:
    """The positions in this variable's entries that equalities fix, their values, and the other tests."""
    probes: dict[int, Typed] = {}
    rest = []
    for test in tests:
        for own, other in equated(test) if plan.options.hash_joins else ():
            owner, position = plan.kept.get(own, (None, 0))
            if owner == key and position not in probes and is_bound(shapes.keys(other)) and _is_pure(other):
                probes[position] = other
                break
        else:
            rest.append(test)
    for own, other in plan.worked_keys:
        if not probes and plan.kept[own][0] == key and is_bound(shapes.keys(other)):
            probes[plan.kept[own][1]] = other
    positions = tuple(sorted(probes))
    return positions, tuple(probes[each] for each in positions), rest


def _is_pure(node: Typed) -> bool:
    return not any(isinstance(each, Invoke) and each.callee.is_host for each in every_node([node]))


def _plan_delta_join(
    plan: ProductionPlan,
    shapes: ExpressionShapes,
    cells: MemoryAttributes,
    first: Key | None,
    tests: Sequence[Typed],
    sizes: Mapping[Key, int],
) -> DeltaJoin:
    """Takes next a slot that can be looked up, and among those the one expected to be smallest."""
    bound = set() if first is None else {first}
    waiting = [*tests]

    def decidable() -> tuple[Typed, ...]:
        found = [each for each in waiting if shapes.keys(each) <= bound and not can_fail(each, plan.kept.__contains__)]
        waiting[:] = [each for each in waiting if each not in found]
        return tuple(found)

    first_tests = decidable()
    steps = []
    while others := [slot for slot in plan.memories if slot not in bound]:
        options = {slot: _take_keys(plan, shapes, slot, waiting, bound.issuperset) for slot in others}
        slot = (
            min(others, key=lambda each: (not options[each][0], sizes[each], each))
            if plan.options.join_order
            else others[0]
        )
        positions, probes, waiting[:] = options[slot]
        bound.add(slot)
        memory = plan.memories[slot]
        steps.append(JoinStep(slot, IndexLookup(memory, memory.index(positions, cells), probes), decidable()))
    # A product of unrelated slots can be huge. If it comes in agenda order, only as much as fires is worked out.
    order = [each.slot for each in steps]
    is_in_slot_order = order == sorted(order)
    is_streamed = (
        plan.options.streamed_products
        and is_in_slot_order
        and not plan.is_eager
        and any(not each.lookup.probes for each in steps)
    )
    return DeltaJoin(first, cells.new(list), first_tests, tuple(steps), tuple(waiting), is_in_slot_order, is_streamed)


def _keep_computed_keys(plan: ProductionPlan, shapes: ExpressionShapes, joins: Sequence[Typed]) -> None:
    """No other test may be able to fail, since it would not run on the pairs that a look-up leaves out."""
    risky = [each for each in joins if can_fail(each, plan.kept.__contains__)]
    keyed = {shapes.keys(test) for test in joins for sides in equated(test) if all(map(plan.kept.get, sides))}
    for test in joins if not risky else risky if len(risky) == 1 else ():
        if not (isinstance(test, typed.Operation) and test.symbol == "==" and test.operator.is_native):
            continue
        sides = test.left, test.right
        is_pair = len(shapes.keys(test)) == 2 and shapes.keys(test) not in keyed
        if is_pair and all(len(shapes.keys(each)) == 1 and _depends_only_on_entry(plan, each) for each in sides):
            left, right = (Try(each.type, each.source, each) for each in sides)
            for attempt in (left, right):
                (key,) = shapes.keys(attempt)
                use = AlphaExpression(attempt, plan.rule, is_test=False)
                plan.kept[attempt] = key, plan.memories[key].keep(shapes.shape(attempt, key), use)
            plan.worked_keys += [(left, right), (right, left)]


def _depends_only_on_entry(plan: ProductionPlan, node: Typed) -> bool:
    """A list may change under it, and a library member that is given nothing may be the clock."""
    type_ = without_null(node.type)
    if not isinstance(type_, Primitive | EnumType) or type_ in (OBJECT, UNKNOWN):
        return False
    if node in plan.kept or isinstance(node, typed.Constant):
        return True
    is_library_call = isinstance(node, typed.Invoke) and not node.callee.is_host and bool([*node.parts()])
    is_pure = is_library_call or isinstance(node, typed.Operation | typed.Convert)
    return is_pure and all(_depends_only_on_entry(plan, each) for each in node.parts())


class NetworkPlanner:
    """With events every test and agenda change is reported as it happens, so nothing is put off or left out."""

    def __init__(
        self, checked: Checked, options: CompilerOptions, *, is_session: bool, with_events: bool, with_rows: bool
    ) -> None:
        self.shapes = ExpressionShapes()
        self.cells = MemoryAttributes()
        self.effects = MemoryEffects(checked, is_session=is_session)
        self.plans: list[ProductionPlan] = []
        self._checked = checked
        self._options = options
        self._sees_every_change = not (is_session or self.effects.runs_host_code)
        self._with_events = with_events
        self._with_rows = with_rows  # rules that skip different rows then share no memory
        self._memories: dict[Hashable, AlphaMemory] = {}
        for position, rule in enumerate(checked.agenda):
            if rule.then.actions or not rule.otherwise.actions:
                self._plan(position, rule, True)
            if rule.otherwise.actions:
                self._plan(position, rule, False)
        for bit, plan in enumerate(reversed(self.plans)):
            plan.production.bit = 1 << bit

    @property
    def memories(self) -> list[AlphaMemory]:
        return [*self._memories.values()]

    def _plan(self, position: int, rule: CheckedRule, result: bool) -> None:
        assert rule.condition is not None
        condition = rule.condition if result else negation(rule.condition)
        actions = rule.branch(result).actions
        used = frozenset().union(*map(self.shapes.keys, (condition, *actions)))
        slots = tuple(each for each in rule.slots if each.number in used or each.number < len(rule.rule.slots))
        production = Production(position, (rule.rule.name, result), rule.rule.priority)
        self.plans.append(plan := ProductionPlan(self._options, production, rule.rule, rule.condition, slots, actions))

        tests = [*required_tests(condition)]
        for slot in slots:
            plan.memories[slot.number], tests = self._memory(plan, slot, tests, [condition], rule.condition)
        joins = [each for each in tests if MEMORY not in self.shapes.keys(each)]
        plan.aggregate_tests = tuple(each for each in tests if MEMORY in self.shapes.keys(each))
        for test in tests:
            self._keep_values(plan, test, plan.memories, is_test=True, may_be_live=test in joins)
        if isinstance(condition, AnyHit) and not tests:  # the rows are those that fitted when the fact was matched
            self._keep_values(plan, condition.operand, plan.memories, is_test=False, may_be_live=False)
        plan.carries_hits = isinstance(condition, AnyHit) and bool(joins)
        searches = [*plan.searches.values()]
        for fold in (each for each in every_node(actions) if isinstance(each, typed.Aggregate) and each.items is None):
            self._search_for_action(plan, fold)

        if not self._with_events and self._options.computed_keys and self._options.hash_joins:
            _keep_computed_keys(plan, self.shapes, joins)
        if self._options.reused_values:
            self._reuse_values(plan)
        plan.is_eager = (
            self._with_events
            or not self._options.lazy_joins
            or any(can_fail(each, plan.kept.__contains__) for each in tests)
        )
        if plan.aggregate_tests and not (
            self._options.unwatched_aggregates and self._can_only_turn_false(plan, searches)
        ):
            self._watch(plan, searches)
        self._seed(plan, joins)
        plan.is_in_order = self._options.ordered_agenda and not plan.carries_hits and self._finds_in_order(plan)
        plan.fires_as_found = (
            self._options.fire_as_found and plan.is_in_order and bool(plan.seeds) and not plan.is_eager
        )
        for seed in plan.seeds:
            seed.is_streamed &= not plan.is_in_order
        production.agenda = self.cells.new(NoneType if plan.fires_as_found else deque if plan.is_in_order else list)

    def _memory(
        self,
        plan: ProductionPlan,
        variable: typed.Variable,
        tests: Sequence[Typed],
        scope: Iterable[Typed],
        whole: Typed,
    ) -> tuple[AlphaMemory, list[Typed]]:
        """The memory for the tests that are about this variable alone, and the other tests."""
        key = key_of(variable)
        own = {
            self.shapes.shape(each, key): AlphaExpression(each, plan.rule)
            for each in tests
            if self.shapes.keys(each) == {key}
        }
        nodes = [*every_node(scope)]
        users = [each for each in nodes if any(_is_variable(part, key) for part in each.parts())]
        is_in_condition = bool(users) or not variable.is_slot
        reads: frozenset[str] | None = frozenset(each.member.name for each in users if isinstance(each, typed.Field))
        if not all(map(_reads_only_what_it_names, users)):
            reads = None
        can_lose = self.effects.may_leave(variable.type) or not self._options.append_only_memories
        if not self._with_events:  # slots that no Update could tell apart share a memory
            reads = reads and self.effects.updated_among(reads) if can_lose else None
            is_in_condition &= can_lose
        needs = frozenset(_needed(whole, key) if self._with_rows else ())
        identity = (
            (variable.type, frozenset(own), is_in_condition, reads, needs)
            if self._options.shared_memories
            else object()
        )
        if identity not in self._memories:
            tests_of_own = tuple(own.values())
            self._memories[identity] = AlphaMemory(
                len(self._memories), variable.type, tests_of_own, is_in_condition, reads, can_lose, needs
            )
        return self._memories[identity], [each for each in tests if self.shapes.keys(each) != {key}]

    def _keep_values(
        self, plan: ProductionPlan, node: Typed, memories: dict[Key, AlphaMemory], *, is_test: bool, may_be_live: bool
    ) -> None:
        """Has entries keep whatever a join or an aggregate needs to know about one fact."""
        keys = self.shapes.keys(node)
        key = next(iter(keys)) if len(keys) == 1 else MEMORY
        chain = member_chain(node)
        if key in memories and (is_test or isinstance(node, Hits | RowsPassing) or (chain is not None and chain[1])):
            fields = [] if is_test or chain is None else chain[1]
            is_live = may_be_live and any(map(self.effects.is_quiet, fields))
            if not is_live and not any(each.member.is_optional for each in fields[:-1]):
                plan.kept[node] = (
                    key,
                    memories[key].keep(self.shapes.shape(node, key), AlphaExpression(node, plan.rule, is_test)),
                )
                return
            if is_live:
                return
        if isinstance(node, typed.Aggregate) and node.items is None:
            self._search(plan, node, memories)
            return
        for part in node.parts():
            is_cell = isinstance(node, Hits) and not isinstance(part, RowsPassing)
            is_part_test = is_cell or (is_test and is_logical(node))
            self._keep_values(plan, part, memories, is_test=is_part_test, may_be_live=may_be_live)

    def _search(self, plan: ProductionPlan, fold: typed.Aggregate, outer: dict[Key, AlphaMemory]) -> None:
        key = key_of(fold.variable)
        tests = [*required_tests(fold.where)] if fold.where else []
        memory, tests = self._memory(plan, fold.variable, tests, fold.parts(), fold)
        for part in _per_fact(tests, fold):
            self._keep_values(plan, part, outer | {key: memory}, is_test=part in tests, may_be_live=False)
        self._keep_results(self._look_up(plan, fold, memory, tests), fold)

    def _search_for_action(self, plan: ProductionPlan, fold: typed.Aggregate) -> None:
        """An action sees the facts as they are now, so only members that never change can be looked up."""
        key = key_of(fold.variable)
        memory, _ = self._memory(plan, fold.variable, [], fold.parts(), fold)
        tests = [*required_tests(fold.where)] if fold.where else []
        for side in (side for test in tests for side, _ in equated(test)):
            if isinstance(side, typed.Field) and _is_variable(side.owner, key) and self._never_changes(side):
                plan.kept[side] = (
                    key,
                    memory.keep(self.shapes.shape(side, key), AlphaExpression(side, plan.rule, is_test=False)),
                )
        search = self._look_up(plan, fold, memory, tests)
        if self._sees_every_change and all(map(self._stays_the_same, every_node(_per_fact(search.tests, fold)))):
            self._keep_results(search, fold)

    def _look_up(
        self, plan: ProductionPlan, fold: typed.Aggregate, memory: AlphaMemory, tests: Sequence[Typed]
    ) -> AggregatePlan:
        key = key_of(fold.variable)
        positions, probes, rest = _take_keys(plan, self.shapes, key, tests, lambda keys: not keys & {key, MEMORY})
        asks_only_for_key = fold.function == "any" and fold.value is None and not rest
        index = memory.index(
            positions, self.cells, is_listed=not (asks_only_for_key and self._options.key_only_indexes)
        )
        plan.searches[fold] = AggregatePlan(IndexLookup(memory, index, probes), tuple(rest), asks_only_for_key)
        return plan.searches[fold]

    def _stays_the_same(self, node: Typed) -> bool:
        if isinstance(node, typed.Field):
            return self._never_changes(node) and not getattr(node.owner.type, "selector", "")
        return not isinstance(node, typed.Invoke | typed.Aggregate)

    def _keep_results(self, search: AggregatePlan, fold: typed.Aggregate) -> None:
        """An aggregate that looks at nothing but its own facts is worked out once for each key."""
        parts = _per_fact(search.tests, fold)
        if (
            self._options.aggregate_cache
            and parts
            and all(self.shapes.keys(each) <= {key_of(fold.variable)} for each in parts)
        ):
            search.results = self.cells.new(dict)
            search.lookup.found_in.results.append(search.results)

    def _reuse_values(self, plan: ProductionPlan) -> None:
        """An action need not read a member again that a join has kept, if nothing can have changed it."""
        for node in every_node(plan.actions if self._sees_every_change else ()):
            if isinstance(node, typed.Field) and isinstance(slot := node.owner, typed.Variable) and slot.is_slot:
                memory, shape = plan.memories[slot.number], self.shapes.shape(node, slot.number)
                if shape in memory.values and self._stays_the_same(node):
                    plan.kept[node] = slot.number, memory.keep(shape, AlphaExpression(node, plan.rule))

    def _never_changes(self, field: typed.Field) -> bool:
        return not (field.member.is_computed or self.effects.is_assigned(field.owner.type, field.member.name))

    def _may_test_late(self, plan: ProductionPlan) -> bool:
        return not (self._with_events or any(can_fail(each, plan.kept.__contains__) for each in plan.aggregate_tests))

    def _can_only_turn_false(self, plan: ProductionPlan, searches: Sequence[AggregatePlan]) -> bool:
        """Then it is enough to test the aggregates when a match is found, and again when it fires."""
        types = [each.lookup.memory.type for each in searches]
        if not self._may_test_late(plan) or any(map(self.effects.may_leave, types)):
            return False
        return _are_negations(plan, searches) or not any(map(self.effects.may_arrive, types))

    def _watch(self, plan: ProductionPlan, searches: Sequence[AggregatePlan]) -> None:
        """A match that only the presence of some keys can block need not hear of arrivals: it looks when it fires."""
        is_simple = _are_negations(plan, searches) and all(each.asks_only_for_key for each in searches)
        plan.production.looks_again = self._options.lazy_negation and is_simple and self._may_test_late(plan)
        for memory, index, probes in (each.lookup for each in searches):
            if any(key < 0 for probe in probes for key in self.shapes.keys(probe)):  # inside another aggregate
                index, probes = memory.index((), self.cells, is_listed=False), ()
            if plan.production.looks_again:
                cell = index.blocked = index.blocked or self.cells.new(Watchers)
            else:
                cell = index.watchers = index.watchers or self.cells.new(Watchers)
            plan.watches.append((cell, probes))

    def _seed(self, plan: ProductionPlan, joins: Sequence[Typed]) -> None:
        if len(plan.slots) == 1 and not joins and not plan.aggregate_tests:
            plan.memories[plan.slots[0].number].feeds.append((plan, None))
            return
        sizes = {each.number: self._expected_size(each.type) for each in plan.slots}
        for slot in plan.slots or [None]:
            # Facts that were there from the start are all found from the first slot.
            if (
                slot is None
                or slot is plan.slots[0]
                or self._with_events
                or self.effects.may_arrive(slot.type)
                or not self._options.static_slots
            ):
                seed = _plan_delta_join(plan, self.shapes, self.cells, slot.number if slot else None, joins, sizes)
                plan.seeds.append(seed)
                if slot is not None:
                    plan.memories[slot.number].feeds.append((plan, seed))

    def _finds_in_order(self, plan: ProductionPlan) -> bool:
        """True where facts only ever join the end of the first slot, and are joined to the others slot by slot."""
        can_lose = any(each.can_lose for each in plan.memories.values())
        if self._checked.ruleset.ties_newest or can_lose or plan.watches or not plan.slots or len(plan.seeds) > 1:
            return False
        return all(seed.is_in_slot_order for seed in plan.seeds)

    def _expected_size(self, type_: Type) -> int:
        """From the hints, or else BizTalk's default of 16 instances. Its usual selectivity of 1 says nothing."""
        declarations = [self._checked.scope.declarations.get(each) for each in lineage(type_)]
        instances = next((each.instances for each in declarations if each and each.instances is not None), 16)
        selectivity = next((each.selectivity for each in declarations if each and each.selectivity is not None), 1)
        return instances * (100 if selectivity == 1 else selectivity)


def _per_fact(tests: Sequence[Typed], fold: typed.Aggregate) -> list[Typed]:
    """What an aggregate works out for each fact that it looks at."""
    return [*tests] if fold.value is None else [*tests, fold.value]


def _needed(node: Typed, key: Key) -> Iterator[str]:
    """The members whose null leaves a test neither true nor false. Beside an `or`, such a null is an error."""
    for each in required_tests(node):
        if isinstance(each, typed.Field) and _is_variable(each.owner, key):
            if not (each.member.accepts_null or each.member.is_optional) and each.member.default is NO_DEFAULT:
                yield each.member.name
        elif not isinstance(each, typed.Logical | AnyHit) and not any(map(_is_null, each.parts())):
            for part in each.parts():
                if not (isinstance(each, typed.Not) and isinstance(part, typed.Logical)):
                    yield from _needed(part, key)


def _is_null(node: Typed) -> bool:
    return isinstance(node, typed.Constant) and node.value is None


def _is_variable(node: Typed, key: Key) -> bool:
    return isinstance(node, typed.Variable) and key_of(node) == key


def _reads_only_what_it_names(user: Typed) -> bool:
    """A fact that is compared with another is not read at all, but a method or a property may read any of it."""
    return isinstance(user, typed.Operation) or (isinstance(user, typed.Field) and not user.member.is_computed)


def _are_negations(plan: ProductionPlan, searches: Sequence[AggregatePlan]) -> bool:
    return len(searches) == len(plan.aggregate_tests) and all(map(_is_negation, plan.aggregate_tests))


def _is_negation(test: Typed) -> bool:
    return (
        isinstance(test, typed.Not)
        and isinstance(test.operand, typed.Aggregate)
        and test.operand.function == "any"
        and test.operand.items is None
    )
