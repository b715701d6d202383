"""Writes a document as `.ruleset` text. Lines that were read from such a file stay, unless their meaning changed."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from engine.background import paced
from engine.formats.ruleset.blocks import HEAD, INDENT, MARGINS, Block, BlockEntry, joined
from engine.formats.ruleset.declarations import item_entries
from engine.formats.ruleset.format_1 import has_later_syntax
from engine.formats.ruleset.grids import GRID, grid_text, revised_grid
from engine.formats.ruleset.reading import KINDS, VOCABULARY_KINDS, RulesetFile
from engine.language.syntax.printer import Printer
from engine.model.documents import Document, Item, Rule, RuleSet, UnreadItem, Vocabulary
from engine.model.settings import MODE, least_format
from engine.model.source import Source

# What an item says, by the keys that the reader gives its entries. Further lines of an entry are not yet indented.
Statements: TypeAlias = dict[object, str]


def ruleset_file_bytes(document: Document) -> bytes:
    """A document as a `.ruleset` file, in the encoding of the file that it came from."""
    source = document.origin.source if isinstance(document.origin, RulesetFile) else Source()
    return source.encode(document_text(document), "backslashreplace")


def document_text(document: Document, brief: bool = False) -> str:
    """A document as `.ruleset` text. A brief text leaves out the default mode, and a needless `format` line."""
    origin = document.origin if isinstance(document.origin, RulesetFile) else None
    newline = origin.source.newline if origin else "\n"
    stated = origin.format if origin else None
    needed = max((_format_needed(each, stated) for each in document.rulesets), default=1)
    sections: list[RuleSet | Vocabulary] = [*document.vocabularies, *document.rulesets]
    has_later_text = any(map(has_later_syntax, sections))
    needed = max(needed, 2) if has_later_text else needed
    if origin is None:
        pieces = ["" if brief and not has_later_text else f"format {needed}\n"]
    else:
        raised = rf"\g<1>{max(needed, stated or 1)}"
        pieces = [re.sub(r"(?m)(?:^|(?<=\r))(format\s+)[0-9]+\b", raised, origin.preamble, count=1)]
        pieces += [f"format {needed}{newline}"] if stated is None and has_later_text else []
    implies_arithmetic = stated == needed == 1
    positions = list(_positions(document.vocabularies, 0, 0))
    positions += _positions(document.rulesets, 0, max(positions, default=0))
    strays = {id(item) for each in document.vocabularies for item in each.unread}
    for _, section in sorted(zip(positions, sections, strict=True), key=lambda each: each[0]):
        unread = [each for each in section.unread if isinstance(section, Vocabulary) or id(each) not in strays]
        pieces += _SectionWriter(section, unread, newline, brief, implies_arithmetic).pieces()
    text = _in_lines(pieces, newline)
    return text if origin else text.lstrip("\r\n")


def _format_needed(ruleset: RuleSet, stated: int | None) -> int:
    """The least format that can hold the ruleset. In format 1, `target rules` stands for `arithmetic wf` too."""
    has_later_options = any(
        m.spaces or m.form or m.when_empty or m.shown or m.is_read_only or m.is_private or m.dependencies
        for fact in ruleset.facts
        for m in fact.members
    ) or any(fact.code or fact.assembly for fact in ruleset.facts)
    is_as_read = stated == 1 and ruleset.arithmetic and _block_of(ruleset) and not states_arithmetic(ruleset)
    if has_later_options or (ruleset.target == "rules" and not is_as_read):
        return max(2, least_format(ruleset))
    return least_format(replace(ruleset, arithmetic="") if ruleset.target == "rules" else ruleset)


def states_arithmetic(ruleset: RuleSet) -> bool:
    """Whether the header that the ruleset was read from has an `arithmetic` line."""
    header = _block_of(ruleset)
    return header is not None and any(each.key == "arithmetic" for each in header.entries)


def _in_lines(pieces: Sequence[str], newline: str) -> str:
    """Joins the pieces. What was a file's last line may lack its ending."""
    *leading, last = [each for each in pieces if each] or [""]
    return "".join(each if each[-1] in "\r\n" else each + newline for each in leading) + last


def _block_of(item: Item) -> Block | None:
    return item.origin if isinstance(item.origin, Block) else None


def _positions(items: Sequence[Item], top: int, after: int) -> Iterator[int]:
    """The line by which to order each item. Those that were read take turns in the places that their kind had.

    A new one follows the one before it.
    """
    places = sorted(max(block.position, top) for block in map(_block_of, items) if block)
    remaining = iter(places)
    position = places[0] if places else after
    for item in items:
        if _block_of(item):
            position = next(remaining)
        yield position


