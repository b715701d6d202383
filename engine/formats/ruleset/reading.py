"""Reads `.ruleset` text as a document. Whatever cannot be read is kept as an `UnreadItem`.

Edited text can be read again without parsing the rules whose lines are as they were.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from engine.background import paced
from engine.formats.ruleset import declarations
from engine.formats.ruleset.blocks import (
    MARGINS,
    Block,
    BlockEntry,
    Continues,
    FileLine,
    joined,
    split_blocks,
    split_entries,
    width,
)
from engine.formats.ruleset.declarations import RulesetSyntaxError, SettingsReader, read_text
from engine.formats.ruleset.format_1 import with_meaning_kept
from engine.formats.ruleset.grids import GRID, is_grid_line, read_grid
from engine.language.syntax.calls import split_answer
from engine.language.syntax.lexer import QUOTED_TEXT
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model.documents import (
    ALWAYS,
    Clause,
    CodeDeclaration,
    Definition,
    Document,
    EnumDeclaration,
    FactDeclaration,
    FileOrigin,
    MemberDeclaration,
    NamedCondition,
    Rule,
    RuleSet,
    Scenario,
    Slot,
    Term,
    UnparsedSlot,
    UnreadItem,
    ValueSet,
    Vocabulary,
    VocabularyUse,
)
from engine.model.errors import FileError, Place
from engine.model.settings import ENTRY_KEYWORDS, LATEST_FORMAT, RULE_SETTINGS
from engine.model.source import Source
from engine.model.tables import DecisionTable

# Each keyword, and the field of a ruleset that holds its items, in the order of a new file.
_WORDINGS = {"values": "value_sets", "term": "terms"}
KINDS = {"enum": "enums", "fact": "facts", **_WORDINGS, "condition": "conditions"}
KINDS |= {"rule": "rules", "table": "rules", "formula": "rules", "scenario": "scenarios"}
VOCABULARY_KINDS = {"definition": "definitions", **_WORDINGS}

_CONDITION = re.compile(rf"condition\s*({QUOTED_TEXT})\s*=")
_OPAQUE = "This element of an imported file is not understood. Remove it."
_NOTE = re.compile(r'\s*(?:description|detail|waive +[a-z-]+)\s*"')


@dataclass(frozen=True, slots=True)
class RulesetFile(FileOrigin):
    """The origin of a document that was read from a `.ruleset` file."""

    ending = ".ruleset"

    preamble: str  # up to and including the `format` line
    format: int | None = None  # as that line states it


_HEADS = ("ruleset", "vocabulary")
_CLAUSES = ("if", "then", "else")
# Files of format 1 may start a line with a member of either name. As a keyword, each is followed by a name.
_MEMBER_NAMED_LIKE_KEYWORD = re.compile(r"(?:waive|answer)\s*(?:$|[^\w\s`]|\s(?i:and|or|mod|in|for|where)(?:\s|\(|$))")
# The same goes for any setting of a rule that a later format added, whose keyword is followed by its value or period.
_LATER_SETTINGS = {each.keyword for each in RULE_SETTINGS if each.format > 1}
_AFTER_MEMBER = re.compile(r'(?!(?:[<>]=?|[][(])\s*\d{4}-\d\d-)(?:$|[^\w"]|(?i:and|or|mod|in|for|where)\b)')


def read_ruleset_file(source: Source, first_line: int = 1) -> Document:
    """The document that the text holds. `first_line` is for text that stands within another file."""
    document = _read_blocks(list(split_blocks(source.text, first_line)), source)
    stated = document.origin.format if isinstance(document.origin, RulesetFile) else None
    return document if (stated or 1) > 1 else with_meaning_kept(document, is_stated=stated == 1)


def _read_blocks(blocks: list[Block], source: Source) -> Document:
    """The document that the blocks make. A block that has been read in full is not read again."""
    first = next((at for at, each in enumerate(blocks) if each.lines), None)
    preamble, stated = "", None
    if first is not None and blocks[first].lines[0].word == "format":
        stated = _stated_format(blocks[first], source.name)
        preamble = "".join(each.text for each in blocks[: first + 1])
        del blocks[: first + 1]
    sections: list[list[Block]] = [[]]
    has_header = False
    for block in blocks:
        if block.lines and block.lines[0].word in _HEADS:
            if has_header:
                sections.append([])
            has_header = True
        sections[-1].append(block)
    if not has_header:
        if not preamble or any(each.lines for each in blocks):
            message = 'This file holds no rules. A .ruleset file has a line such as ruleset "Pricing" above its rules.'
            raise FileError(message, Place(source.name))
        preamble, sections = source.text, []
    read = [_SectionReader(stated).read(each) for each in sections]
    vocabularies = tuple(each for each in read if isinstance(each, Vocabulary))
    return Document(_rulesets(read), source.name, vocabularies, origin=RulesetFile(source, preamble, stated))


def _rulesets(sections: list[RuleSet | Vocabulary]) -> tuple[RuleSet, ...]:
    """The rulesets among the sections, each with the unread rules that stand below the vocabulary after it.

    Those were meant for it, and it must not run without them.
    """
    rulesets: list[RuleSet] = []
    for section in sections:
        if isinstance(section, RuleSet):
            rulesets.append(section)
        elif rulesets and (
            strays := tuple(each for each in section.unread if re.match(r"(rule|table|formula)\b", each.text))
        ):
            rulesets[-1] = replace(rulesets[-1], unread=rulesets[-1].unread + strays)
    return tuple(rulesets)


def _stated_format(block: Block, file: str) -> int:
    line, *others = (each for each in block.lines if not each.is_remark)
    version = line.argument
    if others:
        message = "This line is indented, but belongs to nothing. Start it in column 1."
        raise FileError(message, Place(file, others[0].number))
    if version not in map(str, range(1, LATEST_FORMAT + 1)):
        is_later = version.isdecimal() and version.strip("0")
        advice = "Open it with a later version of Rule Composer." if is_later else f"Write format {LATEST_FORMAT}."
        message = f"This file is in format {version}, and the latest that is known is {LATEST_FORMAT}. {advice}"
        raise FileError(message, Place(file, line.number))
    return int(version)


def _is_fact_setting(line: FileLine, is_external: bool) -> bool:
    """Whether the line is no member of that name, which has a colon or, in an external fact, no value."""
    if line.word not in ENTRY_KEYWORDS["fact"]:
        return False
    return bool(re.match(r'["0-9+-]', line.argument)) if is_external else not line.argument.startswith(":")


def _text_continues(text_words: tuple[str, ...], all_words: tuple[str, ...]) -> Continues:
    """The test for text, which goes on until a keyword that is indented no further than its own."""

    def continues(first: FileLine, line: FileLine) -> bool:
        is_keyword = line.word in all_words and not _MEMBER_NAMED_LIKE_KEYWORD.match(line.code)
        is_keyword = is_keyword and not (line.word in _LATER_SETTINGS and _AFTER_MEMBER.match(line.argument))
        return first.word in text_words and (not is_keyword or width(line.indent) > width(first.indent))

    return continues


def _formula_continues(first: FileLine, line: FileLine) -> bool:
    """A formula goes on until a keyword of a rule that stands left of its margin."""
    is_keyword = line.word in ENTRY_KEYWORDS["rule"] and not line.code.startswith("if(")
    return not first.indent and (not is_keyword or width(line.indent) >= MARGINS["formula"])


# By an item's keyword, which of its lines carry an entry on. In any other item, each line is an entry.
_CONTINUES: dict[str, Continues] = {
    "rule": _text_continues(_CLAUSES, ENTRY_KEYWORDS["rule"]),
    "formula": _formula_continues,
    "scenario": _text_continues(ENTRY_KEYWORDS["scenario"], ENTRY_KEYWORDS["scenario"]),
    "table": lambda first, line: is_grid_line(first) and is_grid_line(line),
    "term": lambda first, line: first.word == "term" and not _NOTE.match(line.text),
    "enum": lambda first, line: not first.indent and not declarations.is_clr_line(line),
    "condition": lambda first, line: True,
}


def _following_text(entry: BlockEntry) -> tuple[str, tuple[tuple[int, int], ...]]:
    first = entry.lines[0]
    return entry.take_text(len(first.indent) + len(first.word), first.word)


def _slots(entry: BlockEntry) -> tuple[Slot, ...]:
    line = entry.lines[0]
    slots = declarations.read_slots(line.argument + line.comment)
    entry.holds_text = any(isinstance(each, UnparsedSlot) for each in slots)
    return slots


def _rule_from(block: Block, name: str, parts: dict[Any, Any], fields: dict[str, Any]) -> Rule:
    condition, then, otherwise = (parts.get(each, Clause()) for each in _CLAUSES)
    slots = parts.get("for", ())
    return Rule(name, condition, then, otherwise, slots=slots, **fields, line=block.position, origin=block)


def _keywords_of(item: str) -> str:
    return ", ".join(ENTRY_KEYWORDS[item])


@dataclass
class _SectionReader:
    """Reads one ruleset or vocabulary, and the items below it."""

    format: int | None = None
    items: dict[str, list[Any]] = field(default_factory=dict)
    unread: list[UnreadItem] = field(default_factory=list)
    parsed: dict[tuple[bool, str], Clause] = field(default_factory=dict)

    def read(self, blocks: list[Block]) -> RuleSet | Vocabulary:
        header = next(each for each in blocks if each.lines and each.lines[0].word in _HEADS)
        head = header.lines[0].word
        kind = RuleSet if head == "ruleset" else Vocabulary
        settings = self._header(header, kind)
        for block in blocks:
            if not block.lines:
                header.loose.append(block)
            elif block.position < header.position:
                self._keep(block, f"This stands above the first `{head}` line. Move it below.")
            elif block is not header:
                self._item(block, KINDS if head == "ruleset" else VOCABULARY_KINDS)
        settings |= {name: tuple(each) for name, each in self.items.items()}
        unread = tuple(sorted(self.unread, key=lambda each: each.line or 0))
        section = header.item = kind(**settings, unread=unread, line=header.position, origin=header)
        return section

    def _keep(self, block: Block, message: str, line: int | None = None) -> None:
        block.item = UnreadItem(joined(block.lines).rstrip("\r\n"), message, line=line or block.position, origin=block)
        block.entries = []
        self.unread.append(block.item)

    def _item(self, block: Block, kinds: dict[str, str]) -> None:
        word = block.lines[0].word
        if word not in kinds:
            advice = f"An item starts with {', '.join(kinds)} or ruleset. If this line is part of one, indent it."
            if word in KINDS | VOCABULARY_KINDS:
                advice = f"This belongs to a {'ruleset' if word in KINDS else 'vocabulary'}. Move it below one."
            self._keep(block, _OPAQUE if word == "opaque" else advice)
            return
        try:
            if block.item is None or isinstance(block.item, UnreadItem) or any(each.unread for each in block.entries):
                block.entries = split_entries(block.lines, _CONTINUES.get(word))
                block.item = getattr(self, f"_{word}")(block)
        except RulesetSyntaxError as fault:
            self._keep(block, str(fault), fault.line)
        else:
            self.items.setdefault(kinds[word], []).append(block.item)

    def _body(self, block: Block, read: Callable[[BlockEntry], tuple[object, Any]]) -> dict[Any, Any]:
        """The values of a block's entries by their keys, as `read` gives both. One that it cannot read is kept."""
        values: dict[Any, Any] = {}
        for entry in block.entries[1:]:
            if (line := entry.lines[0]).is_remark:
                continue
            try:
                key, value = read(entry)
                if key in values:
                    raise RulesetSyntaxError(f"There is already a line with `{line.word}`. Remove one of them.")
            except RulesetSyntaxError as fault:
                entry.unread = UnreadItem(entry.text.rstrip("\r\n"), str(fault), line=line.number)
                self.unread.append(entry.unread)
            else:
                entry.key = key
                values[key] = value
        return values

    def _header(self, block: Block, kind: type) -> dict[str, Any]:
        head = block.lines[0].word
        advice = f"A line under `{head}` starts with one of: {_keywords_of(head)}. Items start in column 1."
        settings = SettingsReader(kind, advice=advice)

        def part(entry: BlockEntry) -> tuple[object, Any]:
            if entry.lines[0].word == "uses" and kind is RuleSet:
                return declarations.read_use(entry.lines[0].argument), None
            return settings.read(entry)

        block.entries = split_entries(block.lines)
        name = block.lines[0].argument
        # Its items must belong somewhere, so a ruleset's name is taken as it stands if it is not quoted.
        with suppress(RulesetSyntaxError):
            name = read_text(name)
        parts = self._body(block, part)
        fields = settings.fields(kind)
        if uses := tuple(each for each in parts if isinstance(each, VocabularyUse)):
            fields["uses"] = uses
        if self.format == 1 and fields.get("target") == "rules":
            fields["arithmetic"] = "wf"  # format 1 had no other way to say that rules are WF's
        return {"name": name, **fields}

    def _clause(self, text: str, starts: tuple[tuple[int, int], ...], is_condition: bool) -> Clause:
        key = is_condition, text
        if key not in self.parsed:
            self.parsed[key] = parse_condition(text) if is_condition else parse_actions(text)
        return Clause(self.parsed[key].nodes, text, starts)

    def _rule(self, block: Block) -> Rule:
        settings = SettingsReader(Rule, advice=f"A line of a rule starts with one of: {_keywords_of('rule')}.")

        def part(entry: BlockEntry) -> tuple[object, Any]:
            word = entry.lines[0].word
            if word in _CLAUSES:
                return word, self._clause(*_following_text(entry), word == "if")
            if word == "for":
                return word, _slots(entry)
            return settings.read(entry)

        name = read_text(block.lines[0].argument)
        parts = self._body(block, part)
        return _rule_from(block, name, parts | {"if": parts.get("if") or parse_condition("")}, settings.fields(Rule))

    def _formula(self, block: Block) -> Rule:
        advice = f"A formula has no If, Then or Else. A line below it starts with one of: {_keywords_of('formula')}."
        settings = SettingsReader(Rule, advice=advice)
        then = self._clause(*_following_text(block.entries[0]), is_condition=False)
        parts = self._body(block, lambda e: ("for", _slots(e)) if e.lines[0].word == "for" else settings.read(e))
        rule = _rule_from(block, "", parts | {"if": ALWAYS, "then": then}, settings.fields(Rule) | {"is_formula": True})
        return replace(rule, name=rule.member)

    def _table(self, block: Block) -> Rule:
        advice = f"A line of a table starts with | or one of: {_keywords_of('table')}."
        settings = SettingsReader(Rule, DecisionTable, advice=advice)

        def part(entry: BlockEntry) -> tuple[object, Any]:
            if entry in grids:
                return GRID, None
            return ("for", _slots(entry)) if entry.lines[0].word == "for" else settings.read(entry)

        name = read_text(block.lines[0].argument)
        grids = [each for each in block.entries if is_grid_line(each.lines[0])]
        if len(grids) > 1:
            after = grids[0].lines[-1].number + 1
            raise RulesetSyntaxError("A table's rows stand together, and each starts with |.", after)
        table = read_grid(grids[0].lines) if grids else DecisionTable()
        parts = self._body(block, part)
        table = replace(table, **settings.fields(DecisionTable))
        return _rule_from(block, name, parts, settings.fields(Rule) | {"table": table})

    def _term(self, block: Block) -> Term:
        words, parameters, is_action, start = declarations.read_term_head(block.lines[0].text)
        settings = SettingsReader(Term, advice="A term's meaning comes before its description.")
        body = self._clause(*block.entries[0].take_text(start, "term"), is_condition=not is_action)
        self._body(block, settings.read)
        return Term(words, body, parameters, is_action, **settings.fields(Term), line=block.position, origin=block)

    def _values(self, block: Block) -> ValueSet:
        values = declarations.read_value_set(block.lines[0].code)

        def part(entry: BlockEntry) -> tuple[object, Any]:
            if entry.lines[0].word != "description":
                raise RulesetSyntaxError("The values stand on one line. Only a description may follow.")
            return "description", read_text(entry.lines[0].argument)

        return replace(values, **self._body(block, part), line=block.position, origin=block)

    def _condition(self, block: Block) -> NamedCondition:
        head = _CONDITION.match(block.lines[0].text)
        if head is None:
            raise RulesetSyntaxError('Write a named condition like this: condition "Is large" = Total > 1000.')
        clause = self._clause(*block.entries[0].take_text(head.end(), "condition"), is_condition=True)
        return NamedCondition(read_text(head[1]), clause, line=block.position, origin=block)

    def _scenario(self, block: Block) -> Scenario:
        expectations: list[str] = []
        answers: list[tuple[str, str]] = []

        def part(entry: BlockEntry) -> tuple[object, Any]:
            word = entry.lines[0].word
            if word not in ENTRY_KEYWORDS["scenario"]:
                raise RulesetSyntaxError("A line of a scenario starts with given, answer or expect.")
            text = _following_text(entry)[0]
            if word == "given":
                return word, text
            if word == "answer":
                if not (answer := split_answer(text)):
                    raise RulesetSyntaxError("Write an answer like this: answer Customer.Score = 700.")
                answers.append(answer)
                return (word, len(answers)), text
            expectations.append(text)
            return (word, len(expectations)), text

        name = read_text(block.lines[0].argument)
        given = self._body(block, part).get("given", "{}")
        return Scenario(name, given, tuple(expectations), tuple(answers), line=block.position, origin=block)

    def _fact(self, block: Block) -> FactDeclaration:
        name, base, is_external = declarations.read_fact_head(block.lines[0].code)
        settings = SettingsReader(FactDeclaration)

        def part(entry: BlockEntry) -> tuple[object, Any]:
            line = entry.lines[0]
            if _is_fact_setting(line, is_external):
                return settings.read(entry)
            if code := declarations.read_code(line):
                return settings.keys.next(declarations.code_text(code)), code
            member = declarations.read_member(line, is_external)
            return settings.keys.next(member.path), member

        parts = self._body(block, part)
        members = tuple(each for each in parts.values() if isinstance(each, MemberDeclaration))
        fact = FactDeclaration(name, members, base, is_external=is_external, line=block.position, origin=block)
        code = tuple(each for each in parts.values() if isinstance(each, CodeDeclaration))
        return replace(fact, code=code, **settings.fields(FactDeclaration))

    def _definition(self, block: Block) -> Definition:
        advice = f"A line of a definition starts with one of: {_keywords_of('definition')}."
        settings = SettingsReader(Definition, advice=advice)
        parameters: list[tuple[str, str | None]] = []

        def part(entry: BlockEntry) -> tuple[object, Any]:
            if entry.lines[0].word != "parameter":
                return settings.read(entry)
            parameters.append(declarations.read_parameter(entry.lines[0].argument))
            return len(parameters), parameters[-1]

        name = read_text(block.lines[0].argument)
        self._body(block, part)
        fields = settings.fields(Definition)
        return Definition(name, **fields, parameters=tuple(parameters), line=block.position, origin=block)

    def _enum(self, block: Block) -> EnumDeclaration:
        def part(entry: BlockEntry) -> tuple[object, Any]:
            if not declarations.is_clr_line(entry.lines[0]):
                raise RulesetSyntaxError("An enum's names come before its `clr` line.")
            return "clr", read_text(entry.lines[0].argument)

        name, values = declarations.read_enum([line.code for line in block.entries[0].lines])
        return EnumDeclaration(name, values, self._body(block, part).get("clr", ""), line=block.position, origin=block)


