"""The places at which a flow names rules, the facts that it gives them, and what it reads of their results."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.assistance.search import Passage, TextOccurrence, is_json, occurrences, symbols_along
from engine.assistance.symbols import Symbol
from engine.flows.json_spans import JsonSpan, member_spans, whole_span
from engine.language.checking.rulesets import Checked
from engine.model.syntax import Span

_STEP = re.compile(r"\??(?:(?P<dotted>\.(?P<name>[^\W\d]\w*))|\[\s*(?P<quoted>'(?:[^'\"]|'')*')\s*\]|\[\s*\d+\s*\])")
_BODY = r"""\??(?:\.body\b|\['body'\])"""
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class RulesUse:
    """An action that runs rules, or a test of a named condition."""

    flow: Passage
    name: str
    version: str
    file: str
    name_span: Span | None
    facts: JsonSpan | None
    condition: str = ""
    action: str = ""
    action_span: Span = (0, 0)

    @property
    def passes_facts_on(self) -> bool:
        """Whether its facts are worked out as a whole, so that their names are not in the flow."""
        return self.facts is not None and self.flow.text.startswith('"@', self.facts.value)

    def occurrences(self, checked: Checked, symbol: Symbol) -> list[TextOccurrence]:
        """Where it uses a member, a type or a value of the rules that it runs."""
        spans = [*self._in_facts(checked, symbol), *self._in_results(checked, symbol)]
        return [TextOccurrence(self.flow, (each,)) for each in spans]

    def _in_facts(self, checked: Checked, symbol: Symbol) -> Iterator[Span]:
        if self.facts:
            start = self.facts.value
            given = Passage(("facts",), "json", self.flow.text[start : self.facts.end])
            for each in occurrences(checked, symbol, [given]):
                yield start + each.spans[0][0], start + each.spans[0][1]

    def _in_results(self, checked: Checked, symbol: Symbol) -> Iterator[Span]:
        text, action = self.flow.text, re.escape(_quoted(self.action))
        named = rf"\(\s*{action}\s*\)"
        outputs = r"\??(?:\.outputs|\['outputs'\])"
        whole = rf"\b(?:(?:body|actionBody){named}|(?:(?:outputs|actionOutputs){named}|actions{named}{outputs}){_BODY})"
        own = re.compile(rf"\baction\(\){outputs}{_BODY}").finditer(text, *self.action_span)
        for start in (*re.finditer(whole, text, re.IGNORECASE), *own) if self.action else ():
            steps = [*_steps(text, start.end())]
            found = symbols_along(checked, [name for name, _ in steps])
            yield from (span for (_, span), each in zip(steps, found, strict=True) if each == symbol)


def _steps(text: str, at: int) -> Iterator[tuple[str, Span]]:
    """The names in a chain such as `.Request[0]?['Status']`, each with the span that spells it."""
    while step := _STEP.match(text, at):
        if step["dotted"]:
            yield step["name"], step.span("dotted")
        elif step["quoted"]:
            yield json.loads(f'"{step["quoted"][1:-1]}"').replace("''", "'"), step.span("quoted")
        at = step.end()


def _quoted(name: str) -> str:
    """Text as an expression spells it, inside a string of JSON."""
    return "'" + json.dumps(name.replace("'", "''"), ensure_ascii=False)[1:-1] + "'"


def spelled_in_flow(occurrence: TextOccurrence, new: str) -> str:
    """The new name, in the form that the old one has there."""
    mark = occurrence.passage.text[occurrence.spans[0][0]]
    if mark == '"':
        return json.dumps(f"@{new}" if new.startswith("@") else new, ensure_ascii=False)
    if mark == "'":
        return _quoted(new)
    return f".{new}" if _WORD.fullmatch(new) else f"[{_quoted(new)}]"


def rules_uses(flow: Passage) -> list[RulesUse]:
    """Each use of rules in a flow. One that is not JSON has none that can be told."""
    return [*_within(flow, "", whole_span(flow.text))] if is_json(flow.text) else []


def _within(flow: Passage, key: str, place: JsonSpan) -> Iterator[RulesUse]:
    members = _members(flow, place)
    kind, inputs = _string(flow, members.get("type")).lower(), members.get("inputs")
    use = None
    if key == "ruleCondition":
        yield replace(_use(flow, members), condition=_string(flow, members.get("name")))
    elif kind == "rules" and inputs:
        use = _use(flow, _members(flow, inputs))
    elif kind == "invokefunction" and inputs and (facts := _members(flow, inputs).get("parameters")):
        parameters = _members(flow, facts)
        if name := parameters.get("ruleSetName"):
            use = _use(flow, {"ruleSet": name, "facts": facts})
            use = replace(use, version=_string(flow, parameters.get("ruleSetVersion")))
    if use:
        yield replace(use, action=key, action_span=(place.value, place.end))
    else:
        for inner, each in members.items():
            yield from _within(flow, str(inner), each)


def _use(flow: Passage, members: dict[str | int, JsonSpan]) -> RulesUse:
    named = members.get("ruleSet")
    name, version, file = (_string(flow, members.get(each)) for each in ("ruleSet", "version", "file"))
    return RulesUse(flow, name, version, file, named and (named.value, named.end), members.get("facts"))


def _members(flow: Passage, place: JsonSpan) -> dict[str | int, JsonSpan]:
    return member_spans(flow.text, place) if flow.text[place.value] in "{[" else {}


def _string(flow: Passage, place: JsonSpan | None) -> str:
    """A string or a number as text, and anything else as nothing."""
    text = flow.text[place.value : place.end] if place else ""
    return str(json.loads(text)) if text.startswith('"') else text if text[:1].isdigit() else ""
