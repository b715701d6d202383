"""The `repo` commands: their options, and what each does and says."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from composer.cli import repo_toolkit
from composer.cli.console import (
    ExitStatus,
    can_ask,
    finish,
    is_confirmed,
    one_line,
    printable,
    printing_to_stderr,
    tell,
    warn,
)
from composer.cli.options import (
    By,
    CommandGroup,
    ComparisonOutput,
    Force,
    Host,
    Name,
    Repository,
    RulesOptions,
    Schema,
    Why,
)
from engine.batch.workers import Workers
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.model.errors import CheckError, RuleError
from engine.model.words import counted

if TYPE_CHECKING:
    from composer.cli.repo_files import FileTransfer
    from engine.repository import repository as repositories
    from engine.repository.deployment_plans import DeploymentPlan
    from engine.repository.records import Address, HistoryEvent, Version
    from engine.repository.reviews import Review
    from engine.repository.sign_offs import Remark

_MOST_MATCHES = 500

commands = CommandGroup(help="Keep versions of rules: draft, then published, then deployed.", no_args_is_help=True)
commands.add_typer(repo_toolkit.commands, name="toolkit")

_Version = Annotated[str, typer.Argument(metavar="NAME@V", help="A version, such as Pricing@1.2.")]
_Named = Annotated[str, typer.Argument(metavar="NAME")]
_File = Annotated[Path, typer.Argument(metavar="FILE")]
_Facts = Annotated[
    list[str] | None, typer.Argument(metavar="[FACTS...]", help="As for `compare`, to measure the impact on.")
]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_Despite = Annotated[
    str, typer.Option("--despite", metavar="REASON", help="Go ahead although scenarios fail, for this reason.")
]
_WithFacts = Annotated[
    bool, typer.Option("--with-facts", help="Store the files that scenarios name, whatever else they hold, unasked.")
]
_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even at a terminal.")]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the changes and faults.")]
_Save = Annotated[int | None, typer.Option("--save", metavar="N", help="An earlier save, as `history` numbers it.")]


@dataclass(frozen=True, slots=True)
class _Scope:
    """The options that say where a name is looked up."""

    vocabulary: Annotated[
        bool, typer.Option("--vocabulary", help="The vocabulary, where a ruleset has the same name.")
    ] = False
    repository: Repository = field(default=None, repr=False)  # it may hold a password

    def open(self) -> "repositories.Repository":
        from engine.repository import repository as repositories  # SQLAlchemy is slow to import

        return repositories.Repository(self.repository)

    def address(self, text: str) -> "Address":
        from engine.repository.records import PREFIX, Address  # so is the rule model

        return Address.of(text.removeprefix(PREFIX), "vocabulary" if self.vocabulary else None)

    def transfer(
        self, file: Path, schema: str | None, host: str | None, why: str = "", dialect: Dialect = UNSTATED
    ) -> "FileTransfer":
        from composer.cli.repo_files import FileTransfer  # and so are the checker and the compiler

        return FileTransfer(self.open(), file, schema, host, why, dialect)


_DEFAULT_SCOPE = _Scope()


def _command(work: Callable[..., ExitStatus | None]) -> None:
    """Adds a command, which `finish` will run."""
    commands.add(wraps(work)(lambda **options: finish(lambda: work(**options))))


@_command
def _import(
    file: _File,
    schema: Schema = None,
    name: Name = None,
    host: Host = None,
    as_next: Annotated[bool, typer.Option("--next", help="Take the next minor number if the file's is taken.")] = False,
    with_facts: _WithFacts = False,
    why: Why = "",
    repository: Repository = None,
    dialect: Dialect = UNSTATED,
) -> None:
    """Add a file's rulesets and vocabularies as drafts. The types of --schema are kept with them."""
    _Scope(repository=repository).transfer(file, schema, host, why, dialect).add(name, as_next, with_facts)


