"""Plans the network: splits each rule's condition into alpha memories, joins and aggregates."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import NoneType

from engine.compiler.inference.network import (
    AggregatePlan,
    AlphaExpression,
    AlphaMemory,
    DeltaJoin,
    IndexLookup,
    JoinStep,
    NetworkPlan,
    ProductionPlan,
    slots_used,
)
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import (
    MEMORY,
    Key,
    calls_host,
    can_fail,
    certain_parts,
    declared_writes,
    equated,
    every_node,
    find_all,
    is_logical,
    is_new,
    key_of,
    member_chain,
    memory_searches,
    negation,
    required_tests,
    written_by,
)
from engine.language.type_traversal import reachable_facts
from engine.language.typed import Actions, AnyHit, Hits, RowsPassing, Typed
from engine.model.types import NO_DEFAULT, OBJECT, UNKNOWN, EnumType, FactType, Primitive, Type, lineage, without_null
from engine.runtime.agenda import FIRST_VALUE, Production, Watchers


class MemoryEffects:
    """What a ruleset's actions can do to working memory, which decides how much the matcher must keep track of.

    In a session the caller may add, update or retract anything, so nothing is ruled out there.
    """

    def __init__(self, checked: Checked, *, is_session: bool) -> None:
        # By a member's name, the types on which rules change it: at all, and with no Update to tell the matcher.
        self._assigned: dict[str, set[Type]] = {}
        self._unannounced: dict[str, set[Type]] = {}
        self._set_indirectly: set[str] = set()  # members that are set otherwise than by `slot.Member = …`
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

    @property
    def sees_every_change(self) -> bool:
        """Whether only the rules' own assignments can change a fact."""
        return not (self._is_session or self.runs_host_code)

    def updated_among(self, members: frozenset[str]) -> frozenset[str]:
        return members if self._is_session else members & self._updated

    def is_assigned(self, owner: Type, member: str) -> bool:
        return any(_may_be_one(owner, each) for each in self._assigned.get(member, ()))

    def never_changes(self, field: typed.Field) -> bool:
        return not (field.member.is_computed or self.is_assigned(field.owner.type, field.member.name))

    def changes_without_update(self, field: typed.Field) -> bool:
        owners = self._unannounced.get(field.member.name, ())
        return field.member.is_computed or any(_may_be_one(field.owner.type, each) for each in owners)

    def can_follow(self, node: Typed) -> bool:
        """Whether it is a slot's member that changes without an Update, but only where an index can be told."""
        if not (isinstance(node, typed.Field) and isinstance(node.owner, typed.Variable) and node.owner.is_slot):
            return False
        is_hidden = node.member.is_computed or node.member.name in self._set_indirectly or _is_xml(node)
        return self.sees_every_change and not is_hidden and self.changes_without_update(node)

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
                if not (isinstance(node, typed.Store) and isinstance(target.owner, typed.Variable)):
                    self._set_indirectly.add(target.member.name)
                if not any(_announces(control, target) for control in controls):
                    self._unannounced.setdefault(target.member.name, set()).add(target.owner.type)
            if isinstance(node, typed.RunOther):
                self.runs_host_code = True
                facts = reachable_facts(each.type for each in node.facts)
                self._changed_unseen({name for fact in facts for name in fact.members})
            elif isinstance(node, typed.Invoke) and node.callee.is_host:
                self.runs_host_code = True
                self._changed_unseen(declared_writes(node))

    def _changed_unseen(self, names: set[str]) -> None:
        for name in names:
            self._assigned.setdefault(name, set()).add(OBJECT)
            self._unannounced.setdefault(name, set()).add(OBJECT)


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


def plan_network(network: NetworkPlan, effects: MemoryEffects) -> None:
    """Fills in an empty plan. With events, each test and agenda change is told as it happens, so nothing is put off."""
    for position, rule in enumerate(network.checked.agenda):
        if rule.then.actions or not rule.otherwise.actions:
            network.plans.append(_ProductionPlanner(network, effects, position, True).plan())
        if rule.otherwise.actions:
            network.plans.append(_ProductionPlanner(network, effects, position, False).plan())
    for bit, plan in enumerate(reversed(network.plans)):
        plan.production.bit = 1 << bit
    has_xml = any(each.document for each in network.checked.fact_types.values())
    may_grow = network.options.growing_memory and network.options.append_only_memories
    can_lose = any(each.can_lose for each in network.memories.values())
    network.only_grows = may_grow and effects.only_adds and not (network.with_events or has_xml or can_lose)
    network.has_reviews = any(each.watches or (each.is_eager and each.aggregate_tests) for each in network.plans)