class _SectionWriter:
    """Writes one ruleset or vocabulary, and the items below it."""

    def __init__(
        self,
        section: RuleSet | Vocabulary,
        unread: list[UnreadItem],
        newline: str,
        brief: bool,
        implies_arithmetic: bool,
    ) -> None:
        self._implies_arithmetic = implies_arithmetic
        self._section = section
        self._newline = newline
        self._brief = brief
        self._printer = Printer(section if isinstance(section, RuleSet) else RuleSet(""))
        self._unwritten = {id(each): each for each in unread}

    def pieces(self) -> list[str]:
        header = _block_of(self._section)
        top = header.position if header else 0
        placed = [(top, self._item_text(self._section))]
        for kind in dict.fromkeys((KINDS if isinstance(self._section, RuleSet) else VOCABULARY_KINDS).values()):
            items = getattr(self._section, kind)
            after = max(position for position, _ in placed)
            placed += zip(_positions(items, top, after), map(self._item_text, paced(items)), strict=True)
        if header:
            placed += [(each.position, each.text) for each in header.loose]
        end = max(position for position, _ in placed)
        for item in self._unwritten.values():
            block = _block_of(item)
            placed.append((block.position if block and header else end, self._unread_text(item)))
        return [text for _, text in sorted(placed, key=lambda each: each[0])]

    def _unread_text(self, item: UnreadItem) -> str:
        block = _block_of(item)
        if block and block.item == item:
            return block.text
        return f"\n{textwrap.dedent(item.text)}\n".replace("\r\n", "\n").replace("\n", self._newline)

    def _item_text(self, item: Item) -> str:
        block = _block_of(item)
        if block is None:
            statements = self._statements(item).items()
            return self._newline + "".join(self._entry_text(key, text, INDENT) for key, text in statements)
        entries = [each for each in block.entries if not each.unread or id(each.unread) in self._unwritten]
        for entry in entries:
            self._unwritten.pop(id(entry.unread), None)
        old = block.item
        if isinstance(old, RuleSet) and old.arithmetic and not (self._implies_arithmetic or states_arithmetic(old)):
            old = replace(old, arithmetic="")  # so that the line is added
        if item is old:
            return joined(block.lead) + "".join(each.text for each in entries)
        if isinstance(item, Rule) and item.table and item.table.columns and old.table and old.table.columns:
            # The grid is revised row by row, and left out of the statements.
            entries = [
                BlockEntry(revised_grid(each.lines, old.table, item.table, self._newline), GRID)
                if each.key == GRID
                else each
                for each in entries
            ]
            old = replace(old, table=replace(old.table, columns=(), rows=()))
            item = replace(item, table=replace(item.table, columns=(), rows=()))
        return joined(block.lead) + self._revised(entries, self._statements(old), self._statements(item))

    def _revised(self, entries: list[BlockEntry], old: Statements, new: Statements) -> str:
        indent = next((each.lines[0].indent for each in entries[1:] if not each.lines[0].is_remark), INDENT)
        written: list[tuple[object, str]] = []
        for entry in entries:
            key, first = entry.key, entry.lines[0]
            if old.get(key) == new.get(key):
                written.append((key, entry.text))
                continue
            # The comments of a clause are part of its text.
            comment = "" if entry.holds_text or key == GRID else "".join(line.comment for line in entry.lines)
            if key in new:
                written.append((key, self._entry_text(key, new[key] + comment, first.indent)))
            elif comment:
                written.append((None, first.indent + comment.lstrip() + self._newline))
        at = 0
        for key, text in new.items():
            keys = [each for each, _ in written]
            if key in keys:
                at = keys.index(key) + 1
            elif old.get(key) != text:
                written.insert(at, (key, self._entry_text(key, text, indent)))
                at += 1
        return _in_lines([text for _, text in written], self._newline)

    def _entry_text(self, key: object, text: str, indent: str) -> str:
        indent = "" if key == HEAD else indent
        first, *rest = re.split(r"\r\n?|\n", text)
        margin = indent + " " * MARGINS.get(first.partition(" ")[0], 0)
        # Only its indentation tells an empty line at the end of the text from one between items.
        last_filled = max((at for at, line in enumerate(rest) if line.strip()), default=-1)
        lines = [margin + line if line or at > last_filled else "" for at, line in enumerate(rest)]
        return "".join(line + self._newline for line in (indent + first, *lines))

    def _statements(self, item: Item) -> Statements:
        statements = {key: text for key, text in item_entries(item, self._printer) if text}
        if isinstance(item, Rule) and item.table and (grid := grid_text(item.table)):
            statements[GRID] = grid
        if self._brief and isinstance(item, RuleSet) and item.mode == MODE.default:
            del statements[MODE.keyword]
        return statements
