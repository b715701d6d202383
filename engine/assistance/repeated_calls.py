"""Finds a call that rules repeat, and puts one term in all its places."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine.assistance.search import Passage, edited, passages, term_words
from engine.assistance.snippets import Snippet
from engine.language.checking.rulesets import Checked, check
from engine.language.queries import calls_host, find_all
from engine.language.syntax.lexer import scan
from engine.language.syntax.literals import wording_text
from engine.language.syntax.parser import parse_actions, parse_condition, parse_type
from engine.language.typed import Invoke
from engine.model import syntax, types
from engine.model.documents import ItemKey, RuleSet, Term, TermParameter
from engine.model.errors import RuleError
from engine.model.syntax import Span, TypeName
from engine.model.words import name_words


class CallSite(NamedTuple):
    """One place of a call, with the spans of its arguments."""

    passage: Passage
    span: Span
    arguments: tuple[Span, ...]

    def text(self, span: Span) -> str:
        return re.sub(r"\s*\n\s*", " ", self.passage.text[slice(*span)])


@dataclass(frozen=True, slots=True)
class RepeatedCall:
    """Calls that are alike but for some arguments, which become the blanks of a term."""

    callee: str  # as it is written, with what it is called on
    is_action: bool
    sites: tuple[CallSite, ...]
    blanks: dict[int, TypeName]  # by the argument's position

    @property
    def wording(self) -> str:
        """A wording to start from."""
        names = [f"{{value{number * (len(self.blanks) > 1) or ''}}}" for number in range(1, len(self.blanks) + 1)]
        return f"{name_words(self.callee.rpartition('.')[2])} {', '.join(names)}".strip()

    def term(self, wording: str, names: Sequence[str]) -> Term:
        """The term, with these names for its blanks."""
        site, named = self.sites[0], dict(zip(self.blanks, names, strict=True))
        text = f"{self.callee}({', '.join(named.get(at) or site.text(e) for at, e in enumerate(site.arguments))})"
        parameters = tuple(TermParameter(named[at], type_) for at, type_ in self.blanks.items())
        body = parse_actions(text) if self.is_action else parse_condition(text)
        return Term(term_words(wording), body, parameters, self.is_action)

    def edits(self, site: CallSite, term: Term) -> Iterator[tuple[Span, str]]:
        """What replaces the text around the blanks. The arguments stay, as they may hold the same call again."""
        edges = [site.span[0], *(edge for at in self.blanks for edge in site.arguments[at]), site.span[1]]
        follows_cast = not self.is_action and site.passage.text[: site.span[0]].rstrip().endswith(")")
        inside = "{\0}".join(map(wording_text, term.words))
        words = f"([{inside}])" if follows_cast else f"[{inside}]"
        return zip(zip(edges[::2], edges[1::2], strict=True), words.split("\0"), strict=True)

    def applied(self, checked: Checked, term: Term) -> RuleSet:
        """The ruleset with the term, and with that in each place. Raises RuleError if that would bring a fault."""
        changed = edited(checked.ruleset, ((e.passage, *edit) for e in self.sites for edit in self.edits(e, term)))
        result = replace(changed, terms=(*changed.terms, term))
        known = {each.item for each in checked.errors}
        if fault := next((e for e in check(result, checked.scope.given_schema).errors if e.item not in known), None):
            raise RuleError(f"With this term the rules would have a fault: {fault.message}")
        return result


def repeated_calls(checked: Checked) -> list[RepeatedCall]:
    """The calls of a host's or a missing method that stand in rules more than once, the most frequent first."""
    methods = {each.source.name for each in find_all(Invoke, checked.all_nodes) if _is_outside(each)}  # type: ignore[union-attr]
    groups: dict[tuple[str, bool, tuple[str, ...]], list[tuple[CallSite, set[int]]]] = defaultdict(list)
    rules = replace(checked.ruleset, scenarios=(), terms=())
    for passage in passages(rules, lambda text: "(" in text) if methods else ():
        if passage.kind not in ("condition", "actions") or passage.path[0] not in ("rules", "conditions"):
            continue
        snippet = Snippet(checked, passage.text, passage.kind, passage.variables)
        nodes = [*syntax.walk(*snippet.nodes)]
        variables = {e.name for e in passage.variables} | {e.variable for e in nodes if isinstance(e, syntax.Aggregate)}
        for call in (each for each in nodes if isinstance(each, syntax.Call) and each.name in methods):
            spans = [each.span for each in call.arguments if each.span]
            is_plain = not any(isinstance(each, syntax.Directed | syntax.Named) for each in call.arguments)
            if not (call.span and is_plain) or len(spans) < len(call.arguments) or _uses(call.target, variables):
                continue
            site = CallSite(passage, call.span, tuple(spans))
            callee = re.match(r"[\w.`]+(?=\()", text := passage.text[slice(*call.span)])
            is_chained = any(isinstance(each, syntax.Call) for each in syntax.walk(call.target))
            if callee and not is_chained and all(each.type != "COMMENT" for each in scan(text)):
                is_action = passage.kind == "actions" and any(call is each for each in snippet.nodes)
                kinds = tuple(_type_of(snippet, each, site) for each in call.arguments)
                bound = {at for at, each in enumerate(call.arguments) if _uses(each, variables)}
                groups[callee[0], is_action, kinds].append((site, bound))
    found = []
    for (name, is_action, kinds), group in groups.items():
        sites = tuple(site for site, _ in group)
        varying = {at for at in range(len(kinds)) if len({each.text(each.arguments[at]) for each in sites}) > 1}
        blanks = sorted(varying.union(*(bound for _, bound in group)))
        if sites[1:] and all(kinds[at] for at in blanks):
            found.append(RepeatedCall(name, is_action, sites, {at: parse_type(kinds[at]) for at in blanks}))
    return sorted(found, key=lambda each: -len(each.sites))


def call_in(calls: Sequence[RepeatedCall], item: ItemKey | None) -> RepeatedCall | None:
    """The first of the calls that a rule or a named condition has."""
    path = item and (f"{item[0]}s", item[1])
    return next((each for each in calls if any(site.passage.path[:2] == path for site in each.sites)), None)


def _is_outside(call: Invoke) -> bool:
    return calls_host(call) and isinstance(call.source, syntax.Call)


def _uses(node: syntax.Node, variables: set[str]) -> bool:
    return any(isinstance(each, syntax.Name) and each.name in variables for each in syntax.walk(node))


def _type_of(snippet: Snippet, argument: syntax.Node, site: CallSite) -> str:
    """The name of an argument's type, or nothing if a blank could not have it."""
    if isinstance(argument, syntax.Literal):
        return "" if argument.value is None else str(argument.type)
    value = replace(snippet, text=site.text(argument.span or (0, 0)), kind="value").whole()
    is_named = value and value.type is not types.UNKNOWN and snippet.resolve(TypeName(str(value.type))) is value.type
    return str(value.type) if value and is_named and str(value.type).isidentifier() else ""