class _ProductionPlanner:
    """Plans a rule's Then or its Else, and adds to the network the alpha memories and indexes that it lacks."""

    def __init__(self, network: NetworkPlan, effects: MemoryEffects, position: int, result: bool) -> None:
        self._network, self._effects = network, effects
        self._shapes, self._options, self._with_events = network.shapes, network.options, network.with_events
        rule = network.checked.agenda[position]
        assert rule.condition is not None and rule.own_condition is not None
        self._own = self._condition = rule.own_condition if result else negation(rule.own_condition)
        if rule.period and isinstance(rule.condition, typed.Logical):
            self._condition = replace(rule.condition, operands=(rule.period, self._own))
        production = Production(position, (rule.rule.name, result), rule.rule.priority)
        slots = slots_used(network.shapes, rule, result)
        self._plan = ProductionPlan(production, rule.rule, rule.condition, slots, rule.branch(result).actions)
        self._computed_keys: list[tuple[Typed, Typed]] = []  # each a key, with the probe for it
        self._may_compute_keys = self._options.computed_keys and self._options.hash_joins and not self._with_events

    def plan(self) -> ProductionPlan:
        plan, condition, options = self._plan, self._condition, self._options
        tests = [*required_tests(condition)]
        moving = self._slots_with_moving_keys(tests)
        for slot in plan.slots:
            found = self._alpha_memory(slot, tests, [condition], plan.condition, keys_move=slot.number in moving)
            plan.memories[slot.number], tests = found
        join_tests = [each for each in tests if MEMORY not in self._shapes.keys(each)]
        plan.aggregate_tests = tuple(each for each in tests if MEMORY in self._shapes.keys(each))
        for test in tests:
            self._keep_values(test, plan.memories, is_test=True, may_be_live=test in join_tests)
        if isinstance(own := self._own, AnyHit) and own not in tests:  # the rows that fitted when the fact was matched
            self._keep_values(own.operand, plan.memories, is_test=False, may_be_live=False)
        plan.carries_hits = isinstance(own, AnyHit) and own in join_tests
        tested = [*plan.aggregates.values()]
        for aggregate in memory_searches(plan.actions):
            self._aggregate_in_action(aggregate)

        if self._may_compute_keys:
            self._keep_computed_keys(join_tests)
        if options.reused_values and self._effects.sees_every_change:
            self._reuse_values()
        plan.is_eager = self._with_events or not options.lazy_joins or any(map(plan.can_fail, tests))
        if plan.aggregate_tests and not (options.unwatched_aggregates and self._can_only_turn_false(tested)):
            self._watch(tested)
        self._plan_joins(join_tests)
        self._plan_agenda()
        return plan

    # Alpha memories, and what their entries keep

    def _alpha_memory(
        self,
        variable: typed.Variable,
        tests: Sequence[Typed],
        scope: Iterable[Typed],
        whole: Typed,
        *,
        keys_move: bool = False,
    ) -> tuple[AlphaMemory, list[Typed]]:
        """The memory for the tests that are about this variable alone, and the other tests."""
        key, shapes, memories = key_of(variable), self._shapes, self._network.memories
        own = {shapes.shape(each, key): each for each in tests if shapes.keys(each) == {key}}
        users = [each for each in every_node(scope) if any(_is_variable(part, key) for part in each.parts())]
        is_in_condition = bool(users) or not variable.is_slot
        reads: frozenset[str] | None = frozenset(each.member.name for each in users if isinstance(each, typed.Field))
        if not all(map(_reads_only_what_it_names, users)):
            reads = None
        can_lose = keys_move or self._effects.may_leave(variable.type) or not self._options.append_only_memories
        if not self._with_events:  # slots that no Update could tell apart share a memory
            reads = reads and self._effects.updated_among(reads) if can_lose else None
            is_in_condition &= can_lose
        needs = frozenset(_needed(whole, key) if self._network.with_rows else ())
        sharing = None if self._options.shared_memories else len(memories)
        identity = (variable.type, frozenset(own), is_in_condition, reads, can_lose, needs, sharing)
        if identity not in memories:
            alpha = tuple(AlphaExpression(each, self._plan.rule) for each in own.values())
            memories[identity] = AlphaMemory(
                len(memories), variable.type, alpha, is_in_condition, reads, can_lose, needs
            )
        return memories[identity], [each for each in tests if shapes.keys(each) != {key}]

    def _keep(
        self, node: Typed, key: Key, memory: AlphaMemory, *, is_test: bool = False, follows: Sequence[str] = ()
    ) -> None:
        """Has the memory's entries keep this value of their fact, anew whenever a member that it `follows` is set."""
        shape = (self._shapes.shape(node, key), *follows) if follows else self._shapes.shape(node, key)
        memory.values.setdefault(shape, AlphaExpression(node, self._plan.rule, is_test))
        self._plan.kept[node] = key, (position := FIRST_VALUE + [*memory.values].index(shape))
        for member in follows:
            memory.followed.setdefault(member, set()).add(position)

    def _keep_values(self, node: Typed, memories: dict[Key, AlphaMemory], *, is_test: bool, may_be_live: bool) -> None:
        """Has entries keep whatever a join or an aggregate needs to know about one fact."""
        keys = self._shapes.keys(node)
        key = next(iter(keys)) if len(keys) == 1 else MEMORY
        chain = member_chain(node)
        if key in memories and (is_test or isinstance(node, Hits | RowsPassing) or (chain is not None and chain[1])):
            fields = [] if is_test or chain is None else chain[1]
            if may_be_live and any(map(self._effects.changes_without_update, fields)):
                return  # the join must read it afresh
            if not any(each.member.is_optional for each in fields[:-1]):
                self._keep(node, key, memories[key], is_test=is_test)
                return
        if isinstance(node, typed.Aggregate) and node.items is None:
            self._aggregate_in_condition(node, memories)
            return
        if isinstance(node, typed.Conditional):  # a branch reads its members only if it is taken
            for search in _outermost_searches([node.then, node.otherwise]):
                self._aggregate_in_condition(search, memories)
        for part in certain_parts(node):
            is_cell = isinstance(node, Hits) and not isinstance(part, RowsPassing)
            is_part_test = is_cell or (is_test and is_logical(node))
            self._keep_values(part, memories, is_test=is_part_test, may_be_live=may_be_live)

    def _slots_with_moving_keys(self, tests: Sequence[Typed]) -> set[Key]:
        """The slots whose entries may need a computed key that changes as rules set their members."""
        keys_of, can_follow = self._shapes.keys, self._effects.can_follow
        joining = [each for each in tests if len(keys_of(each)) > 1 and MEMORY not in keys_of(each)]
        equalities = [each for each in joining if _equal_sides(each)]
        is_plain = (
            any(all(member_chain(x) and not can_follow(x) for x in sides) for sides in equated(each))
            for each in equalities
        )
        if not self._may_compute_keys or all(is_plain):
            return set()
        return {key for each in every_node(joining) if can_follow(each) for key in keys_of(each)}

    def _keep_computed_keys(self, tests: Sequence[Typed]) -> None:
        """Prepares a look-up for an equality that plain keys cannot answer, such as `a.Code.Trim() == b.Code`.

        Entries keep each side's value, or a mark if it could not be worked out. The look-up only narrows the search.
        The test still runs on the pairs that it finds, so it fails, and refuses NaN, just where it would have done.
        """
        plan, keys_of = self._plan, self._shapes.keys

        def is_followed(node: Typed) -> bool:
            return self._effects.can_follow(node) and all(plan.memories[key].can_lose for key in keys_of(node))

        keyed = {keys_of(test) for test in tests for sides in equated(test) if all(map(plan.kept.get, sides))}
        for test in tests:
            if len(keys_of(test)) != 2 or keys_of(test) in keyed:
                continue
            first, second = keys_of(test)
            # Tests that can fail wait for all those that cannot.
            beside = tests if plan.can_fail(test) else ()
            attempts = self._attempts(test, first, beside, lambda node: node in plan.kept or is_followed(node))
            if attempts is None or keys_of(attempts[1]) != {second}:
                continue
            fields = [[*find_all(typed.Field, [each])] for each in attempts]
            follows = [sorted({each.member.name for each in own if is_followed(each)}) for own in fields]
            # Working a key out again must not bring in a change that waits for its Update.
            again = (each for own, names in zip(fields, follows, strict=True) if names for each in own)
            if all(is_followed(each) or self._stays_the_same(each) for each in again):
                for key, attempt, names in zip((first, second), attempts, follows, strict=True):
                    self._keep(attempt, key, plan.memories[key], follows=names)
                self._computed_keys += [attempts, attempts[::-1]]

    def _attempts(
        self, test: Typed, key: Key, beside: Sequence[Typed], is_steady: Callable[[Typed], bool]
    ) -> tuple[Typed, Typed] | None:
        """An equality as the computed key of a variable, and the probe for it.

        The tests `beside` it do not run on the pairs that the look-up leaves out. So each part of them that can fail
        must be about one side, whose attempt then fails with it.
        """
        plan, keys_of = self._plan, self._shapes.keys

        def is_one_sided(node: Typed) -> bool:
            return (keys_of(node) == {key} or not keys_of(node) & {key, MEMORY}) and _is_made_of(node, is_steady)

        def risky_parts(nodes: Iterable[Typed]) -> Iterator[Typed]:
            for each in filter(plan.can_fail, nodes):
                yield from [each] if len(keys_of(each)) == 1 and is_one_sided(each) else risky_parts(each.parts())

        sides = sorted(_equal_sides(test), key=lambda each: key not in keys_of(each))
        if [key in keys_of(each) for each in sides] != [True, False] or not all(map(is_one_sided, sides)):
            return None
        guards = [*risky_parts(each for each in beside if each is not test)]
        if any(can_fail(each, lambda node: node in plan.kept or node in guards or node in sides) for each in beside):
            return None
        own, other = (
            typed.Try(
                side.type, side.source, side, tuple(x for x in guards if (key in keys_of(x)) == (side is sides[0]))
            )
            for side in sides
        )
        return own, other

    def _reuse_values(self) -> None:
        """An action need not read a member again that a join has kept, if nothing can have changed it."""
        for node in find_all(typed.Field, self._plan.actions):
            if isinstance(slot := node.owner, typed.Variable) and slot.is_slot:
                memory = self._plan.memories[slot.number]
                if self._shapes.shape(node, slot.number) in memory.values and self._stays_the_same(node):
                    self._keep(node, slot.number, memory)

    def _stays_the_same(self, node: Typed) -> bool:
        if isinstance(node, typed.Field):
            return self._effects.never_changes(node) and not _is_xml(node)
        return not isinstance(node, typed.Invoke | typed.Aggregate)

    # Joins

    def _plan_joins(self, tests: Sequence[Typed]) -> None:
        plan = self._plan
        if not plan.slots:
            plan.joins.append(self._delta_join(None, tests))
        elif len(plan.slots) == 1 and not tests and not plan.aggregate_tests:
            plan.memories[plan.slots[0].number].successors.append((plan, None))
        else:
            needs_all = self._with_events or not self._options.static_slots
            for slot in plan.slots:
                # Facts that were there from the start are all found from the first slot.
                if needs_all or slot is plan.slots[0] or self._effects.may_arrive(slot.type):
                    plan.joins.append(join := self._delta_join(slot.number, tests))
                    plan.memories[slot.number].successors.append((plan, join))

    def _delta_join(self, first: Key | None, tests: Sequence[Typed]) -> DeltaJoin:
        """Orders a join: next comes a slot that can be looked up, and among those the one expected to be smallest."""
        plan, bound, waiting = self._plan, set() if first is None else {first}, [*tests]
        sizes = {each.number: _expected_size(self._network.checked, each.type) for each in plan.slots}

        def decidable() -> tuple[Typed, ...]:
            found = [each for each in waiting if self._shapes.keys(each) <= bound and not plan.can_fail(each)]
            waiting[:] = [each for each in waiting if each not in found]
            return tuple(found)

        first_tests = decidable()
        steps = []
        while others := [slot for slot in plan.memories if slot not in bound]:
            keys = {slot: self._index_key(slot, waiting, bound.issuperset) for slot in others}
            best = min(others, key=lambda each: (not keys[each][0], sizes[each], each))
            bound.add(slot := best if self._options.join_order else others[0])
            positions, probes, waiting[:] = keys[slot]
            lookup = IndexLookup(plan.memories[slot], self._network.index(plan.memories[slot], positions), probes)
            steps.append(JoinStep(slot, lookup, decidable()))
        return DeltaJoin(first, self._network.new_attribute("delta", list), first_tests, tuple(steps), tuple(waiting))

    def _index_key(
        self, key: Key, tests: Sequence[Typed], is_bound: Callable[[frozenset[Key]], bool]
    ) -> tuple[tuple[int, ...], tuple[Typed, ...], list[Typed]]:
        """The positions in this variable's entries that equalities fix, their values, and the other tests."""
        kept, keys_of = self._plan.kept, self._shapes.keys
        probes: dict[int, Typed] = {}
        rest = []
        for test in tests:
            for own, other in equated(test) if self._options.hash_joins else ():
                owner, position = kept.get(own, (None, 0))
                if owner == key and position not in probes and is_bound(keys_of(other)) and _is_pure(other):
                    probes[position] = other
                    break
            else:
                rest.append(test)
        for own, other in self._computed_keys:
            if not probes and kept[own][0] == key and is_bound(keys_of(other)):
                probes[kept[own][1]] = other
        positions = tuple(sorted(probes))
        return positions, tuple(probes[each] for each in positions), rest

    def _plan_agenda(self) -> None:
        """Chooses where matches wait: in a heap, in a queue, or nowhere."""
        plan, options = self._plan, self._options
        plan.is_in_order = options.ordered_agenda and not plan.carries_hits and self._finds_in_order()
        plan.fires_as_found = options.fire_as_found and plan.is_in_order and bool(plan.joins) and not plan.is_eager
        # A product of unrelated slots can be huge. If it comes in agenda order, only as much as fires is worked out.
        if options.streamed_products and not (plan.is_eager or plan.is_in_order):
            for join in plan.joins:
                join.is_streamed = join.is_in_slot_order and any(not each.lookup.probes for each in join.steps)
        streamed = (step.lookup for join in plan.joins if join.is_streamed for step in join.steps)
        for index in (each.found_in for each in streamed if not each.probes):
            if index.in_order is None:  # or each stream would hold a copy
                index.in_order = self._network.new_attribute("sorted", dict)
                index.results.append(index.in_order)
        make = NoneType if plan.fires_as_found else deque if plan.is_in_order else list
        plan.production.agenda = self._network.new_attribute("agenda", make)

    def _finds_in_order(self) -> bool:
        """True where facts only ever join the end of the first slot, and are joined to the others slot by slot."""
        plan, ties_newest = self._plan, self._network.checked.ruleset.ties_newest
        can_lose = any(each.can_lose for each in plan.memories.values())
        if ties_newest or can_lose or plan.watches or not plan.slots or len(plan.joins) > 1:
            return False
        return all(each.is_in_slot_order for each in plan.joins)

    # Aggregates over working memory

    def _aggregate_in_condition(self, node: typed.Aggregate, outer: dict[Key, AlphaMemory]) -> None:
        tests = [*required_tests(node.where)] if node.where else []
        memory, tests = self._alpha_memory(node.variable, tests, node.parts(), node)
        for part in _per_fact(tests, node):
            self._keep_values(part, outer | {key_of(node.variable): memory}, is_test=part in tests, may_be_live=False)
        self._cache_results(self._plan_aggregate(node, memory, tests, self._plan.kept.__contains__), node)

    def _aggregate_in_action(self, node: typed.Aggregate) -> None:
        """An action sees the facts as they are now, so only members that never change can be looked up."""
        key, effects = key_of(node.variable), self._effects
        memory, _ = self._alpha_memory(node.variable, [], node.parts(), node)
        tests = [*required_tests(node.where)] if node.where else []
        for side in (side for test in tests for side, _ in equated(test)):
            if isinstance(side, typed.Field) and _is_variable(side.owner, key) and effects.never_changes(side):
                self._keep(side, key, memory)

        def is_steady(part: Typed) -> bool:
            if not (
                effects.sees_every_change and isinstance(part, typed.Field) and isinstance(part.owner, typed.Variable)
            ):
                return False
            return key_of(part.owner) != key or self._stays_the_same(part)

        aggregate = self._plan_aggregate(node, memory, tests, is_steady)
        if effects.sees_every_change and all(map(self._stays_the_same, every_node(_per_fact(aggregate.tests, node)))):
            self._cache_results(aggregate, node)

    def _plan_aggregate(
        self, node: typed.Aggregate, memory: AlphaMemory, tests: Sequence[Typed], is_steady: Callable[[Typed], bool]
    ) -> AggregatePlan:
        key = key_of(node.variable)
        positions, probes, rest = self._index_key(key, tests, lambda keys: not keys & {key, MEMORY})
        related = (each for each in rest if len(self._shapes.keys(each)) > 1 and self._may_compute_keys and not probes)
        if attempts := next(filter(None, (self._attempts(each, key, rest, is_steady) for each in related)), None):
            self._keep(attempts[0], key, memory)
            positions, probes = (self._plan.kept[attempts[0]][1],), attempts[1:]
            self._network.index(memory, positions).is_computed = True
        asks_only_for_key = node.function == "any" and node.value is None and not rest
        holds_entries = not (asks_only_for_key and self._options.key_only_indexes)
        lookup = IndexLookup(memory, self._network.index(memory, positions, holds_entries=holds_entries), probes)
        self._plan.aggregates[node] = AggregatePlan(lookup, tuple(rest), asks_only_for_key)
        return self._plan.aggregates[node]

    def _cache_results(self, aggregate: AggregatePlan, node: typed.Aggregate) -> None:
        """An aggregate that looks at nothing but its own facts is worked out once for each key."""
        parts, own = _per_fact(aggregate.tests, node), {key_of(node.variable)}
        if self._options.aggregate_cache and parts and all(self._shapes.keys(each) <= own for each in parts):
            aggregate.results = self._network.new_attribute("results", dict)
            aggregate.lookup.found_in.results.append(aggregate.results)

    def _may_test_late(self) -> bool:
        return not (self._with_events or any(map(self._plan.can_fail, self._plan.aggregate_tests)))

    def _can_only_turn_false(self, aggregates: Sequence[AggregatePlan]) -> bool:
        """Whether it is enough to test the aggregates when a match is found, and again when it fires."""
        types = [each.lookup.memory.type for each in aggregates]
        if not self._may_test_late() or any(map(self._effects.may_leave, types)):
            return False
        return _are_negations(self._plan, aggregates) or not any(map(self._effects.may_arrive, types))

    def _watch(self, aggregates: Sequence[AggregatePlan]) -> None:
        """Has matches told when the facts under their aggregates' keys change.

        One that only the presence of some keys can block need not hear of arrivals: it looks again when it fires.
        """
        plan, network = self._plan, self._network
        is_simple = _are_negations(plan, aggregates) and all(each.asks_only_for_key for each in aggregates)
        plan.production.rechecks_negations = self._options.lazy_negation and is_simple and self._may_test_late()
        plan.production.matches_hold_alike = not self._with_events and self._hold_alike(aggregates)
        owner = plan.production if plan.production.matches_hold_alike else None
        for memory, index, probes in (each.lookup for each in aggregates):
            if any(key < 0 for probe in probes for key in self._shapes.keys(probe)):  # inside another aggregate
                index, probes = network.index(memory, (), holds_entries=False), ()
            watchers = index.blocked if plan.production.rechecks_negations else index.watchers
            if owner not in watchers:
                watchers[owner] = network.new_attribute("watchers", Watchers)
            plan.watches.append((watchers[owner], probes))
        plan.production.watchers = plan.watches[0][0] if plan.watches else ""

    def _hold_alike(self, aggregates: Sequence[AggregatePlan]) -> bool:
        """Whether the aggregate tests know nothing of a match but the key that it is filed under."""
        plan = self._plan

        def is_blind(node: Typed) -> bool:
            if isinstance(node, typed.Aggregate) and node in plan.aggregates:
                return all(map(is_blind, _per_fact(plan.aggregates[node].tests, node)))
            if node in plan.kept:
                return plan.kept[node][0] < 0
            return not isinstance(node, typed.Invoke | typed.Field | typed.Variable) and all(
                map(is_blind, node.parts())
            )

        has_one_key = len(aggregates) == 1 or not any(each.lookup.probes for each in aggregates)
        return has_one_key and all(map(is_blind, plan.aggregate_tests))


