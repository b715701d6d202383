"""Evaluates and proposes expectations on calls, such as `called Log("fine") once`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from engine.debugging.recording.calls import Arguments, argument_texts, arguments_words, called_methods, fits
from engine.debugging.recording.coverage import CoveredRun
from engine.language.checking.rulesets import Checked
from engine.language.suggestions import suggestion
from engine.language.syntax.calls import ANY, CallPattern, expected_calls, times_words
from engine.model import syntax
from engine.model.documents import clause_nodes
from engine.model.errors import RuleError
from engine.model.types import Function
from engine.model.words import listing

_MOST_SHOWN = 3
_MOST_STATED = 20  # ways in which one method was called, or methods that were not


class CallExpectations:
    """Tests patterns against the calls of a run."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked

    @cached_property
    def names(self) -> list[str]:
        """The methods of which something can be expected, those that are called as actions first."""
        methods = (each for each in called_methods(self._checked).values() if type(each.calls[0].callee) is Function)
        return [each.name for each in sorted(methods, key=lambda each: not each.is_action)]

    def complaint(self, pattern: CallPattern, outcome: CoveredRun) -> str:
        """What happened instead, or nothing if it is met. Raises RuleError if it cannot be checked."""
        made, matching = self._calls(pattern, outcome)
        if len(matching) == pattern.count or (pattern.count is None and matching):
            return ""
        if not made:
            return "it was not called"
        ways = [*dict.fromkeys(map(arguments_words, matching or made))]
        words = f" with {listing(ways, _MOST_SHOWN)}" * (ways != ["()"])
        return f"it was called {times_words(len(matching))}{words}" if matching else f"it was called only{words}"

    def restated(self, pattern: CallPattern, outcome: CoveredRun) -> str:
        """An expectation that holds in place of one that failed: of the most similar call, or with another count."""
        made, matching = self._calls(pattern, outcome)
        alike = [each for each in made if pattern.arguments and len(each) == len(pattern.arguments)]
        if pattern.arguments and alike and not matching:
            old = pattern.arguments
            new = max(map(argument_texts, alike), key=lambda texts: sum(map(str.__eq__, old, texts)))
            kept = [ANY if before == ANY else now for before, now in zip(old, new, strict=True)]
            pattern = CallPattern.of(pattern.method, kept, count=pattern.count)
            matching = self._calls(pattern, outcome)[1]
        return replace(pattern, count=None if matching and pattern.count is None else len(matching)).expectation

    def proposed(self, outcome: CoveredRun) -> list[str]:
        """States how often, and with what, the run called each method that rules call as an action."""
        methods, stated, idle = called_methods(self._checked), [], []
        for name in (each for each in self.names if methods[each].is_action):
            if not (made := outcome.calls.get(name)):
                idle.append(CallPattern(name, count=0))
                continue
            ways = dict.fromkeys(CallPattern.of(name, argument_texts(each)) for each in made)
            stated.append(CallPattern(name, count=len(made)))
            stated += (each for each in ways if each.arguments and len(ways) <= _MOST_STATED)
        texts = (each.expectation for each in (*stated, *(idle if len(idle) <= _MOST_STATED else ())))
        return [each for each in texts if expected_calls(each)]

    def _calls(self, pattern: CallPattern, outcome: CoveredRun) -> tuple[list[Arguments], list[Arguments]]:
        """All the calls of the method, and those that have the pattern's arguments."""
        if (name := self._named(pattern.method)) is None:
            return [], []
        made, wanted = outcome.calls.get(name, []), called_methods(self._checked)[name].wanted(pattern)
        return made, made if wanted is None else [each for each in made if fits(wanted, each)]

    def _named(self, written: str) -> str | None:
        """The method that is meant, or None if only rules that are off call it. Its type may be left out."""
        if written in self.names:
            return written
        (owner, _, own), methods = written.rpartition("."), called_methods(self._checked)
        found = [each for each in self.names if each.rpartition(".")[2] == own]
        if owner:  # a host's static method goes by its own name
            found = [each for each in found if each == own and methods[each].calls[0].target is None]
        if found[1:]:
            raise RuleError(f"Several methods are named {own}. Write one of: {listing(found)}.")
        if not found and own not in self._dormant:
            raise RuleError(f"No rule calls a host's method named {written}.{suggestion(written, self.names)}")
        return found[0] if found else None

    @cached_property
    def _dormant(self) -> set[str]:
        off = clause_nodes(*(each for each in self._checked.ruleset.rules if not each.active))
        called = {each.name for each in syntax.walk(*off) if isinstance(each, syntax.Call)}
        return called - {each.rpartition(".")[2] for each in self.names}
