"""Rule text to tokens. The parser, the printer and the highlighter all take their words and signs from here."""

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
COMPARISON_SIGNS = ("==", "!=", "<", "<=", ">", ">=")  # as trees have them
CLOSERS = {"(": ")", "[": "]", "{": "}"}
OPENING = frozenset({"LPAR", "LSQB", "LBRACE", "TERM"})
CLOSING = frozenset({"RPAR", "RSQB", "RBRACE"})
# These are keywords only where a member of that name could not stand.
_ACTION_WORDS = {"halt": "HALT", "update": "UPDATE"}
TYPE_WORDS = frozenset(
    {"bool", "byte", "char", "decimal", "double", "float", "int", "long"}
    | {"object", "sbyte", "short", "string", "uint", "ulong", "ushort"}
)
OPAQUE = "opaque"
# Operators that are also functions of Excel. `NOT(x)` is the same either way, unless x divides.
_KEYWORD_FUNCTIONS = ("AND", "OR", "MOD")
# These keep their case, and are keywords only before brackets that bring in a variable.
_AGGREGATES = frozenset({"any", "all", "count", "sum", "min", "max"})

_SIGNS = {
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
WORDING = r"(?:[^][{}\\\n]|\\.)*+"  # of a term, up to an argument or its end
DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
TIME = r"[0-9][0-9]?:[0-9][0-9](?::[0-9][0-9])?"

_PATTERNS = {
    "NAME": f"{WORD}|{QUOTED_NAME}",
    # A date and a time count as numbers. Letters that follow digits belong to them: `0X1F` is one faulty number.
    "NUMBER": rf"(?:{DATE}|{TIME})(?!\w|\.[0-9])|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-][0-9])?\w*",
    "SIGN": "|".join(map(re.escape, _SIGNS)),
    "STRING": rf'{QUOTED_TEXT}|@"(?:[^"]|"")*+"',
    "CHARACTER": r"'(?:[^'\\\n]|\\.)*+'",
    "NEWLINE": r"\n",
    "COMMENT": r"#.*",
    "UNCLOSED": r"""(?:@?"|['`]).*""",
    "STRAY": r"\S",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))
# Elsewhere `1..ToString()` calls a method of `1.`.
_TOKEN_IN_RANGE = re.compile(rf"(?P<DOTS>\.\.)|(?P<DIGITS>[0-9]+(?=\.\.))|{_TOKEN.pattern}")
_WORDING = re.compile(WORDING)
_EMPTY_BRACKETS = re.compile(r"\[\s*\]")
_IN_TYPE_NAME = frozenset({"NAME", "DOT", "COMMA", "LESSTHAN", "MORETHAN"})
_BEFORE_CLAUSE = frozenset({"where", "if", "then", "else", "expect", "term", "does"})

MAX_TYPE_DEPTH = 32

_VALUES = frozenset({"NAME", "THIS", "NUMBER", "STRING", "CHARACTER", "CONSTANT"})
_STARTS_OPERAND = _VALUES | {"LPAR", "NOT", "NEW", "AGGREGATE", "TERM"}
_STARTS_ACTION = frozenset({"NAME", "THIS", "NEW", "TYPE_WORD", "GENERIC", "AGGREGATE"})
ENDS_OPERAND = _VALUES | CLOSING | {"PERCENT"}
_ENDS_BOUND = frozenset({"OR", "EQUALITY", "OR_EQUAL", "LESSTHAN", "MORETHAN", "COMMA", "END_OF_ACTION"})
_COLLECTIONS = ("list", "map", "array")
# Unlike a bare name, one of these in brackets is a cast even before a minus sign.
_NUMBER_CLASSES = frozenset({"Int16", "Int32", "Int64", "UInt16", "UInt32", "UInt64", "Single", "integer"})


@dataclass(slots=True)
class Token:
    """A word or a sign. Its `type` is a terminal of grammar.lark."""

    type: str
    text: str
    span: tuple[int, int]


