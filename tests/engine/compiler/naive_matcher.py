"""Inference mode written as plainly as it can be: no index, no sharing, and nothing put off.

Rules are small data structures that also print as rule text.
"""

import operator
from dataclasses import dataclass
from itertools import product

TYPES = {"A": {"A"}, "B": {"B"}, "C": {"C", "B"}}  # each with the types that its facts have
FIELDS = ("x", "y")
DECLARATIONS = "fact A\n    x: int\n    y: int\nfact B\n    x: int\n    y: int\nfact C extends B\n"
SYMBOLS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt}


@dataclass(frozen=True)
class Compare:
    """Each side is a number or a pair of a variable and a field. `plus` is added to the right side."""

    left: tuple
    symbol: str
    right: object
    plus: int = 0

    def __str__(self):
        return f"{term(self.left)} {self.symbol} {term(self.right)}" + (f" + {self.plus}" if self.plus else "")

    def reads(self):
        return {each for each in (self.left, self.right) if isinstance(each, tuple)}

    def holds(self, values):
        return SYMBOLS[self.symbol](value_of(self.left, values), value_of(self.right, values) + self.plus)


@dataclass(frozen=True)
class Either:
    first: Compare
    second: Compare

    def __str__(self):
        return f"({self.first} or {self.second})"

    def reads(self):
        return self.first.reads() | self.second.reads()


@dataclass(frozen=True)
class Aggregate:
    form: str
    type: str
    where: tuple

    def __str__(self):
        source = f"q: {self.type}" + (" where " + " and ".join(map(str, self.where)) if self.where else "")
        return {
            "none": f"not any({source})",
            "any": f"any({source})",
            "count": f"count({source}) < 2",
            "sum": f"sum(q.y for {source}) < 3",
            "max": f"max(q.y for {source}) == 1",
            "all": f"all(q.y < 2 for {source})",
        }[self.form]

    def reads(self):
        own = {("q", "y")} if self.form in ("sum", "max", "all") else set()
        return own.union(*(each.reads() for each in self.where))

    def holds(self, values, group):
        found = [q["y"] for q in group if all(each.holds(values | {"q": q}) for each in self.where)]
        return {
            "none": not found,
            "any": bool(found),
            "count": len(found) < 2,
            "sum": sum(found) < 3,
            "max": max(found, default=None) == 1,
            "all": all(each < 2 for each in found),
        }[self.form]


@dataclass(frozen=True)
class Spec:
    """Actions are tuples: ("set", (slot, field), term), ("Update", slot, field or None), ("new", type, x, y)…"""

    priority: int
    slots: dict
    tests: tuple
    then: tuple
    otherwise: tuple

    def text(self, name):
        lines = [f'rule "{name}"', f"priority {self.priority}"]
        lines += ["for " + ", ".join(f"{slot}: {type_}" for slot, type_ in self.slots.items())] * bool(self.slots)
        lines.append("if " + (" and ".join(map(str, self.tests)) or "true"))
        for word, actions in (("then", self.then), ("else", self.otherwise)):
            lines += [f"{word} " + "; ".join(map(action_text, actions))] * bool(actions)
        return "\n    ".join(lines) + "\n"

    def reads(self, variable, tests=None):
        return {field for test in tests or self.tests for name, field in test.reads() if name == variable}


def term(each):
    return ".".join(each) if isinstance(each, tuple) else str(each)


def value_of(each, values):
    return values[each[0]][each[1]] if isinstance(each, tuple) else each


def action_text(action):
    match action:
        case ("set", target, value):
            return f"{term(target)} = {term(value)}"
        case ("new", type_, x, y):
            return f"Assert(new {type_}(x: {term(x)}, y: {term(y)}))"
        case ("Update", slot, field):
            return f"Update({slot}{f'.{field}' if field else ''})"
        case (name, *arguments):
            return f"{name}({', '.join(arguments)})"


class TooLong(Exception):
    pass


@dataclass(eq=False)
class Fact:
    type: str
    values: dict
    order: int


@dataclass(eq=False)
class Match:
    joined: list  # each test's result when the facts last came together; None for an aggregate
    holds: bool = False
    is_waiting: bool = False


