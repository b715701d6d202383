"""Reviews a version before it is published or deployed, by running the scenarios that it bears on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

from engine.analysis.comparison import Change, change_lines, compare, summary
from engine.analysis.items import heading
from engine.background import paced
from engine.language.checking.terms import check_vocabulary
from engine.model.documents import RuleSet, Vocabulary
from engine.model.errors import Diagnostic, Place
from engine.model.source import decode
from engine.repository.contents import VersionContent, holding, sections_of
from engine.repository.errors import FrozenError, NotFoundError
from engine.repository.records import Address, Version
from engine.repository.releases import Release
from engine.repository.store import VersionStore
from engine.scenarios.running import ScenarioRunner, failure_messages

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.language.checking.rulesets import Checked


@dataclass(frozen=True)
class Review:
    """What publishing a draft would change since `previous`, the last published version, and what is wrong with it.

    Errors stop publishing, and so do failures unless a reason is given.
    """

    content: VersionContent
    previous: VersionContent | None
    errors: tuple[Diagnostic, ...]
    failures: tuple[str, ...]  # a sentence for each scenario that fails

    @cached_property
    def changes(self) -> list[Change]:
        """The changes to the version, and to the vocabularies that it uses. In a first version, all is added."""
        new = self.content.runnable
        if self.previous:
            return compare(self.previous.runnable, new)
        return compare(holding(new, *map(heading, sections_of(new))), new)

    def changes_text(self) -> str:
        previous = self.previous
        since = f"Since {previous.version}" if previous else f"{self.content.version} is the first to be published"
        lines = [f"{since}: {summary(self.changes).lower()}.", *(f"  {each}" for each in change_lines(self.changes))]
        if previous and previous.packed.types != self.content.packed.types:
            lines.append("The types that come from a schema have changed.")
        return "\n".join(lines)


def review_draft(repository: VersionStore, address: Address, host: Host | None) -> Review:
    with repository.transaction() as db:
        stored = db.numbered(address)
        version = stored.version
        if version.is_frozen:
            raise FrozenError(f"{version} is already published.")
        content = db.content(stored)
        published = [each.version for each in db.versions(stored.entry) if each.version.is_frozen]
    used = repository.used_by(content)
    content = content.using(used)
    # A fix to an old line is compared with that line, and not with a later major version.
    last = next((each for each in published if each.number < version.number), published[-1] if published else None)
    section, errors, failed = content.section, _draft_vocabularies(content, used), tuple[str, ...]()
    if isinstance(section, Vocabulary):
        errors += check_vocabulary(section, content.label)
    else:
        source = Release(content, repository).source(host=host)
        checked = source.check(section)
        errors += checked.errors
        if not checked.errors:
            failed = failure_messages(ScenarioRunner(checked, source))
    return Review(content, repository.open(last.address) if last else None, tuple(errors), failed)


def _draft_vocabularies(content: VersionContent, used: list[VersionContent]) -> list[Diagnostic]:
    """An error for each vocabulary in use that is a draft. A policy's links only word its rules."""
    names = {each.name for each in content.uses}
    advice = "is a draft. Publish it first, or use a published version."
    drafts = (each.version for each in used if not each.version.is_frozen and each.version.name in names)
    return [Diagnostic("vocabulary", f"The vocabulary {each} {advice}", Place(content.label)) for each in drafts]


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


def review_deployment(
    repository: VersionStore, address: Address, is_wanted: bool, host: Host | None
) -> DeploymentReview:
    with repository.transaction() as db:
        stored = db.deployable(address, is_wanted)
        version, deployed = stored.version, db.deployed_rulesets()
        own = [each.version for each in db.versions(stored.entry) if each.version.state == "deployed"]
        others = [each for each in deployed if each.id != stored.id]
        after = [*others, stored] if is_wanted and version.kind == "ruleset" else others
        # Only inference mode has Run, and this spares parsing all other rulesets.
        may_call = [each.version for each in after if "inference" in decode(db.content(each).packed.text, "").text]
    serving = [*own, version] if is_wanted else [each for each in own if each != version]
    served = max(serving, key=lambda each: each.number, default=None)
    is_changed = version.kind == "ruleset" and served != next(iter(own), None)
    candidates = [each for each in may_call if is_changed or each == version]
    found = _tested(repository, version, served, candidates, host) if candidates else ((), (), ())
    return DeploymentReview(version, is_wanted, served, *found, frozenset(each.version for each in deployed))


def _tested(
    repository: VersionStore, version: Version, served: Version | None, candidates: list[Version], host: Host | None
) -> tuple[tuple[Version, ...], tuple[Version, ...], tuple[str, ...]]:
    """Runs the scenarios of the candidates that reach the version through `Run`, as if `served` were deployed."""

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