@_command
def _export(
    version: _Version,
    file: _File,
    schema: Schema = None,
    host: Host = None,
    save: _Save = None,
    whole_file: Annotated[
        bool, typer.Option("--whole-file", help="Also write whatever else the imported file held.")
    ] = False,
    together: Annotated[bool, typer.Option("--together", help="Also write its vocabularies and schema types.")] = False,
    scope: _Scope = _DEFAULT_SCOPE,
    force: Force = False,
) -> None:
    """Write a version to a file, whose ending gives the format."""
    transfer = scope.transfer(file, schema, host)
    transfer.export(scope.address(version), save, force, whole_file=whole_file, together=together)


@_command
def _list(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="List deleted drafts too.")] = False,
    as_json: _Json = False,
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """List versions and their states."""
    versions = scope.open().versions(scope.address(name) if name else None, with_deleted=deleted)
    if as_json or versions:
        print(_json_list(versions) if as_json else _columns([*_version_rows(versions)]))
    else:
        tell("There are no versions yet. Add some with: rule-composer repo import FILE")


@_command
def _copy(
    version: _Version,
    major: Annotated[bool, typer.Option("--major", help="Take the next major number, not the next minor.")] = False,
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Start a new draft from a version."""
    print(f"Made the draft {scope.open().copy(scope.address(version), major=major, why=why)}.")


@_command
def _save(
    version: _Version,
    file: _File,
    schema: Schema = None,
    name: Name = None,
    host: Host = None,
    base: Annotated[
        int | None, typer.Option("--base", metavar="N", help="The save that the file was edited from.")
    ] = None,
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
    dialect: Dialect = UNSTATED,
    force: Annotated[
        bool, typer.Option("--force", help="Go on if the merge, or a file cut short, removes things.")
    ] = False,
    with_facts: _WithFacts = False,
) -> None:
    """Save a file as a draft's content. What others have saved since it was exported is merged in."""
    scope.transfer(file, schema, host, why, dialect).save(scope.address(version), name, base, force, with_facts)


@_command
def _policy(
    approvals: Annotated[
        int | None, typer.Option("--approvals", metavar="N", help="How many people must approve a draft.")
    ] = None,
    why: Why = "",
    repository: Repository = None,
) -> None:
    """Show or set how many approvals publishing needs, by people who did not edit the draft."""
    opened = _Scope(repository=repository).open()
    if approvals is not None:
        opened.set_policy(approvals, why=why)
    policies = opened.policies()
    needed = policies[0].approvals if policies else 0
    print(f"Publishing needs {counted(needed, 'approval') if needed else 'no approval'}.")
    if policies:
        print(_columns([(_clock(e.time), e.author, counted(e.approvals, "approval"), e.why) for e in policies]))
    if needed and opened.is_file:
        warn("an SQLite file cannot enforce this against someone who can write to it. PostgreSQL can.")


@_command
def _submit(version: _Version, why: Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Ask for a review of a draft as it is now."""
    sign_off = scope.open().submit(scope.address(version), why=why)
    print(one_line(f"Submitted {sign_off.version}. {sign_off.summary}"))


@_command
def _review(
    version: Annotated[str | None, typer.Argument(metavar="[NAME@V]")] = None,
    facts: _Facts = None,
    *,
    by: By = "",
    host: Host = None,
    scope: _Scope = _DEFAULT_SCOPE,
    dialect: Dialect = UNSTATED,
    workers: Workers,
) -> None:
    """List the drafts in review, or show one: its changes, scenarios, impact, findings and comments."""
    if by and not facts:
        raise RuleError("--by breaks down the impact on facts. Name a file of facts after the version.")
    repository = scope.open()
    if version is None:
        rows = [(str(each.version), each.stage, each.summary) for each in repository.in_review()]
        print(_columns(rows) if rows else "No draft is in review.")
        return
    sign_off = repository.sign_off(scope.address(version))
    if facts and sign_off.version.is_frozen:
        raise RuleError(f"{sign_off.version} is published. `repo report` and `compare` measure its impact.")
    if not sign_off.version.is_frozen:
        review = _shown_review(repository, sign_off.version.address, host)
        with printing_to_stderr():
            findings = review.findings()
        print("Findings:" if findings else "No findings.", *(f"  {one_line(each)}" for each in findings), sep="\n")
        if facts:
            _show_impact(review, facts, by, dialect, workers)
        sign_off = review.sign_off
    if sign_off.remarks:
        print(_columns([*map(_remark_row, sign_off.remarks)]))
    print(one_line(f"This is save {sign_off.version.revision}. {sign_off.summary}"))


def _shown_review(repository: "repositories.Repository", address: "Address", host: str | None) -> "Review":
    with printing_to_stderr():
        review = repository.review(address, host=host)
        impact = review.impact_text()
    print(printable(review.changes_text(in_full=True)), review.scenarios_text, sep="\n")
    for each in (*review.errors, *review.failures):
        print(f"  {one_line(str(each))}")
    if impact:
        print(one_line(impact))
    return review


def _show_impact(review: "Review", facts: list[str], by: str, dialect: Dialect, workers: Workers) -> None:
    from composer.cli.compare import impact_lines, measured
    from engine.analysis.impact import Replay

    if review.recipes is None:
        raise RuleError("An impact needs a ruleset without errors, and an earlier version that is published.")
    with printing_to_stderr():
        impact = measured(Replay(*review.recipes, facts, dialect=dialect), workers, ComparisonOutput(by=by))
    print(*map(printable, impact_lines(impact)), "", sep="\n")


@_command
def _approve(
    version: _Version,
    save: Annotated[
        int | None, typer.Option("--save", metavar="N", help="Approve only if this, which you read, is the last save.")
    ] = None,
    host: Host = None,
    yes: _Yes = False,
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Show a submitted draft's changes, and approve exactly that content."""
    repository = scope.open()
    review = _shown_review(repository, scope.address(version), host)
    draft = review.content.version
    if save not in (None, draft.revision):
        raise RuleError(f"{draft} is at save {draft.revision}, not {save}, so it was not approved. Look at it again.")
    if obstacle := review.obstacle("approved", repository.author):
        raise RuleError(obstacle)
    if not yes and can_ask() and not is_confirmed(f"Approve {draft}?"):
        print(f"{draft} was not approved.")
    else:
        print(one_line(f"{draft}: {repository.approve(review.content, why=why).summary}"))


@_command
def _reject(version: _Version, why: Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Send a submitted draft back to its authors. --why tells them what to change."""
    sign_off = scope.open().reject(scope.address(version), why=why)
    print(one_line(f"{sign_off.version}: {sign_off.summary}"))


@_command
def _comment(
    version: _Version,
    why: Annotated[str, typer.Option("--why", "--message", "-m", metavar="TEXT", help="The comment.")],
    rule: Annotated[str, typer.Option("--rule", metavar="NAME", help="The rule, table or term that it is on.")] = "",
    row: Annotated[int | None, typer.Option("--row", metavar="N", help="The row of that table, from 1.")] = None,
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Comment on a version, a rule or a row."""
    print(f"Commented on {scope.open().comment(scope.address(version), why, rule=rule, row=row).version}.")


@_command
def _publish(
    version: _Version,
    host: Host = None,
    despite: _Despite = "",
    yes: _Yes = False,
    dry_run: _DryRun = False,
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Show the changes, run the scenarios, and freeze a draft."""
    repository = scope.open()
    with printing_to_stderr():
        review = repository.review(scope.address(version), host=host)
    draft = review.content.version
    print(printable(review.changes_text()))
    if review.errors:
        raise CheckError(review.errors)
    if review.sign_off.required or review.sign_off.request:
        review.sign_off.require("published", repository.author)
        print(one_line(review.sign_off.summary))
    _tell_failures(review.failures, despite, f"{draft} was not published. Mend the rules or the scenarios")
    if dry_run or (not yes and can_ask() and not is_confirmed(f"Publish {draft}? It can then never be changed.")):
        print(f"{draft} is still a draft.")
    else:
        print(f"Published {repository.publish(review, why=why, despite=despite)}.")


@_command
def _deploy(
    version: _Version,
    at: Annotated[
        str | None, typer.Option("--at", metavar="MOMENT", help="Go live then, such as 2027-04-01T00:00Z.")
    ] = None,
    downgrade: Annotated[
        bool, typer.Option("--downgrade", help="Make it live although it is lower than the live version.")
    ] = False,
    host: Host = None,
    despite: _Despite = "",
    yes: _Yes = False,
    dry_run: _DryRun = False,
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Show the changes against the live version, and make a published one live, now or later."""
    repository = scope.open()
    with printing_to_stderr():
        plan = repository.plan_deployment(scope.address(version), at=at, downgrade=downgrade, host=host)
    _show_plan(plan, despite)
    if plan.is_fallback:
        warn(f"{plan.version} is lower than {plan.served}, so it is only a fallback. --downgrade makes it live.")
    if dry_run or (plan.waiver and not yes and can_ask() and not is_confirmed(f"Deploy {plan.version} all the same?")):
        print(f"{plan.version} was not deployed.")
    else:
        _carry_out(repository, plan, why, despite)


@_command
def _cancel(version: _Version, why: Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Cancel a version's scheduled deployment."""
    print(f"Cancelled the deployment of {scope.open().cancel(scope.address(version), why=why)}.")


@_command
def _rollback(
    name: _Named, host: Host = None, despite: _Despite = "", why: Why = "", scope: _Scope = _DEFAULT_SCOPE
) -> None:
    """Take callers back to the version that was live before."""
    repository = scope.open()
    with printing_to_stderr():
        plan = repository.plan_rollback(scope.address(name), host=host)
    _show_plan(plan, despite)
    _carry_out(repository, plan, why, despite)


@_command
def _undeploy(
    version: _Version, host: Host = None, despite: _Despite = "", why: Why = "", scope: _Scope = _DEFAULT_SCOPE
) -> None:
    """Take a version out of use, even if that leaves callers with none."""
    repository = scope.open()
    with printing_to_stderr():
        plan = repository.plan_deployment(scope.address(version), undeploy=True, host=host)
    _show_plan(plan, despite)
    _carry_out(repository, plan, why, despite)


def _show_plan(plan: "DeploymentPlan", despite: str) -> None:
    if plan.difference:
        print(printable(plan.difference.changes_text("replaces no live version")))
    for note in plan.notes:
        print(one_line(note))
    if plan.waiver:
        warn(one_line(plan.waiver))
    done = "deployed" if plan.is_wanted else "undeployed"
    _tell_failures(plan.failures, despite, f"{plan.version} was not {done}. Mend the rules")
    if plan.untested:
        warn(f"the effect on {', '.join(map(str, plan.untested))} is untested, for lack of scenarios.")
    elif plan.tested and not plan.failures:
        print(f"No scenario of {', '.join(map(str, plan.tested))} fails with it.")


def _carry_out(repository: "repositories.Repository", plan: "DeploymentPlan", why: str, despite: str) -> None:
    from engine.repository.schedules import moment_text

    repository.carry_out(plan, why=why, despite=despite)
    if plan.moment:
        print(f"Callers get {plan.version} from {moment_text(plan.moment)}. Until then, `repo cancel` stops that.")
    else:
        outcome = (
            f"Callers get {plan.served}." if plan.served else "No version is deployed now, so callers get an error."
        )
        print(f"{'Deployed' if plan.is_wanted else 'Undeployed'} {plan.version}. {outcome}")
    if plan.reminder:
        print(plan.reminder)


def _tell_failures(failures: Sequence[str], despite: str, advice: str) -> None:
    """Lists the scenarios that fail, and ends the command unless there is a reason to go ahead."""
    for failure in failures:
        tell(failure)
    if failures and not despite.strip():
        raise RuleError(f"{advice}, or give --despite REASON.")


@_command
def _report(
    version: _Version,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A name that ends in .pdf or .html.")],
    facts: _Facts = None,
    *,
    by: By = "",
    against: Annotated[
        str, typer.Option(metavar="V", help="The version to compare with, if not the one that it replaces.")
    ] = "",
    with_facts: Annotated[
        bool, typer.Option("--with-facts", help="Show example rows, and why scenarios fail.")
    ] = False,
    host: Host = None,
    repository: Repository = None,
    dialect: Dialect = UNSTATED,
    workers: Workers,
    force: Force = False,
) -> None:
    """Write the release report: the changes, who approved, the scenarios and the impact."""
    from composer.cli.pages import write_report

    options = RulesOptions(host=host, repository=repository, dialect=dialect)
    write_report(
        version, file, facts or (), options, workers, against=against, by=by, with_facts=with_facts, force=force
    )


@_command
def _history(name: _Named, as_json: _Json = False, scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Say who did what, when and why, for a name or for one NAME@V."""
    events = scope.open().history(scope.address(name))
    print(_json_list(events) if as_json else _columns([*map(_event_row, events)]))


@_command
def _search(text: Annotated[str, typer.Argument(metavar="TEXT")], repository: Repository = None) -> ExitStatus:
    """Find text in every version, in any letter case."""
    matches = _Scope(repository=repository).open().search(text, _MOST_MATCHES + 1)
    for each in matches[:_MOST_MATCHES]:
        print(one_line(f"{each.version}:{each.line}: {each.item}: {each.text}"))
    if len(matches) > _MOST_MATCHES or not matches:
        tell(f"These are only the first {_MOST_MATCHES}." if matches else "No version has that text.")
    return ExitStatus.FINE if matches else ExitStatus.FAILED


@_command
def _rename(
    name: _Named,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    why: Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Rename all versions. To undo it, rename them back."""
    print(f'Renamed "{name}" to "{scope.open().rename(scope.address(name), new_name, why=why)}".')


@_command
def _delete(version: _Version, why: Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Delete a draft. `restore` undoes it."""
    print(f"Deleted {scope.open().delete(scope.address(version), why=why)}. `repo restore` undoes it.")


@_command
def _restore(version: _Version, save: _Save = None, why: Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Bring back a deleted draft, or an earlier save of one."""
    print(f"Restored {scope.open().restore(scope.address(version), save, why=why)}.")


def _version_rows(versions: Sequence["Version"]) -> Iterator[tuple[str, ...]]:
    from engine.repository.schedules import moment_text

    for each in versions:
        name = f"{each} (vocabulary)" if each.kind == "vocabulary" else str(each)
        state: str = "live" if each.state == "deployed" else each.state
        state += f", goes live at {moment_text(each.scheduled)}" if each.scheduled else ""
        yield name, state, _clock(each.time), each.author


def _event_row(event: "HistoryEvent") -> tuple[str, ...]:
    save = f"save {event.revision}" if event.revision else ""
    done = f"{event.action} {event.detail}".strip() + (event.why and f": {event.why}")
    return _clock(event.time), event.author, str(event.number or ""), save, done


def _remark_row(remark: "Remark") -> tuple[str, ...]:
    done = f"{remark.action}{remark.place and f' on {remark.place}'}{remark.text and f': {remark.text}'}"
    return _clock(remark.time), remark.author, f"save {remark.revision}", done


def _json_list(records: Sequence["Version"] | Sequence["HistoryEvent"]) -> str:
    names = {"number": "version", "revision": "save"}
    spelled = (asdict(each) | {"number": str(each.number) if each.number else None} for each in records)
    renamed = [{names.get(key, key): value for key, value in each.items()} for each in spelled]
    return json.dumps(renamed, default=datetime.isoformat)


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(one_line, row), widths)).rstrip() for row in rows)
