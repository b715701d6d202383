"""The one-line settings of rules, tables, rulesets and other items, as data.

The file formats, highlighting, the rule book, comparisons and the rule editor all work from these tables. To add a
setting, give its item a field with a default, and add a `Setting` here.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias, get_args

from engine.model.documents import (
    Definition,
    FactDeclaration,
    MemberDeclaration,
    Mode,
    Rule,
    RuleSet,
    TargetName,
    Term,
    ValueSet,
    Vocabulary,
)
from engine.model.tables import HIT_POLICIES, DecisionTable
from engine.model.types import INT, INTEGER_RANGES

# How a value follows its keyword. A flag has none: its keyword alone gives the opposite of its default.
ValueKind: TypeAlias = Literal["flag", "number", "choice", "text", "name", "code", "version", "zone"]


@dataclass(frozen=True, eq=False)
class Setting:
    """One field of an item, and how it is written and shown."""

    owner: type
    field: str
    keyword: str  # the word or two that start its line in a `.ruleset` file
    label: str  # in a form, and on a workbook's sheet
    kind: ValueKind
    bears_on_runs: bool = True  # False for a passive setting, which cannot change a result
    format: int = 1  # the least `.ruleset` format that can state it
    choices: tuple[tuple[str, object], ...] = ()  # for a choice: each word, and the value that it stands for
    numbers: range = INTEGER_RANGES[INT]  # for a number: those that are allowed
    advice: str = ""  # for a number: what to say of any other, with {} where the keyword goes in an example
    is_always_stated: bool = False  # even when it has its default
    phrase: str = ""  # the rule book's note, with {} for the value
    tip: str = ""  # the form's tool tip or, for text, its placeholder

    @cached_property
    def default(self) -> object:
        """The default of the field."""
        return next(each.default for each in fields(self.owner) if each.name == self.field)

    @property
    def first_word(self) -> str:
        return self.keyword.partition(" ")[0]

    def value_in(self, item: object) -> Any:
        return getattr(item, self.field)

    def word_for(self, value: object) -> str:
        """The word by which a choice states this value."""
        return next(word for word, each in self.choices if each == value)

    def is_stated_in(self, item: object) -> bool:
        """Whether a file, a sheet or the rule book has to mention it."""
        return self.is_always_stated or getattr(item, self.field) != self.default


def _words(words: Iterable[str]) -> tuple[tuple[str, object], ...]:
    return tuple((each, each) for each in words)


def _description(owner: type) -> Setting:
    return Setting(owner, "description", "description", "Description", "text", False, tip="Add a description")


def _version(owner: type) -> Setting:
    return Setting(owner, "version", "version", "Version", "version", bears_on_runs=False)


def _texts(owner: type, *names: str) -> tuple[Setting, ...]:
    return tuple(Setting(owner, each, each, each.capitalize(), "text") for each in names)


_of_rule, _of_ruleset, _of_fact = (partial(Setting, each) for each in (Rule, RuleSet, FactDeclaration))
_of_table = partial(Setting, DecisionTable, format=2)

PRIORITY = _of_rule(
    "priority",
    "priority",
    "Priority",
    "number",
    advice="A priority is a 32-bit whole number. Write, for example, {}10.",
    phrase="Priority {}",
)
ONCE = _of_rule(
    "once",
    "once",
    "Fire at most once",
    "flag",
    phrase="acts at most once",
    tip="Once its Then or Else has run, the rule is never woken again.",
)
HIT = Setting(DecisionTable, "hit", "hit", "Hit policy", "choice", choices=_words(HIT_POLICIES), is_always_stated=True)
REQUIRED = _of_table(
    "required",
    "required",
    "Required",
    "flag",
    phrase="a row must match",
    tip="If no row matches, the run fails and names the values. Otherwise nothing is set, and the run goes on.",
)
IGNORE_CASE = _of_table(
    "ignore_case",
    "ignore case",
    "Ignore case",
    "flag",
    phrase="letter case is ignored",
    tip="Text in the If columns matches in any letter case: ab is the same as AB.",
)
ACROSS = _of_table("across", "across", "Across", "code", bears_on_runs=False)
MODE = _of_ruleset("mode", "mode", "Mode", "choice", choices=_words(get_args(Mode)), is_always_stated=True)
FOLDER = _of_rule("folder", "folder", "Folder", "text", bears_on_runs=False, format=2)
EFFECTIVE = _of_rule("effective", "effective", "Effective", "code", format=2, phrase="in effect {}")

# Each of these is in the order of a `.ruleset` file's lines.
RULE_SETTINGS = (
    PRIORITY,
    ONCE,
    _of_rule("active", "inactive", "Active", "flag", phrase="switched off"),
    _description(Rule),
    FOLDER,
    EFFECTIVE,
)
RULESET_SETTINGS = (
    MODE,
    _of_ruleset("this", "this", "Root fact", "name"),
    _of_ruleset("dated_by", "dated by", "Dated by", "code", format=2, phrase="dated by {}"),
    _description(RuleSet),
    _version(RuleSet),
    _of_ruleset(
        "limit",
        "limit",
        "Limit",
        "number",
        numbers=range(1, 10**18),
        advice="A limit is a whole number above 0. Write, for example, {}100000.",
    ),
    # It can decide a type that nothing declares, and so counts only through the types that come out.
    _of_ruleset("target", "target", "Target", "choice", bears_on_runs=False, choices=_words(get_args(TargetName))),
    _of_ruleset("arithmetic", "arithmetic", "Arithmetic", "choice", format=2, choices=_words(("wf",))),
    _of_ruleset("timezone", "timezone", "Time zone", "zone", format=2),
    _of_ruleset("ties_newest", "ties", "Newest facts win ties", "choice", choices=(("newest", True),)),
    _of_ruleset("retriever", "retriever", "Fact retriever", "text"),
)
_FACT_SETTINGS = (
    *_texts(FactDeclaration, "clr", "document", "selector", "table"),
    _of_fact("assembly", "assembly", "Assembly", "text", format=2),
    _of_fact(
        "instances", "instances", "Instances", "number", advice="Write a whole number of facts, for example {}16."
    ),
    _of_fact(
        "selectivity", "selectivity", "Selectivity", "number", advice="Write a whole percentage, for example {}10."
    ),
)
_DEFINITION_SETTINGS = (
    *_texts(Definition, "id"),
    _description(Definition),
    *_texts(Definition, "reads", "clr", "document", "selector", "table", "member", "type", "constant"),
)

SETTINGS: Mapping[type, tuple[Setting, ...]] = {
    Rule: RULE_SETTINGS,
    DecisionTable: (HIT, REQUIRED, IGNORE_CASE, ACROSS),
    RuleSet: RULESET_SETTINGS,
    FactDeclaration: _FACT_SETTINGS,
    Term: (_description(Term),),
    ValueSet: (_description(ValueSet),),
    Vocabulary: (_description(Vocabulary), _version(Vocabulary), *_texts(Vocabulary, "id")),
    Definition: _DEFINITION_SETTINGS,
}
# Forms and sheets list a rule's settings in the order of its fields.
RULE_FORM = tuple(setting for each in fields(Rule) for setting in RULE_SETTINGS if setting.field == each.name)


def _keywords(*kinds: type) -> tuple[str, ...]:
    return tuple(each.keyword for kind in kinds for each in SETTINGS[kind])


# The keyword of each item of a `.ruleset` file, and those that can start a line below it.
ENTRY_KEYWORDS: Mapping[str, tuple[str, ...]] = {
    "format": (),
    "ruleset": (*_keywords(RuleSet), "uses", "detail"),
    "enum": ("clr",),
    "fact": (*_keywords(FactDeclaration), "detail"),
    "condition": (),
    "rule": (*_keywords(Rule), "for", "detail", "waive", "if", "then", "else"),
    "table": (*_keywords(Rule, DecisionTable), "for", "detail", "waive"),
    "formula": (*_keywords(Rule), "for", "detail", "waive"),
    "term": (*_keywords(Term), "detail", "waive"),
    "values": _keywords(ValueSet),
    "scenario": ("given", "answer", "expect"),
    "vocabulary": (*_keywords(Vocabulary), "detail"),
    "definition": (*_keywords(Definition), "parameter", "detail"),
}
LATEST_FORMAT = max(
    *(each.format for group in SETTINGS.values() for each in group), *(each.format for each in HIT_POLICIES.values())
)


def least_format(ruleset: RuleSet) -> int:
    """The least `.ruleset` format that can state the settings of a ruleset and its rules."""
    tables = [each.table for each in ruleset.rules if each.table]
    groups = (([ruleset], RULESET_SETTINGS), (ruleset.rules, RULE_SETTINGS), (tables, SETTINGS[DecisionTable]))
    later = ((each, item) for items, settings in groups for each in settings if each.format > 1 for item in items)
    formats = [each.format for each, item in later if each.value_in(item) != each.default]
    formats += [2 for each in tables for column in each.columns if column.ranks or each.notes]
    return max([1 + any(each.is_formula for each in ruleset.rules), *formats, *(each.policy.format for each in tables)])


def values_of(item: object, settings: Iterable[Setting]) -> dict[str, Any]:
    """The item's values by their fields, as `dataclasses.replace` takes them."""
    return {each.field: each.value_in(item) for each in settings}


def is_passive(item: object, field: str) -> bool:
    """Whether the field is a setting that cannot change a result."""
    if isinstance(item, MemberDeclaration):  # its options stand on its own line
        return field == "shown"
    return any(each.field == field and not each.bears_on_runs for each in SETTINGS.get(type(item), ()))
