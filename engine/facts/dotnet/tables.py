"""The metadata tables and signatures of an assembly's file, as ECMA-335 lays them out. Rows are read on demand.

dnfile decodes no signatures, and loads every table to list one class's members: 5 s and 250 MB for mscorlib.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from struct import Struct, unpack_from
from typing import NamedTuple

TYPE_REF, TYPE_DEF, FIELD, METHOD, PARAM, INTERFACE, MEMBER_REF = 1, 2, 4, 6, 8, 9, 10
CONSTANT, ATTRIBUTE, PROPERTY_MAP, PROPERTY, SEMANTICS, TYPE_SPEC = 11, 12, 21, 23, 24, 27
ASSEMBLY_REF, NESTED = 35, 41

# The tables that each kind of coded index can point into.
_CODED = {
    "type": (2, 1, 27),
    "constant": (4, 8, 23),
    "attributed": (6, 4, 1, 2, 8, 9, 10, 0, 14, 23, 20, 17, 26, 27, 32, 35, 38, 39, 40, 42, 44, 43),
    "marshal": (4, 8),
    "secured": (2, 6, 32),
    "parent": (2, 1, 26, 6, 27),
    "accessed": (20, 23),
    "method": (6, 10),
    "forwarded": (4, 6),
    "file": (38, 35, 39),
    "constructor": (63, 63, 6, 10, 63),
    "scope": (0, 26, 35, 1),
    "generic": (2, 6),
}
# The columns of each table in turn: H and I are numbers, s g b point into heaps, and a number into that table.
_COLUMNS = (
    "H s g g g|scope s s|I s s type 4 6|4|H s b|6|I H H s b 8|8|H H s|2 type|parent s b|H constant b|"
    "attributed constructor b|marshal b|H secured b|H I 2|I 4|b|2 20|20|H s type|2 23|23|H s b|H 6 accessed|"
    "2 method method|s|b|H forwarded s 26|I 4|I I|I|I H H H H I b s s|I|I I I|H H H H I b s s b|I 35|I I I 35|"
    "I s b|I I s s file|I I s file|2 2|H H generic s"
)
_BUILT_IN = "- Void Boolean Char SByte Byte Int16 UInt16 Int32 UInt32 Int64 UInt64 Single Double String"
BUILT_IN = dict(enumerate(_BUILT_IN.split())) | {
    0x16: "TypedReference",
    0x18: "IntPtr",
    0x19: "UIntPtr",
    0x1C: "Object",
}

Token = tuple[int, int]  # a table, and a row that counts from 1


class ClrType(NamedTuple):
    """A type in a signature. Its name is as reflection spells it, or is `[]` for an array or `&` for a reference."""

    name: str
    arguments: tuple[ClrType, ...] = ()
    assembly: str = ""  # that a reference names
    home: MetadataTables | None = None  # that defines it

    def __str__(self) -> str:
        inner = ",".join(map(str, self.arguments))
        return inner + self.name if self.name in ("[]", "&") else f"{self.name}[{inner}]" if inner else self.name


UNUSABLE = ClrType("*")  # a pointer, an array of several dimensions, or a type parameter that nothing fills


class BlobReader:
    """Reads one signature or attribute, from left to right."""

    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0

    def take(self, count: int) -> bytes:
        self.at += count
        return self._data[self.at - count : self.at]

    def number(self) -> int:
        first = self.take(1)[0]
        if first < 0x80:
            return first
        return int.from_bytes(bytes([first & 0x3F]) + self.take(1 if first < 0xC0 else 3))

    def text(self) -> str:
        return self.take(1)[:0].decode() if self._data[self.at] == 0xFF else self.take(self.number()).decode()


class MetadataTables:
    """One assembly's tables. Other data raises ValueError, LookupError or struct.error, here or on a later read."""

    def __init__(self, data: bytes, file: str) -> None:
        self.file, self._data = file, data
        streams = _streams(data)
        start = streams.get("#~") or streams["#-"]
        self._strings, self._blobs = streams["#Strings"], streams.get("#Blob", 0)
        heaps, _, present = unpack_from("<BBQ", data, start + 6)
        numbers = [each for each in range(64) if present >> each & 1]
        counts = dict(zip(numbers, unpack_from(f"<{len(numbers)}I", data, start + 24), strict=True))
        self.counts = defaultdict(int, counts)
        is_wide = {"H": False, "I": True, "s": heaps & 1, "g": heaps & 2, "b": heaps & 4}
        is_wide |= {str(each): self.counts[each] > 0xFFFF for each in range(64)}
        for kind, tables in _CODED.items():
            is_wide[kind] = max(self.counts[each] for each in tables) << (len(tables) - 1).bit_length() > 0xFFFF
        at = start + 24 + 4 * len(numbers) + (4 if heaps & 0x40 else 0)
        self._tables: list[tuple[int, Struct]] = []
        for number, columns in enumerate(_COLUMNS.split("|")):
            layout = Struct("<" + "".join("I" if is_wide[each] else "H" for each in columns.split()))
            self._tables.append((at, layout))
            at += layout.size * self.counts[number]
        if at > len(data) or any(self.counts[each] for each in (3, 5, 7, 22)):  # cut short, or still being edited
            raise ValueError
        self._groups: dict[tuple[int, int], dict[int, list[tuple[int, ...]]]] = {}

    def row(self, table: int, number: int) -> tuple[int, ...]:
        if not 0 < number <= self.counts[table]:
            raise IndexError
        start, layout = self._tables[table]
        return layout.unpack_from(self._data, start + layout.size * (number - 1))

    def rows_with(self, table: int, column: int, value: int) -> list[tuple[int, ...]]:
        """The rows with that value in a column. Each ends with its own number."""
        if (table, column) not in self._groups:
            groups = self._groups[table, column] = {}
            for number in range(1, self.counts[table] + 1):
                row = self.row(table, number)
                groups.setdefault(row[column], []).append((*row, number))
        return self._groups[table, column].get(value, [])

    def owned(self, table: int, number: int, column: int, target: int) -> range:
        """The rows of `target` that a row owns: up to where those of the next row start."""
        end = self.counts[target] + 1
        following = self.row(table, number + 1)[column] if number < self.counts[table] else end
        return range(self.row(table, number)[column], min(following, end))

    def string(self, index: int) -> str:
        start = self._strings + index
        return self._data[start : self._data.index(0, start)].decode()

    def blob(self, index: int) -> bytes:
        reader = BlobReader(self._data)
        reader.at = self._blobs + index
        return reader.take(reader.number())

    @cached_property
    def type_rows(self) -> dict[str, int]:
        """The row of each type, by its full name. Those that a compiler made for itself are left out."""
        names = ((self._defined_name(each), each) for each in range(2, self.counts[TYPE_DEF] + 1))
        return {name: number for name, number in names if "<" not in name and "$" not in name}

    def _defined_name(self, number: int) -> str:
        _, name, space, *_ = self.row(TYPE_DEF, number)
        if outer := self.rows_with(NESTED, 0, number):
            return f"{self._defined_name(outer[0][1])}+{self.string(name)}"
        return f"{self.string(space)}.{self.string(name)}".lstrip(".")

    def type_at(self, token: Token, arguments: tuple[ClrType, ...] = ()) -> ClrType:
        """The type of a row. `arguments` fill the type parameters of the class in which it is named."""
        table, number = token
        if table == TYPE_DEF:
            return ClrType(self._defined_name(number), home=self)
        if table == TYPE_SPEC:
            return self._type(BlobReader(self.blob(self.row(table, number)[0])), arguments)
        scope, name, space = self.row(TYPE_REF, number)
        table, number = decoded("scope", scope)
        if table == TYPE_REF:
            outer = self.type_at((table, number))
            return outer._replace(name=f"{outer.name}+{self.string(name)}")
        assembly = self.string(self.row(table, number)[6]) if table == ASSEMBLY_REF else ""
        return ClrType(f"{self.string(space)}.{self.string(name)}".lstrip("."), assembly=assembly)

    def signature(self, index: int, arguments: tuple[ClrType, ...]) -> list[ClrType]:
        """The type of a field, a property or a method's result, and then those of its parameters."""
        return self._signature(BlobReader(self.blob(index)), arguments)

    def _signature(self, reader: BlobReader, arguments: tuple[ClrType, ...]) -> list[ClrType]:
        kind = reader.take(1)[0]
        if kind & 0x10:  # a generic method, which WF cannot call
            return [UNUSABLE]
        return [self._type(reader, arguments) for _ in range(1 if kind == 6 else reader.number() + 1)]

    def _type(self, reader: BlobReader, arguments: tuple[ClrType, ...]) -> ClrType:
        match code := reader.take(1)[0]:
            case 0x11 | 0x12:
                return self.type_at(decoded("type", reader.number()), arguments)
            case 0x10 | 0x1D:
                return ClrType("&" if code == 0x10 else "[]", (self._type(reader, arguments),))
            case 0x15:
                generic = self._type(reader, arguments)
                return generic._replace(arguments=tuple(self._type(reader, arguments) for _ in range(reader.number())))
            case 0x13 | 0x1E:
                number = reader.number()
                return arguments[number] if code == 0x13 and number < len(arguments) else UNUSABLE
            case 0x1F | 0x20:  # a modifier, such as volatile
                reader.number()
                return self._type(reader, arguments)
            case 0x0F:
                self._type(reader, arguments)
            case 0x1B:
                self._signature(reader, arguments)
            case 0x14:
                self._type(reader, arguments)
                reader.number()
                for _ in ("sizes", "bounds"):
                    for _each in range(reader.number()):
                        reader.number()
            case _:
                return ClrType(f"System.{BUILT_IN[code]}")
        return UNUSABLE

    def attributes(self, token: Token) -> list[tuple[str, BlobReader]]:
        """The full name of each attribute of a row, with its arguments."""
        found = []
        for _, constructor, value, _ in self.rows_with(ATTRIBUTE, 0, encoded("attributed", token)):
            table, number = decoded("constructor", constructor)
            owner = decoded("parent", self.row(table, number)[0]) if table == MEMBER_REF else self._owners[number]
            if owner[0] in (TYPE_DEF, TYPE_REF):
                found.append((self.type_at(owner).name, BlobReader(self.blob(value)[2:])))
        return found

    @cached_property
    def _owners(self) -> dict[int, Token]:
        numbers = range(1, self.counts[TYPE_DEF] + 1)
        return {method: (TYPE_DEF, each) for each in numbers for method in self.owned(TYPE_DEF, each, 5, METHOD)}


