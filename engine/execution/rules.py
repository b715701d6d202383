"""A ruleset that is ready to run, whatever its mode."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

from engine.compiler.options import DEFAULT_OPTIONS, CompilerOptions
from engine.language.checking.rulesets import Branch, Checked, CheckedRule
from engine.language.suggestions import suggestion
from engine.language.typed import Typed, Variable
from engine.library.dates import keep_in_zone
from engine.model.documents import Rule
from engine.model.errors import CheckError, FileError, Place, RuleError
from engine.model.types import FactType
from engine.runtime.budget import Cancel

if TYPE_CHECKING:
    from engine.execution.sessions import Session

# Is called with each rule's name and result, or in inference mode with each `TrackingEvent`.
Tracking: TypeAlias = Callable[..., object]


@dataclass
class Result:
    """What a run gives: the facts as it left them, and whether a rule halted it."""

    facts: Any
    halted: bool
    evaluations: list[tuple[str, bool]] | None = None  # with `trace=True`
    warnings: tuple[str, ...] = ()
    version: str = ""  # the one that ran, for rules that follow a repository's deployments


def no_other_types(root: type | None, classes: Sequence[type]) -> None:
    """The `check_with` of rules that take no types from the classes of their facts."""


def _no_other_rulesets(name: str) -> NoReturn:
    raise FileError(f'There is no ruleset named "{name}" to run.')


@dataclass(frozen=True, slots=True)
class Linkage:
    """The calls by which compiled rules reach their `RuleSource`. The defaults are for rules that stand alone."""

    # Checks the ruleset again with the classes of the facts given, or gives None if they add nothing.
    check_with: Callable[[type | None, Sequence[type]], Checked | None] = no_other_types
    # The file's other rulesets that hold named conditions.
    condition_holders: Callable[[], Sequence[Checked]] = tuple
    resolve: Callable[[str], Rules] = _no_other_rulesets
    refuse_unknown_ruleset: Callable[[str], object] = _no_other_rulesets
    retriever: Callable[[Any, Any], Any] | None = None
    notices: tuple[str, ...] = ()
    options: CompilerOptions = DEFAULT_OPTIONS
    compiles_ahead: bool = True  # the untraced code of root rules, which is wasted if every run is traced


class Rules(ABC):
    """A ruleset that has been checked and compiled. It is safe to share between threads."""

    _ZONED_METHODS: ClassVar[tuple[str, ...]] = ("run", "condition", "plain", "conformed")  # all that read times

    def __init__(self, checked: Checked, linkage: Linkage) -> None:
        # A faulty named condition stops only those who ask for it.
        if errors := [each for each in checked.errors if each.item is None or each.item[0] == "rule"]:
            raise CheckError(errors)
        self.checked = checked
        self.linkage = linkage
        self.name = checked.ruleset.name
        self.version = checked.ruleset.version
        self.root = checked.root
        self.condition_names = tuple(each.name for each in checked.ruleset.conditions)
        self.notices = linkage.notices  # what the reader of the file left out, or assumed
        keep_in_zone(checked.ruleset.timezone, self, *self._ZONED_METHODS)

    @property
    def fact_types(self) -> dict[str, FactType]:
        return self.checked.fact_types

    @abstractmethod
    def run(
        self, facts: Any, *, trace: bool = False, tracking: Tracking | None = None, cancel: Cancel | None = None
    ) -> Result: ...

    @abstractmethod
    def condition(self, name: str, facts: Any, warnings: list[str] | None = None) -> bool:
        """Tests a named condition, and adds to `warnings` what a run's result would warn of."""

    @abstractmethod
    def plain(self, facts: Any) -> Any:
        """A result's facts as a tree of JSON's values."""

    @abstractmethod
    def conformed(self, facts: dict[str, Any]) -> Any:
        """Facts read from a file, checked in full and ready to run."""

    def session(self, *, tracking: Tracking | None = None) -> Session:
        message = f'"{self.name}" runs on one fact at a time. Only a ruleset in inference mode has sessions.'
        raise RuleError(message, Place(self.checked.places.file))

    def _find_condition(self, name: str) -> tuple[Checked, int]:
        holders = [self.checked] if name in self.condition_names else [self.checked, *self.linkage.condition_holders()]
        found = {one.name: (each, index) for each in holders for index, one in enumerate(each.ruleset.conditions)}
        if name not in found:
            message = f'There is no condition named "{name}".{suggestion(name, found)}'
            raise RuleError(message, Place(self.checked.places.file))
        return found[name]


def sound_condition(checked: Checked, index: int) -> Typed:
    """A named condition's typed tree. Raises CheckError if it has a fault."""
    condition = checked.conditions[index]
    errors = [each for each in checked.errors if each.item in (None, ("condition", index))]
    if errors or condition is None:
        raise CheckError(errors)
    return condition


def running_only(checked: Checked, rule: Rule, condition: Typed, action: Typed, slots: tuple[Variable, ...]) -> Checked:
    """The ruleset with one made-up rule in place of its own, and no long-term facts."""
    only = CheckedRule(rule, 0, condition, (), Branch((action,), (), 0), Branch((), (), 0), slots)
    return replace(checked.without_rules(), agenda=(only,), ruleset=replace(checked.ruleset, retriever=""))
