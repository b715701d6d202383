"""Where a version stands in review: who asked, who approved, what was said, and who can do what next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Literal, NamedTuple, TypeAlias

from engine.model.words import counted, listing
from engine.repository.errors import ApprovalError
from engine.repository.records import Action, HistoryEvent, Version, VersionNumber

Stage: TypeAlias = Literal["not asked", "waiting", "approved", "sent back", "changed"]

MOST_APPROVALS = 20


@dataclass(frozen=True, slots=True)
class ApprovalPolicy:
    """How many approvals publishing needs, and who said so when."""

    approvals: int
    author: str
    time: datetime
    why: str


class Fingerprint(NamedTuple):
    """The exact content that a remark is about. A save holds the rules, their types, and the facts of scenarios."""

    name: str
    revision: int
    vocabularies: str | None  # a digest of those that it uses


@dataclass(frozen=True, slots=True)
class Remark:
    """A request for review, a comment, an approval or a sending back. Only one that `is_current` counts."""

    action: Action
    author: str
    time: datetime
    text: str
    rule: str  # or table or term, that a comment is on
    row: int | None  # of that table, from 1
    revision: int
    is_current: bool  # it is about the content as it is now

    @property
    def place(self) -> str:
        return place_text(self.rule, self.row)


def place_text(rule: str, row: int | None) -> str:
    return f'"{rule}"{f", row {row}" if row else ""}' if rule else ""


@dataclass(frozen=True, slots=True)
class SignOff:
    """The review of one version. `required` is the number of approvals that the policy asks for today."""

    version: Version
    required: int
    editors: tuple[str, ...]
    remarks: tuple[Remark, ...]  # oldest first

    @property
    def _round(self) -> list[Remark]:
        """The last request and the verdicts on it, if it is about the content as it is now."""
        steps = [each for each in self.remarks if each.action != "commented"]
        start = max((at for at, each in enumerate(steps) if each.action == "submitted"), default=len(steps))
        return [*takewhile(lambda each: each.is_current, steps[start:])]

    @property
    def request(self) -> Remark | None:
        return next(iter(self._round), None)

    @property
    def rejection(self) -> Remark | None:
        return next((each for each in self._round if each.action == "rejected"), None)

    @property
    def approvals(self) -> tuple[Remark, ...]:
        """Those that count: one for each person who did not edit it."""
        given = (each for each in self._round if each.action == "approved" and not _is_among(each.author, self.editors))
        return () if self.rejection else tuple({each.author.casefold(): each for each in given}.values())

    @property
    def stage(self) -> Stage:
        if self.request is None:
            return "changed" if any(each.action == "submitted" for each in self.remarks) else "not asked"
        if self.rejection:
            return "sent back"
        return "approved" if len(self.approvals) >= max(self.required, 1) else "waiting"

    @property
    def is_open(self) -> bool:
        """Whether it can be approved or sent back, which the next save would end."""
        return self.stage in ("waiting", "approved")

    @property
    def allows_publishing(self) -> bool:
        return len(self.approvals) >= self.required

    @property
    def summary(self) -> str:
        """Where it stands, and who can do what next."""
        approvers = listing([each.author for each in self.approvals])
        approved = f"Approved by {approvers}." if approvers else ""
        if self.version.is_frozen:
            return approved or "It was published without an approval."
        if rejection := self.rejection:
            return f"Sent back by {rejection.author}: “{rejection.text}” An author can change it, and ask again."
        if self.stage == "approved":
            return f"{approved} An author can publish it."
        missing = counted(max(self.required, 1) - len(self.approvals), "more approval" if approved else "approval")
        wanted = f"{missing}, from someone other than {listing(self.editors)}"
        if request := self.request:
            return f"{request.author} asked for a review. {approved and f'{approved} '}It waits for {wanted}."
        needs = f" Publishing needs {wanted}." if self.required else ""
        if self.stage == "changed":
            cause = "It, or a vocabulary that it uses, has changed since the review was asked for"
            return f"{cause}, so no earlier approval counts.{needs} An author can submit it again."
        return f"No review has been asked for.{needs} An author can submit it."

    def obstacle(self, action: Action, person: str) -> str:
        """Why that person cannot submit, approve, reject or publish it now. It is empty if they can."""
        if action == "published" and not self.allows_publishing:
            return f"{self.version} cannot be published yet. {self.summary}"
        if action == "submitted" and self.is_open:
            return f"{self.version} has been submitted already. {self.summary}"
        if action in ("approved", "rejected") and not self.is_open:
            return f"{self.version} is not waiting for review. {self.summary}"
        if action == "approved" and _is_among(person, self.editors):
            cause = f"{person} edited {self.version}, or a draft that it comes from, and so cannot approve it."
            return f"{cause} Someone other than {listing(self.editors)} can."
        if action == "approved" and _is_among(person, (each.author for each in self.approvals)):
            return f"{person} has approved {self.version} already. {self.summary}"
        return ""

    def awaits(self, person: str) -> bool:
        return self.stage == "waiting" and not self.obstacle("approved", person)

    def require(self, action: Action, person: str) -> None:
        if obstacle := self.obstacle(action, person):
            raise ApprovalError(obstacle)


def _is_among(person: str, people: Iterable[str]) -> bool:
    """Letter case does not count, as it does not in a Windows login. Nor does a space that `set` left at the end."""
    return person.strip().casefold() in (each.strip().casefold() for each in people)


def editors_of(history: Iterable[HistoryEvent], number: VersionNumber) -> tuple[str, ...]:
    """Who made or saved a version, or a draft that it was copied from or drew on. `history` is its name's.

    The search ends at a version that was published by then, since that had its own review.
    """
    found, has_restored = set[str](), False
    wanted: set[VersionNumber | None] = {number}
    for each in history:
        if each.number not in wanted or each.number is None:
            continue
        if each.revision:
            found.add(each.author)
        has_restored |= each.action in ("restored", "drew")  # perhaps from a deleted draft that had this number
        is_start = bool(each.revision) and each.action in ("created", "imported", "copied")
        if (is_start and not has_restored) or (each.action == "published" and each.number != number):
            wanted.remove(each.number)
        if each.action in ("copied", "drew"):
            wanted.add(VersionNumber.of(each.detail.removeprefix("from ")))
    return tuple(sorted(found))
