"""Random rulesets with formulas, periods, table settings and Excel's functions, and facts to run them on."""

import re
from decimal import Decimal
from random import Random

from engine.formats.files import read_bytes
from engine.language.functions.catalogue import EXCEL_FUNCTIONS

DECLARATIONS = """
enum Tier: Basic, Gold
    clr "Shop.Tier"
fact Buyer
    clr "Shop.Buyer"
    Age: int
    Name: string
fact Order
    clr "Shop.Order"
    A: int
    B: int
    P: decimal
    Q: decimal
    Cap: decimal?
    R: double
    Level: Tier
    Note: string?
    T: string
    U: string
    D: datetime
    E: datetime
    Flag: bool
    Payer: Buyer?
    Sizes: list of int
    Rates: list of decimal
    X: decimal
    Y: decimal
    K: int
    S: string
    W: datetime
    Ok: bool
    Log: list of string
"""
# Each is worked out only from those before it, so no run loops.
OUTPUTS = {"X": "number", "S": "text", "K": "whole", "W": "date", "Ok": "test", "Y": "number"}
_LEAVES = {
    "whole": ["A", "B", "A", "B", "0", "1", "2", "3", "-1", "12", "Payer.Age", "Sizes[0]"],
    "number": [
        "P",
        "Q",
        "P",
        "Q",
        "A",
        "0",
        "2.5",
        "-0.05",
        "12%",
        "100",
        "(decimal)Cap",
        "Rates[1]",
        "(decimal)ROUND(R, 1)",
    ],
    "text": [
        "T",
        "U",
        "T",
        '"a"',
        '""',
        '" "',
        '"12.5"',
        "Payer.Name",
        "Note",
        "IF(Flag, Level, Tier.Gold).ToString()",
    ],
    "date": ["D", "E", "D", "2026-04-01", "2024-02-29"],
    "test": [
        "Flag",
        "Payer != null",
        "Cap == null",
        "B == 0",
        "Sizes.Count > 0",
        "ISBLANK(Cap)",
        "TODAY() > 2020-01-01",
    ],
}
_FORMS = {
    "whole": ["({whole} + {whole})", "({whole} * {whole})", "({whole} % {whole})", "Math.Max({whole}, {whole})"],
    "number": [
        "({number} + {number})",
        "({number} * {number})",
        "({number} - {whole})",
        "(P / {number})",
        "{whole}",
        "(decimal)IF({test}, R / B, 0.5)",
    ],
    "text": ["({text} + {text})", "{text}.Substring({whole})"],
    "date": ["{date}.AddDays({whole})"],
    "test": [
        *("{number} > {number}", "{whole} == {whole}", "{text} == {text}", "{date} < {date}", "ISBLANK({text})"),
        *("({test} and {test})", "({test} or {test})", "not ({test})", "{number} between -1 and {number}"),
        *("{whole} in (1, 2, {whole})", '{text} not in ("a", "")', "{whole} in [0..3)"),
    ],
}
_KINDS = {"decimal": "number", "int": "whole", "string": "text", "datetime": "date", "bool": "test"}
_SETTINGS = {"unit": ['"Y"', '"M"', '"D"', '"YM"', '"YD"', '"MD"'], "type": ["1", "2", "3", "16", "B"]}
_PERIODS = ["< 2026-04-01", ">= 2026-04-01", "[2025-01-01..2026-04-01)"]
# A last rule makes one of these, which wakes whatever reads it.
_LATE_CHANGES = [("A", "1"), ("B", "2"), ("Q", "4"), ("T", '"x y"'), ("Payer.Age", "3"), ("Flag", "true"), ("D", "E")]
_VALUES = {
    "A": [0, 1, 1, 2, 2, 5, 12, -3, 2026, 2_000_000_000],
    "B": [0, 0, 1, 2, 3, -1],
    "P": [*map(Decimal, ("0", "1", "7", "2.665", "-2.5", "1250", "0.125", "19.99", "70000000000000000000000000000"))],
    "Q": [*map(Decimal, ("0", "0.05", "-2", "3", "1.50"))],
    "Cap": [None, Decimal("7.5"), Decimal(2)],
    "T": ["", "a", " Ann  a Lee ", "YO3 9BH", "1,250.5", "12%", "banana"],
    "U": ["", "a", "A", "7", "é"],
    "D": ["2024-02-29T00:00:00", "2025-01-31T17:30:00", "2026-03-31T00:00:00", "2026-04-01T00:00:00"],
    "E": ["1981-12-10T00:00:00", "2026-04-01T09:00:00", "2030-02-28T00:00:00"],
    "R": [0.0, 2.675, -1.5],
    "Level": ["Basic", "Gold"],
    "Note": [None, "n"],
    "Flag": [False, True],
    "Payer": [None, {"Age": 2, "Name": "Al"}, {"Age": 40, "Name": ""}],
    "Sizes": [[], [2], [1, 4], [3, 2_000_000_000, 2_000_000_000]],
    "Rates": [[], [Decimal("1.5"), Decimal("-2.25")], [Decimal(4), Decimal("0.10"), Decimal(1)]],
}
_START = {"X": 0, "Y": 0, "K": 0, "S": "", "W": "2000-01-01T00:00:00", "Ok": False}