def _expected_size(checked: Checked, type_: Type) -> int:
    """From the hints, or else BizTalk's default of 16 instances. Its usual selectivity of 1 says nothing."""
    declarations = [checked.scope.declarations.get(each) for each in lineage(type_)]
    instances = next((each.instances for each in declarations if each and each.instances is not None), 16)
    selectivity = next((each.selectivity for each in declarations if each and each.selectivity is not None), 1)
    return instances * (100 if selectivity == 1 else selectivity)


def _is_pure(node: Typed) -> bool:
    return not any(map(calls_host, every_node([node])))


def _is_xml(field: typed.Field) -> bool:
    """Whether it is a node's, which another fact may set under another name."""
    return bool(getattr(field.owner.type, "selector", ""))


def _equal_sides(test: Typed) -> tuple[Typed, ...]:
    is_equality = isinstance(test, typed.Operation) and test.symbol == "==" and test.operator.is_native
    return (*test.parts(),) if is_equality else ()


def _is_made_of(node: Typed, is_steady: Callable[[Typed], bool]) -> bool:
    """Whether it follows from steady parts. A list may change, and a call without arguments may be the clock."""
    type_ = without_null(node.type)
    if not isinstance(type_, Primitive | EnumType) or type_ in (OBJECT, UNKNOWN):
        return False
    if is_steady(node) or isinstance(node, typed.Constant):
        return True
    is_library_call = isinstance(node, typed.Invoke) and not node.callee.is_host and bool([*node.parts()])
    is_pure = is_library_call or isinstance(node, typed.Operation | typed.Convert)
    return is_pure and all(_is_made_of(each, is_steady) for each in node.parts())


