"""Finds values in sound JSON text, and changes them without touching the rest."""

from __future__ import annotations

import json
import re
from itertools import pairwise
from typing import Any, NamedTuple

from engine.facts.json_writing import json_text

_GAP = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode


class Member(NamedTuple):
    """Where a member of an object, or an item of an array, lies in the text."""

    start: int  # of its name
    value: int
    end: int


def whole(text: str) -> Member:
    start = _past_gap(text, 0)
    return Member(start, start, len(text.rstrip()))


def members(text: str, holder: Member) -> dict[str | int, Member]:
    """The places of an object's members by name, or of an array's items by number."""
    found: dict[str | int, Member] = {}
    start = _past_gap(text, holder.value + 1)
    while start < holder.end - 1:
        key, after = _read(text, start) if text[holder.value] == "{" else (len(found), start)
        value = _past_gap(text, after)
        found.pop(key, None)  # of a name that is given twice, the last counts
        found[key] = Member(start, value, _read(text, value)[1])
        start = _past_gap(text, found[key].end)
    return found


def rewritten(text: str, old: Any, new: Any) -> str:
    """The text, which says `old`, changed to say `new`. What is added is laid out like its surroundings."""
    place = whole(text)
    return text[: place.start] + _rewritten(text, place, old, new, "\n", "  ") + text[place.end :]


def _rewritten(text: str, place: Member, old: Any, new: Any, line: str, step: str) -> str:
    """`line` starts a line as far in as this value's own. It is empty where all is on one line."""
    if old == new:
        return text[place.value : place.end]
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        return _written(new, line, step)
    before = members(text, place)
    places = [*before.values()]
    opening, closing = text[place.value : places[0].start], text[places[-1].end : place.end]
    inner = opening[opening.rfind("\n") :] if "\n" in opening else ""
    step = inner.removeprefix(closing[closing.rfind("\n") : -1]).strip("\n") or step
    gaps = {second: text[first.end : second.start] for first, second in pairwise(places)}
    usual_gap, pieces = f",{inner or ' '}", []
    for key, value in new.items() if isinstance(new, dict) else enumerate(new):
        if member := before.get(key):
            piece = text[member.start : member.value] + _rewritten(text, member, old[key], value, inner, step)
        else:
            piece = (f"{json_text(key)}: " if isinstance(new, dict) else "") + _written(value, inner, step)
        pieces += [gaps.get(member, usual_gap) if member else usual_gap, piece]
    return opening + "".join(pieces[1:]) + closing


def _written(value: Any, line: str, step: str) -> str:
    if not line:
        return json_text(value)
    return re.sub(r"\n( *)", lambda match: line + step * len(match[1]), json_text(value, indent=1))


def _past_gap(text: str, position: int) -> int:
    match = _GAP.match(text, position)
    assert match is not None
    return match.end()
