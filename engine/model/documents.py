"""What a file holds: rulesets with their rules, named conditions, declarations and test facts.

`origin` belongs to the format that read an item. It survives `dataclasses.replace`, so a save can leave alone whatever
did not change. A copy that is meant as a new item must clear it.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, TypeAlias

from engine.model.errors import Part
from engine.model.folders import tidy
from engine.model.source import Source
from engine.model.syntax import Action, Assign, Member, Name, TypeName, wording_key
from engine.model.syntax import Literal as LiteralNode
from engine.model.tables import DecisionTable
from engine.model.types import BOOL, Dependency

Mode: TypeAlias = Literal["chaining", "explicit", "sequential", "inference"]
TargetName: TypeAlias = Literal["rules", "brl"]  # the formats of other engines
ItemKey: TypeAlias = tuple[Literal["rule", "condition"], int]

CLAUSE_FIELDS: dict[Part, str] = {"if": "condition", "then": "then", "else": "otherwise"}  # of a rule

# Names and values that mean nothing to a run: what one file format needs to write an item again, and waivers.
Details: TypeAlias = tuple[tuple[str, str], ...]
WAIVER = "waive "  # followed by a check's code, it names the detail that holds the reason

VERSION_NUMBER = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")  # major, and perhaps minor

ROOT = "this"  # names the declaration of a root fact whose type has no name


@dataclass(frozen=True, slots=True)
class Clause:
    """A condition, which is one node, or a list of actions.

    `text` is what the author typed, comments included, and spans count its characters. It is None for a tree that came
    from XML. `starts` gives the line and column in the file at which each line of the text starts.
    """

    nodes: tuple[Action, ...] = ()
    text: str | None = None
    starts: tuple[tuple[int, int], ...] = field(default=(), compare=False, repr=False)


ALWAYS = Clause((LiteralNode(BOOL, True, span=(0, 4)),), "true")  # the condition of every formula


class Origin:
    """What a format remembers of the text that an item was read from. Each format has its own subclasses."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class FileOrigin(Origin):
    """The origin of a whole document: the text of its file."""

    ending: ClassVar[str]  # of the format that read it, whatever the file's name

    source: Source


@dataclass(frozen=True, slots=True)
class Item:
    """A part of a document, with the line and the text that it was read from. Equality ignores both."""

    line: int | None = field(default=None, compare=False, repr=False, kw_only=True)
    origin: Origin | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Slot:
    """`for a: Application`: a name for each fact of a type in turn."""

    name: str
    type: TypeName


@dataclass(frozen=True, slots=True, kw_only=True)
class UnparsedSlot(Slot):
    """The text of a `for` line that does not parse. It is saved as it is, and has no type, so nothing runs."""

    text: str
    message: str
    name: str = ""
    type: TypeName = field(default=TypeName(""))


@dataclass(frozen=True, slots=True)
class Rule(Item):
    """A condition with its actions, or a decision table, which has a `table` and three empty clauses.

    A formula has the condition `ALWAYS` and one assignment as its `then`. Its ruleset names it after its member.
    Each of its settings is described in `engine.model.settings`.
    """

    name: str
    condition: Clause
    then: Clause = Clause()
    otherwise: Clause = Clause()
    priority: int = 0
    active: bool = True
    once: bool = False  # WF's ReevaluationBehavior.Never
    description: str = ""
    slots: tuple[Slot, ...] = ()
    details: Details = ()
    table: DecisionTable | None = None
    folder: str = ""  # where it is shown, such as "Rates/2026"
    is_formula: bool = False
    effective: str = ""  # a cell's test of the ruleset's `dated_by`. Outside it, neither Then nor Else runs

    def __post_init__(self) -> None:
        if self.folder:  # however it was typed, and whichever format it came from
            object.__setattr__(self, "folder", tidy(self.folder))

    @property
    def clauses(self) -> dict[Part, Clause]:
        return {"if": self.condition, "then": self.then, "else": self.otherwise}

    @property
    def member(self) -> str:
        """What a formula sets, such as `Order.Total`. While it does not parse, that is what stands before its `=`."""
        first = next(iter(self.then.nodes), None)
        node, names = first.target if isinstance(first, Assign) else None, list[str]()
        while isinstance(node, Member | Name):
            names.insert(0, node.name)
            node = node.target if isinstance(node, Member) else None
        typed = None if names else re.match(r"\s*([\w.` ]+)=", self.then.text or "")
        return typed[1].replace("`", "").strip() if typed else ".".join(names)


@dataclass(frozen=True, slots=True)
class NamedCondition(Item):
    """A condition that is evaluated by its name, as WF's declarative conditions are."""

    name: str
    condition: Clause

    @property
    def clauses(self) -> dict[Part, Clause]:
        return {"if": self.condition}


