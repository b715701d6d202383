"""Words for type errors: what is wrong, and what to write instead."""

from engine.language.typed import Constant, Operation, Typed
from engine.library.conversions import converts_explicitly, converts_implicitly
from engine.model.types import (
    BOOL,
    DATETIME,
    DECIMAL,
    DOUBLE,
    FLOAT,
    FRACTIONS,
    NULL,
    NUMBERS,
    STRING,
    VOID,
    EnumType,
    FactType,
    Nullable,
    Type,
    without_null,
)

_PLAIN_WORDS: dict[Type, str] = {STRING: "text", BOOL: "a true/false value", DATETIME: "a date", NULL: "null"}


def described(type_: Type) -> str:
    if type_ in _PLAIN_WORDS:
        return _PLAIN_WORDS[type_]
    return f"{'an' if str(type_)[0] in 'aeioAEIO' else 'a'} {type_}"


def for_operator(symbol: str, left: Typed, right: Typed) -> str:
    first, second = without_null(left.type), without_null(right.type)
    types = {first, second}
    is_comparison = symbol in ("==", "!=", "<", "<=", ">", ">=")
    problem = (
        f"{described(left.type)} cannot be compared with {described(right.type)}"
        if is_comparison
        else f"`{symbol}` does not work on {described(left.type)} and {described(right.type)}"
    )
    if VOID in types:
        return "This method gives no value, so it can only stand alone as an action."
    if is_comparison and isinstance(left, Operation) and left.type is BOOL and second in NUMBERS:
        remedy = "Compare twice and join with `and`, as in 1 < A and A < 5."
    elif symbol in "&|" and BOOL in types:
        remedy = f"`==` binds tighter than `{symbol}`; add brackets, as in (A {symbol} 1) == 1."
    elif symbol in "&|":
        remedy = "It takes whole numbers or true/false values."
    elif DECIMAL in types and types & {DOUBLE, FLOAT}:
        remedy = "Convert one side with (decimal) or (double)."
    elif first == second and is_comparison:
        problem, remedy = f"{described(first)} has no order", "Use == or !=."
    elif STRING in types and not is_comparison:
        remedy = "Text can only be joined, with +. To take a piece out, use Replace or Substring."
    else:
        remedy = _written_as(right, first) or _written_as(left, second) or "Make both sides the same kind of value."
    return f"{problem[0].upper()}{problem[1:]}. {remedy}"


def for_conversion(value: Typed, target: Type) -> str:
    source, plain = value.type, without_null(target)
    if source is VOID:
        return "This method gives no value, so it can only stand alone as an action."
    if source is NULL:
        remedy = f"Only a member declared as {target}? can be null."
    elif isinstance(source, Nullable) and converts_implicitly(source.inner, target):
        remedy = "It may be null: add .Value once you have tested that it is not."
    elif plain is FLOAT and isinstance(value, Constant) and source is DOUBLE:
        remedy = f"Write {value.value}f."
    elif source is BOOL and isinstance(value, Operation):
        remedy = "Only the first = of an action assigns; write one assignment a line."
    elif plain is STRING:
        remedy = _written_as(value, plain) or "Add .ToString() to make it text."
    elif not isinstance(plain, EnumType) and converts_explicitly(source, target):
        rounds = " to round it" if source in FRACTIONS and plain not in FRACTIONS else ""
        remedy = f"Put ({plain}) before it{rounds}."
    else:
        remedy = _written_as(value, plain)
    return f"This is {described(source)}, but {described(target)} is needed. {remedy}".rstrip()


def for_cast(value: Typed, target: Type) -> str:
    remedy = _written_as(value, without_null(target))
    return f"A cast cannot turn {described(value.type)} into {described(target)}. {remedy}".rstrip()


def for_condition(value: Typed) -> str:
    if isinstance(value.type, Nullable) and value.type.inner is BOOL:
        return "This may be null, and `and` and `or` need true or false. Add == true."
    example = '== "…"' if value.type is STRING else "> 0" if without_null(value.type) in NUMBERS else "!= null"
    return (
        f"This is {described(value.type)}, but true or false is needed. Compare it with something, such as {example}."
    )


def _written_as(value: Typed, wanted: Type) -> str:
    """How to write `value` so that it is a `wanted`."""
    if isinstance(wanted, EnumType) and wanted.numbers:
        named = isinstance(value, Constant) and value.value in wanted.numbers
        return f"Write {wanted}.{value.value if named and isinstance(value, Constant) else next(iter(wanted.numbers))}."
    if wanted is DATETIME and value.type is STRING:
        return 'Write a date as new DateTime(2024, 1, 31) or DateTime.Parse("2024-01-31").'
    if wanted in NUMBERS and value.type is STRING:
        return "Leave the quotes out." if isinstance(value, Constant) else f"Read the number with {wanted}.Parse(…)."
    if wanted is BOOL and value.type in NUMBERS:
        return "Write true or false."
    if wanted is STRING and isinstance(value, Constant):
        return f'Put it in double quotes: "{value.value}".'
    if isinstance(wanted, FactType) and isinstance(value.type, FactType):
        return "They are different kinds of fact; use their members instead."
    return ""
