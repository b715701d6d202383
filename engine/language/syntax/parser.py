"""Rule text to syntax trees, and for text that does not parse, why not and what to write instead."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args, get_type_hints

from engine.language.functions.catalogue import needs_this
from engine.language.syntax import lexer
from engine.language.syntax.lexer import Token, scan
from engine.language.syntax.literals import RuleSyntaxError, percentage, read_literal, read_name, read_wording
from engine.model import syntax
from engine.model.documents import Clause, Slot
from engine.model.errors import RuleError
from engine.model.syntax import ARRAY, MAX_DEPTH, OPTIONAL, Action, Expression, Literal, Node, Span, TypeName, children
from engine.model.types import STRING

if TYPE_CHECKING:
    from lark import Lark

_END = "$END"
_HALT_ADVICE = "Write Halt alone or, in inference mode, Halt(true) or Halt(false)."
_AGGREGATE_ADVICE = "Write, in lower case, sum(x.Price for x in Lines where x.Price > 0) or count(x: Letter)."
_IN_ADVICE = 'Write Region in ("EU", "US") or Age in [18..65). To search a list, write Tags.Contains(x).'

# Habits from other languages. One applies if the token that stopped the parser lies within its match.
_FOREIGN_SYNTAX = {
    r"([-+*/%&|])=": "There is no {0}. Write it out, as in Total = Total {1} 1.",
    r"([-+])\1": "There is no {0}. Write it out, as in Count = Count {1} 1.",
    r"\?\?": "There is no ??. Write IF(ISBLANK(A), B, A).",
    r"\?\.": "There is no ?. here. Test for null first, as in Customer != null and Customer.Score > 0.",
    r"(\w+)\?(?=\s*[)>\[])": "Rules have no {0}. Write Nullable<{1}>.",
    r"\?": "There is no ? : operator. Write IF(test, then, otherwise).",
    r"\^": "There is no ^. For a power write POWER(A, B). For exclusive or write A != B, or (A | B) - (A & B).",
    r"\*\*": "There is no **. Write POWER(A, B).",
    r"(?i)\b(true|false)\s*\(\s*\)": "Write {1} without brackets.",
    r"\$?\b[A-Z]+\$?[0-9]+:\$?[A-Z]+\$?[0-9]+": "Rules have no cells. Name the members, or a list: SUM(Prices).",
    r"//|/\*": "{0} does not start a comment. Write # instead.",
    r"<<|>>": "There is no {0}. Multiply or divide by a power of 2 instead.",
    r"~": "There is no ~. Write -1 - A to invert the bits of A, or use not for true and false.",
    r"([=!]=)=": "There is no {0}. Write {1}.",
    r"=([<>])": "There is no {0}. Write {1}=.",
    r"(?i)\bhalt\s*\([^()\n]*\)?": _HALT_ADVICE,
    r"(?i)\b(?:any|all|count|sum|min|max)\s*\(\s*\w+\s+in\b": "This is not an aggregate. " + _AGGREGATE_ADVICE,
    r"\bis\b": "There is no `is`. Compare values with == or !=, as in Customer != null.",
    r"\bas\b": "There is no `as`. Write a cast, as in (Customer)Party.",
    r"(?i)(?<=[\w)\]\"'])\s+(?:not\s+)?in\b": _IN_ADVICE,
    r"(?i)\bin\s*\[[^][.,]*[],]": _IN_ADVICE,
    r"(?i)(?<=[\w)\]\"'])\s+(?:not\s+)?between\b": "Give both ends, as in Age between 18 and 65.",
    r"[“”‘’„]": 'Curly quotation marks do not enclose text. Write straight ones: "text".',
}

_MAX_LENGTH = 1_000_000
_TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep. Split it into several rules or actions."

# Tokens and what earlier rules made, in the order of the grammar's rule.
Parts = list[Any]

_SYNONYMS = {"=": "==", "<>": "!=", "mod": "%", "!": "not", "&&": "and", "||": "or"}
_OPAQUE_KINDS = get_args(get_type_hints(syntax.Opaque)["kind"])


def parse_condition(text: str) -> Clause:
    """Reads a condition. Text that does not parse gives one `Unparsed` node."""
    return _clause(text, _condition)


def parse_actions(text: str) -> Clause:
    """Reads a list of actions. Text that does not parse gives one `Unparsed` node."""
    return _clause(text, _actions)


def parse_type(text: str) -> TypeName:
    """Reads a type as a declaration writes it. Raises RuleError."""
    try:
        name: TypeName = _parse(text, lexer.type_tokens(scan(text)), "type").name
    except RuleSyntaxError:
        raise RuleError(f"`{text}` is not a type. Write, for example, decimal, string? or list of Line.") from None
    return name


def parse_slots(text: str) -> tuple[Slot, ...]:
    """Reads what follows a rule's `for`. Empty text names no slots."""
    tokens = lexer.type_tokens(lexer.code_tokens(scan(text)))
    try:
        return _parse(text, tokens, "slots") if tokens else ()
    except RuleSyntaxError:
        raise RuleError("Give each fact a name and a type, like a: Application, r: CreditRating.") from None