@dataclass(frozen=True, slots=True)
class TermParameter:
    """A blank in a term's wording, which each use fills with a value."""

    name: str
    type: TypeName  # a type, or the name of a `ValueSet`


@dataclass(frozen=True, slots=True)
class Term(Item):
    """Wording that stands for an expression, or for actions. With no parameters and a literal, it is a constant.

    `words` holds the text before, between and after the parameters: `("give ", " percent off")`.
    """

    words: tuple[str, ...]
    body: Clause
    parameters: tuple[TermParameter, ...] = ()
    is_action: bool = False  # `does`, not `=`
    description: str = ""
    details: Details = ()

    @property
    def name(self) -> str:
        """The wording with its parameters, such as `give {percent} percent off`."""
        holes = (f"{{{each.name}}}" for each in self.parameters)
        return self.words[0] + "".join(hole + word for hole, word in zip(holes, self.words[1:], strict=True))

    @property
    def key(self) -> str:
        return wording_key(self.words)

    @property
    def clauses(self) -> dict[Part, Clause]:
        return {"then" if self.is_action else "if": self.body}


ClauseOwner: TypeAlias = Rule | NamedCondition | Term


@dataclass(frozen=True, slots=True)
class ValueSet(Item):
    """`values Percent: decimal = [0..100]`: a range or a set, written as a table's cell, that limits a parameter."""

    name: str
    type: TypeName
    test: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class VocabularyUse:
    """`uses "Sales words" 1.2`, in a ruleset's header. The version is optional."""

    name: str
    version: str = ""


@dataclass(frozen=True, slots=True)
class MemberDeclaration(Item):
    """A member of a declared fact.

    Only an external fact may leave a member's type out, or reach a member through others (`cust.level`).

    `binding` overrides how an export refers to the member. Without one, a static member is a field and any other a
    property. An `extension` is an extension method of the fact's .NET class, and an `array` is indexed as one.
    """

    path: tuple[str, ...]
    type: TypeName | None = None
    default: str | None = None  # JSON
    binding: Literal["field", "property", "extension", "array"] | None = None
    source: str = ""  # an XML field's XPath, or a table's column, where that is not simply the member's name
    side_effects: bool | None = None  # False reads the value once and keeps it; None leaves that to the kind of fact
    details: Details = ()
    spaces: str = ""  # XML Schema's "replace" or "collapse", for the text of an XML field
    when_empty: str = ""  # the text that an empty XML element stands for
    form: str = ""  # "date" or "time", for an XML field that holds only that part of a datetime
    shown: str = ""  # an Excel number format, which never changes a result
    is_read_only: bool = False
    is_private: bool = False  # in its .NET class
    dependencies: tuple[Dependency, ...] = ()


@dataclass(frozen=True, slots=True)
class ParameterDeclaration:
    """A parameter of a declared method."""

    name: str
    type: TypeName
    passing: Literal["in", "out", "ref", "params"] = "in"


@dataclass(frozen=True, slots=True)
class CodeDeclaration:
    """What a .NET class has besides the members that facts fill: the outside of its code, and its interfaces."""

    kind: Literal["method", "static method", "constructor", "indexer", "static field", "static property", "implements"]
    name: str = ""
    parameters: tuple[ParameterDeclaration, ...] = ()
    type: TypeName | None = None
    value: str | None = None  # of a constant, as JSON
    is_read_only: bool = False
    dependencies: tuple[Dependency, ...] = ()


@dataclass(frozen=True, slots=True)
class FactDeclaration(Item):
    """A type of fact, as a ruleset declares it.

    An external fact is a .NET type that we know only in part: the rest comes from a schema, a host or the rules.
    """

    name: str
    members: tuple[MemberDeclaration, ...] = ()
    base: str = ""
    clr: str = ""  # the full .NET name without type arguments, and its assembly if known
    is_external: bool = False
    document: str = ""  # the type of the XML document in which `selector` finds these facts
    selector: str = ""  # an XPath from the root; "/" is the document itself
    table: str = ""  # `dataset.table`, for rows
    instances: int | None = None  # how many to expect, as a hint for the order of joins
    selectivity: int | None = None  # what percentage to expect to pass a rule's tests
    details: Details = ()
    assembly: str = ""  # the file that it was read from
    code: tuple[CodeDeclaration, ...] = ()


@dataclass(frozen=True, slots=True)
class EnumDeclaration(Item):
    """An enum, with the name and the number of each of its values."""

    name: str
    values: tuple[tuple[str, int], ...]
    clr: str = ""


