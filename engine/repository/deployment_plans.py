"""What a deployment or a rollback would change for callers, and the scenarios that it bears on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from engine.background import paced
from engine.model.documents import RuleSet
from engine.model.source import decode
from engine.repository.contents import VersionContent
from engine.repository.errors import NotFoundError, RepositoryError
from engine.repository.records import Address, Version
from engine.repository.releases import Release
from engine.repository.reviews import VersionChanges
from engine.repository.schedules import Schedule, moment_ahead, moment_text
from engine.repository.store import Transaction, VersionRow, VersionStore
from engine.scenarios.running import ScenarioRunner, failure_messages

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.language.checking.rulesets import Checked

_NEEDS_PUSH = "WF hosts get it only by a push after that."
_OVERTAKEN = "What is deployed has changed meanwhile, so nothing was done. Look at it again."


class _Basis(NamedTuple):
    """What was deployed when a plan was made."""

    schedule: Schedule
    live: list[Address]  # of all rulesets, if any scenario was run


@dataclass(frozen=True, slots=True)
class DeploymentPlan:
    """What deploying or undeploying `version` would do. Failures stop it, unless a reason is given."""

    version: Version
    is_wanted: bool  # to be deployed
    moment: datetime | None  # None for at once
    served: Version | None  # what callers of its name would get
    difference: VersionChanges | None  # from what they would get otherwise, if there is any
    waiver: str  # the reason that was given to publish what they would get, although its scenarios failed
    notes: tuple[str, ...]  # who approved that, and what else is set to go live
    tested: tuple[Version, ...]  # those that run it, and itself if it runs others
    untested: tuple[Version, ...]  # those of them that have no scenarios
    failures: tuple[str, ...]
    basis: _Basis
    reminder: str = ""  # that WF hosts need a push

    @property
    def is_fallback(self) -> bool:
        """Whether it is only put below the live version, which callers keep."""
        return self.is_wanted and self.served is not None and self.served.number != self.version.number

    def confirmed(self, db: Transaction) -> VersionRow:
        """The version's row, unless the plan has been overtaken."""
        stored = db.numbered(self.version.address)
        live = [each.version.address for each in db.live_rulesets(self.moment)] if self.tested else []
        if (db.schedule(stored.entry), live) != self.basis:
            raise RepositoryError(_OVERTAKEN)
        _refuse_out_of_order(db, stored, self.is_wanted, self.moment and moment_ahead(self.moment, db.now))
        return stored


def plan_deployment(
    repository: VersionStore,
    address: Address,
    is_wanted: bool,
    at: datetime | str | None,
    host: Host | None,
    downgrade: bool = False,
) -> DeploymentPlan:
    with repository.transaction() as db:
        stored, moment = db.numbered(address), None if at is None else moment_ahead(at, db.now)
        _refuse_out_of_order(db, stored, is_wanted, moment)
        version, schedule, live = stored.version, db.schedule(stored.entry), db.live_rulesets(moment)
        own = {each.version.number: each for each in db.versions(stored.entry)}
        before = db.schedule(stored.entry, moment).live
        if before == version.number and is_wanted:  # it is only moved to a later moment
            before = db.schedule(stored.entry, moment).without(before).live
        after = version.number if is_wanted else schedule.without(version.number).live
        if is_wanted and not (moment or downgrade) and _stays_below(version, schedule):
            after = before
        served = own[after] if after else None
        waiver, notes = _past_of(db, served) if served and after != before else ("", [])
        reminder = _NEEDS_PUSH if after and after != before and _has_wf_hosts(db, stored) else ""
        callers = [each for each in live if each.entry != stored.entry] + [stored] * is_wanted
        callers = callers if version.kind == "ruleset" and after != before else []
        # Only inference mode has Run, and this spares parsing all other rulesets.
        may_call = [each.version for each in callers if "inference" in decode(db.content(each).packed.text, "").text]
    for each in (each for each in schedule.pending if each.number != version.number or not is_wanted):
        notes.append(f"{version.name} {each.number} is still set to go live at {moment_text(each.moment)}.")
    difference = None
    if after and after != before:
        previous = repository.open(replace(version.address, number=before)) if before else None
        difference = VersionChanges(repository.open(replace(version.address, number=after)), previous)
    outcome = served.version if served else None
    found = _tested(repository, version, outcome, may_call, host, moment) if may_call else ((), (), ())
    basis = _Basis(schedule, [each.version.address for each in live] if found[0] else [])
    return DeploymentPlan(
        version, is_wanted, moment, outcome, difference, waiver, tuple(notes), *found, basis, reminder
    )