def _outermost_searches(nodes: Iterable[Typed]) -> Iterator[typed.Aggregate]:
    for each in nodes:
        if isinstance(each, typed.Aggregate) and each.items is None:
            yield each
        else:
            yield from _outermost_searches(each.parts())


def _per_fact(tests: Sequence[Typed], aggregate: typed.Aggregate) -> list[Typed]:
    """What an aggregate works out for each fact that it looks at."""
    return [*tests] if aggregate.value is None else [*tests, aggregate.value]


def _needed(node: Typed, key: Key) -> Iterator[str]:
    """The members whose null leaves a test neither true nor false. Beside an `or`, such a null is an error."""
    for each in required_tests(node):
        if isinstance(each, typed.Field) and _is_variable(each.owner, key):
            if not (each.member.accepts_null or each.member.is_optional) and each.member.default is NO_DEFAULT:
                yield each.member.name
        elif not isinstance(each, typed.Logical | AnyHit) and not any(map(_is_null, each.parts())):
            for part in certain_parts(each):
                if not (isinstance(each, typed.Not) and isinstance(part, typed.Logical)):
                    yield from _needed(part, key)


def _is_null(node: Typed) -> bool:
    return isinstance(node, typed.Constant) and node.value is None


def _is_variable(node: Typed, key: Key) -> bool:
    return isinstance(node, typed.Variable) and key_of(node) == key


def _reads_only_what_it_names(user: Typed) -> bool:
    """False for a method or a property, which may read any of a fact. A comparison of facts reads nothing."""
    return isinstance(user, typed.Operation) or (isinstance(user, typed.Field) and not user.member.is_computed)


def _are_negations(plan: ProductionPlan, aggregates: Sequence[AggregatePlan]) -> bool:
    return len(aggregates) == len(plan.aggregate_tests) and all(map(_is_negation, plan.aggregate_tests))


def _is_negation(test: Typed) -> bool:
    match test:
        case typed.Not(operand=typed.Aggregate(function="any", items=None)):
            return True
    return False
