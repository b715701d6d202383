"""The layout of a `.ruleset` file: items that start in column 1, and the entries that they are made of."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT
from engine.model.documents import Origin, UnreadItem

INDENT = "    "
HEAD = ""  # the key of an item's first entry
# Entries whose text may go on below, and how much further in than the keyword such lines start.
MARGINS = {"if": 4, "then": 5, "else": 5, "given": 6, "answer": 7, "expect": 7, "condition": 4, "term": 4}
MARGINS["formula"] = 8

_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
_BEFORE_COMMENT = re.compile(rf"(?:[^#\"`]+|{QUOTED_TEXT}|{QUOTED_NAME}|[\"`])*+")
_FIRST_WORD = re.compile(r"\s*(\w*)")


class FileLine(NamedTuple):
    """One line of a file, with its number and its own line ending."""

    number: int
    text: str
    ending: str

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip())]

    @property
    def word(self) -> str:
        return match[1] if (match := _FIRST_WORD.match(self.text)) else ""

    @property
    def is_remark(self) -> bool:
        """Whether the line is blank, or only a comment."""
        return self.text.lstrip()[:1] in ("", "#")

    @property
    def code(self) -> str:
        """The line without its indentation and its comment."""
        return self.text[: self._comment_start].strip()

    @property
    def argument(self) -> str:
        """The code after the first word."""
        return self.code.removeprefix(self.word).strip()

    @property
    def comment(self) -> str:
        """The comment at the end of the line, with the space before it."""
        start = self._comment_start
        return self.text[len(self.text[:start].rstrip()) :] if start < len(self.text) else ""

    @property
    def _comment_start(self) -> int:
        match = _BEFORE_COMMENT.match(self.text)
        return match.end() if match else 0


# Given an entry's first line and a later one, it says whether the later one carries that entry on.
Continues: TypeAlias = Callable[[FileLine, FileLine], bool]


@dataclass(slots=True, eq=False)
class BlockEntry:
    """Lines that say one thing. `key` names that thing; it is None for remarks and for what could not be read."""

    lines: list[FileLine]
    key: object = None
    unread: UnreadItem | None = None
    holds_text: bool = False  # set once its text has been taken

    @property
    def text(self) -> str:
        return joined(self.lines)

    def take_text(self, start: int, word: str) -> tuple[str, tuple[tuple[int, int], ...]]:
        """The text that follows a keyword ending at `start`, and the place in the file of each of its lines."""
        self.holds_text = True
        first, *rest = self.lines
        margin = width(first.indent) + MARGINS[word]
        cuts = [(line, _margin_size(line.text, margin)) for line in rest]
        if start < len(first.text) or not rest:
            cuts.insert(0, (first, start + first.text[start : start + 1].isspace()))
        return "\n".join(line.text[cut:] for line, cut in cuts), tuple((line.number, cut + 1) for line, cut in cuts)


@dataclass(slots=True, eq=False)
class Block(Origin):
    """An item's lines, and the origin of what was read from them. Loose comments make a block that has no lines."""

    lead: list[FileLine]  # the blank lines and comments before it
    lines: list[FileLine] = field(default_factory=list)
    entries: list[BlockEntry] = field(default_factory=list)
    item: Any = None
    loose: list[Block] = field(default_factory=list)  # for a ruleset: the comments that belong to none of its items

    @property
    def position(self) -> int:
        return (self.lines or self.lead)[0].number

    @property
    def text(self) -> str:
        return joined(self.lead + self.lines)


class RepeatedKeys:
    """Keys for the entries of one item that may share a name: members, by their paths, and details."""

    def __init__(self) -> None:
        self._seen: Counter[object] = Counter()

    def next(self, name: str | tuple[str, ...]) -> object:
        self._seen[name] += 1
        return name, self._seen[name]


def joined(lines: Sequence[FileLine]) -> str:
    return "".join(line.text + line.ending for line in lines)


def width(indent: str) -> int:
    """The columns that this indentation takes."""
    return len(indent.expandtabs(len(INDENT)))


def _margin_size(text: str, margin: int) -> int:
    size = 0
    while text[size : size + 1].isspace() and width(text[:size]) < margin:
        size += 1
    return size


def split_blocks(text: str, first_line: int) -> Iterator[Block]:
    """Cuts text into a block for each item, and for each run of comments that belongs to none."""
    block = Block([])
    remarks: list[FileLine] = []
    for number, (content, ending) in enumerate(_LINE.findall(text), first_line):
        line = FileLine(number, content, ending)
        if line.is_remark:
            if content or ending:
                remarks.append(line)
        elif content[0].isspace() and block.lines:
            block.lines += [*remarks, line]
            remarks = []
        else:
            yield from _finished(block, remarks, keeps_lead=True)
            block, remarks = Block(remarks, [line]), []
    yield from _finished(block, remarks, keeps_lead=False)


def _finished(block: Block, remarks: list[FileLine], keeps_lead: bool) -> Iterator[Block]:
    """Shares out the remarks after a block, leaving in the list those that lead into the next one."""
    if block.lines:
        while remarks and remarks[0].text[:1].isspace():
            block.lines.append(remarks.pop(0))
        # The comment of a clause may follow an empty line.
        last = max((at + 1 for at, line in enumerate(remarks) if line.indent and line.text.strip()), default=0)
        block.lines += remarks[:last]
        del remarks[:last]
        yield block
    cut = len(remarks)
    while keeps_lead and cut and remarks[cut - 1].text.strip():
        cut -= 1
    while keeps_lead and cut and not remarks[cut - 1].text.strip():
        cut -= 1
    if cut:
        yield Block(remarks[:cut])
        del remarks[:cut]


def split_entries(lines: Sequence[FileLine], continues: Continues | None = None) -> list[BlockEntry]:
    """Groups an item's lines into entries. Without `continues`, each line of code is one."""
    entries = [BlockEntry([lines[0]], HEAD)]
    remarks: list[FileLine] = []
    for line in (*lines[1:], None):
        entry = entries[-1]
        if line and line.is_remark:
            remarks.append(line)
            continue
        if line and continues and continues(entry.lines[0], line):
            entry.lines += [*remarks, line]
        else:
            kept = _remarks_within(entry.lines[0], remarks)
            entry.lines += remarks[:kept]
            entries += [BlockEntry(each) for each in (remarks[kept:], [line] if line else []) if each]
        remarks = []
    return entries


def _remarks_within(first: FileLine, remarks: list[FileLine]) -> int:
    """How many of the remarks after an entry are indented as part of its text."""
    if not remarks or first.word not in MARGINS:
        return 0
    margin = width(first.indent) + MARGINS[first.word]
    return max((at + 1 for at, line in enumerate(remarks) if width(line.indent) >= margin), default=0)