def scan(text: str, *, is_one_expression: bool = False) -> list[Token]:
    """The tokens of everything but spaces. What belongs to no token comes as `UNCLOSED` or `STRAY`.

    A term comes as `TERM` for its `[`, then `WORDING` and arguments in braces, then its `]`.
    """
    tokens: list[Token] = []
    brackets: list[str] = []  # those that are open
    kind, position = "", 0
    while match := (_TOKEN_IN_RANGE if brackets[-1:] == ["AMONG"] else _TOKEN).search(text, position):
        piece, position = match[0], match.end()
        follows_dot = kind == "DOT"
        kind = match.lastgroup or ""
        if kind == "SIGN":
            kind = _SIGNS[piece]
            if piece in "([" and _ends_with_test_in(tokens):
                brackets.append("AMONG")
            elif piece == "[" and _starts_term(text, match.start(), tokens, is_one_expression or bool(brackets)):
                brackets.append(kind := "TERM")
            elif piece in "([{":
                brackets.append(kind)
            elif piece in ")]}":
                del brackets[-1:]
        elif kind == "DIGITS":
            kind = "NUMBER"
        elif kind == "NAME" and not follows_dot:
            kind = KEYWORDS.get(piece.lower(), kind)
        tokens.append(Token(kind, piece, match.span()))
        if kind in ("TERM", "RBRACE") and brackets[-1:] == ["TERM"] and (words := _WORDING.match(text, position)):
            position = words.end()
            if words[0]:
                tokens.append(Token("WORDING", words[0], words.span()))
            if text[position : position + 1] not in ("{", "]"):
                brackets.pop()
    return tokens


def _ends_with_test_in(tokens: list[Token]) -> bool:
    """Whether the last token is the `in` of a test, and not that of an argument or an aggregate."""
    if not tokens or tokens[-1].type != "DIRECTION" or tokens[-1].text.lower() != "in":
        return False
    function, opener, before, _ = ["", "", "", *(each.text for each in code_tokens(tokens[-9:]))][-4:]
    return before not in ("(", ",") and opener != "for" and not (opener == "(" and function in _AGGREGATES)


def _starts_term(text: str, at: int, before: list[Token], lines_go_on: bool) -> bool:
    """Whether a `[` opens a term. One after a value picks an item, and one after a type makes an array."""
    if _EMPTY_BRACKETS.match(text, at):
        return False
    skipped = ("NEWLINE", "COMMENT") if lines_go_on else ()
    earlier = (each for each in reversed(before) if each.type not in skipped)
    last = next(earlier, None)
    if last is None:
        return True
    if last.type == "MORETHAN":  # as in `new List<int>[3]`
        return next((each.type for each in earlier if each.type not in _IN_TYPE_NAME), "") != "NEW"
    if last.type == "RPAR":
        return len(before) > 2 and before[-2].text in (*TYPE_WORDS, "integer") and before[-3].text == "("
    return last.type not in ENDS_OPERAND or (last.text in _BEFORE_CLAUSE and last.span[1] < at)


def action_word(name: str, following: str) -> str | None:
    """The kind of token that this name is at the start of an action, if it is a keyword there."""
    kind = _ACTION_WORDS.get(name.lower())
    is_keyword_here = following == "(" if kind == "UPDATE" else following not in ("=", ".", "[")
    return kind if is_keyword_here else None


def is_keyword(name: str) -> bool:
    word = name.lower()
    return word in KEYWORDS or word in _ACTION_WORDS or word in TYPE_WORDS or name == OPAQUE


# Lookahead settles what one token cannot: which `(` starts a cast, which `<` belongs to a type, which call is an
# aggregate, and where an action ends. WF settles the first two by looking names up. Text must parse without its types
# here, so its shape decides.


def code_tokens(tokens: list[Token]) -> list[Token]:
    """The tokens without line breaks and comments."""
    return [each for each in tokens if each.type not in ("NEWLINE", "COMMENT")]


def condition_tokens(tokens: list[Token]) -> list[Token]:
    """A condition's tokens, marked for the grammar."""
    return _with_types_marked(with_words_marked(code_tokens(tokens)))


def action_tokens(tokens: list[Token]) -> list[Token]:
    """The tokens of a list of actions, marked for the grammar."""
    kept = []
    depth = 0
    for token in tokens:
        depth += (token.type in OPENING) - (token.type in CLOSING)
        if token.type == "SEMICOLON" or (token.type == "NEWLINE" and depth <= 0):
            token.type = "END_OF_ACTION"
        if token.type not in ("NEWLINE", "COMMENT"):
            kept.append(token)
    return _with_actions_marked(_with_types_marked(with_words_marked(kept)))


def type_tokens(tokens: list[Token]) -> list[Token]:
    """The tokens of a declared type, marked for the grammar."""
    kept: list[Token] = []
    for token in tokens:
        if token.text == "of" and kept and kept[-1].type == "NAME" and kept[-1].text in _COLLECTIONS:
            kept[-1].type = "COLLECTION_OF"
            continue
        if token.text == "?":
            token.type = "OPTIONAL"
        kept.append(token)
    return kept


