"""The functions of expressions that need nothing from the run. Only those on XML import lxml."""

from __future__ import annotations

import operator
import re
import unicodedata
import uuid
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN, Decimal
from functools import partial
from random import SystemRandom
from typing import Any

from engine.facts.json_codec import parse_json
from engine.facts.xml.lexical import ATTRIBUTE_ESCAPES, TEXT_ESCAPES
from engine.flows.expressions.encodings import ENCODING_FUNCTIONS
from engine.flows.expressions.locales import ENGLISH, format_number, marks_of, read_number
from engine.flows.expressions.parsing import number_of
from engine.flows.expressions.times import TIME_FUNCTIONS
from engine.flows.values import (
    MAX_ITEMS,
    ActionError,
    bounded,
    expect,
    from_python,
    identity,
    joined,
    key_in,
    kind_of,
    one_of,
    text_of,
    unwrapped,
    whole,
    wrapped,
)
from engine.language.suggestions import suggestion
from engine.library import characters, decimals

_MEDIA_TYPE = "application/xml;charset=utf-8"
_IN_QUOTES = ATTRIBUTE_ESCAPES | str.maketrans({'"': "&quot;"})

_LONG = 2**63


def member_or_item(target: Any, key: Any, is_guarded: bool) -> Any:
    """What `target[key]` gives, or `target?[key]` if it is guarded."""
    if isinstance(target, dict) and isinstance(key, str):
        if (name := key_in(target, key)) is not None:
            return target[name]
        if "/" in key:  # the designer writes ['body/score']
            first, _, rest = key.partition("/")
            return member_or_item(member_or_item(target, first, is_guarded), rest, is_guarded)
        if is_guarded:
            return None
        raise ActionError(f"There is no member '{key}'.{suggestion(key, target)}")
    if isinstance(target, list) and type(key) is int:
        if 0 <= key < len(target) or is_guarded:
            return target[key] if 0 <= key < len(target) else None
        raise ActionError(f"There is no item {key} in an array of {len(target)}.")
    if target is None and is_guarded:
        return None
    raise ActionError(f"'{text_of(key)}' cannot be read from {kind_of(target)}.")


def _xml(value: Any) -> Any:
    """XML from text, or from an object with one member, which becomes the root."""
    if isinstance(value, dict) and unwrapped(value) is None:
        value = {name: each for name, each in value.items() if name != "?xml"}
        if len(value) != 1:
            raise ActionError("An object needs exactly one member to become XML.")
        value = _elements(value)
    _tree(value)
    return wrapped(text_of(value).encode(), _MEDIA_TYPE)


def _xpath(document: Any, path: Any) -> Any:
    from lxml import etree

    try:
        found = etree.XPath(expect(path, "The path", str), regexp=False, smart_strings=False)(_tree(document))
    except (etree.XPathError, ValueError) as error:
        raise ActionError(f"The path cannot be followed: {error}.") from None
    if not isinstance(found, list):
        return int(found) if isinstance(found, float) and found.is_integer() else from_python(found)
    nodes, size = [], 0
    for node in found:
        data = etree.tostring(node, encoding="utf-8", with_tail=False) if etree.iselement(node) else None
        size = bounded(size + len(data or node))
        nodes.append(from_python(node) if data is None else wrapped(data, _MEDIA_TYPE))
    return nodes


def _xml_as_json(document: Any) -> dict[str, Any]:
    """The reverse of `_xml`: attributes start with @, an element that repeats is an array, and values are text."""
    root = _tree(document).xpath("/*")[0]
    declared = re.match(r"\ufeff?<\?xml\s([^>]*)>", text_of(document))
    stated = {
        f"@{name}": value for name, value in re.findall(r"(\w+)\s*=\s*.([\w.-]*)", declared[1] if declared else "")
    }
    return ({"?xml": stated} if stated else {}) | {_prefixed(root): _content(root, {})}


def _content(element: Any, inherited: dict[str | None, str]) -> Any:
    declared = {prefix: uri for prefix, uri in element.nsmap.items() if inherited.get(prefix) != uri}
    members: dict[str, Any] = {f"@xmlns:{prefix}" if prefix else "@xmlns": uri for prefix, uri in declared.items()}
    members |= {f"@{element.xpath(f'name(@*[{at}])')}": value for at, value in enumerate(element.values(), 1)}
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        children.setdefault(_prefixed(child), []).append(_content(child, element.nsmap))
    members |= {name: each if each[1:] else each[0] for name, each in children.items()}
    text = "".join(element.xpath("text()"))
    if not members:
        return text or None
    return members | {"#text": text} if text.strip() else members


