"""Deploys and undeploys, once the deployed rulesets that this reaches through `Run` have passed their scenarios."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from engine.background import paced
from engine.model.documents import RuleSet
from engine.model.source import decode
from engine.model.words import counted
from engine.repository.errors import NotFoundError, RepositoryError
from engine.repository.ledger import Ledger, Stored
from engine.repository.records import Address, Version
from engine.repository.tables import entries, versions

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.language.checking.rulesets import Checked
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository


@dataclass(frozen=True, slots=True)
class DeploymentReview:
    """What deploying or undeploying `version` would do. Failures stop it, unless a reason is given."""

    version: Version
    is_wanted: bool  # to be deployed
    served: Version | None  # what callers of its name would get
    tested: tuple[Version, ...]  # those that run it, and itself if it runs others
    untested: tuple[Version, ...]  # those of them that have no scenarios
    failures: tuple[str, ...]
    deployed: frozenset[Version]  # the rulesets that were deployed when this was found


def review_deployment(repository: Repository, address: Address, is_wanted: bool, host: Host | None) -> DeploymentReview:
    with repository.ledger() as ledger:
        stored = _changeable(ledger, address, is_wanted)
        version, deployed = stored.version, _deployed(ledger)
        own = [each.version for each in ledger.versions(stored.entry) if each.version.state == "deployed"]
        others = [each for each in deployed if each.id != stored.id]
        after = [*others, stored] if is_wanted and version.kind == "ruleset" else others
        # Only inference mode has Run, and this spares parsing all other rulesets.
        may_call = [each.version for each in after if "inference" in decode(ledger.content(each).packed.text, "").text]
    serving = [*own, version] if is_wanted else [each for each in own if each != version]
    served = max(serving, key=lambda each: each.number, default=None)
    is_changed = version.kind == "ruleset" and served != next(iter(own), None)
    candidates = [each for each in may_call if is_changed or each == version]
    found = _tested(repository, version, served, candidates, host) if candidates else ((), (), ())
    return DeploymentReview(version, is_wanted, served, *found, frozenset(each.version for each in deployed))


def _tested(
    repository: Repository, version: Version, served: Version | None, candidates: list[Version], host: Host | None
) -> tuple[tuple[Version, ...], tuple[Version, ...], tuple[str, ...]]:
    from engine.repository.releases import Release
    from engine.scenarios.running import ScenarioRunner, failure_messages

    @cache
    def opened(name: str) -> tuple[VersionContent, Checked]:
        content = repository.open(Address.of(name, "ruleset"))
        assert isinstance(content.section, RuleSet)
        return content, Release(content, repository).source(host=host).check(content.section)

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
            release = Release(content, repository)
            release.others[version.name] = repository.open(served.address) if served else None
            if served is None:
                failed.append(f'{caller} is deployed and runs "{version.name}", of which no version would be.')
            else:
                runner = ScenarioRunner(checked, release.source(host=host))
                failed += (f"{caller}: {each}" for each in failure_messages(runner))
    untested = tuple(each for each in tested if not opened(str(each))[1].ruleset.scenarios)
    return tuple(tested), untested, tuple(failed)


def set_deployed(repository: Repository, review: DeploymentReview, why: str, despite: str) -> Version:
    done = "deployed" if review.is_wanted else "undeployed"
    if review.failures and not despite.strip():
        advice = f"{review.version} was not {done}. Mend the rules, or give a reason to go ahead."
        raise RepositoryError("\n".join((*review.failures, advice)))
    detail = f"although {counted(len(review.failures), 'test')} failed: {despite.strip()}" if review.failures else ""
    with repository.ledger(writes=True) as ledger:
        stored = _changeable(ledger, review.version.address, review.is_wanted)
        if review.tested and {each.version for each in _deployed(ledger)} != review.deployed:
            raise RepositoryError("Someone has changed what is deployed meanwhile. Try again.")
        if review.is_wanted:
            return ledger.change(stored, "deployed", why, detail, state="deployed").version
        return ledger.change(stored, "undeployed", why, detail, state="published").version


def _changeable(ledger: Ledger, address: Address, is_wanted: bool) -> Stored:
    stored = ledger.numbered(address)
    version = stored.version
    if is_wanted and version.state == "draft":
        raise RepositoryError(f"{version} is a draft. Publish it first.")
    if is_wanted == (version.state == "deployed"):
        raise RepositoryError(f"{version} is {'already' if is_wanted else 'not'} deployed.")
    return stored


def _deployed(ledger: Ledger) -> list[Stored]:
    return ledger.where(versions.c.state == "deployed", entries.c.kind == "ruleset")
