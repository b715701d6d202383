"""Reads edited `.ruleset` text without reading again the rules whose lines are as they were."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from engine.formats.ruleset.blocks import Block, Line, split_blocks
from engine.formats.ruleset.reading import read_blocks
from engine.language.tokens import QUOTED_TEXT
from engine.model.documents import Document, Rule
from engine.model.source import Source

_REMARKS = r"(?:(?:#.*)?\n)*+"
# An item with the remarks above it. Joined, the pieces are the whole text.
_PIECE = re.compile(rf"{_REMARKS}.*\n?(?:{_REMARKS}[^\S\n].*\n?)*+")
_RULE = re.compile(rf"{_REMARKS}(?:rule|table) *{QUOTED_TEXT} *(?:#.*)?$", re.MULTILINE)


def pieces(text: str) -> list[str]:
    """`text` has line feeds alone."""
    return _PIECE.findall(text)


def rules_by_piece(document: Document, shown: list[str]) -> dict[str, Rule]:
    """`shown` are the pieces of the document's text. A rule with a line that could not be read is left out."""
    rules = [rule for each in document.rulesets for rule in each.rules]
    texts = [*filter(_RULE.match, shown)]
    found = dict(zip(texts, rules, strict=True)) if len(texts) == len(rules) else {}
    for unread in (each for ruleset in document.rulesets for each in ruleset.unread):
        first_line = unread.text.strip().splitlines()[:1]
        found = {text: rule for text, rule in found.items() if "".join(first_line) not in text}
    return found


def reread(typed: list[str], known: Mapping[str, Rule], source: Source) -> Document:
    """The document of a `.ruleset` file, whose text is in `source` with the file's own line endings."""
    blocks: list[Block] = []
    unused, line, newline = dict(known), 1, source.newline
    for piece in typed:
        count = piece.count("\n")
        block = _block_at(unused.pop(piece, None), line, count)
        blocks += [block] if block else split_blocks(piece.replace("\n", newline), line)
        line += count
    return read_blocks(blocks, source)


def _block_at(rule: Rule | None, line: int, count: int) -> Block | None:
    """The rule's own block, moved to that line, unless the rule has been edited or its piece holds more."""
    old = rule.origin if rule else None
    if rule is None or not isinstance(old, Block) or old.item is not rule or len(old.lead) + len(old.lines) != count:
        return None
    line += len(old.lead)
    if old.position == line:
        return old
    # A save orders items by where they start, so that is the one number that must be right.
    block = Block(old.lead, [Line(line, *old.lines[0][1:]), *old.lines[1:]], old.entries)
    block.item = replace(rule, line=line, origin=block)
    return block


def read_around(typed: list[str], known: Mapping[str, Rule]) -> Document:
    """For a file of another format, whose known rules are taken as they are."""
    blocks: list[Block] = []
    unused, line = dict(known), 1
    for piece in typed:
        rule = unused.pop(piece, None)
        blocks += [Block([], [Line(line, "rule", "")], item=rule)] if rule else split_blocks(piece, line)
        line += piece.count("\n")
    return read_blocks(blocks, Source())