def _clause(text: str, parse: Callable[[str], tuple[Any, ...]]) -> Clause:
    try:
        if len(text) > _MAX_LENGTH:
            raise RuleSyntaxError(
                f"This is over the limit of {_MAX_LENGTH:,} characters. Split it, or use a table.", (0, 1)
            )
        nodes = parse(text)
        if len(text) > MAX_DEPTH:
            _check_depth(nodes)
    except RuleSyntaxError as fault:
        nodes = (fault.node,)
    return Clause(nodes, text)


def _condition(text: str) -> tuple[Any, ...]:
    tokens = lexer.condition_tokens(scan(text, is_one_expression=True))
    if not tokens:
        raise RuleSyntaxError(
            "The condition is empty. Write one, such as Total > 100, or true to act always.", (0, len(text))
        )
    return (_parse(text, tokens, "condition"),)


def _actions(text: str) -> tuple[Any, ...]:
    tokens = lexer.action_tokens(scan(text))
    return _parse(text, tokens, "actions") if tokens else ()


def _parse(text: str, tokens: list[Token], start: str) -> Any:
    from lark import UnexpectedToken

    feed: Callable[[Any, bool], Any] = _parser().parse_interactive(start=start).parser_state.feed_token
    try:
        for token in (*tokens, Token(_END, "", (len(text), len(text)))):
            result = feed(token, token.type == _END)
    except UnexpectedToken:
        raise _syntax_error(text, token) from None
    return result


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(
        Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=["condition", "actions", "slots", "type"],
        keep_all_tokens=True,
        maybe_placeholders=False,
        transformer=_TreeBuilder(),
        cache=_tables_file(),
    )


def _tables_file() -> str | bool:
    """Where Lark keeps its tables, which take 0.1 s to build. It would choose a folder that others can write to."""
    from platformdirs import user_cache_path

    try:
        folder = user_cache_path("rule-composer", appauthor=False)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # a service's user may have no home
        return False
    return str(folder / f"grammar.{sys.implementation.cache_tag}")


def _check_depth(level: Sequence[Node]) -> None:
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in children(node)]
        if not level:
            return
    raise RuleSyntaxError(_TOO_DEEP, level[0].span or (0, 0))


class _WrittenType(NamedTuple):
    name: TypeName
    span: Span
    depth: int = 0


class _Enclosed(NamedTuple):
    items: tuple[Expression, ...]
    span: Span


def _span(parts: Parts) -> Span:
    return parts[0].span[0], parts[-1].span[1]


def _operator(token: Token) -> Any:
    spelling = token.text.lower()
    return _SYNONYMS.get(spelling, spelling)


def _composed(name: str, arguments: list[_WrittenType], parts: Parts) -> _WrittenType:
    depth = 1 + max(each.depth for each in arguments)
    if depth > lexer.MAX_TYPE_DEPTH:
        raise RuleSyntaxError(f"This type is nested more than {lexer.MAX_TYPE_DEPTH} levels deep.", _span(parts))
    return _WrittenType(TypeName(name, tuple(each.name for each in arguments)), _span(parts), depth)


