"""The two shapes of serialised .NET object (MS-NRBF) that constants hold: an enum's value, and a string."""

from __future__ import annotations

import base64
import struct
from typing import NamedTuple

from engine.model import types
from engine.model.syntax import Literal

_HEADER = b"\x00" + struct.pack("<4i", 1, -1, 1, 0)
_STRING, _LIBRARY, _END = b"\x06\x01\0\0\0", b"\x0c\x02\0\0\0", b"\x0b"
_CLASS, _SYSTEM_CLASS = b"\x05\x01\0\0\0", b"\x04\x01\0\0\0"
_ONE_NUMBER = b"\x01\0\0\0\x07value__\x00"
_LIBRARY_ID = _LIBRARY[1:]
# The format's code for each whole-number type, and its layout.
_NUMBERS = {
    types.BYTE: (2, "<B"),
    types.SHORT: (7, "<h"),
    types.INT: (8, "<i"),
    types.LONG: (9, "<q"),
    types.SBYTE: (10, "<b"),
    types.USHORT: (14, "<H"),
    types.UINT: (15, "<I"),
    types.ULONG: (16, "<Q"),
}


class EnumValue(NamedTuple):
    type: str
    assembly: str  # empty for a type of mscorlib
    number: Literal


def encode(value: EnumValue | str) -> str:
    if isinstance(value, str):
        body = _STRING + _counted(value)
    else:
        code, layout = _NUMBERS[value.number.type]
        member = _counted(value.type) + _ONE_NUMBER + bytes([code])
        if value.assembly.partition(",")[0] in ("", "mscorlib"):
            body = _SYSTEM_CLASS + member
        else:
            body = _LIBRARY + _counted(value.assembly) + _CLASS + member + _LIBRARY_ID
        body += struct.pack(layout, value.number.value)
    return base64.b64encode(_HEADER + body + _END).decode()


def decode(text: str) -> EnumValue | str | None:
    """None unless encoding the result gives the same bytes."""
    text = "".join(text.split())
    try:
        value = _value(base64.b64decode(text)[len(_HEADER) : -len(_END)])
    except (ValueError, IndexError, StopIteration, struct.error):
        return None
    return value if encode(value) == text else None


def _value(body: bytes) -> EnumValue | str:
    first, rest = _text(body[len(_STRING) :])
    if body.startswith(_STRING):
        return first
    assembly, (name, rest) = (first, _text(rest[len(_CLASS) :])) if body.startswith(_LIBRARY) else ("", (first, rest))
    type_, layout = next((each, layout) for each, (code, layout) in _NUMBERS.items() if code == rest[len(_ONE_NUMBER)])
    return EnumValue(name, assembly, Literal(type_, *struct.unpack(layout, rest[-struct.calcsize(layout) :])))


def _counted(text: str) -> bytes:
    """Text after its length, which is written seven bits to a byte."""
    data = text.encode("utf-8", "surrogatepass")
    size, prefix = len(data), bytearray()
    while size > 0x7F:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size]) + data


def _text(data: bytes) -> tuple[str, bytes]:
    start = next(at for at, byte in enumerate(data[:5], 1) if byte < 0x80)
    end = start + sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[:start]))
    return data[start:end].decode(), data[end:]
