"""Makes random rulesets that are small enough to try on all their inputs."""

from tests.engine.analysis.planted_faults import rules, table

SMALL = """
enum Tier: Basic, Gold

fact this
    A: int
    B: int
    N: int?
    Level: Tier
    On: bool
"""


class Maker:
    """Makes its choices from a list, so that changing one choice changes one thing."""

    def __init__(self, choices):
        self._choices, self.used = choices, 0

    def pick(self, *options):
        self.used += 1
        return options[self._choices[self.used - 1] % len(options)]

    def number(self):
        left, right = self.pick("A", "B"), self.pick("A", "B", "1", "2", "-2")
        return self.pick(left, right, f"{left} {self.pick(*'+-*/%')} {right}", f"Math.Max({left}, {right})")

    def test(self):
        comparison = f"{self.number()} {self.pick('<', '<=', '>', '>=', '==', '!=')} {self.pick('0', '1', '2', 'B')}"
        return self.pick(comparison, comparison, comparison, "On", "Level == Tier.Gold", "N == null", "N > A")

    def action(self):
        store = f"{self.pick('A', 'B', 'N')} = {self.number()}"
        return self.pick(
            store, store, store, f"On = {self.test()}", "Level = Tier.Basic", f"{store}; Update(A)", "Halt"
        )

    def rule(self, name):
        condition = self.pick("{0}", "{0} and {1}", "{0} or {1}", "not ({0})").format(self.test(), self.test())
        settings = f"priority {self.pick(0, 1, 2)}{self.pick('', ', once')}"
        return rules(f"{name} | {settings} | {condition} | {self.action()}" + self.pick("", "", f" | {self.action()}"))

    def table(self):
        rows = (
            " | ".join(self.pick("-", *each) for each in (("< 1", "[1..2]", "> B"), ("null", "> 0"), ("1", "B + 1")))
            for _ in range(2)
        )
        text = table(
            self.pick("first", "unique", "all"),
            f"if A | if N | then {self.pick('A', 'B')}",
            *rows,
            settings=self.pick("", "once"),
        )
        return self.pick("", text)

    def ruleset(self):
        body = SMALL + self.rule("P") + self.rule("Q") + self.table()
        return body, f"mode {self.pick('chaining', 'explicit', 'sequential')}\n    limit 600"
