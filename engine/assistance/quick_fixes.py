"""Quick fixes. Each is tried before it is offered, and kept only if it mends the fault."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from itertools import pairwise

from engine.assistance.completion import COMPARING, candidates
from engine.assistance.snippets import ENDS_VALUE, Snippet
from engine.assistance.symbols import wording, wording_spans
from engine.language.checking.quotients import whole_cast
from engine.language.queries import every_node
from engine.language.syntax.lexer import CLOSERS
from engine.language.syntax.literals import wording_text
from engine.language.typed import Constant, Field, Invoke, SemanticError
from engine.model import syntax, types
from engine.model.errors import Diagnostic
from engine.model.syntax import Span, wording_key
from engine.model.types import BOOL, DATETIME, DECIMAL, STRING, TIMESPAN, EnumType, FactType, Type, without_null

_MOST_NAMES = 2
_MOST_PLACES = 40
_PERCENTAGE = re.compile(r"(?<![\w.])([0-9]{1,9}(?:\.[0-9]{1,9})?) ?%")
_COMMON_MISTAKES = {
    r"[“”„]([^“”„\n]*)[“”]": ("Use straight quotation marks", r'"\1"'),
    r"'([^'\n\"]{2,})'": ("Use double quotation marks", r'"\1"'),
    r"([\w.]+)\s*([-+*/])=\s*([\w.]+)[ \t]*$": ("Write it out", r"\1 = \1 \2 \3"),
    r"=([<>])": ("Turn the signs round", r"\1="),
    r"([=!]=)=": ("Remove one =", r"\1"),
    r'"(-?\d+(?:\.\d+)?)"': ("Remove the quotation marks", r"\1"),
}


@dataclass(frozen=True, slots=True)
class Fix:
    """One way to mend a snippet."""

    title: str
    text: str  # the whole of the mended snippet
    cursor: int


def check_snippet(snippet: Snippet) -> list[Diagnostic]:
    """The faults of a condition or actions alone, by the types of the last check.

    It costs the same in any size of ruleset.
    """
    checker, found = snippet.checker(), []
    checker.questions_quotients = True
    for node in snippet.nodes:
        try:
            (checker.condition if snippet.kind == "condition" else checker.action)(node)
        except SemanticError as error:
            found.append(Diagnostic(error.code, error.message, span=error.node.span or node.span))
    return found


def quick_fixes(snippet: Snippet, fault: Diagnostic) -> list[Fix]:
    """The fixes for one fault of a snippet."""
    span = fault.span
    if span is None or span[1] > len(snippet.text):
        return []
    if fault.replacement:
        return [_fix(snippet, f"Change to {fault.replacement}", span, fault.replacement)]
    if fault.code == "syntax" and (closed := _closed(snippet, span)):
        return [closed]
    tried = (
        *_renamed(snippet, span, fault),
        *_rebracketed(snippet, span, fault.code),
        *_common_mistakes(snippet, span),
    )
    count = max(len(check_snippet(snippet)), 1)
    return [*{each.text: each for each in tried if _mends(snippet, each, fault, count)}.values()]


def _fix(snippet: Snippet, title: str, span: Span, new: str) -> Fix:
    return Fix(title, snippet.text[: span[0]] + new + snippet.text[span[1] :], span[0] + len(new))


def _mends(snippet: Snippet, fix: Fix, fault: Diagnostic, count: int) -> bool:
    """Whether a fix removes the fault. A clause shows one at a time, so another may come to light further on."""
    left = check_snippet(replace(snippet, text=fix.text))
    if len(left) < count or fault.code == "whole-quotient":
        return True
    if fault.code == "syntax":
        return all(each.code != "syntax" or (each.span or (0,))[0] >= fix.cursor for each in left)
    assert fault.span is not None
    return not any(each.span and each.span[0] < fix.cursor and each.span[1] > fault.span[0] for each in left)


def _closed(snippet: Snippet, span: Span) -> Fix | None:
    """Adds a missing bracket, at the last place where the clause then makes sense."""
    tokens = snippet.tokens
    unclosed = [at for at, each in enumerate(tokens) if each.text in CLOSERS and snippet.partner(at) is None]
    tried = []
    for at, token in enumerate(tokens):
        if token.span == span and token.type == "UNCLOSED":
            quote = token.text.lstrip("@")[0]
            tried.append(_fix(snippet, f"Add the missing {quote}", (span[1],) * 2, quote))
        elif token.span == span and token.text in CLOSERS.values() and snippet.partner(at) is None:
            tried.append(_fix(snippet, f"Remove this {token.text}", span, ""))
    if unclosed and not tried:
        closers = "".join(CLOSERS[tokens[at].text] for at in reversed(unclosed))
        ends = [each.span[1] for each in tokens[unclosed[0] :] if each.type in (*ENDS_VALUE, "WORDING", "LPAR")]
        title = f"Add the missing {closers}"
        tried = [_fix(snippet, title, (end, end), closers) for end in reversed(ends[:_MOST_PLACES])]
    left = [(check_snippet(replace(snippet, text=each.text)), each) for each in tried]
    sound = [(len(found), fix) for found, fix in left if all(each.code != "syntax" for each in found)]
    return min(sound, key=lambda each: each[0])[1] if sound else None


def _renamed(snippet: Snippet, span: Span, fault: Diagnostic) -> Iterator[Fix]:
    if fault.code == "unknown-term":
        yield from _reworded(snippet, span)
    if fault.code not in ("unknown-member", "unknown-type", "slip", "type"):
        return
    kind = "STRING" if fault.code == "type" else "NAME"
    within = (each for each in snippet.tokens if each.type == kind and span[0] <= each.span[0] < span[1])
    for token in [*within][:_MOST_PLACES]:
        written = token.text.strip('"`')
        offered = candidates(snippet, token.span[0] if kind == "STRING" else token.span[1]).choices
        usable = [each for each in offered if each.text != token.text and (kind == "NAME" or each.kind == "value")]
        close = get_close_matches(written.casefold(), {each.name.casefold() for each in usable}, _MOST_NAMES, 0.7)
        nearest = [each for name in close for each in usable if each.name.casefold() == name and not each.back]
        for each in nearest[:_MOST_NAMES]:
            yield _fix(snippet, f"Change to {each.text}", token.span, each.text.removesuffix(": "))


def _reworded(snippet: Snippet, span: Span) -> Iterator[Fix]:
    opener = next((at for at, each in enumerate(snippet.tokens) if each.type == "TERM" and each.span[0] >= span[0]), 0)
    spans, terms = wording_spans(snippet, opener), snippet.checked.scope.terms.visible
    keys = [key for key, each in terms.items() if len(each.words) == len(spans)]
    arguments = [snippet.text[before[1] : after[0]] for before, after in pairwise(spans)]
    for key in get_close_matches(wording_key(wording(snippet, opener)), keys, _MOST_NAMES):
        pieces = zip(map(wording_text, terms[key].words), [*arguments, ""], strict=True)
        new = "".join(words + argument for words, argument in pieces)
        yield _fix(snippet, f"Change to [{new}]", (spans[0][0], spans[-1][1]), new)


def _rebracketed(snippet: Snippet, span: Span, code: str) -> Iterator[Fix]:
    piece = snippet.text[span[0] : span[1]]
    within = [at for at, each in enumerate(snippet.tokens) if span[0] <= each.span[0] < span[1]]
    if code == "whole-quotient":
        for node in syntax.walk(*snippet.nodes):
            if isinstance(node, syntax.Binary) and node.span == span and node.left.span:
                start = node.left.span[0]
                yield _fix(snippet, "Keep the remainder", (start, start), "(decimal)")
                yield _fix(snippet, "Drop the remainder", span, f"{whole_cast(snippet.checker().check(node))}({piece})")
    elif code == "action" and (sign := next((at for at in within if snippet.tokens[at].text == "=="), None)):
        yield _fix(snippet, "Change == to =", snippet.tokens[sign].span, "=")
    elif code == "type" and len(within) > 1 and snippet.type_of(within[0]) == "NOT":
        last = _comparison_end(snippet, within[0])
        if any(snippet.type_of(at) in COMPARING for at in range(within[0], last)):
            new = f"not ({snippet.piece(within[1], last)})"
            yield _fix(snippet, f"Change to {' '.join(new.split())}", snippet.span(within[0], last), new)


def _comparison_end(snippet: Snippet, first: int) -> int:
    around = snippet.openers(first)
    for at in range(first + 1, len(snippet.tokens)):
        ends = snippet.type_of(at) in ("AND", "OR", "COMMA", "SEMICOLON", "FOR", "RPAR", "RSQB", "RBRACE")
        if snippet.openers(at) == around and (ends or snippet.starts_action(at)):
            return at - 1
    return len(snippet.tokens) - 1


def _common_mistakes(snippet: Snippet, span: Span) -> Iterator[Fix]:
    for match in _PERCENTAGE.finditer(snippet.text):
        if match.start() < span[1] and not snippet.text[match.end() : span[0]].strip():
            fraction = format(Decimal(match[1]).scaleb(-2), "f")
            yield _fix(snippet, f"Change to {fraction}", match.span(), fraction)
    for pattern, (title, new) in _COMMON_MISTAKES.items():
        for match in re.finditer(pattern, snippet.text, re.MULTILINE):
            if match.start() < span[1] and span[0] < match.end():
                yield _fix(snippet, title, match.span(), match.expand(new))


@dataclass(frozen=True, slots=True)
class MissingMember:
    """A member that rule text names, and its fact does not have yet."""

    fact: str  # the root fact goes by no name
    name: str
    type: Type  # a guess, from what it is set to or compared with


def missing_member(snippet: Snippet, fault: Diagnostic) -> MissingMember | None:
    """The member whose declaration would mend a fault. Only a fact that the ruleset declares can gain one."""
    if fault.code != "unknown-member":
        return None
    nodes, scope = [*syntax.walk(*snippet.nodes)], snippet.checked.scope
    node = next((each for each in nodes if each.span == fault.span), None)
    match node:
        case syntax.Name(name) if not scope.has_working_memory:
            owner: Type | None = scope.root
        case syntax.Member(target, name):
            owner = _type_of(snippet, target)
        case _:
            return None
    if not isinstance(owner, FactType) or owner not in scope.declarations or name in owner.members:
        return None
    return MissingMember("" if owner is scope.root else owner.name, name, _use_of(snippet, node, nodes))


def member_to_create(snippet: Snippet) -> MissingMember | None:
    """The new member that an otherwise sound formula sets, with the type of its value. A likely slip is none."""
    match snippet.nodes:
        case (syntax.Assign(target, value),) if _type_of(snippet, target) is None:
            found = missing_member(snippet, Diagnostic("unknown-member", "", span=target.span))
        case _:
            return None
    if found is None or (type_ := _type_of(snippet, value)) in (None, types.NULL, types.VOID, types.UNKNOWN):
        return None
    checked, owner = snippet.checker().check(value), snippet.checked.fact_types.get(found.fact, snippet.checked.root)
    if any(found.name.casefold() == each.casefold() for each in owner.members):
        return None
    # Numbers that are typed in the formula are exact, and one that is whole today may well have a fraction tomorrow.
    sources = [each.type for each in every_node([checked]) if isinstance(each, Field | Invoke)]
    is_typed_number = not sources or isinstance(checked, Constant) or (type_ is types.DOUBLE and type_ not in sources)
    return replace(found, type=DECIMAL if type_ in types.NUMBERS and is_typed_number else checked.type)


def _use_of(snippet: Snippet, node: syntax.Node, nodes: list[syntax.Node]) -> Type:
    for each in nodes:
        match each:
            case syntax.Assign(left, right) | syntax.Binary(_, left, right) if node is left or node is right:
                other = _type_of(snippet, right if node is left else left)
                is_plain = isinstance(other, EnumType) or other in (STRING, BOOL, DATETIME, TIMESPAN)
                return other if other and is_plain else DECIMAL
    return BOOL if snippet.kind == "condition" else DECIMAL


def _type_of(snippet: Snippet, node: syntax.Expression) -> Type | None:
    with suppress(SemanticError):
        return without_null(snippet.checker().check(node).type)
    return None