_REMARKS = r"(?:(?:#.*)?\n)*+"
# An item with the remarks above it. Joined, the pieces are the whole text.
_PIECE = re.compile(rf"{_REMARKS}.*\n?(?:{_REMARKS}[^\S\n].*\n?)*+")
_MANY = {
    kind: re.compile(rf"{_REMARKS}(?:{words} *{QUOTED_TEXT} *(?:#.*)?$)", re.MULTILINE)
    for kind, words in (("rules", r"formula\b|(?:rule|table)"), ("scenarios", "scenario"))
}
_Known: TypeAlias = Rule | Scenario  # the items that come by the thousand, and are not read again unless edited


def pieces(text: str) -> list[str]:
    """Cuts text, which has line feeds alone, into items with the comments above them."""
    return _PIECE.findall(text)


def items_by_piece(document: Document, shown: list[str]) -> dict[str, _Known]:
    """The rules and scenarios by their pieces of `shown`, the document's text. One with an unread line is left out."""
    found: dict[str, _Known] = {}
    for kind, head in _MANY.items():
        items = [item for each in document.rulesets for item in getattr(each, kind)]
        if len(texts := [*filter(head.match, shown)]) == len(items):
            found.update(zip(texts, items, strict=True))
    for unread in (each for ruleset in document.rulesets for each in ruleset.unread):
        first_line = unread.text.strip().splitlines()[:1]
        found = {text: item for text, item in found.items() if "".join(first_line) not in text}
    return found


