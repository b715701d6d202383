"""The verdict of a comparison of behaviour. It needs no solver, so it is quick to import."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from engine.analysis.wording import facts_words, listed


@dataclass(frozen=True, slots=True)
class Behaviour:
    """Whether two versions behave alike. "same" holds for any facts, unless something is `assumed`."""

    verdict: Literal["same", "different", "undecided"]
    words: str
    example: dict[str, Any] | None = None
    ruleset: str = ""  # the newer name of the one that the example is for
    assumed: tuple[str, ...] = ()

    @property
    def in_full(self) -> str:
        return f"{self.words} The facts: {facts_words(self.example)}." if self.example else self.words

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"verdict": self.verdict, "example": self.example}
        if self.assumed or self.verdict == "undecided":
            found["message"] = self.words
        return found | {"assumed": [*self.assumed]} if self.assumed else found


SAME = Behaviour("same", "Both give the same results for any facts.")
NO_RULES = Behaviour("undecided", "There are no rules here to run. Compare the rulesets that use this vocabulary.")


def same_assuming(assumptions: Iterable[str]) -> Behaviour:
    assumed = tuple(dict.fromkeys(assumptions))
    words = f"Both give the same results, assuming that {listed(assumed, len(assumed))}. Otherwise they may differ."
    return Behaviour("same", words, assumed=assumed) if assumed else SAME


def undecided(cause: str) -> Behaviour:
    return Behaviour("undecided", f"No difference in results was found, but there may be one: {cause}.")


def together(parts: Iterable[Behaviour]) -> Behaviour:
    """The first difference, or else the first doubt, or else all that was assumed."""
    found = []
    for each in parts:
        if each.verdict == "different":
            return each
        found.append(each)
    doubts = (each for each in found if each.verdict == "undecided")
    return next(doubts, None) or same_assuming(words for each in found for words in each.assumed)
