"""The members of lists, arrays, dictionaries, their interfaces and enumerators. A KeyValuePair is a tuple."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import cmp_to_key, partial
from operator import itemgetter, methodcaller
from typing import Any

from engine.library import characters
from engine.library.boxes import boxed, boxer, storable, type_of, unboxed
from engine.library.clr_types import ANY_VALUE, ARRAY_CLASS, ARRAY_LIST, LIST, generic, is_subtype, item_type
from engine.library.conversions import conversion, converts_implicitly, default_value
from engine.library.enumerators import Enumerator, items_of
from engine.library.errors import check_between, check_length, check_not_negative, null_argument, quoted
from engine.library.formatting import object_text
from engine.library.members import objects
from engine.library.members.objects import Comparison, Equality, itself
from engine.library.members.signatures import Table
from engine.library.members.strings import span_end
from engine.model.errors import RunError
from engine.model.types import OBJECT, STRING, LibraryType, ListType, MapType, Ref, Type

Items = list[Any]
Entries = dict[Any, Any]

_SIZED = frozenset({str, list})
_LONG = 10_000  # adding a longer text or list has the total checked
_MAX_TOTAL = 100_000_000  # the length of all the texts and lists in one list


def collection_table(type_: Type, item: Type) -> Table:
    """What the type offers as a collection of `item`."""
    if type_ == ARRAY_CLASS:
        return {}
    is_array = isinstance(type_, ListType) and type_.is_array
    is_generic = is_subtype(type_, generic("IEnumerable", item)) and not is_array
    walk = partial(Enumerator, box=boxer(item), is_array=is_array)
    table: Table = {f"IEnumerator{'<T>' * is_generic} GetEnumerator()": walk}
    if is_array:
        return table | _array_table(item)
    name = type_.name if isinstance(type_, LibraryType) else ""
    is_list = is_subtype(type_, LIST) or name == "IList"
    if name != "IEnumerable" and type_ is not STRING:
        table["int Count"] = len
    if name == "IReadOnlyList":
        table["T this[int]"] = _item_at
    if is_list or (name == "ICollection" and is_generic):
        table |= _changing_table(item, is_generic, is_list)
    if isinstance(type_, ListType) or type_ == ARRAY_LIST:
        table |= _list_class_table(item, "IEnumerable<T>" if is_generic else "ICollection")
    if name == "Collection":
        # A Collection wraps the list that it is given, and changes it.
        table |= {"new()": list, "new(IList<T>! items)": itself}
    return table


def _storing(item: Type, put: Callable[..., Any]) -> Callable[..., Any]:
    """The method, made to unwrap boxed facts before they go into a collection of objects, which may be the user's."""
    return (lambda *arguments: put(*map(storable, arguments))) if item in ANY_VALUE else put


def _changing_table(item: Type, is_generic: bool, is_list: bool) -> Table:
    equal = objects.equality(item)
    append = _append_sized if item is STRING or item in ANY_VALUE or isinstance(item, ListType) else _append
    table: Table = {
        "void Add(T item)" if is_generic else "int Add(T item)": _storing(item, append if is_generic else _add),
        f"{'bool' if is_generic else 'void'} Remove(T item)": partial(_remove, equal),
        "void Clear()": lambda items: items.clear(),
    }
    if is_list:
        table |= {
            "T this[int]": (_item_at, _storing(item, _set_item)),
            "int IndexOf(T item)": partial(_index_of, equal),
            "void Insert(int index, T item)": _storing(item, _insert),
            "void RemoveAt(int index)": _remove_at,
        }
    else:
        table = {signature: partial(_only_on_list, change) for signature, change in table.items()}
    if equal is operator.eq:
        return table | {"bool Contains(T item)": operator.contains}
    return table | {"bool Contains(T item)": lambda items, wanted: any(equal(each, wanted) for each in items)}


def _only_on_list(change: Callable[..., Any], items: Any, *arguments: Any) -> Any:
    if not isinstance(items, list):
        raise RunError("NotSupported", "This collection can only be read.")
    return change(items, *arguments)


def _list_class_table(item: Type, many: str) -> Table:
    return {
        "new(; int capacity)": partial(_empty, list),
        f"new({many}! items)": items_of,
        f"void AddRange({many}! items)": lambda items, more: _insert_range(items, len(items), more),
        f"void InsertRange(int index, {many}! items)": _insert_range,
        "void RemoveRange(int index, int count)": lambda items, *part: items.__delitem__(_range(items, *part)),
        "Self GetRange(int index, int count)": lambda items, *part: items[_range(items, *part)],
        "int IndexOf(T item, int start; int count)": partial(_index_of, objects.equality(item)),
        "int LastIndexOf(T item)": partial(_last_index_of, objects.equality(item)),
        "int BinarySearch(T item)": partial(_binary_search, _order(item)),
        "void Reverse(; int index, int count)": _reverse,
        "void Sort()": partial(_sort, item),
        "T[] ToArray()": list.copy,
        "void CopyTo(T[]! array; int index)": _copy_to,
    }