def _within(parts: Parts, form: Any, operands: tuple[Expression, ...]) -> Node:
    return syntax.Within(parts[0], form, operands, parts[1].type == "NEGATING", span=_span(parts))


class _TreeBuilder:
    """Makes a node from each rule of grammar.lark as the parser completes it. Lark calls its methods by name."""

    def actions(self, parts: Parts) -> tuple[Action, ...]:
        return tuple(each for each in parts if not isinstance(each, Token))

    def assignment(self, parts: Parts) -> Node:
        return syntax.Assign(parts[0], parts[2], span=_span(parts))

    def halt(self, parts: Parts) -> Node:
        if len(parts) == 1:
            return syntax.Halt(span=_span(parts))
        clears = read_literal(parts[2]).value
        if clears is None:
            raise RuleSyntaxError(_HALT_ADVICE, _span(parts))
        return syntax.Halt(clears, span=_span(parts))

    def update(self, parts: Parts) -> Node:
        return syntax.Update(parts[2], span=_span(parts))

    def slots(self, parts: Parts) -> tuple[Slot, ...]:
        return tuple(parts[::2])

    def slot(self, parts: Parts) -> Slot:
        return Slot(read_name(parts[0]), parts[2].name)

    def logical(self, parts: Parts) -> Node:
        operator, operands = _operator(parts[1]), parts[::2]
        if isinstance(operands[0], syntax.Logical) and operands[0].operator == operator:
            operands[:1] = operands[0].operands
        return syntax.Logical(operator, tuple(operands), span=_span(parts))

    def binary(self, parts: Parts) -> Node:
        return syntax.Binary(_operator(parts[1]), parts[0], parts[2], span=_span(parts))

    def between(self, parts: Parts) -> Node:
        return _within(parts, "between", (parts[-3], parts[-1]))

    def among(self, parts: Parts) -> Node:
        return _within(parts, "list", parts[-2])

    def in_range(self, parts: Parts) -> Node:
        return _within(parts, parts[-5].text + parts[-1].text, (parts[-4], parts[-2]))

    def percentage(self, parts: Parts) -> Node:
        return percentage(parts[0].text, _span(parts))

    def unary(self, parts: Parts) -> Node:
        return syntax.Unary(_operator(parts[0]), parts[1], span=_span(parts))

    def cast(self, parts: Parts) -> Node:
        return syntax.Cast(parts[1].name, parts[3], span=_span(parts))

    def literal(self, parts: Parts) -> Node:
        return read_literal(parts[0])

    def this(self, parts: Parts) -> Node:
        return syntax.This(span=parts[0].span)

    def name(self, parts: Parts) -> Node:
        return syntax.Name(read_name(parts[0]), span=parts[0].span)

    def own_call(self, parts: Parts) -> Node:
        name, arguments = parts[0], parts[1].items
        if name.text == lexer.OPAQUE and len(arguments) == 2:
            kind, xml = (
                each.value if isinstance(each, Literal) and each.type is STRING else None for each in arguments
            )
            if kind and kind in _OPAQUE_KINDS and xml is not None:
                return syntax.Opaque(kind, xml, span=_span(parts))
        return syntax.Call(syntax.This(span=name.span), read_name(name), arguments, span=_span(parts))

    def member(self, parts: Parts) -> Node:
        return syntax.Member(parts[0], read_name(parts[2]), span=_span(parts))

    def call(self, parts: Parts) -> Node:
        target, name = parts[0].target, parts[0].name
        return syntax.Call(target, name, parts[1].items, says_this=needs_this(target, name), span=_span(parts))

    def index(self, parts: Parts) -> Node:
        return syntax.Index(parts[0], parts[2], span=_span(parts))

    def bracketed(self, parts: Parts) -> Any:
        return replace(parts[1], span=_span(parts))

    def term(self, parts: Parts) -> Node:
        words, arguments = [""], []
        for part in parts:
            if not isinstance(part, Token):
                arguments.append(part)
                words.append("")
            elif part.type == "WORDING":
                words[-1] = read_wording(part.text)
        return syntax.TermUse(tuple(words), tuple(arguments), span=_span(parts))

    def aggregate(self, parts: Parts) -> Node:
        function, _, *inside, _ = parts
        value = None
        if inside[1].type == "FOR":
            value, _, *inside = inside
        variable, binder, source, *filtering = inside
        type_, items = (None, source) if binder.type == "IN" else (source.name, None)
        where = filtering[1] if filtering else None
        return syntax.Aggregate(function.text, read_name(variable), type_, items, value, where, span=_span(parts))

    def named(self, parts: Parts) -> Node:
        return syntax.Named(read_name(parts[0]), parts[2], span=_span(parts))

    def new(self, parts: Parts) -> Node:
        return syntax.New(parts[1].name, parts[2].items, span=_span(parts))

    def new_filled_array(self, parts: Parts) -> Node:
        array = parts[1].name
        if array.name != ARRAY:
            raise RuleSyntaxError(
                "Only an array takes values in braces. Write, for example, new int[] {1, 2}.", _span(parts)
            )
        return syntax.NewArray(array.arguments[0], None, parts[2].items, span=_span(parts))

    def new_sized_array(self, parts: Parts) -> Node:
        items = parts[-1].items if isinstance(parts[-1], _Enclosed) else ()
        return syntax.NewArray(parts[1].name, parts[3], items, span=_span(parts))

    def word_owner(self, parts: Parts) -> Node:
        return syntax.TypeReference(self.type_name(parts).name, span=_span(parts))

    def generic_owner(self, parts: Parts) -> Node:
        return syntax.TypeReference(parts[1].name, span=_span(parts))

    def enclosed(self, parts: Parts) -> _Enclosed:
        return _Enclosed(tuple(parts[1:-1:2]), _span(parts))

    def directed(self, parts: Parts) -> Node:
        return syntax.Directed(_operator(parts[0]), parts[1], span=_span(parts))

    def expressions(self, parts: Parts) -> tuple[Expression, ...]:
        return tuple(parts[::2])

    def collection_type(self, parts: Parts) -> _WrittenType:
        if parts[0].text == "map":
            return _composed("Dictionary", [_WrittenType(TypeName(STRING.name), parts[0].span), parts[1]], parts)
        return _composed("List" if parts[0].text == "list" else ARRAY, parts[1:], parts)

    def array_type(self, parts: Parts) -> _WrittenType:
        return _composed(ARRAY, parts[:1], parts)

    def optional_type(self, parts: Parts) -> _WrittenType:
        return _composed(OPTIONAL, parts[:1], parts)

    def generic_type(self, parts: Parts) -> _WrittenType:
        return _composed(parts[0].name.name, parts[2::2], parts)

    def type_name(self, parts: Parts) -> _WrittenType:
        word = parts[0].text.lower()
        name = word if len(parts) == 1 and word in lexer.TYPE_WORDS else ".".join(map(read_name, parts[::2]))
        return _WrittenType(TypeName(name), _span(parts))