def with_words_marked(tokens: list[Token]) -> list[Token]:
    """Finds the keywords of aggregates and ranges, percent signs, and the keywords that label an argument."""
    # For each open bracket, the place of the name before it, as long as keywords of an aggregate may follow.
    functions: list[int | None] = []
    for at, token in enumerate(tokens):
        previous = tokens[at - 1]
        if token.type == "COLON" and at > 1 and tokens[at - 2].text in ("(", ",") and previous.text.lower() in KEYWORDS:
            previous.type = "NAME"
        if token.type in OPENING:
            functions.append(at - 1 if _may_open_aggregate(tokens, at) else None)
        elif token.type in CLOSING:
            del functions[-1:]
        elif functions and (function := functions[-1]) is not None:
            if tokens[function].type != "AGGREGATE":
                _mark_variable(tokens, function, at)
            elif token.text == "where" and (previous.type in ENDS_OPERAND or previous.type == "MORETHAN"):
                token.type, functions[-1] = "WHERE", None
    _mark_functions(tokens)
    _mark_tests(tokens)
    return tokens


def _mark_tests(tokens: list[Token]) -> None:
    """Finds `in`, `between` and `%` where they follow a value, and mean what they do to an analyst."""
    for at, token in enumerate(tokens):
        if not at or (word := token.text.lower()) not in ("%", "in", "between"):
            continue
        following = tokens[at + 1].type if at + 1 < len(tokens) else ""
        if word == "%":
            is_glued = tokens[at - 1].type == "NUMBER" and tokens[at - 1].span[1] == token.span[0]
            ahead = [each.text.lower() for each in tokens[at + 1 : at + 3]]
            is_tested = following == "NOT" or (
                ahead[:1] == ["between"]
                and len(ahead) > 1
                and tokens[at + 2].type in (*_STARTS_OPERAND, "MINUS")
                and _next_and(tokens, at + 1)
            )
            token.type = "PERCENT" if is_glued and (is_tested or following not in _STARTS_OPERAND) else token.type
            continue
        last = at - 1 - (at > 1 and tokens[at - 1].text.lower() == "not")
        is_cast = last > 1 and tokens[last].type == "RPAR" and tokens[last - 1].text in TYPE_WORDS
        if tokens[last].type not in ENDS_OPERAND or is_cast:
            continue
        if token.type == "DIRECTION" and following in ("LPAR", "LSQB"):
            token.type = "AMONG"
        elif token.type == "NAME" and following in (*_STARTS_OPERAND, "MINUS") and (end := _next_and(tokens, at)):
            token.type, end.type = "BETWEEN", "UP_TO"
        else:
            continue
        if last < at - 1:
            tokens[at - 1].type = "NEGATING"


def _next_and(tokens: list[Token], start: int) -> Token | None:
    """The `and` that ends the lower bound of a `between`. Without one, that word is a member's name."""
    depth = 0
    for at in range(start + 1, len(tokens)):
        kind = tokens[at].type
        depth += (kind in OPENING) - (kind in CLOSING)
        if depth < 0 or (not depth and (kind == "AND" or kind in _ENDS_BOUND)):
            return tokens[at] if kind == "AND" else None
    return None


def ambiguous_signs(text: str, *, is_one_expression: bool) -> list[int]:
    """Where a sign stands that format 1 read otherwise: in `2026-04-01`, in `12% - 5`, and in `NOT(A / B > 3)`."""
    tokens = condition_tokens(scan(text, is_one_expression=True)) if is_one_expression else action_tokens(scan(text))
    found = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.type == "NUMBER" and len(token.text) == len("2026-04-01") and re.fullmatch(DATE, token.text):
            found += [token.span[0] + 4, token.span[0] + 7]
        elif token.type == "PERCENT" and following and following.type == "MINUS":
            found.append(token.span[0])
        elif token.type == "NAME" and token.text == "NOT" and following and following.span[0] == token.span[1]:
            found += [token.span[1]] * (following.text == "(" and not text.endswith(".", 0, token.span[0]))
    return found


def _mark_functions(tokens: list[Token]) -> None:
    """Finds where `and`, `or` and `mod` are functions: they follow no value, or their brackets hold a comma.

    `NOT(` is one if its brackets hold a division, which a function works out exactly.
    """
    words: list[Token | None] = []  # for each open bracket, such a word before it
    negations: list[Token | None] = []
    for at, token in enumerate(tokens):
        if token.type in OPENING:
            is_word = at and token.type == "LPAR" and tokens[at - 1].text.upper() in _KEYWORD_FUNCTIONS
            is_not = at and tokens[at - 1].text == "NOT" and tokens[at - 1].span[1] == token.span[0]
            negations.append(tokens[at - 1] if is_not and token.type == "LPAR" else None)
            words.append(tokens[at - 1] if is_word else None)
            is_called = at < 2 or not (tokens[at - 2].type in ENDS_OPERAND or tokens[at - 2].text == "%")
        else:
            is_called = token.type == "COMMA"
        if token.type in CLOSING:
            del words[-1:], negations[-1:]
        elif token.type == "SLASH":
            for each in filter(None, negations):
                each.type = "NAME"
        elif is_called and words and (word := words[-1]):
            word.type = "NAME"


