"""The rulesets that others run, as a comparison needs them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from engine.language.checking import Checked
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource


def callees_of(rulesets: Iterable[Checked], source: RuleSource) -> dict[str, Checked | None]:
    """By each name that is run, however indirectly: a ruleset of the file, or a deployed one. None will not load."""
    found: dict[str, Checked | None] = {}
    names = [name for each in rulesets for name in each.callees]
    for name in (each for each in names if each not in found):  # the list grows
        found[name] = None
        with suppress(RuleError):
            callee = source.resolver(name).checked if source.resolver else source.check(source.ruleset(name))
            found[name] = callee
            names += callee.callees
    return found