def _syntax_error(text: str, token: Token) -> RuleSyntaxError:
    """Explains why the text does not parse. `token` is the first that the grammar has no place for."""
    start = token.span[0]
    if token.type == "UNCLOSED":
        quote = token.text.lstrip("@")[0]
        return RuleSyntaxError(
            f"This {'name' if quote == '`' else 'text'} is never closed. End it with {quote}.", token.span
        )
    for pattern, advice in _FOREIGN_SYNTAX.items():
        for match in re.compile(pattern).finditer(text, max(start - 40, 0), start + 40):
            if match.start() <= start < match.end():
                return RuleSyntaxError(
                    advice.format(match[0], *match.groups()), (match.end() - len(match[0].lstrip()), match.end())
                )
    before = lexer.with_words_marked(lexer.code_tokens(scan(text[:start])))
    unclosed: list[Token] = []
    for each in before:
        if each.text in lexer.CLOSERS:
            unclosed.append(each)
        elif each.text in lexer.CLOSERS.values():
            del unclosed[-1:]
    previous, bracket = (tokens[-1] if tokens else None for tokens in (before, unclosed))
    if token.text == "=" and (previous is None or previous.text == "="):
        return RuleSyntaxError("A calculation does not start with = here, as it does in Excel. Remove it.", token.span)
    if token.text == ";" and bracket and bracket.text == "(" and ")" in text[start:].partition("\n")[0]:
        return RuleSyntaxError("Put commas between values, and a point in a number: ROUND(2.5, 0).", token.span)
    if previous and previous.type == token.type == "STRING" and previous.span[1] == start:
        return RuleSyntaxError('For a quotation mark within text, write \\" and not "".', (start - 1, start + 1))
    if bracket and bracket.type == "TERM":
        if token.text in ("[", "}"):
            return RuleSyntaxError(
                f"In a term's wording, write \\{token.text}. A value goes in braces: {{5}}.", token.span
            )
        return RuleSyntaxError("This term is never closed. End it with ] on the same line.", bracket.span)
    if previous and previous.type == "LBRACE" and token.type == "RBRACE":
        return RuleSyntaxError("A value is missing. Write one between { and }.", (previous.span[0], token.span[1]))
    if previous and previous.type == "NUMBER":
        try:
            read_literal(previous)
        except RuleSyntaxError as earlier:
            return earlier
    if previous and previous.type == "IN":
        return RuleSyntaxError("A list is missing. Write one after in.", previous.span)
    if previous and previous.type in ("NEW", "DIRECTION") and token.type not in lexer.ENDS_OPERAND:
        return RuleSyntaxError(_keyword_advice(previous.text), previous.span)
    if previous and token.type in (_END, "END_OF_ACTION"):
        return _cut_short(previous, bracket, token)
    return RuleSyntaxError(_misplaced(token, previous, bracket), token.span)


