"""What the repository tells about its contents without reading any rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

from engine.model.documents import VERSION_NUMBER, RuleSet, Vocabulary

Kind: TypeAlias = Literal["ruleset", "vocabulary"]
State: TypeAlias = Literal["draft", "published", "deployed", "deleted"]
Action: TypeAlias = Literal[
    "created",
    "imported",
    "copied",
    "saved",
    "merged",
    "restored",
    "published",
    "deployed",
    "undeployed",
    "renamed",
    "deleted",
    "undeleted",
    "drew",
    "submitted",
    "commented",
    "approved",
    "rejected",
    "scheduled",
    "cancelled",
    "policy",
    "pulled",
    "pushed",
]
Section: TypeAlias = RuleSet | Vocabulary

PREFIX = "repo:"


class VersionNumber(NamedTuple):
    """A version's `MAJOR.MINOR`."""

    major: int = 1
    minor: int = 0

    @classmethod
    def of(cls, text: str) -> VersionNumber | None:
        match = VERSION_NUMBER.fullmatch(text)
        return cls(int(match[1]), int(match[2] or 0)) if match else None

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True, slots=True)
class Address:
    """A name, or one version of it. Without a kind, a ruleset comes before a vocabulary of the same name."""

    name: str
    number: VersionNumber | None = None
    kind: Kind | None = None

    @classmethod
    def of(cls, given: Address | str, kind: Kind | None = None) -> Address:
        """Text is `NAME` or `NAME@1.2`."""
        if isinstance(given, Address):
            return given
        name, _, rest = given.rpartition("@")
        number = VersionNumber.of(rest) if name else None
        return cls(name if number else given, number, kind)

    def __str__(self) -> str:
        return f"{self.name}@{self.number}" if self.number else self.name


@dataclass(frozen=True, slots=True)
class RepositoryEntry:
    """A name, with its highest version and the one that is live."""

    name: str
    kind: Kind
    latest: VersionNumber
    deployed: VersionNumber | None

    @property
    def address(self) -> Address:
        return Address(self.name, None, self.kind)


@dataclass(frozen=True, slots=True)
class Version:
    """One version of a name, and its state.

    `revision` numbers the save that it holds now. `author` and `time` are those of its last change of any kind.
    Of each name, at most one version is "deployed": the live one.
    """

    name: str
    kind: Kind
    number: VersionNumber
    state: State
    revision: int
    author: str
    time: datetime
    scheduled: datetime | None = None  # when it is set to go live

    @property
    def status(self) -> str:
        """The state as people are shown it."""
        return "live" if self.state == "deployed" else "scheduled" if self.scheduled else self.state

    @property
    def address(self) -> Address:
        return Address(self.name, self.number, self.kind)

    @property
    def is_frozen(self) -> bool:
        return self.state in ("published", "deployed")

    def __str__(self) -> str:
        return str(self.address)


@dataclass(frozen=True, slots=True)
class HistoryEvent:
    """A line of history. One that left new content has a `revision`, which can be opened and restored."""

    action: Action
    number: VersionNumber | None  # None for a rename, and for a change of the policy
    author: str
    time: datetime
    why: str
    detail: str  # such as "from 1.0"
    revision: int | None


@dataclass(frozen=True, slots=True)
class SearchMatch:
    """A line of a version's `.ruleset` text, and the head of the item that it belongs to, such as `rule "Total"`."""

    version: Version
    item: str
    line: int
    text: str


def alphabetically(named: RepositoryEntry | Version) -> tuple[str, ...]:
    """A key that sorts by name, since databases differ in how they sort."""
    return named.name.casefold(), named.name, named.kind


def lineage(history: Iterable[HistoryEvent], number: VersionNumber | None) -> Iterator[HistoryEvent]:
    """The saves that led to a version, latest first, through those that it was copied from. `history` is its name's."""
    for each in history:
        if each.revision and each.number == number:
            yield each
            if each.action in ("created", "imported"):
                return
            if each.action == "copied":
                number = VersionNumber.of(each.detail.removeprefix("from "))


def kind_of(section: Section) -> Kind:
    return "ruleset" if isinstance(section, RuleSet) else "vocabulary"