def decoded(kind: str, index: int) -> Token:
    bits = (len(_CODED[kind]) - 1).bit_length()
    return _CODED[kind][index & ~(-1 << bits)], index >> bits


def encoded(kind: str, token: Token) -> int:
    return token[1] << (len(_CODED[kind]) - 1).bit_length() | _CODED[kind].index(token[0])


def _streams(data: bytes) -> dict[str, int]:
    """Where in the file each stream of the metadata starts."""
    (header,) = unpack_from("<I", data, 0x3C)
    mark, count, size, magic = unpack_from("<4s2xH12xH2xH", data, header)
    if data[:2] != b"MZ" or mark != b"PE\0\0":
        raise ValueError
    sections = [unpack_from("<III", data, header + 36 + size + 40 * each) for each in range(count)]

    def pointed_to(at: int) -> int:
        (address,) = unpack_from("<I", data, at)
        return int([raw + address - start for start, length, raw in sections if 0 <= address - start < length][0])  # noqa: RUF015

    root = pointed_to(pointed_to(header + (248 if magic == 0x20B else 232)) + 8)
    mark, length = unpack_from("<4s8xI", data, root)
    if mark != b"BSJB":
        raise ValueError
    at, streams = root + 20 + length, {}
    for _ in range(unpack_from("<H", data, at - 2)[0]):
        name = data[at + 8 : data.index(0, at + 8)]
        streams[name.decode()] = root + unpack_from("<I", data, at)[0]
        at += 12 + len(name) // 4 * 4
    return streams
