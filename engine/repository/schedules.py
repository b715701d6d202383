"""Which version of a name is live at a moment. That follows from its deployments alone, so nothing need run then."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import dropwhile
from typing import NamedTuple

from engine.repository.errors import RepositoryError
from engine.repository.records import Action, VersionNumber

_FURTHEST = timedelta(days=36_525)


@dataclass(frozen=True, slots=True)
class Deployment:
    """Callers get this version from `moment` on, unless it was only put below a higher one as a fallback."""

    number: VersionNumber
    moment: datetime
    author: str
    why: str
    is_fallback: bool = False


class DeploymentEvent(NamedTuple):
    """A deployment that was made, set, cancelled or taken back at `time`."""

    action: Action
    time: datetime
    deployment: Deployment
    by_number: bool  # it does not replace a higher version


@dataclass(frozen=True, slots=True)
class Schedule:
    """The deployments of one name, as they stand at some moment."""

    made: tuple[Deployment, ...] = ()  # the last is live, and a rollback goes to the one before
    pending: tuple[Deployment, ...] = ()  # soonest first
    # For each version that has gone live, the one that was live until it last did.
    replaced: Mapping[VersionNumber, VersionNumber | None] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, events: Iterable[DeploymentEvent], moment: datetime) -> Schedule:
        """Replays events, oldest first. Only scheduled ones wait for the moment, so a slow clock delays no other."""
        made: dict[VersionNumber, Deployment] = {}
        pending: dict[VersionNumber, Deployment] = {}
        replaced: dict[VersionNumber, VersionNumber | None] = {}

        def make(new: Deployment, by_number: bool = False) -> None:
            made.pop(new.number, None)
            live = next(reversed(made), None)
            if by_number and live and live > new.number:
                above = [*dropwhile(lambda each: each < new.number, made)]
                made[new.number] = replace(new, is_fallback=True)
                made.update({each: made.pop(each) for each in above})
            else:
                made[new.number], replaced[new.number] = new, live

        def advance(time: datetime) -> None:
            for each in _soonest_first(pending.values()) if pending else ():
                if each.moment <= time:
                    make(pending.pop(each.number))

        for action, time, deployment, by_number in events:
            advance(time)
            number = deployment.number
            if action in ("deployed", "cancelled"):
                pending.pop(number, None)
            if action == "deployed":
                make(deployment, by_number)
            elif action == "undeployed":
                made.pop(number, None)
            elif action == "scheduled":
                pending[number] = deployment
        advance(moment)
        return cls(tuple(made.values()), _soonest_first(pending.values()), replaced)

    @property
    def live(self) -> VersionNumber | None:
        return self.made[-1].number if self.made else None

    def without(self, number: VersionNumber) -> Schedule:
        return Schedule(tuple(each for each in self.made if each.number != number), self.pending)

    def moment_of(self, number: VersionNumber) -> datetime | None:
        """When that version is set to go live."""
        return next((each.moment for each in self.pending if each.number == number), None)


def _soonest_first(deployments: Iterable[Deployment]) -> tuple[Deployment, ...]:
    return tuple(sorted(deployments, key=lambda each: each.moment))


def zoned(moment: datetime | str) -> datetime:
    """Reads a moment. One without a zone is refused, since hosts and authors may each be in another."""
    try:
        found = datetime.fromisoformat(moment.strip().upper()) if isinstance(moment, str) else moment
        if found.utcoffset() is not None:
            return found.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise RepositoryError(
        f'"{moment}" is not a date and time with a zone. Write it like 2027-04-01T00:00Z, or 2027-04-01T00:00+02:00.'
    )


def moment_ahead(moment: datetime | str, now: datetime) -> datetime:
    """A moment for which a deployment can be set, rounded up to a whole second."""
    found = zoned(moment)
    if found <= now:
        cause = f"{moment_text(found)} has passed: by the repository's clock it is {moment_text(now)}."
        raise RepositoryError(f"{cause} Give a later moment, or deploy now.")
    if found - now > _FURTHEST:
        raise RepositoryError(f"{moment_text(found)} is over 100 years ahead. Check the year.")
    return found + timedelta(microseconds=-found.microsecond % 1_000_000)


def moment_text(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}".removesuffix(":00") + " UTC"