def _keyword_advice(word: str) -> str:
    return f"{word} is a keyword, and cannot stand alone here. For a member of that name, write this.{word}."


def _cut_short(last: Token, bracket: Token | None, end: Token) -> RuleSyntaxError:
    if bracket and (last.type in lexer.ENDS_OPERAND or last is bracket):
        return RuleSyntaxError(f"This {bracket.text} is never closed. Add {lexer.CLOSERS[bracket.text]}.", bracket.span)
    if last.type == "DOT":
        return RuleSyntaxError("A member's name is missing. Write one after the dot.", last.span)
    if last.type in lexer.ENDS_OPERAND:
        return RuleSyntaxError("This is not complete. To make an object, write for example new Customer().", last.span)
    advice = " An action ends with its line, unless a bracket is open." if end.text == "\n" else ""
    if last.text == "%":
        advice += " For a percentage, put % straight after a number, as in 12%, or divide by 100.0."
    return RuleSyntaxError(f"A value is missing. Write one after {last.text}.{advice}", last.span)


def _misplaced(token: Token, previous: Token | None, bracket: Token | None) -> str:
    text = token.text
    if token.type == "STRAY":
        return f"{text if text.isprintable() else ascii(text)} has no meaning here. Remove it, or put it in quotes."
    if token.type == "SEMICOLON":
        return "A condition takes no semicolon. Remove it, or join two conditions with and."
    if token.type == "COLON":
        return "A colon cannot stand here. It belongs in new Letter(SSN: a.SSN) and in count(x: Letter)."
    if text.lower() in ("for", "where"):
        return f"{text} cannot stand here. {_AGGREGATE_ADVICE}"
    if text in lexer.CLOSERS.values() and (bracket is None or lexer.CLOSERS[bracket.text] != text):
        return f"This {text} closes nothing. " + (f"Write {lexer.CLOSERS[bracket.text]}." if bracket else "Remove it.")
    if text == "+":
        return "A value is missing before +. A positive number needs no sign, and an action cannot start with one."
    if token.type in ("DIRECTION", "NEW") or (text.lower() in lexer.KEYWORDS and previous is None):
        return _keyword_advice(text)
    if previous and previous.type == "DOT":
        return "A member's name is missing. Write one after the dot."
    if text == ",":
        return "A comma cannot stand here. Write numbers like 1000.5, and put each action on its own line."
    is_value = token.type in lexer.ENDS_OPERAND or token.type in ("NOT", "LPAR")
    if previous and previous.type in lexer.ENDS_OPERAND and is_value:
        return f"Something is missing before {text}. Write an operator there, such as and, or, == or +."
    return f"{text} cannot stand here. Write a value before it, or remove it."
