"""Colours for rule text. Words and values are the parser's own tokens, so the two cannot disagree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from engine.language.literals import TextFault, read_literal, read_name
from engine.language.lookahead import code_tokens, with_words_marked
from engine.language.tokens import TYPE_WORDS, Token, action_word, scan

_STYLES = {
    "NAME": Name,
    "NUMBER": Number,
    "STRING": String,
    "CHARACTER": String.Char,
    "CONSTANT": Keyword.Constant,
    "THIS": Keyword,
    "NEW": Keyword,
    "DIRECTION": Keyword,
    "AGGREGATE": Keyword,
    "FOR": Keyword,
    "IN": Keyword,
    "WHERE": Keyword,
    "COMMENT": Comment.Single,
    "NEWLINE": Whitespace,
    "UNCLOSED": Error,
    "STRAY": Error,
}
_PUNCTUATION = frozenset("()[]{},.;:")

_IS_FILE = re.compile(
    r'^(?:format \d|(?:ruleset|rule|condition|scenario|vocabulary) +"|(?:fact|enum) +[\w`])', re.MULTILINE
)
# The words that start a line of each kind of item.
_ENTRY_WORDS = {
    "format": (),
    "ruleset": ("mode", "this", "description", "version", "limit", "target", "ties", "retriever", "detail"),
    "enum": ("clr",),
    "fact": ("clr", "document", "selector", "table", "instances", "selectivity", "detail"),
    "condition": (),
    "rule": ("priority", "once", "inactive", "description", "detail", "for", "if", "then", "else"),
    "scenario": ("given", "expect"),
    "vocabulary": ("description", "version", "id", "detail"),
    "definition": (
        *("id", "description", "reads", "clr", "document", "selector", "table"),
        *("member", "type", "constant", "parameter", "detail"),
    ),
}
_FACT_WORDS = frozenset(
    {"extends", "external", "list", "map", "of"}
    | {"field", "property", "extension", "array", "from", "sideeffects", "detail"}
)
_DECLARED_TYPES = TYPE_WORDS | {"datetime", "timespan", "integer"}


class RulesetLexer(Lexer):
    """Takes a whole `.ruleset` file, or one condition or list of actions."""

    name = "Ruleset"
    aliases = ("ruleset",)
    filenames = ("*.ruleset",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        is_file = bool(_IS_FILE.search(text))
        tokens = scan(text)
        with_words_marked(code_tokens(tokens))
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
            if starts_item and item in _ENTRY_WORDS:
                yield start, Keyword.Declaration, token.text
            else:
                yield start, _file_style(item, token, before, after) or _style(token, before, after), token.text
        if position < len(text):
            yield position, Whitespace, text[position:]


def _file_style(item: str, token: Token, before: str, after: str) -> Any:
    """The style of what a file has and a clause has not."""
    if not item:
        return None
    if token.text == "?":
        return Punctuation
    if before == "\n" and token.text in _ENTRY_WORDS.get(item, ()) and after not in (":", "=", "."):
        return Keyword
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
    except TextFault:
        return Error
    if token.type in _STYLES:
        return _STYLES[token.type]
    return Punctuation if token.text in _PUNCTUATION else Operator.Word if token.text.isalpha() else Operator


def _name_style(word: str, before: str, after: str) -> Any:
    if before != ".":
        if action_word(word, after):
            return Keyword
        if word in TYPE_WORDS and (after == "." or before.lower() == "new" or (before in "(<," and after in ")>,[")):
            return Keyword.Type
    return Name.Function if after == "(" else Name
