"""What all the code of one matcher is written for."""

from __future__ import annotations

from dataclasses import dataclass

from engine.compiler.options import CompilerOptions
from engine.language.checking.rulesets import Checked
from engine.language.queries import ExpressionShapes


@dataclass(frozen=True, slots=True)
class Setting:
    checked: Checked
    options: CompilerOptions
    shapes: ExpressionShapes
    is_session: bool
    with_events: bool
    only_grows: bool  # it runs on a `GrowingMemory`
    has_reviews: bool  # a firing can leave work in `Memory.due`
