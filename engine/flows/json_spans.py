"""Where the values of JSON lie in its text."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_GAP = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode


class JsonSpan(NamedTuple):
    """Where a member of an object, or an item of an array, lies in the text."""

    start: int  # of its name
    value: int
    end: int


def whole_span(text: str) -> JsonSpan:
    start = _past_gap(text, 0)
    return JsonSpan(start, start, len(text.rstrip()))


def member_spans(text: str, holder: JsonSpan) -> dict[str | int, JsonSpan]:
    """The places of an object's members by name, or of an array's items by number."""
    found: dict[str | int, JsonSpan] = {}
    start = _past_gap(text, holder.value + 1)
    while start < holder.end - 1:
        key, after = _read(text, start) if text[holder.value] == "{" else (len(found), start)
        value = _past_gap(text, after)
        found.pop(key, None)  # of a name that is given twice, the last counts
        found[key] = JsonSpan(start, value, _read(text, value)[1])
        start = _past_gap(text, found[key].end)
    return found


def _past_gap(text: str, position: int) -> int:
    match = _GAP.match(text, position)
    assert match is not None
    return match.end()
