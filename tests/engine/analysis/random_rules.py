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


class WideMaker(Maker):
    """Its choices also reach the header, the declarations and a term."""

    def number(self):
        return self.pick(
            *[super().number()] * 4, "[the step]", "sum(x in List)", "max(x in List)", "(int)N", "When.Day"
        )

    def amount(self):
        return self.pick(
            "D", "Out", f"{self.pick('D', 'Out')} {self.pick(*'+-*/')} {self.pick('D', '2', '4', 'A')}", "D * (3/2)"
        )

    def test(self):
        symbol, negation = self.pick("<", "<=", ">", ">=", "==", "!="), self.pick("{}", "not ({})")
        others = (
            f"{self.amount()} {symbol} 1",
            f"F {symbol} 1",
            f"Level {symbol} Tier.Gold",
            f'Text {self.pick("==", "!=")} "a"',
        )
        return negation.format(self.pick(*[super().test()] * 3, *others, "true"))

    def action(self):
        others = (
            f"Out = {self.amount()}",
            f"Out = {self.pick(0, 1)}",
            f"Text = {self.pick('null', 'Text')}",
            "List.Add(1)",
        )
        return self.pick(*[super().action()] * 3, *others)

    def table(self):
        headings = self.pick("A", "Out", "A % 2"), self.pick("A", "B", "N")
        cells = (
            ("-", "< 1", "[1..2]", ">= 2", "> B"),
            ("-", "0", "> 0", "not(2)"),
            ("-", '"a"', 'not("b")'),
            ("1", "B + 1"),
        )
        rows = (" | ".join(self.pick(*each) for each in cells) for _ in range(2))
        heading = f"if {headings[0]} | if {headings[1]} | if Text | then {self.pick('A', 'Out')}"
        return self.pick(
            "", table(self.pick("first", "unique", "all"), heading, *rows, settings=self.pick("", "once", "inactive"))
        )

    def ruleset(self):
        pick = self.pick
        members = (
            f"A: {pick('int', 'int', 'long', 'int = 1')}",
            "B: int; N: int?; Level: Tier; On: bool; When: datetime; List: list of int",
            f"D: {pick('decimal', 'decimal = 2')}; F: {pick('double', 'decimal')}",
            f"Text: {pick('string', 'string?')}; Out: {pick('decimal', 'decimal = 0', 'decimal = 1')}",
        )
        body = f"enum Tier: {pick('Basic, Gold', 'Gold, Basic')}\nfact this\n"
        body += "".join(f"    {each}\n" for line in members for each in line.split("; "))
        body += f"term [the step] = {pick('1', '2', 'B')}\n" + self.rule("P") + self.rule("Q") + self.table()
        header = (
            f"mode {pick('chaining', 'explicit', 'sequential', 'sequential')}",
            f"limit {pick(600, 600, 3)}",
            pick("", "arithmetic wf"),
            pick("", "", 'timezone "Asia/Tokyo"'),
        )
        return body + rules(f"Z | priority -1 | {self.test()} | {self.action()}") * pick(0, 1), "\n    ".join(header)