def _empty(collection: Callable[[], Items | Entries], capacity: int = 0) -> Items | Entries:
    check_not_negative("capacity", capacity)
    return collection()


def _no_item(kind: str, items: Items, index: int) -> RunError:
    return RunError(kind, f"There is no item {index} among {len(items)}; the first is item 0.")


def _item_at(items: Items, index: int, kind: str = "ArgumentOutOfRange") -> Any:
    if 0 <= index < len(items):
        return items[index]
    raise _no_item(kind, items, index)


def _set_item(items: Items, index: int, value: Any, kind: str = "ArgumentOutOfRange") -> None:
    if not 0 <= index < len(items):
        raise _no_item(kind, items, index)
    items[index] = value


def _append(items: list[Any], item: Any) -> None:
    items.append(item)  # not `list.append`, which would get past a list that refuses changes


def _append_sized(items: list[Any], item: Any) -> None:
    items.append(item)
    if type(item) in _SIZED and len(item) > _LONG:
        _check_total(items)


def _add(items: Items, value: Any) -> int:
    _append_sized(items, value)
    return len(items) - 1


def _insert(items: Items, index: int, value: Any) -> None:
    _insert_range(items, index, [value])


def _insert_range(items: Items, index: int, more: Iterable[Any]) -> None:
    check_between("index", index, 0, len(items))
    added = items_of(more)
    check_length(len(items) + len(added))
    items[index:index] = added = [*map(storable, added)]
    if sum(map(operator.length_hint, added)) > _LONG:
        _check_total(items)


def _check_total(items: Iterable[object]) -> None:
    if sum(map(operator.length_hint, items)) > _MAX_TOTAL:
        raise RunError("OutOfMemory", f"A list's items would be over the limit of {_MAX_TOTAL:,} long together.")


def _remove_at(items: Items, index: int) -> None:
    _item_at(items, index)
    del items[index]


def _index_of(equal: Equality, items: Items, wanted: Any, start: int = 0, count: int | None = None) -> int:
    places = range(start, span_end(len(items), start, count))
    return next((place for place in places if equal(items[place], wanted)), -1)


def _last_index_of(equal: Equality, items: Items, wanted: Any) -> int:
    return next((place for place in reversed(range(len(items))) if equal(items[place], wanted)), -1)


def _remove(equal: Equality, items: Items, unwanted: Any) -> bool:
    place = _index_of(equal, items, unwanted)
    if place >= 0:
        del items[place]
    return place >= 0


def _range(items: Items, index: int = 0, count: int | None = None) -> slice:
    count = len(items) if count is None else count
    check_not_negative("index", index)
    check_not_negative("count", count)
    if index + count > len(items):
        raise RunError("Argument", f"There are not {count} items from item {index} on, since there are {len(items)}.")
    return slice(index, index + count)


def _reverse(items: Items, *part: int) -> None:
    where = _range(items, *part)
    items[where] = items[where][::-1]


def _copy_to(items: Items, target: Items, index: int = 0) -> None:
    target[_range(target, index, len(items))] = items


def _order(item: Type) -> Comparison:
    box = boxer(item) or itself
    compare = partial(objects.compare_objects, kind="InvalidOperation")
    return objects.comparison(item) or (lambda left, right: compare(box(left), box(right)))


def _sort(item: Type, items: Items, *part: int) -> None:
    where = _range(items, *part)
    key = characters.sort_key if item is STRING and None not in items else cmp_to_key(_order(item))
    items[where] = sorted(items[where], key=key)


def _binary_search(compare: Comparison, items: Items, wanted: Any) -> int:
    """The item's place, or the complement of the place where it would go."""
    low, high = 0, len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        order = compare(items[middle], wanted)
        if not order:
            return middle
        low, high = (middle + 1, high) if order < 0 else (low, middle - 1)
    return ~low


def _array_table(item: Type) -> Table:
    return {
        "T this[integer]": (
            partial(_item_at, kind="IndexOutOfRange"),
            _storing(item, partial(_set_item, kind="IndexOutOfRange")),
        ),
        "int Length": len,
        "long LongLength": len,
        "int Rank": lambda items: 1,
        "int GetLength(int dimension)": _length_in,
        "int GetLowerBound(int dimension)": lambda items, dimension: 0 * _length_in(items, dimension),
        "int GetUpperBound(int dimension)": lambda items, dimension: _length_in(items, dimension) - 1,
        "object Clone()": lambda items: boxed(items.copy(), ListType(item, is_array=True)),
        "void CopyTo(T[]! array, int index)": _copy_to,
    }


