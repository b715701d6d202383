"""The members of Dictionary and KeyValuePair. A pair is a Python tuple."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

from engine.library.comparing import equality
from engine.library.conversions import default_value
from engine.library.faults import check_not_negative, null_argument, quoted
from engine.library.formatting import object_text
from engine.library.members.collections import storing
from engine.library.signatures import Table
from engine.model.errors import RunError
from engine.model.types import MapType, Ref, Type

Entries = dict[Any, Any]


def pair_table() -> Table:
    return {"new(K key, V value)": lambda key, value: (key, value), "K Key": itemgetter(0), "V Value": itemgetter(1)}


def map_table(type_: Type, value: Type) -> Table:
    table: Table = {
        "V this[K]": (_value_at, storing(value, _set_value)),
        "void Add(K! key, V value)": storing(value, _add),
        "bool Remove(K! key)": lambda entries, key: entries.pop(key, entries) is not entries,
        "void Clear()": dict.clear,
        "bool ContainsKey(K! key)": dict.__contains__,
        "bool TryGetValue(K! key, out V value)": partial(_try_get, default_value(value)),
    }
    if not isinstance(type_, MapType):
        return table | {"ICollection<K> Keys": dict.keys, "ICollection<V> Values": dict.values}
    equal = equality(value)
    return table | {
        "new(; int capacity)": _new_map,
        "new(IDictionary<K,V>! entries)": dict,
        "KeyCollection<K,V> Keys": dict.keys,
        "ValueCollection<K,V> Values": dict.values,
        "bool ContainsValue(V value)": lambda entries, wanted: any(equal(each, wanted) for each in entries.values()),
    }


def _new_map(capacity: int = 0) -> Entries:
    check_not_negative("capacity", capacity)
    return {}


def _value_at(entries: Entries, key: Any) -> Any:
    if key in entries:
        return entries[key]
    if key is None:
        raise null_argument("The key")
    raise RunError("KeyNotFound", f"The map has no key {quoted(object_text(key))}.")


def _set_value(entries: Entries, key: Any, value: Any) -> None:
    if key is None:
        raise null_argument("The key")
    entries[key] = value


def _add(entries: Entries, key: Any, value: Any) -> None:
    if key in entries:
        raise RunError("Argument", f"The map already has the key {quoted(object_text(key))}.")
    entries[key] = value


def _try_get(default: Any, entries: Entries, key: Any, result: Ref) -> bool:
    result.value = entries.get(key, default)
    return key in entries
