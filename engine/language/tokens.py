"""The words and signs of rule text. The parser, the printer and the highlighter all take them from here."""

from __future__ import annotations

import re
from dataclasses import dataclass

# Keywords ignore case. Kinds of token are the terminals of grammar.lark.
KEYWORDS = {
    "and": "AND",
    "or": "OR",
    "not": "NOT",
    "mod": "MODULUS",
    "true": "CONSTANT",
    "false": "CONSTANT",
    "null": "CONSTANT",
    "nothing": "CONSTANT",
    "this": "THIS",
    "me": "THIS",
    "new": "NEW",
    "in": "DIRECTION",
    "out": "DIRECTION",
    "ref": "DIRECTION",
}
# These are keywords only where a member of that name could not stand.
ACTION_WORDS = {"halt": "HALT", "update": "UPDATE"}
TYPE_WORDS = frozenset(
    {"bool", "byte", "char", "decimal", "double", "float", "int", "long"}
    | {"object", "sbyte", "short", "string", "uint", "ulong", "ushort"}
)
OPAQUE = "opaque"
# These keep their case, and are keywords only before brackets that bring in a variable.
AGGREGATES = frozenset({"any", "all", "count", "sum", "min", "max"})

SIGNS = {
    "&&": "AND",
    "||": "OR",
    "==": "EQUALITY",
    "!=": "EQUALITY",
    "<>": "EQUALITY",
    "<=": "OR_EQUAL",
    ">=": "OR_EQUAL",
    "=": "EQUALITY",
    "<": "LESSTHAN",
    ">": "MORETHAN",
    "!": "NOT",
    "+": "PLUS",
    "-": "MINUS",
    "*": "STAR",
    "/": "SLASH",
    "%": "MODULUS",
    "&": "AMPERSAND",
    "|": "VBAR",
    "(": "LPAR",
    ")": "RPAR",
    "[": "LSQB",
    "]": "RSQB",
    "{": "LBRACE",
    "}": "RBRACE",
    ",": "COMMA",
    ".": "DOT",
    ";": "SEMICOLON",
    ":": "COLON",
}

WORD = r"[^\W\d]\w*"
QUOTED_NAME = r"`(?:[^`\\\n]|\\.)*+`"
QUOTED_TEXT = r'"(?:[^"\\\n]|\\.)*+"'

_PATTERNS = {
    "NAME": f"{WORD}|{QUOTED_NAME}",
    # Letters that follow digits belong to the number, so that `0X1F` is one faulty number.
    "NUMBER": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-][0-9])?\w*",
    "SIGN": "|".join(map(re.escape, SIGNS)),
    "STRING": rf'{QUOTED_TEXT}|@"(?:[^"]|"")*+"',
    "CHARACTER": r"'(?:[^'\\\n]|\\.)*+'",
    "NEWLINE": r"\n",
    "COMMENT": r"#.*",
    "UNCLOSED": r"""(?:@?"|['`]).*""",
    "STRAY": r"\S",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))


@dataclass(slots=True)
class Token:
    type: str
    text: str
    span: tuple[int, int]


def scan(text: str) -> list[Token]:
    """Everything but spaces. What belongs to no token comes as `UNCLOSED` or `STRAY`."""
    tokens = []
    kind = ""
    for match in _TOKEN.finditer(text):
        piece = match[0]
        follows_dot = kind == "DOT"
        kind = match.lastgroup or ""
        if kind == "SIGN":
            kind = SIGNS[piece]
        elif kind == "NAME" and not follows_dot:
            kind = KEYWORDS.get(piece.lower(), kind)
        tokens.append(Token(kind, piece, match.span()))
    return tokens


def action_word(name: str, following: str) -> str | None:
    """The kind of token that this name is at the start of an action, if it is a keyword there."""
    kind = ACTION_WORDS.get(name.lower())
    is_keyword_here = following == "(" if kind == "UPDATE" else following not in ("=", ".", "[")
    return kind if is_keyword_here else None


def is_keyword(name: str) -> bool:
    word = name.lower()
    return word in KEYWORDS or word in ACTION_WORDS or word in TYPE_WORDS or name == OPAQUE