def plan_rollback(repository: VersionStore, name: Address, host: Host | None) -> DeploymentPlan:
    with repository.transaction() as db:
        live = db.find(replace(name, number=None)).version
    if name.number not in (None, live.number):
        raise RepositoryError(f"{name} is not live: {live} is. Roll that back, or deploy the version that you want.")
    plan = plan_deployment(repository, live.address, False, None, host)
    if plan.served is None:
        advice = "Deploy another version, or undeploy this one to leave callers with none."
        raise RepositoryError(f"There is no earlier deployment to go back to from {live}. {advice}")
    if plan.basis.schedule.live != live.number:
        raise RepositoryError(_OVERTAKEN)
    return plan


def _refuse_out_of_order(db: Transaction, stored: VersionRow, is_wanted: bool, moment: datetime | None) -> None:
    version, schedule = stored.version, db.schedule(stored.entry)
    if not is_wanted:
        if schedule.without(version.number) == schedule:
            advice = " It is set to go live later: cancel that instead." if version.scheduled else ""
            raise RepositoryError(f"{version} is not deployed.{advice}")
        return
    if not version.is_frozen:
        raise RepositoryError(f"{version} is a draft. Publish it first.")
    earlier = [each for each in schedule.pending if moment and each.moment <= moment and each.number != version.number]
    if version.number == schedule.live and not earlier:
        raise RepositoryError(f"{version} is already deployed.")
    if moment and earlier and earlier[-1].moment == moment:
        rival = f"{version.name}@{earlier[-1].number} is set to go live at {moment_text(moment)}"
        raise RepositoryError(f"{rival}, by {earlier[-1].author}. Cancel that, or choose another moment.")


def _stays_below(version: Version, schedule: Schedule) -> bool:
    """Whether deploying leaves callers on a higher version: a fix to an old line must not reach them unasked."""
    if version.scheduled or version.number >= (schedule.live or version.number):
        return False
    made = next((each for each in schedule.made if each.number == version.number), None)
    if made and made.is_fallback:
        advice = "To make it live, deploy it as a downgrade."
        raise RepositoryError(f"{version} is already deployed, as a fallback for {schedule.live}. {advice}")
    return made is None


def _has_wf_hosts(db: Transaction, stored: VersionRow) -> bool:
    return any(each.action in ("pulled", "pushed") for each in db.history(stored.entry))


def _past_of(db: Transaction, stored: VersionRow) -> tuple[str, list[str]]:
    """Any reason that was given for a version's failing scenarios, and who approved it if the team reviews."""
    published = next((each for each in db.history(stored.entry, stored.id) if each.action == "published"), None)
    waiver = (
        f"{published.author} published {stored.version} {published.detail}" if published and published.detail else ""
    )
    sign_off = db.sign_off(stored)
    return waiver, [sign_off.summary] if sign_off.required or sign_off.approvals else []


def _tested(
    repository: VersionStore,
    version: Version,
    served: Version | None,
    candidates: list[Version],
    host: Host | None,
    at: datetime | None,
) -> tuple[tuple[Version, ...], tuple[Version, ...], tuple[str, ...]]:
    """Runs the scenarios of the candidates that reach the version through `Run`, as if `served` were deployed."""

    @cache
    def opened(name: str) -> tuple[VersionContent, Checked]:
        content = repository.open(Address.of(name, "ruleset"), at=at)
        assert isinstance(content.section, RuleSet)
        return content, Release(content, repository, at).source(host=host).check(content.section)

    def reached_from(start: str) -> set[str]:
        found, waiting = set[str](), [start]
        while waiting:
            try:
                names = {*opened(waiting.pop())[1].callees} - found
            except NotFoundError:
                continue
            found |= names
            waiting += names - {version.name}
        return found

    tested, failed = [], list[str]()
    for caller in paced(candidates):
        reached = reached_from(str(caller))
        if reached if caller == version else version.name in reached and caller.name != version.name:
            tested.append(caller)
            content, checked = opened(str(caller))
            release = Release(content, repository, at)
            release.others[version.name] = repository.open(served.address) if served else None
            if served is None:
                failed.append(f'{caller} is deployed and runs "{version.name}", of which no version would be.')
            else:
                runner = ScenarioRunner(checked, release.source(host=host))
                failed += (f"{caller}: {each}" for each in failure_messages(runner))
    untested = tuple(each for each in tested if not opened(str(each))[1].ruleset.scenarios)
    return tuple(tested), untested, tuple(failed)
