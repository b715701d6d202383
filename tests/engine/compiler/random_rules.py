"""Makes random rulesets for inference mode."""

import random

from tests.engine.compiler.naive_matcher import (
    DECLARATIONS,
    FIELDS,
    SYMBOLS,
    TYPES,
    Aggregate,
    Compare,
    Either,
    NaiveEngine,
    Spec,
)
from tests.support import load

LIMIT = 40
FLAVOURS = {
    "only asserts": {"new"},
    "without Update": {"new", "set"},
    "with Update": {"new", "set", "Update", "Retract"},
    "negation": {"new", "none"},
    "negation by keys": {"new", "none", "keys"},
    "blockers that leave": {"new", "Update", "Retract", "Assert", "none", "keys", "rare"},
    "aggregates": {"new", "set", "Update", "Retract", "none", "aggregate"},
    "everything": {"new", "set", "Update", "Retract", "Assert", "none", "aggregate", "else", "rare"},
}


class Maker(random.Random):
    def field(self, variables):
        return self.choice(list(variables)), self.choice(FIELDS)

    def term(self, variables):
        return self.field(variables) if variables and self.random() < 0.6 else self.randrange(3)

    def compare(self, subjects, others):
        left, right = self.field(subjects), self.term(others)
        return Compare(left, self.choice(["==", *SYMBOLS, "!="]), right, int(self.random() < 0.1))

    def test(self, slots, flavour):
        forms = ["none", "none"] * ("none" in flavour) + ["any", "count", "sum", "max", "all"] * (
            "aggregate" in flavour
        )
        if forms and (not slots or self.random() < 0.45):
            where = tuple(self.compare("q", slots) for _ in range(self.randrange(3)))
            if "keys" in flavour:  # a look-up answers these, with no test left over
                where = tuple(Compare(("q", each), "==", self.term(slots)) for each in FIELDS[: self.randint(1, 2)])
            return Aggregate(self.choice(forms), self.choice(list(TYPES)), where)
        first = self.compare(slots, slots)
        return Either(first, self.compare(slots, slots)) if self.random() < 0.15 else first

    def actions(self, slots, flavour):
        actions = []
        for kind in self.choices(sorted(flavour & {"new", "set", "Update", "Retract", "Assert", "rare"}), k=2):
            if kind == "new" and self.random() < 0.35:
                actions.append(("new", self.choice(list(TYPES)), self.term(slots), self.term(slots)))
            elif kind == "rare" and self.random() < 0.3:
                rare = [("Halt", "true"), ("Halt", "false"), ("Clear",), ("RetractByType", self.choice(list(TYPES)))]
                actions.append(self.choice(rare))
            elif slots and kind in ("set", "Update"):
                slot, field = self.field(slots)
                actions.append(("set", (slot, field), self.term(slots)))
                actions += [("Update", slot, self.choice([None, field, field]))] * (kind == "Update")
            elif slots and kind in ("Retract", "Assert") and self.random() < 0.6:
                actions.append((kind, self.choice(list(slots))))
        return tuple(actions)

    def spec(self, flavour):
        count = self.choice([0 if "none" in flavour else 1, 1, 1, 2, 2, 2, 3])
        slots = {name: self.choice(list(TYPES)) for name in "abc"[:count]}
        tests = tuple(self.test(slots, flavour) for _ in range(self.choice([1, 1, 2, 2, 3])))
        otherwise = self.actions(slots, flavour) if "else" in flavour and self.random() < 0.25 else ()
        return Spec(self.randrange(2), slots, tests, self.actions(slots, flavour), otherwise)

    def fact(self):
        return {field: self.randrange(3) for field in FIELDS}

    def rules(self, flavour):
        specs, newest = [self.spec(flavour) for _ in range(self.randint(2, 5))], self.random() < 0.3
        hint = self.choice(["", "", "    instances 2\n"])
        text = DECLARATIONS + hint + "".join(spec.text(f"R{number}") for number, spec in enumerate(specs))
        header = f"mode inference\n    limit {LIMIT}" + "\n    ties newest" * newest
        return load(text, header), lambda: NaiveEngine(specs, newest, LIMIT), text