class RandomRules:
    """Writes one ruleset, in which the function that the seed stands for is sure to occur."""

    def __init__(self, seed):
        self._random = Random(seed)
        self._mode = ("chaining", "explicit", "sequential")[seed % 3]
        self._function = [*EXCEL_FUNCTIONS.values()][seed // 3 % len(EXCEL_FUNCTIONS)]
        self._known = {}

    def text(self):
        random, items = self._random, []
        wanted = _KINDS.get(str(self._function.returns), "number")
        first = next(name for name, kind in OUTPUTS.items() if kind == wanted)
        for name in sorted({first, *random.sample([*OUTPUTS], 2)}, key=[*OUTPUTS].index):
            kind = OUTPUTS[name]
            value = self._call(self._function, kind, 2) if name == first else self._value(kind, 2)
            if name == first and random.random() < 0.5:
                value = f"IF({self._value('test', 0)}, {value}, {self._value(kind, 0)})"
            items.append(random.choice([self._formula, self._formula, self._rule, self._table])(name, kind, value))
            self._known[name] = kind
        target, value = random.choice(_LATE_CHANGES)
        update = f"         Update({target})\n" * (self._mode == "explicit")
        items.append(f'rule "Late change"\n    once\n    if Payer != null\n    then {target} = {value}\n{update}')
        random.shuffle(items)
        term = "term [share of {n: decimal}] = IF(Q == 0, 0, n / Q)\n"
        header = f'format 2\nruleset "Random"\n    mode {self._mode}\n    this Order\n    dated by D\n'
        header += "    arithmetic wf\n" * (random.random() < 0.2)
        return header + DECLARATIONS + term + "".join(items)

    def facts(self):
        given = {name: self._random.choice(each) for name, each in _VALUES.items()}
        if self._random.random() < 0.6:  # so that most runs get to their end
            given |= {name: _VALUES[name][-1] for name in ("Cap", "Payer", "Rates")} | {"Sizes": [1, 4], "A": 2, "B": 1}
        return given | _START | {"Log": []}

    def _settings(self):
        lines = [f"priority {9 - len(self._known)}"]
        lines += [f"effective {self._random.choice(_PERIODS)}"] * (self._random.random() < 0.3)
        return "".join(f"    {each}\n" for each in lines)

    def _formula(self, name, kind, value):
        if self._random.random() < 0.7:
            return f"formula {name} = {value}\n    priority {9 - len(self._known)}\n"
        values = zip((value, self._value(kind, 1)), _PERIODS, strict=False)
        priority = f"    priority {9 - len(self._known)}\n"
        return "".join(f"formula {name} = {each}\n    effective {period}\n{priority}" for each, period in values)

    def _rule(self, name, kind, value):
        actions = [f'Log.Add("{name}")', f"{name} = {value}", f"Log.Add({self._value('text', 1)})"]
        actions += [f"Update({name})"] * (self._mode == "explicit")
        then = "\n         ".join(actions)
        otherwise = f"    else {name} = {self._value(kind, 1)}\n" * (self._random.random() < 0.5)
        return f'rule "Set {name}"\n{self._settings()}    if {self._value("test", 2)}\n    then {then}\n{otherwise}'

    def _table(self, name, kind, value):
        random = self._random
        lines = [each for each in ("required", "ignore case") if random.random() < 0.4]
        lines += [f"hit {random.choice(['first', 'all'])}", *["across U"] * (random.random() < 0.2)]
        lines.append(f"| if {self._value('whole', 1)} | if U | then {name} |")
        lines.append(f'| < 2 | "a", "É" | {value} |')
        lines.append(f"| {random.choice(['-', '>= 2', '[0..3]'])} | - | {self._value(kind, 1)} |")
        return f'table "Find {name}"\n{self._settings()}' + "".join(f"    {each}\n" for each in lines)

    def _value(self, kind, depth):
        random = self._random
        if depth <= 0 or random.random() < 0.15:
            return random.choice(_LEAVES[kind] + [name for name, own in self._known.items() if own == kind] * 4)
        chance = random.random()
        if chance < 0.35:
            return self._call(EXCEL_FUNCTIONS["IF" if chance < 0.27 else "IFS"], kind, depth)
        if chance < 0.7:
            fitting = [each for each in EXCEL_FUNCTIONS.values() if _KINDS.get(str(each.returns)) == kind]
            return self._call(random.choice(fitting), kind, depth)
        if kind == "number" and chance < 0.75:
            return f"[share of {{{self._value(kind, depth - 1)}}}]"
        return re.sub(r"\{(\w+)\}", lambda slot: self._value(slot[1], depth - 1), random.choice(_FORMS[kind]))

    def _call(self, function, kind, depth):
        random, arguments = self._random, []
        repeats = any(each.repeats for each in function.parameters)
        for each in function.parameters * (random.randint(1, 3) if repeats else 1):
            if each.name in _SETTINGS:
                arguments.append(random.choice(_SETTINGS[each.name]))
            elif each.repeats and each.kind == "number" and random.random() < 0.3:
                arguments.append(random.choice(["Cap", "Sizes", "Rates"]))
            elif not each.is_optional or function.name == "IF" or random.random() < 0.6:
                own = "text" if function.name == "ISBLANK" else kind if each.kind == "value" else each.kind
                arguments.append(self._value(own, depth - 1))
        if function.name == "IFS" and random.random() < 0.6:
            arguments[-2] = "TRUE"
        return f"{function.name}({', '.join(arguments)})"


def random_case(seed, runs=6):
    """A ruleset's text, its document, and facts for it."""
    writer = RandomRules(seed)
    text = writer.text()
    return text, read_bytes(text.encode(), "random.ruleset"), [writer.facts() for _ in range(runs)]
