"""Random expressions that are well typed, built from the library's own table and values at the edges."""

from functools import cache

from engine.language.syntax.printer import name_text
from engine.library.members import lookup
from engine.model.types import VOID, Property
from tests.engine.library.calling import name_of, named

FACT = """
fact this
    I: int = 7
    Whole: integer = 3
    M: decimal = 2.50
    Maybe: decimal?
    S: string = "a,b"
    Nothing: string?
    When: datetime = "2024-02-29T16:23:00+01:00"
    Ints: list of int = [3, 1]
    Names: list of string = ["b", null]
    Prices: map of decimal = {"a": 1}
    Result: object?
"""
_FORMATS = (
    "",
    "N2",
    "X",
    "D99",
    "E",
    "P",
    "R",
    "o",
    "yyyy-MM-dd",
    "#,##0.0;(0)",
    "%",
    "'",
    "\\\\",
    "{0}",
    "{0,5:C}{1}",
)
_TEXTS = ("é😀", "\\ud83d", "İı", "1e5", "-0", "NaN", "(a+)+", "0001-01-01T00:00+14:00", "9999-12-31 23:59", "1.2:3:4")
LEAVES = {
    "bool": ("true", "false"),
    "char": ("'a'", "'0'", "char.MaxValue", "(char)55357"),
    "int": ("I", "0", "1", "2", "(-1)", "16", "29", "9999", "int.MaxValue", "int.MinValue"),
    "long": ("0L", "long.MaxValue", "long.MinValue"),
    "ulong": ("ulong.MaxValue",),
    "byte": ("(byte)255",),
    "integer": ("Whole", "(Whole * long.MaxValue * long.MaxValue)"),
    "decimal": ("M", "0m", "-0.5m", "decimal.MaxValue", "decimal.MinValue", "0.0000000000000000000000000001m"),
    "decimal?": ("Maybe",),
    "double": ("0.0", "-2.5", "1e308", "5e-324", "double.NaN", "double.NegativeInfinity"),
    "float": ("0.1f", "float.MaxValue", "float.NaN"),
    "string": ("S", "Nothing", *(f'"{each}"' for each in _FORMATS + _TEXTS)),
    "datetime": ("When", "DateTime.MinValue", "DateTime.MaxValue"),
    "timespan": ("TimeSpan.Zero", "TimeSpan.MaxValue", "TimeSpan.MinValue"),
    "List<int>": ("Ints",),
    "List<string>": ("Names",),
    "Dictionary<string,decimal>": ("Prices",),
    "string[]": ('new string[] {"", null}',),
    "char[]": ("new char[] {','}", "new char[0]"),
    "object[]": ("new object[] {1, null, S}",),
    "StringBuilder": ("new StringBuilder(S)",),
}
_OWNERS = {"datetime": "DateTime", "timespan": "TimeSpan"} | {
    each: each for each in ("Math", "Convert", "Array", "string", "char", "int", "long", "decimal", "double", "float")
}
_NUMBERS = ("int", "long", "integer", "decimal", "decimal?", "double", "float", "byte")


@cache
def _forms():
    """Each has a template, the types of its blanks, and its own type."""
    forms = []
    owners = [(lookup.static_members(named(name)), word, ()) for name, word in _OWNERS.items()]
    owners += [(lookup.instance_members(named(each)), "({})", (each,)) for each in LEAVES if "?" not in each]
    for members, start, target in owners:
        for name, member in members.items():
            if isinstance(member, Property):
                forms.append((f"{start}.{name_text(name)}", target, name_of(member.type)))
                continue
            for each in member:
                taken = tuple(name_of(parameter.type) for parameter in each.parameters)
                blanks = ", ".join(["{}"] * len(taken))
                forms.append((f"{start}.{name_text(name)}({blanks})", target + taken, name_of(each.returns)))
    for one in _NUMBERS:
        forms += [(f"({{}} {sign} {{}})", (one, other), one) for sign in "+-*/%" for other in (one, "int")]
        forms += [(f"(({one}){{}})", (other,), one) for other in (*_NUMBERS, "object") if "?" not in one]
    forms += [(f"({{}} {sign} {{}})", (each, each), "bool") for sign in ("==", "<") for each in LEAVES]
    forms += [(f"({{}} {sign} {{}})", (each, "timespan"), each) for sign in "+-" for each in ("datetime", "timespan")]
    return [each for each in forms if {*each[1]} <= {*LEAVES, "object"}] + [("(S + {})", ("object",), "string")]


def expression(chance, wanted, depth):
    wanted = chance.choice([*LEAVES]) if wanted == "object" else wanted
    forms = [each for each in _forms() if each[2] == wanted]
    if not forms or chance.random() > depth / 3:
        return chance.choice(LEAVES[wanted])
    return _filled(chance, chance.choice(forms), depth - 1)


def action(chance):
    form = chance.choice(_forms())
    return ("" if form[2] == name_of(VOID) else "Result = ") + _filled(chance, form, 1)


def _filled(chance, form, depth):
    return form[0].format(*(expression(chance, each, depth) for each in form[1]))
