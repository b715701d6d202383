"""Versions and history, as columns or as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from engine.repository.records import HistoryEvent, Version


def versions_text(versions: Sequence[Version]) -> str:
    in_use = {(each.name, each.kind): each for each in reversed(versions) if each.state == "deployed"}
    return _columns(
        [
            (
                f"{each} (vocabulary)" if each.kind == "vocabulary" else str(each),
                "deployed, in use" if in_use.get((each.name, each.kind)) is each else each.state,
                _clock(each.time),
                each.author,
            )
            for each in versions
        ]
    )


def history_text(events: Sequence[HistoryEvent]) -> str:
    return _columns(
        [
            (
                _clock(each.time),
                each.author,
                str(each.number or ""),
                f"save {each.revision}" if each.revision else "",
                f"{each.action} {each.detail}".strip() + (each.why and f": {each.why}"),
            )
            for each in events
        ]
    )


def json_list(records: Sequence[Version] | Sequence[HistoryEvent]) -> str:
    names = {"number": "version", "revision": "save"}
    spelled = (
        asdict(each) | {"number": str(each.number) if each.number else None, "time": each.time.isoformat()}
        for each in records
    )
    return json.dumps([{names.get(key, key): value for key, value in each.items()} for each in spelled])


def one_line(text: str) -> str:
    """What another user wrote must not pass for a further row, or steer the terminal."""
    return re.sub(r"[\0-\x1f\x7f-\x9f]+", " ", text)


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(one_line, row), widths)).rstrip() for row in rows)