def _length_in(items: Items, dimension: int) -> int:
    if dimension:
        raise RunError("IndexOutOfRange", f"The array has only the dimension 0, not {dimension}.")
    return len(items)


def array_class_table() -> Table:
    """The members of `Array`. Its values come boxed, which gives these methods the type of their items."""
    equal = objects.objects_equal
    return {
        "int Length": lambda array: len(unboxed(array)),
        "static void Sort(Array! array; int index, int count)": (
            lambda array, *part: _sort(_item_of(array), unboxed(array), *part)
        ),
        "static void Reverse(Array! array; int index, int count)": lambda array, *part: _reverse(unboxed(array), *part),
        "static int IndexOf(Array! array, object item; int start; int count)": partial(_search_array, _index_of, equal),
        "static int LastIndexOf(Array! array, object item)": partial(_search_array, _last_index_of, equal),
        "static int BinarySearch(Array! array, object item)": partial(_search_array, _binary_search, _order(OBJECT)),
        "static void Clear(Array! array, int index, int count)": _clear_array,
        "static void Copy(Array! source, int sourceIndex, Array! target, int targetIndex, int count)": _copy_array,
        "static void Copy(Array! source, Array! target, int count)": (
            lambda source, target, count: _copy_array(source, 0, target, 0, count)
        ),
    }


def _item_of(array: Any) -> Type:
    return item_type(type_of(array)) or OBJECT


def _search_array(search: Callable[..., int], compare: Callable[..., Any], array: Any, *arguments: Any) -> int:
    box = boxer(_item_of(array)) or itself
    return search(lambda item, wanted: compare(box(item), wanted), unboxed(array), *arguments)


def _clear_array(array: Any, index: int, count: int) -> None:
    if min(index, count) < 0 or index + count > len(unboxed(array)):
        raise _no_item("IndexOutOfRange", unboxed(array), index if index < 0 else index + count - 1)
    unboxed(array)[index : index + count] = [default_value(_item_of(array))] * count


def _copy_array(source: Any, source_index: int, target: Any, target_index: int, count: int) -> None:
    given, wanted = _item_of(source), _item_of(target)
    if not (converts_implicitly(given, wanted) or given in ANY_VALUE):
        raise RunError("ArrayTypeMismatch", f"An {type_of(source)} cannot be copied into an {type_of(target)}.")
    items = map(conversion(given, wanted) or itself, unboxed(source)[_range(unboxed(source), source_index, count)])
    _copy_to(list(map(storable, items)), unboxed(target), target_index)


def enumerator_table(item: Type | None = None) -> Table:
    table: Table = {"bool MoveNext()": methodcaller("move_next"), "void Reset()": methodcaller("reset")}
    if item is None:
        return table | {"object Current": methodcaller("current_object")}
    current = methodcaller("current_or", default_value(item))
    return table | {"T Current": current, "void Dispose()": lambda enumerator: None}


def queue_table(item: Type) -> Table:
    """As much of ConcurrentQueue as an export needs, to make an assignment inside a test."""

    def dequeue(items: Items, result: Ref) -> bool:
        has_item = bool(items)
        result.value = items.pop(0) if has_item else default_value(item)
        return has_item

    return {"new(IEnumerable<T>! items)": items_of, "bool TryDequeue(out T item)": dequeue}


def pair_table() -> Table:
    return {"new(K key, V value)": lambda key, value: (key, value), "K Key": itemgetter(0), "V Value": itemgetter(1)}


def map_table(type_: Type, value: Type) -> Table:
    table: Table = {
        "V this[K]": (_value_at, _storing(value, _set_value)),
        "void Add(K! key, V value)": _storing(value, _add_entry),
        "bool Remove(K! key)": lambda entries, key: entries.pop(key, entries) is not entries,
        "void Clear()": methodcaller("clear"),
        "bool ContainsKey(K! key)": dict.__contains__,
        "bool TryGetValue(K! key, out V value)": partial(_try_get, default_value(value)),
    }
    if not isinstance(type_, MapType):
        return table | {"ICollection<K> Keys": dict.keys, "ICollection<V> Values": dict.values}
    equal = objects.equality(value)
    return table | {
        "new(; int capacity)": partial(_empty, dict),
        "new(IDictionary<K,V>! entries)": dict,
        "KeyCollection<K,V> Keys": dict.keys,
        "ValueCollection<K,V> Values": dict.values,
        "bool ContainsValue(V value)": lambda entries, wanted: any(equal(each, wanted) for each in entries.values()),
    }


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


def _add_entry(entries: Entries, key: Any, value: Any) -> None:
    if key in entries:
        raise RunError("Argument", f"The map already has the key {quoted(object_text(key))}.")
    entries[key] = value


def _try_get(default: Any, entries: Entries, key: Any, result: Ref) -> bool:
    result.value = entries.get(key, default)
    return key in entries