class NaiveEngine:
    def __init__(self, specs, newest, limit):
        ranked = sorted(enumerate(specs), key=lambda each: -each[1].priority)
        self.productions = [
            (f"R{number}", spec, branch)
            for number, spec in ranked
            for branch in (True, False)
            if (spec.then or not spec.otherwise if branch else spec.otherwise)
        ]
        self.direction, self.limit = -1 if newest else 1, limit
        self.facts, self.count = [], 0
        self.seen = {}  # a fact's values when a production's slot, or aggregate, was last told of it
        self.matches = {(p, ()): self.join(p, ()) for p, (_, spec, _) in enumerate(self.productions) if not spec.slots}

    def add(self, type_, values):
        self.count += 1
        self.facts.append(fact := Fact(type_, values, self.count))
        self.tell(fact, lambda reads: True)
        return fact

    def update(self, fact, field):
        if fact in self.facts:
            self.tell(fact, lambda reads: field in reads if field else bool(reads))

    def retract(self, fact):
        self.facts = [each for each in self.facts if each is not fact]
        self.matches = {key: match for key, match in self.matches.items() if fact not in key[1]}

    def tell(self, fact, concerns):
        for p, (_, spec, _) in enumerate(self.productions):
            for test in spec.tests:
                if isinstance(test, Aggregate) and concerns(spec.reads("q", [test])):
                    self.seen[p, test, fact] = dict(fact.values)
            told = [slot for slot in spec.slots if concerns(spec.reads(slot))]
            self.seen |= {(p, slot, fact): dict(fact.values) for slot in told}
            for facts in product(*map(self.of_type, spec.slots.values())):
                if any(each is fact and slot in told for slot, each in zip(spec.slots, facts, strict=True)):
                    self.matches[p, facts] = self.join(p, facts)

    def of_type(self, type_):
        return [each for each in self.facts if type_ in TYPES[each.type]]

    def remembered(self, p, facts):
        return {slot: self.seen[p, slot, each] for slot, each in zip(self.productions[p][1].slots, facts, strict=True)}

    def join(self, p, facts):
        """A test of one fact is as it was when that fact was last told of. A test of two reads them now."""
        spec = self.productions[p][1]
        now = {slot: each.values for slot, each in zip(spec.slots, facts, strict=True)}

        def result(test):
            if isinstance(test, Either):
                return result(test.first) or result(test.second)
            return test.holds(now if len({name for name, _ in test.reads()}) > 1 else self.remembered(p, facts))

        return Match([None if isinstance(each, Aggregate) else result(each) for each in spec.tests])

    def settle(self):
        for (p, facts), match in self.matches.items():
            _, spec, branch = self.productions[p]
            results = (
                test.holds(self.remembered(p, facts), [self.seen[p, test, q] for q in self.of_type(test.type)])
                if joined is None
                else joined
                for test, joined in zip(spec.tests, match.joined, strict=True)
            )
            if (holds := all(results) == branch) != match.holds:
                match.holds = match.is_waiting = holds

    def fire(self):
        """Gives the firings and whether one halted."""
        firings = []
        while True:
            self.settle()
            waiting = [key for key, match in self.matches.items() if match.is_waiting]
            if not waiting:
                return firings, False
            if len(firings) == self.limit or len(self.facts) > 16:
                raise TooLong
            p, facts = min(waiting, key=lambda key: (key[0], [each.order * self.direction for each in key[1]]))
            self.matches[p, facts].is_waiting = False
            name, spec, branch = self.productions[p]
            firings.append((name, branch))
            actions = spec.then if branch else spec.otherwise
            self.act(actions, dict(zip(spec.slots, facts, strict=True)), spec.slots)
            if ("Halt", "true") in actions:
                self.clear_agenda()
            self.settle()
            if any(each[0] == "Halt" for each in actions):
                return firings, True

    def clear_agenda(self):
        self.settle()
        for match in self.matches.values():
            match.is_waiting = False

    def act(self, actions, slots, types):
        values = {slot: fact.values for slot, fact in slots.items()}
        for action in sorted(actions, key=lambda each: each[0] != "set"):
            match action:
                case ("set", (slot, field), value):
                    values[slot][field] = value_of(value, values)
                case ("new", type_, x, y):
                    self.add(type_, {"x": value_of(x, values), "y": value_of(y, values)})
                case ("Update", slot, field):
                    self.update(self.current(slots[slot]), field)
                case ("Retract", slot):
                    self.retract(self.current(slots[slot]))
                case ("Assert", slot):
                    known = self.current(slots[slot])
                    self.retract(known)
                    self.add(known.type if known else types[slot], values[slot])
                case ("RetractByType", type_):
                    for fact in self.of_type(type_):
                        self.retract(fact)
                case ("Clear",):
                    for fact in self.facts:
                        self.retract(fact)
                    self.clear_agenda()

    def current(self, fact):
        """A fact that was asserted again is the same fact in a new place."""
        return next((each for each in self.facts if each.values is fact.values), None)

    def contents(self):
        return {type_: [each.values for each in self.facts if each.type == type_] for type_ in TYPES}
