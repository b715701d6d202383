"""A piece of rule text in its surroundings. It is read token by token, since text that is being typed seldom parses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from engine.language.checking.expressions import ExpressionChecker
from engine.language.checking.rulesets import Checked, new_checker
from engine.language.scope import UnknownTypeError
from engine.language.syntax.cells import CellTest, parse_test
from engine.language.syntax.lexer import CLOSING, OPENING, Token, code_tokens, scan, with_words_marked
from engine.language.syntax.literals import RuleSyntaxError, read_name
from engine.language.syntax.parser import parse_actions, parse_condition, parse_type
from engine.language.typed import SemanticError, Typed, Variable
from engine.library.clr_types import item_type
from engine.model import syntax
from engine.model.documents import Slot, TermParameter
from engine.model.errors import RuleError
from engine.model.syntax import Span, TypeName
from engine.model.types import Type

Kind: TypeAlias = Literal["condition", "actions", "value", "cell", "type", "slots", "keyword"]
Variables: TypeAlias = tuple[Slot | TermParameter, ...]

_WORDS = frozenset({"NAME", "THIS", "NUMBER", "STRING", "CHARACTER", "CONSTANT", "AGGREGATE"})
ENDS_VALUE = _WORDS | CLOSING


@dataclass(frozen=True)
class Snippet:
    """Rule text with the ruleset that gives it meaning. Methods name a token by its index in `tokens`.

    `variables` are a rule's slots or a term's parameters. `wanted` is the type of a cell's column.
    `keywords` are those that can start a line of a file.
    """

    checked: Checked
    text: str
    kind: Kind = "condition"
    variables: Variables = ()
    wanted: Type | None = None
    keywords: tuple[str, ...] = ()

    @cached_property
    def tokens(self) -> list[Token]:
        text = _operands_alone(self.text) if self.kind == "cell" else self.text
        return with_words_marked(code_tokens(scan(text, is_one_expression=self.kind != "actions")))

    @cached_property
    def nodes(self) -> tuple[syntax.Action, ...]:
        """The text as it parses."""
        return (parse_actions if self.kind == "actions" else parse_condition)(self.text).nodes

    @cached_property
    def _brackets(self) -> tuple[list[tuple[int, ...]], dict[int, int]]:
        around: list[tuple[int, ...]] = []
        partners: dict[int, int] = {}
        open_: tuple[int, ...] = ()
        for at, token in enumerate(self.tokens):
            if self.type_of(at - 1) == "WORDING" and token.type not in ("LBRACE", "RSQB"):
                open_ = open_[:-1]  # a term ends with its line
            around.append(open_)
            if token.type in OPENING:
                open_ += (at,)
            elif token.type in CLOSING and open_:
                partners[at], partners[open_[-1]] = open_[-1], at
                open_ = open_[:-1]
        return [*around, open_], partners

    def openers(self, at: int) -> tuple[int, ...]:
        """The brackets that are open before that token, outermost first."""
        return self._brackets[0][at]

    def partner(self, at: int) -> int | None:
        """The bracket that closes this one, or that it closes."""
        return self._brackets[1].get(at)

    def inside(self, opener: int) -> Iterator[int]:
        """The tokens directly within a bracket, and its closer."""
        depth = len(self.openers(opener))
        for at in range(opener + 1, len(self.tokens)):
            around = self.openers(at)
            if around[depth : depth + 1] != (opener,):
                return
            if len(around) == depth + 1:
                yield at

    def type_of(self, at: int) -> str:
        """A token's type, or nothing beyond the ends."""
        return self.tokens[at].type if 0 <= at < len(self.tokens) else ""

    def name(self, at: int) -> str:
        with suppress(RuleSyntaxError):
            return read_name(self.tokens[at])
        return ""

    def token_at(self, position: int) -> int | None:
        """The token at a position. At the border of two, a word goes before a sign."""
        touching = [at for at, each in enumerate(self.tokens) if each.span[0] <= position <= each.span[1]]
        return min(touching, key=lambda at: self.type_of(at) not in (*_WORDS, "WORDING"), default=None)

    def span(self, first: int, last: int) -> Span:
        return self.tokens[first].span[0], self.tokens[last].span[1]

    def piece(self, first: int, last: int) -> str:
        """The text from one token to another, both included."""
        return self.text[slice(*self.span(first, last))] if 0 <= first <= last else ""

    def chain_start(self, last: int) -> int:
        """Where a value such as `Lines[0].Price` or `(A + B)` starts, given its end."""
        at = last
        while True:
            opener = self.partner(at) if self.type_of(at) in CLOSING else None
            if opener is not None:
                follows = {"LPAR": {"NAME", "AGGREGATE"}, "LSQB": ENDS_VALUE}.get(self.type_of(opener), ())
                if self.type_of(opener - 1) not in follows or self.starts_action(opener):
                    return opener
                at = opener - 1
            elif self.type_of(at - 1) == "DOT" and at > 1:
                at -= 2
            else:
                return at - (self.type_of(at - 1) == "NEW" and self.type_of(last) in CLOSING)

    def starts_action(self, at: int, start: int | None = None) -> bool:
        """Whether an action starts at that token. `start` is the place of one that is yet to be typed."""
        if self.kind != "actions" or self.openers(at):
            return False
        gap = self.text[self.tokens[at - 1].span[1] : start or self.tokens[at].span[0]] if at else "\n"
        return self.type_of(at - 1) == "SEMICOLON" or "\n" in gap

    def checker(self, at: int = 0) -> ExpressionChecker:
        """A checker of its own, which knows the variables that that token can use."""
        checker = new_checker(self.checked.scope)
        for each in self.variables:
            _declare(checker, each.name, self.resolve(each.type))
        for opener in self.openers(at):
            if self.type_of(opener - 1) == "AGGREGATE":
                self._declare_item(checker, opener, at)
        return checker

    def typed(self, first: int, last: int) -> Typed | None:
        """The typed tree of a run of tokens, or None if it has a fault."""
        with suppress(SemanticError, RuleError):
            return self.checker(max(first, 0)).check(parse_condition(self.piece(first, last)).nodes[0])
        return None

    def whole(self) -> Typed | None:
        return self.typed(0, len(self.tokens) - 1)

    def owner(self, dot: int, member: str = "") -> Typed | None:
        """The value, or the type, before a dot."""
        if self.type_of(dot - 1) not in ENDS_VALUE:
            return None
        first = self.chain_start(dot - 1)
        (node,) = parse_condition(f"{self.piece(first, dot - 1)}.member").nodes
        with suppress(SemanticError, RuleError, UnknownTypeError):
            return self.checker(first).owner(node.target, member) if isinstance(node, syntax.Member) else None
        return None

    def named_type(self, first: int, last: int) -> Type | None:
        """The type that a run of tokens names."""
        with suppress(RuleError):
            return self.resolve(parse_type(self.piece(first, last)))
        return None

    def resolve(self, written: TypeName) -> Type | None:
        """The type of that name, or of the values of that range or set."""
        scope = self.checked.scope
        values = scope.terms.value_sets.get(written.name)
        with suppress(UnknownTypeError):
            return scope.resolve(values.type if values else written)
        return None

    def _declare_item(self, checker: ExpressionChecker, opener: int, at: int) -> None:
        inside = [*self.inside(opener)]
        binder = next(each for each in inside if self.type_of(each) in ("IN", "COLON"))
        ends = (each for each in inside if each > binder and self.type_of(each) in ("WHERE", *CLOSING))
        end = next(ends, len(self.tokens))
        if binder < at <= end:
            return
        if self.type_of(binder) == "COLON":
            type_ = self.named_type(binder + 1, end - 1)
        else:
            type_ = item_type(items.type) if (items := self.typed(binder + 1, end - 1)) else None
        _declare(checker, self.name(binder - 1), type_)


def _declare(checker: ExpressionChecker, name: str, type_: Type | None) -> None:
    if type_ is not None:
        checker.variables[name] = Variable(type_, syntax.Name(name), name, 0, is_slot=False, path="this/")


def _operands_alone(text: str) -> str:
    """A cell's text with all but its operands blanked. A range's brackets and dots would be read as a term."""
    test = parse_test(text) if ".." in text else None
    if not isinstance(test, CellTest):
        return text
    kept = [","] * len(text)
    for start, end in (each.span for each in test.operands if each.span):
        kept[start:end] = text[start:end]
    return "".join(kept)
