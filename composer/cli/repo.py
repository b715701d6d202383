"""The `repo` commands: their options, and what each does and says."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from composer.cli.console import ExitStatus, can_ask, finish, is_confirmed, one_line, printing_to_stderr, tell, warn
from composer.cli.options import CommandGroup, Force, Host, Name, Repository, Schema
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.model.errors import CheckError, RuleError

if TYPE_CHECKING:
    from composer.cli.repo_files import FileTransfer
    from engine.repository import repository as repositories
    from engine.repository.records import Address, HistoryEvent, Version

_MOST_MATCHES = 500

commands = CommandGroup(help="Keep versions of rules: draft, then published, then deployed.", no_args_is_help=True)

_Version = Annotated[str, typer.Argument(metavar="NAME@V", help="A version, such as Pricing@1.2.")]
_Named = Annotated[str, typer.Argument(metavar="NAME")]
_File = Annotated[Path, typer.Argument(metavar="FILE")]
_Why = Annotated[str, typer.Option("--why", "--message", "-m", metavar="TEXT", help="The reason, for the history.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_Despite = Annotated[
    str, typer.Option("--despite", metavar="REASON", help="Go ahead although scenarios fail, for this reason.")
]
_WithFacts = Annotated[
    bool, typer.Option("--with-facts", help="Store the files that scenarios name, whatever else they hold, unasked.")
]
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
    why: _Why = "",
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
    why: _Why = "",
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
    why: _Why = "",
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
def _publish(
    version: _Version,
    host: Host = None,
    despite: _Despite = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even at a terminal.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes and faults.")] = False,
    why: _Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Show the changes, run the scenarios, and freeze a draft."""
    repository = scope.open()
    with printing_to_stderr():
        review = repository.review(scope.address(version), host=host)
    draft = review.content.version
    print(review.changes_text())
    if review.errors:
        raise CheckError(review.errors)
    _tell_failures(review.failures, despite, f"{draft} was not published. Mend the rules or the scenarios")
    if dry_run or (not yes and can_ask() and not is_confirmed(f"Publish {draft}? It can then never be changed.")):
        print(f"{draft} is still a draft.")
    else:
        print(f"Published {repository.publish(review, why=why, despite=despite)}.")


@_command
def _deploy(
    version: _Version, host: Host = None, despite: _Despite = "", why: _Why = "", scope: _Scope = _DEFAULT_SCOPE
) -> None:
    """Let callers run a published version. Deployed rulesets that run it must pass their scenarios."""
    _set_deployed(scope, version, True, host, despite, why)


@_command
def _undeploy(
    version: _Version, host: Host = None, despite: _Despite = "", why: _Why = "", scope: _Scope = _DEFAULT_SCOPE
) -> None:
    """Take a version out of use. Callers go back to the next highest that is deployed."""
    _set_deployed(scope, version, False, host, despite, why)


def _set_deployed(scope: _Scope, version: str, is_wanted: bool, host: str | None, despite: str, why: str) -> None:
    repository = scope.open()
    with printing_to_stderr():
        review = repository.review_deployment(scope.address(version), undeploy=not is_wanted, host=host)
    done = "deployed" if is_wanted else "undeployed"
    _tell_failures(review.failures, despite, f"{review.version} was not {done}. Mend the rules")
    (repository.deploy if is_wanted else repository.undeploy)(review, why=why, despite=despite)
    served = review.served
    outcome = f"Callers get {served}." if served else "No version is deployed now, so callers get an error."
    print(f"{done.capitalize()} {review.version}. {outcome}")
    if review.untested:
        warn(f"the effect on {', '.join(map(str, review.untested))} is untested, for lack of scenarios.")
    elif review.tested and not review.failures:
        print(f"No scenario of {', '.join(map(str, review.tested))} fails with it.")


def _tell_failures(failures: Sequence[str], despite: str, advice: str) -> None:
    """Lists the scenarios that fail, and ends the command unless there is a reason to go ahead."""
    for failure in failures:
        tell(failure)
    if failures and not despite.strip():
        raise RuleError(f"{advice}, or give --despite REASON.")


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
    why: _Why = "",
    scope: _Scope = _DEFAULT_SCOPE,
) -> None:
    """Rename all versions. To undo it, rename them back."""
    print(f'Renamed "{name}" to "{scope.open().rename(scope.address(name), new_name, why=why)}".')


@_command
def _delete(version: _Version, why: _Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Delete a draft. `restore` undoes it."""
    print(f"Deleted {scope.open().delete(scope.address(version), why=why)}. `repo restore` undoes it.")


@_command
def _restore(version: _Version, save: _Save = None, why: _Why = "", scope: _Scope = _DEFAULT_SCOPE) -> None:
    """Bring back a deleted draft, or an earlier save of one."""
    print(f"Restored {scope.open().restore(scope.address(version), save, why=why)}.")


def _version_rows(versions: Sequence["Version"]) -> Iterator[tuple[str, ...]]:
    in_use = {(each.name, each.kind): each for each in reversed(versions) if each.state == "deployed"}
    for each in versions:
        name = f"{each} (vocabulary)" if each.kind == "vocabulary" else str(each)
        state = "deployed, in use" if in_use.get((each.name, each.kind)) is each else each.state
        yield name, state, _clock(each.time), each.author


def _event_row(event: "HistoryEvent") -> tuple[str, ...]:
    save = f"save {event.revision}" if event.revision else ""
    done = f"{event.action} {event.detail}".strip() + (event.why and f": {event.why}")
    return _clock(event.time), event.author, str(event.number or ""), save, done


def _json_list(records: Sequence["Version"] | Sequence["HistoryEvent"]) -> str:
    names = {"number": "version", "revision": "save"}
    spelled = (
        asdict(each) | {"number": str(each.number) if each.number else None, "time": each.time.isoformat()}
        for each in records
    )
    return json.dumps([{names.get(key, key): value for key, value in each.items()} for each in spelled])


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(one_line, row), widths)).rstrip() for row in rows)