def _may_open_aggregate(tokens: list[Token], at: int) -> bool:
    is_bare_call = at == 1 or (at > 1 and tokens[at - 2].type not in ("DOT", "NEW"))
    return is_bare_call and tokens[at].type == "LPAR" and tokens[at - 1].text in _AGGREGATES


def _mark_variable(tokens: list[Token], function: int, at: int) -> None:
    """A name before `in` or `:` is a variable if it comes first in the brackets, or after `for`."""
    opener, variable, binder = tokens[at - 2 : at + 1]
    if binder.text in ("in", ":") and variable.type == "NAME" and (at == function + 3 or opener.text == "for"):
        tokens[function].type = "AGGREGATE"
        if opener.text == "for":
            opener.type = "FOR"
        if binder.text == "in":
            binder.type = "IN"


def _with_types_marked(tokens: list[Token]) -> list[Token]:
    kinds = [each.type for each in tokens] + ["", ""]
    marked = []
    type_end = 0
    for at, token in enumerate(tokens):
        kind = token.type
        if at < type_end:
            pass
        elif kind == "NEW":
            # The bracket after the type holds arguments, never a cast.
            type_end = _type_end(kinds, at + 1)
            type_end += kinds[type_end] == "LPAR"
        elif kind == "LPAR" and (end := _cast_end(tokens, kinds, at)):
            token.type = "CAST"
            type_end = end
        elif kind == "NAME" and kinds[at - 1] != "DOT" and kinds[at + 1] in ("DOT", "LESSTHAN"):
            end = _type_end(kinds, at)
            if kinds[end - 1] == "MORETHAN" and kinds[end] == "DOT":
                marked.append(Token("GENERIC", "", token.span))
                type_end = end
            elif kinds[at + 1] == "DOT" and token.text.lower() in TYPE_WORDS:
                token.type = "TYPE_WORD"
        marked.append(token)
    return marked


def _cast_end(tokens: list[Token], kinds: list[str], at: int) -> int:
    """The index after the cast that starts at this bracket, or 0 if none does."""
    if kinds[at - 1] in ("NAME", "AMONG"):
        return 0
    end = _type_end(kinds, at + 1)
    if not end or kinds[end] != "RPAR":
        return 0
    if kinds[end + 1] == "MINUS":
        first, last = tokens[at + 1], tokens[end - 1]
        is_builtin = (last.text.lower() in TYPE_WORDS or last.text in _NUMBER_CLASSES) and (
            first is last or first.text == "System"
        )
        return end + 1 if is_builtin or last.type != "NAME" else 0
    return end + 1 if kinds[end + 1] in _STARTS_OPERAND else 0


def _type_end(kinds: list[str], at: int, depth: int = 0) -> int:
    """The index after the longest run of tokens from `at` that is shaped like a type, or 0 if there is none."""
    if kinds[at] != "NAME" or depth > MAX_TYPE_DEPTH:
        return 0
    at += 1
    while kinds[at] == "DOT" and kinds[at + 1] == "NAME":
        at += 2
    if kinds[at] == "LESSTHAN":
        end = _type_end(kinds, at + 1, depth + 1)
        while end and kinds[end] == "COMMA":
            end = _type_end(kinds, end + 1, depth + 1)
        if not end or kinds[end] != "MORETHAN":
            return at if depth == 0 else 0
        at = end + 1
    while kinds[at] == "LSQB" and kinds[at + 1] == "RSQB":
        at += 2
    return at


def _with_actions_marked(tokens: list[Token]) -> list[Token]:
    marked = []
    open_brackets: list[str] = []
    at_start, has_assigned, after_operand = True, False, False
    for at, token in enumerate(tokens):
        kind = token.type
        if after_operand and not open_brackets and kind in _STARTS_ACTION:
            # WF needs nothing between two actions.
            marked.append(Token("END_OF_ACTION", "", token.span))
            at_start = True
        after_operand = kind in ENDS_OPERAND
        if at_start:
            has_assigned = False
            token.type = action_word(token.text, tokens[at + 1].text if at + 1 < len(tokens) else "") or kind
        if kind in OPENING or kind == "CAST":
            open_brackets.append(kind)
        elif kind in CLOSING and open_brackets:
            after_operand = open_brackets.pop() != "CAST"
        elif token.text == "=" and not open_brackets and not has_assigned:
            token.type, has_assigned = "ASSIGN", True
        at_start = kind == "END_OF_ACTION"
        marked.append(token)
    return marked
