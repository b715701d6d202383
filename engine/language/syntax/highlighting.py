"""Colours for rule text. Words and values are the parser's own tokens, so the two cannot disagree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from engine.language.syntax import lexer
from engine.language.syntax.lexer import Token, scan
from engine.language.syntax.literals import RuleSyntaxError, read_literal, read_name
from engine.model.settings import ENTRY_KEYWORDS, FOLDER

_STYLES = {
    "NAME": Name,
    "NUMBER": Number,
    "PERCENT": Number,
    "STRING": String,
    "CHARACTER": String.Char,
    "CONSTANT": Keyword.Constant,
    **dict.fromkeys(("THIS", "NEW", "DIRECTION", "AGGREGATE", "FOR", "IN", "WHERE"), Keyword),
    "WORDING": Name.Entity,
    "COMMENT": Comment.Single,
    "NEWLINE": Whitespace,
    "UNCLOSED": Error,
    "STRAY": Error,
}
_PUNCTUATION = frozenset("()[]{},.;:")

_IS_FILE = re.compile(
    r'^(?:format \d|(?:ruleset|rule|table|condition|scenario|vocabulary) +"'
    r"|(?:fact|enum|values|formula) +[\w`]|term +\[)",
    re.MULTILINE,
)
# What a cell has and an expression has not: a range's first bracket, and its dots.
_IN_CELLS = re.compile(
    r"(?P<bracket>\[(?=[^][|\n]*\.\.)|\[(?=\s*[|,]))|(?P<dots>\.\.)"
    rf"|{lexer.QUOTED_TEXT}"
)
_CELL_LINE = re.compile(r"^(?:[ \t]+\||values ).*", re.MULTILINE)
_FACT_WORDS = frozenset(
    {"extends", "external", "list", "map", "of"}
    | {"field", "property", "extension", "array", "from", "sideeffects", "shown", "detail"}
)
_DECLARED_TYPES = lexer.TYPE_WORDS | {"datetime", "timespan", "integer"}


class RulesetLexer(Lexer):
    """A Pygments lexer for a whole `.ruleset` file, or for one condition or list of actions."""

    name = "Ruleset"
    aliases = ("ruleset",)
    filenames = ("*.ruleset",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        is_file = bool(_IS_FILE.search(text))
        tokens = scan(_CELL_LINE.sub(lambda line: _IN_CELLS.sub(_as_expression, line[0]), text) if is_file else text)
        lexer.with_words_marked(lexer.code_tokens(tokens))
        item, position = "", 0
        for at, token in enumerate(tokens):
            start, end = token.span
            if start > position:
                yield position, Whitespace, text[position:start]
            position = end
            before = tokens[at - 1].text if at else "\n"
            after = tokens[at + 1].text if at + 1 < len(tokens) else "\n"
            starts_item = is_file and text[start - 1 : start] in ("", "\n") and token.type == "NAME"
            if starts_item:
                item = token.text
            if starts_item and item in ENTRY_KEYWORDS:
                yield start, Keyword.Declaration, token.text
            else:
                yield start, _file_style(item, token, before, after) or _style(token, before, after), text[start:end]
        if position < len(text):
            yield position, Whitespace, text[position:]


def _as_expression(part: re.Match[str]) -> str:
    """Text of the same length that takes the right colour."""
    return {"bracket": "(", "dots": "::"}.get(part.lastgroup or "", part[0])


def _file_style(item: str, token: Token, before: str, after: str) -> Any:
    """The style of what a file has and a clause has not."""
    if not item:
        return None
    if token.text == "?":
        return Punctuation
    if before == "\n" and token.text in ENTRY_KEYWORDS.get(item, ()) and after not in (":", "=", "."):
        return Keyword if token.text != FOLDER.keyword or after.startswith('"') else None  # it may be a member
    if any(f"{a} {b}" in ENTRY_KEYWORDS.get(item, ()) for a, b in ((token.text, after), (before, token.text))):
        return Keyword
    if (item, before, token.text) in (("table", "|", "if"), ("table", "|", "then"), ("term", "]", "does")):
        return Keyword
    if item in ("term", "values") and before == ":" and token.text in _DECLARED_TYPES:
        return Keyword.Type
    if item == "fact" and before not in ("\n", ".", "fact"):
        return Keyword.Type if token.text in _DECLARED_TYPES else Keyword if token.text in _FACT_WORDS else None
    return None


def _style(token: Token, before: str, after: str) -> Any:
    try:
        if token.type == "NAME":
            read_name(token)
            return _name_style(token.text.lower(), before, after)
        if token.type in ("NUMBER", "STRING", "CHARACTER"):
            read_literal(token)
    except RuleSyntaxError:
        return Error
    if token.text == "%" and before[:1].isdigit() and after == "\n":  # the next line was taken for its operand
        return Number
    if token.type in _STYLES:
        return _STYLES[token.type]
    return Punctuation if token.text in _PUNCTUATION else Operator.Word if token.text.isalpha() else Operator


def _name_style(word: str, before: str, after: str) -> Any:
    if before != ".":
        if lexer.action_word(word, after):
            return Keyword
        is_place_for_type = after == "." or before.lower() == "new" or (before in "(<," and after in ")>,[")
        if word in lexer.TYPE_WORDS and is_place_for_type:
            return Keyword.Type
    return Name.Function if after == "(" else Name