def reread(typed: list[str], known: Mapping[str, _Known], source: Source) -> Document:
    """Reads the pieces of an edited `.ruleset` file, except the known items. `source` has its own line endings."""
    blocks: list[Block] = []
    unused, line, newline = dict(known), 1, source.newline
    for piece in paced(typed):
        count = piece.count("\n")
        block = _block_at(unused.pop(piece, None), line, count)
        blocks += [block] if block else split_blocks(piece.replace("\n", newline), line)
        line += count
    return _read_blocks(blocks, source)


def _block_at(item: _Known | None, line: int, count: int) -> Block | None:
    """The item's own block, moved to that line, unless the item has been edited or its piece holds more."""
    old = item.origin if item else None
    if item is None or not isinstance(old, Block) or old.item is not item or len(old.lead) + len(old.lines) != count:
        return None
    line += len(old.lead)
    if old.position == line:
        return old
    # A save orders items by where they start, so that is the one number that must be right.
    block = Block(old.lead, [FileLine(line, *old.lines[0][1:]), *old.lines[1:]], old.entries)
    block.item = replace(item, line=line, origin=block)
    return block


def read_around(typed: list[str], known: Mapping[str, _Known]) -> Document:
    """Reads the text of a file of another format, whose known items are taken as they are."""
    blocks: list[Block] = []
    unused, line = dict(known), 1
    for piece in typed:
        item = unused.pop(piece, None)
        word = "scenario" if isinstance(item, Scenario) else "rule"
        blocks += [Block([], [FileLine(line, word, "")], item=item)] if item else split_blocks(piece, line)
        line += piece.count("\n")
    return _read_blocks(blocks, Source())