@dataclass(frozen=True, slots=True)
class Scenario(Item):
    """Named test facts. The expectations are kept as written."""

    name: str
    given: str = "{}"  # JSON
    expectations: tuple[str, ...] = ()
    answers: tuple[tuple[str, str], ...] = ()  # for .NET methods that no host supplies: the name, and JSON


@dataclass(frozen=True, slots=True)
class UnreadItem(Item):
    """An item, or a line of one, that could not be read. It is saved as it stands, and its ruleset does not run."""

    text: str
    message: str


@dataclass(frozen=True, slots=True)
class RuleSet(Item):
    """Rules that run together, with their settings, declarations, terms and scenarios."""

    name: str
    rules: tuple[Rule, ...] = ()  # in file order
    conditions: tuple[NamedCondition, ...] = ()
    facts: tuple[FactDeclaration, ...] = ()
    enums: tuple[EnumDeclaration, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    unread: tuple[UnreadItem, ...] = ()
    mode: Mode = "chaining"
    this: str = ""  # the name of the root fact's type
    description: str = ""
    version: str = ""
    limit: int | None = None
    target: Literal[""] | TargetName = ""  # the format that it came from, or is meant for
    ties_newest: bool = False  # in inference mode, the newest facts win a tie
    retriever: str = ""  # the host's class or function that supplies long-term facts
    details: Details = ()
    terms: tuple[Term, ...] = ()
    value_sets: tuple[ValueSet, ...] = ()
    uses: tuple[VocabularyUse, ...] = ()
    arithmetic: Literal["", "wf"] = ""  # as in WF, whole numbers wrap and their quotients truncate unasked
    timezone: str = ""  # the IANA name of the zone that times are read in; "" is UTC
    dated_by: str = ""  # the date that effective dates test: a member, or Today
    # What `uses` names, once it has been found. It is never saved.
    shared: tuple[Vocabulary, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if any(each.is_formula for each in self.rules):
            object.__setattr__(self, "rules", _with_formulas_named(self.rules))

    @property
    def clause_owners(self) -> tuple[ClauseOwner, ...]:
        return (*self.rules, *self.conditions, *self.terms)


@dataclass(frozen=True, slots=True)
class Definition(Item):
    """A business name for a constant, or for a class, XML selector or table, or one of its members.

    Types are spelled as in a BRL file, and values are text.
    """

    name: str
    id: str = ""  # rules link to it by this
    description: str = ""
    reads: str | None = None  # the wording, if not the name; `{0}` stands for the first parameter
    clr: str = ""
    document: str = ""
    selector: str = ""
    table: str = ""
    member: str = ""  # a .NET member, an XML field's XPath, or a column
    type: str = ""
    constant: str | None = None
    parameters: tuple[tuple[str, str | None], ...] = ()  # each type, and its default
    details: Details = ()


@dataclass(frozen=True, slots=True)
class Vocabulary(Item):
    """Terms that rulesets share, and the definitions of a BRL vocabulary, which have no bearing on a run."""

    name: str
    definitions: tuple[Definition, ...] = ()
    unread: tuple[UnreadItem, ...] = ()
    id: str = ""
    description: str = ""
    version: str = ""
    details: Details = ()
    terms: tuple[Term, ...] = ()
    value_sets: tuple[ValueSet, ...] = ()


@dataclass(frozen=True, slots=True)
class Document(Item):
    """All that one file holds: rulesets and vocabularies."""

    rulesets: tuple[RuleSet, ...] = ()
    origin: FileOrigin | None = field(default=None, compare=False, repr=False, kw_only=True)
    file: str = field(default="", compare=False)  # for messages
    vocabularies: tuple[Vocabulary, ...] = ()
    # What the reader passed over or assumed, such as a hidden sheet: a sentence each, with its place.
    notices: tuple[str, ...] = field(default=(), compare=False, repr=False)


def _with_formulas_named(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Names each formula after its member. Where several set one, their periods or else numbers tell them apart."""
    members = {at: each.member or "New formula" for at, each in enumerate(rules) if each.is_formula}
    counts, taken, renamed = Counter(members.values()), Counter[str](), {}
    for at, name in members.items():
        if counts[name] > 1 and (period := rules[at].effective):
            name = f"{name} ({period})"
        taken[name] += 1
        if rules[at].name != (name := name if taken[name] == 1 else f"{name} ({taken[name]})"):
            renamed[at] = replace(rules[at], name=name)
    return tuple(renamed.get(at, each) for at, each in enumerate(rules)) if renamed else rules


def clause_nodes(*items: ClauseOwner) -> list[Action]:
    """The syntax of their conditions and actions, for `syntax.walk`. A table's cells are not among it."""
    return [node for item in items for clause in item.clauses.values() for node in clause.nodes]
