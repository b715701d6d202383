"""The faults that only a formula can have: its shape, a second one for its member, and circles."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from engine.language.dependencies import Readers, Usage, positions_in
from engine.language.typed import SemanticError
from engine.model import syntax
from engine.model.documents import Clause, Rule

_SHAPE = "A formula sets one member, as in Total = Price * Quantity."
_MOST_DRAWN = 12


def check_shape(clause: Clause) -> None:
    """Raises SemanticError unless the clause is one assignment to a member, or does not parse at all."""
    match clause.nodes:
        case (syntax.Assign(syntax.Name() | syntax.Member()),) | (syntax.Unparsed(),):
            pass
        case (*words, syntax.Assign(last)) if words and all(isinstance(e, syntax.Name) for e in (*words, last)):
            names = (each.name for each in (*words, last) if isinstance(each, syntax.Name))
            joined = "".join(each[0].upper() + each[1:] for each in names)
            raise SemanticError(words[0], "formula", f"A name has no spaces. Write {joined}.")
        case (syntax.Assign(), second, *_):
            raise SemanticError(second, "formula", f"{_SHAPE} Give this a formula or a rule of its own.")
        case nodes:
            raise SemanticError(nodes[0] if nodes else syntax.Unparsed(""), "formula", _SHAPE)


def formula_faults(formulas: Sequence[tuple[Rule, Usage]]) -> Iterator[tuple[int, str, str]]:
    """Each fault among the active formulas: the place of one in the list, a code and a message."""
    periods = [rule.effective for rule, _ in formulas]
    seen: set[object] = set()
    for at, (rule, usage) in enumerate(formulas):
        if usage.writes and (usage.writes, periods[at]) in seen:
            advice = "Join the two with IF, give each its own period, or switch one off."
            yield at, "formula", f"Another formula sets {rule.member}. {advice}"
        seen.add((usage.writes, periods[at]))
    readers = Readers([usage.reads for _, usage in formulas])
    users = [positions_in(readers.woken_by(usage.writes[0])) if usage.writes else [] for _, usage in formulas]
    # Formulas of different periods may never meet. Those that do are left to the check for loops.
    for period in dict.fromkeys(periods):
        among = {at for at, each in enumerate(periods) if each in ("", period)}
        for circle in _circles({at: [each for each in users[at] if each in among] for at in sorted(among)}):
            for _ in range(min(len(circle), _MOST_DRAWN)):
                if circle[0] not in seen:
                    seen.add(circle[0])
                    yield circle[0], "circle", _circle_words([formulas[each][0].member for each in circle])
                circle.rotate(-1)


def _circles(users: dict[int, list[int]]) -> Iterator[deque[int]]:
    """Circles that share no formula. In each, a formula needs the next."""
    for _ in range(_MOST_DRAWN):
        try:
            TopologicalSorter(users).prepare()
            return
        except CycleError as error:
            yield (circle := deque(error.args[1][:-1]))
            for each in circle:
                del users[each]


def _circle_words(members: list[str]) -> str:
    if not members[1:]:
        advice = "Give the result another name, or change the member in a rule."
        return f"This formula needs its own result: {members[0]} → {members[0]}. {advice}"
    drawn = " → ".join([*members[:_MOST_DRAWN], *["…"] * (len(members) > _MOST_DRAWN), members[0]])
    return f"These formulas go round in a circle, in which each needs the next: {drawn}. Change one of them."