def _prefixed(element: Any) -> str:
    local = element.tag.rpartition("}")[2]
    return f"{element.prefix}:{local}" if element.prefix else str(local)


def _tree(value: Any) -> Any:
    from engine.facts.xml.parsing import parse

    return parse(text_of(expect(value, "The XML", str, dict)))


def _elements(members: dict[str, Any]) -> str:
    """The members as XML. It is written as text, since a name's prefix may be declared by any member above it."""
    pairs = (
        (name, each) for name, value in members.items() for each in (value if isinstance(value, list) else [value])
    )
    return "".join(_element(name, each) for name, each in pairs)


def _element(name: str, content: Any) -> str:
    members = dict(content) if isinstance(content, dict) else {"#text": content}
    attributes = {key[1:]: members.pop(key) for key in [*members] if key.startswith("@")}
    for each in (name, *attributes):
        if not re.fullmatch(r"""[^\s<>/="'&!?]+""", each):
            raise ActionError(f"This object cannot become XML: '{each[:60]}' cannot be a name there.")
    start = name + "".join(f' {key}="{_lexical(each).translate(_IN_QUOTES)}"' for key, each in attributes.items())
    inner = _lexical(members.pop("#text", None)).translate(TEXT_ESCAPES) + _elements(members)
    return f"<{start}>{inner}</{name}>" if inner else f"<{start}/>"


def _lexical(value: Any) -> str:
    return text_of(value).lower() if isinstance(value, bool) else text_of(value)


def _text(value: Any) -> str:
    return str(expect(value, "The value", str))


def _number(value: Any) -> Any:
    return expect(value, "The value", int, Decimal)


def _integer(value: Any) -> int:
    return whole(expect(value, "The value", int), "The value", -_LONG, _LONG - 1)


def _sequence(value: Any) -> Any:
    return expect(value, "The collection", str, list)


