"""Finds text in every version, whatever its letter case."""

from __future__ import annotations

import re
from collections.abc import Iterator

from engine.model.source import decode
from engine.repository.ledger import VERSIONS, Ledger, Stored, storable
from engine.repository.records import SearchMatch, Version
from engine.repository.tables import search_texts, versions


def matches(ledger: Ledger, wanted: str, limit: int) -> list[SearchMatch]:
    folded = storable(wanted.strip().casefold())
    if not folded:
        return []
    names = {each.name for each in ledger.entries() if folded in each.name.casefold()}
    holds_text = search_texts.c.folded.contains(folded, autoescape=True)
    query = VERSIONS.join(search_texts).where(versions.c.state != "deleted")
    query = query.where(holds_text | VERSIONS.selected_columns.name.in_(names)).limit(limit)
    found: list[SearchMatch] = []
    for stored in map(Stored.of, ledger.execute(query).all()):
        version = stored.version
        text = decode(ledger.packed(version.revision).text, "").text
        found += (each for each in _lines(version, text) if folded in each.text.casefold())
        if len(found) >= limit:
            break
    return found[:limit]


def _lines(version: Version, text: str) -> Iterator[SearchMatch]:
    item = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if re.match(rf"{version.kind}\b", line):  # the text may still have an earlier name
            line = f'{version.kind} "{version.name}"'
        if line[:1].isalpha():
            item = re.sub(r"^(\w+\s*(?:\"(?:[^\"\\]|\\.)*\"|\[.*?\]|\w+)?).*", r"\1", line)
        yield SearchMatch(version, item, number, line.strip())