def _compare(test: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if isinstance(left, str):
        return test(left, expect(right, "What text is compared with", str))
    return test(_number(left), expect(right, "What a number is compared with", int, Decimal))


def _strong_equals(first: Any, second: Any, *rest: Any) -> bool:
    values = (first, second, *rest)
    if len({Decimal if type(each) is int else type(each) for each in values if each is not None}) > 1:
        raise ActionError("The values must be of one type.")
    return len(set(map(identity, values))) == 1


def _arithmetic(on_whole: Callable[[int, int], int], on_decimals: Callable[..., Any], left: Any, right: Any) -> Any:
    if type(left) is int and type(right) is int:
        return whole(on_whole(_integer(left), _integer(right)), "The result", -_LONG, _LONG - 1)
    return on_decimals(decimals.fit(_number(left)), decimals.fit(_number(right)))


def _quotient(left: int, right: int) -> int:
    if not right:
        raise ActionError("A number was divided by zero.")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _extreme(choose: Callable[..., Any], first: Any, *rest: Any) -> Any:
    numbers = first if isinstance(first, list) and not rest else [first, *rest]
    if not numbers:
        raise ActionError("The array is empty.")
    return choose(map(_number, numbers))


def _concat(first: Any, *rest: Any) -> Any:
    parts = (first, *rest)
    if rest and all(isinstance(each, list) for each in parts):
        bounded(sum(map(len, parts)))
        return [item for each in parts for item in each]
    return joined(parts)


def _substring(text: Any, start: Any, length: Any = None) -> str:
    units = characters.units(_text(text))
    start = whole(start, "The start", 0, len(units))
    end = None if length is None else start + whole(length, "The length", 0, len(units) - start)
    return characters.rejoined(units[start:end])


def _replace(text: Any, old: Any, new: Any) -> str:
    if not _text(old):
        raise ActionError("The text to replace is empty.")
    bounded(len(_text(text)) + text.count(old) * (len(_text(new)) - len(old)))
    return str(text.replace(old, new))


def _folded(text: Any) -> str:
    """In one letter case, with every character where it was."""
    units = characters.units(_text(text))
    return units.upper() if units.isascii() else "".join(each if each.upper()[1:] else each.upper() for each in units)


def _contains(collection: Any, value: Any) -> bool:
    expect(collection, "The collection", str, list, dict)
    return (value if isinstance(collection, list) else _text(value)) in collection


def _union(first: Any, *rest: Any) -> Any:
    parts = [expect(each, "Each collection", dict if isinstance(first, dict) else list) for each in (first, *rest)]
    if isinstance(first, dict):
        return {name: value for each in parts for name, value in each.items()}
    return list({identity(item): item for each in parts for item in each}.values())


def _without(members: Any, name: Any) -> dict[str, Any]:
    key = key_in(expect(members, "The first value", dict), _text(name))
    return {other: value for other, value in members.items() if other != key}


def _with(members: Any, name: Any, value: Any) -> dict[str, Any]:
    return {**expect(members, "The first value", dict), key_in(members, _text(name)) or name: value}


def _add_property(members: Any, name: Any, value: Any) -> dict[str, Any]:
    if len(added := _with(members, name, value)) == len(members):
        raise ActionError(f"The object already has '{name}'. Use setProperty to change it.")
    return added


def _rand(least: Any, beyond: Any) -> int:
    return SystemRandom().randrange(_integer(least), whole(beyond, "The upper bound", least + 1, _LONG))


def _decimal(value: Any) -> Decimal:
    return Decimal(number_of(value) if isinstance(value, str) else _number(value))


def _int(value: Any) -> int:
    if (number := _decimal(value)) != int(number):
        raise ActionError(f"{number} is not a whole number.")
    return _integer(int(number))


def _bool(value: Any) -> bool:
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    return bool(expect(value, "The value", bool, int, Decimal))


def _guid(format_: Any = "D") -> str:
    made = uuid.uuid4()
    last = ",".join(f"0x{each:02x}" for each in made.bytes[8:])
    fields = f"{{0x{made.hex[:8]},0x{made.hex[8:12]},0x{made.hex[12:16]},{{{last}}}}}"
    forms = {"N": made.hex, "D": str(made), "B": f"{{{made}}}", "P": f"({made})", "X": fields}
    return forms[one_of(format_, "The format", forms)]


def _json(value: Any) -> Any:
    if value is None:
        return {}
    data = unwrapped(value)
    is_xml = data is not None and "xml" in text_of(value["$content-type"])
    return _xml_as_json(value) if is_xml else parse_json(data or _text(value))


def _float(value: Any, locale: Any = ENGLISH) -> Decimal:
    return read_number(value, locale) if isinstance(value, str) else Decimal(_number(value))


def _is_read(read: Callable[..., Any], *values: Any) -> bool:
    try:
        read(*values)
    except ActionError:
        return False
    return True


def _is_float(text: Any, locale: Any = ENGLISH) -> bool:
    marks_of(locale)  # an unknown locale is an error, not a "no"
    return _is_read(read_number, _text(text), locale)


def _power(base: Any, exponent: Any) -> Any:
    try:
        result = decimals.roomy_context(ROUND_HALF_EVEN).power(_number(base), _number(exponent)) if exponent != 0 else 1
    except ArithmeticError:
        result = Decimal("NaN")
    if not Decimal(result).is_finite():
        raise ActionError("That power is too large, or is no number.")
    return decimals.fit(Decimal(result))


def _slice(text: Any, start: Any, end: Any = None) -> str:
    return characters.rejoined(characters.units(_text(text))[_integer(start) : None if end is None else _integer(end)])


def _nth_index(text: Any, part: Any, occurrence: Any) -> int:
    text, part = _folded(text), _folded(part)
    if not _integer(occurrence):
        raise ActionError("The occurrence counts from 1, or from -1 at the end.")
    at = -1 if occurrence > 0 else len(text) + 1
    for _ in range(abs(occurrence)):
        at = text.find(part, at + 1) if occurrence > 0 else text.rfind(part, 0, at + len(part) - 1) if at else -1
        if at < 0:
            break
    return at


def _last_index(text: Any, part: Any) -> int:
    return _folded(text).rfind(_folded(part)) if _text(part) else max(len(_folded(text)) - 1, 0)


def _chunks(items: Any, length: Any) -> list[Any]:
    length = whole(length, "The length", 1, _LONG - 1)
    bounded(3 * len(_sequence(items)) // length)
    return [items[start : start + length] for start in range(0, len(items), length)]


def _sorted(items: Any, name: Any = None) -> list[Any]:
    def key(item: Any) -> Any:
        value = item if name is None else member_or_item(item, _text(name), False)
        expect(value, "What is sorted by", str, int, Decimal, bool, type(None))
        if not isinstance(value, str):
            return value is not None, value
        spelled = unicodedata.normalize("NFD", value.casefold())  # by letters, then by accents, then by case
        return True, (re.sub("[\u0300-\u036f]", "", spelled), spelled, value.swapcase())

    try:
        return sorted(expect(items, "The collection", list), key=key)
    except TypeError:
        raise ActionError("Text and numbers cannot be sorted together.") from None


def _intersection(first: Any, *rest: Any) -> Any:
    def keyed(each: Any) -> dict[Any, Any]:
        if isinstance(first, dict):
            return {
                (name, identity(value)): (name, value) for name, value in expect(each, "Each collection", dict).items()
            }
        return {identity(item): item for item in expect(each, "Each collection", list)}

    others = [keyed(each) for each in rest]
    common = [item for key, item in keyed(first).items() if all(key in each for each in others)]
    return dict(common) if isinstance(first, dict) else common


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, list) and isinstance(new, list):
        return [*map(_merged, old, new), *old[len(new) :], *new[len(old) :]]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    merged, spellings = dict(old), {name.lower(): name for name in old}
    for name, value in new.items():
        key = name if name in old else spellings.get(name.lower(), name)
        merged[key] = _merged(old.get(key), value)
    return merged


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "equals": lambda left, right: left == right,
    "strongEquals": _strong_equals,
    "not": lambda value: not expect(value, "The value", bool),
    "coalesce": lambda first, *rest: next((each for each in (first, *rest) if each is not None), None),
    "greater": partial(_compare, operator.gt),
    "greaterOrEquals": partial(_compare, operator.ge),
    "less": partial(_compare, operator.lt),
    "lessOrEquals": partial(_compare, operator.le),
    "concat": _concat,
    "substring": _substring,
    "replace": _replace,
    "split": lambda text, separator: _text(text).split(separator) if _text(separator) else [_text(text)],
    "indexOf": lambda text, part: _folded(text).find(_folded(part)),
    "lastIndexOf": _last_index,
    "nthIndexOf": _nth_index,
    "slice": _slice,
    "startsWith": lambda text, part: _folded(text).startswith(_folded(part)),
    "endsWith": lambda text, part: _folded(text).endswith(_folded(part)),
    "toLower": lambda text: _text(text).lower(),
    "toUpper": lambda text: characters.rejoined(_folded(text)),
    "trim": lambda text: _text(text).strip(),
    "guid": _guid,
    "length": lambda items: characters.length(items) if isinstance(items, str) else len(_sequence(items)),
    "empty": lambda items: items is None or not expect(items, "The collection", str, list, dict),
    "contains": _contains,
    "first": lambda items: items[0] if _sequence(items) else None,
    "last": lambda items: items[-1] if _sequence(items) else None,
    "take": lambda items, count: _sequence(items)[: whole(count, "The count", 0, _LONG - 1)],
    "skip": lambda items, count: _sequence(items)[whole(count, "The count", 0, _LONG - 1) :],
    "join": lambda items, separator: joined(expect(items, "The collection", list), _text(separator)),
    "union": _union,
    "intersection": _intersection,
    "chunk": _chunks,
    "sort": _sorted,
    "reverse": lambda items: expect(items, "The collection", list)[::-1],
    "mergeObjects": lambda old, new: _merged(
        expect(old, "The first value", dict), expect(new, "The second value", dict)
    ),
    "range": lambda start, count: list(range(_integer(start), start + whole(count, "The count", 0, MAX_ITEMS))),
    "createArray": lambda *items: list(items),
    "setProperty": _with,
    "addProperty": _add_property,
    "removeProperty": _without,
    "add": partial(_arithmetic, operator.add, decimals.add),
    "sub": partial(_arithmetic, operator.sub, decimals.subtract),
    "mul": partial(_arithmetic, operator.mul, decimals.multiply),
    "div": partial(_arithmetic, _quotient, decimals.divide),
    "mod": partial(_arithmetic, lambda left, right: left - right * _quotient(left, right), decimals.remainder),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "rand": _rand,
    "pow": _power,
    "formatNumber": format_number,
    "isInt": lambda text: bool(re.fullmatch(r"[-+]?[0-9]+", _text(text).strip())) and _is_read(_int, text),
    "isFloat": _is_float,
    "string": text_of,
    "int": _int,
    "float": _float,
    "decimal": _decimal,
    "bool": _bool,
    **dict.fromkeys(("json", "parse"), _json),
    "array": lambda value: value if isinstance(value, list) else [value],
    "xml": _xml,
    "xpath": _xpath,
    **ENCODING_FUNCTIONS,
    **TIME_FUNCTIONS,
}
