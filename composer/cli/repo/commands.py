"""The `repo` commands and their options."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from composer.cli.endings import Status, finish
from composer.cli.options import SETTINGS, Force, Host, Name, Repository, Schema, with_option_groups
from engine.facts.tabular.dialect import UNSTATED, Dialect

if TYPE_CHECKING:
    from composer.cli.repo.work import Work

commands = typer.Typer(
    **SETTINGS, no_args_is_help=True, help="Keep versions of rules: draft, then published, then deployed."
)

_Version = Annotated[str, typer.Argument(metavar="NAME@V", help="A version, such as Pricing@1.2.")]
_Named = Annotated[str, typer.Argument(metavar="NAME")]
_File = Annotated[Path, typer.Argument(metavar="FILE")]
_Why = Annotated[str, typer.Option("--why", "--message", "-m", metavar="TEXT", help="The reason, for the history.")]
_Vocabulary = Annotated[bool, typer.Option("--vocabulary", help="The vocabulary, where a ruleset has the same name.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_Despite = Annotated[
    str, typer.Option("--despite", metavar="REASON", help="Go ahead although scenarios fail, for this reason.")
]
_WithFacts = Annotated[
    bool, typer.Option("--with-facts", help="Store the files that scenarios name, whatever else they hold, unasked.")
]
_Save = Annotated[int | None, typer.Option("--save", metavar="N", help="An earlier save, as `history` numbers it.")]


def _do(
    job: Callable[["Work"], Status | None], repository: str | None, vocabulary: bool = False, why: str = ""
) -> None:
    def command() -> Status:
        from composer.cli.repo.work import Work

        return job(Work(repository, vocabulary, why)) or Status.FINE

    finish(command)


@commands.command("import")
@with_option_groups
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
    _do(lambda work: work.transfers(file, schema, host, dialect).add(name, as_next, with_facts), repository, why=why)


@commands.command("export")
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
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
    force: Force = False,
) -> None:
    """Write a version to a file, whose ending gives the format."""
    _do(
        lambda work: work.transfers(file, schema, host).export(
            work.address(version), save, force, whole_file=whole_file, together=together
        ),
        repository,
        vocabulary,
    )


@commands.command("list")
def _list(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="List deleted drafts too.")] = False,
    as_json: _Json = False,
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """List versions and their states."""
    _do(lambda work: work.listing(name, deleted, as_json), repository, vocabulary)


@commands.command("copy")
def _copy(
    version: _Version,
    major: Annotated[bool, typer.Option("--major", help="Take the next major number, not the next minor.")] = False,
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Start a new draft from a version."""
    _do(lambda work: work.copy(version, major), repository, vocabulary, why)


@commands.command("save")
@with_option_groups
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
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
    dialect: Dialect = UNSTATED,
    force: Annotated[
        bool, typer.Option("--force", help="Go on if the merge, or a file cut short, removes things.")
    ] = False,
    with_facts: _WithFacts = False,
) -> None:
    """Save a file as a draft's content. What others have saved since it was exported is merged in."""
    _do(
        lambda work: work.transfers(file, schema, host, dialect).save(
            work.address(version), name, base, force, with_facts
        ),
        repository,
        vocabulary,
        why,
    )


@commands.command("publish")
def _publish(
    version: _Version,
    host: Host = None,
    despite: _Despite = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even at a terminal.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes and faults.")] = False,
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Show the changes, run the scenarios, and freeze a draft."""
    _do(lambda work: work.publish(version, host, despite, yes, dry_run), repository, vocabulary, why)


@commands.command("deploy")
def _deploy(
    version: _Version,
    host: Host = None,
    despite: _Despite = "",
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Let callers run a published version. Deployed rulesets that run it must pass their scenarios."""
    _do(lambda work: work.deploy(version, True, host, despite), repository, vocabulary, why)


@commands.command("undeploy")
def _undeploy(
    version: _Version,
    host: Host = None,
    despite: _Despite = "",
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Take a version out of use. Callers go back to the next highest that is deployed."""
    _do(lambda work: work.deploy(version, False, host, despite), repository, vocabulary, why)


@commands.command("history")
def _history(
    name: _Named, as_json: _Json = False, vocabulary: _Vocabulary = False, repository: Repository = None
) -> None:
    """Say who did what, when and why, for a name or for one NAME@V."""
    _do(lambda work: work.history(name, as_json), repository, vocabulary)


@commands.command("search")
def _search(text: Annotated[str, typer.Argument(metavar="TEXT")], repository: Repository = None) -> None:
    """Find text in every version, in any letter case."""
    _do(lambda work: work.search(text), repository)


@commands.command("rename")
def _rename(
    name: _Named,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Rename all versions. To undo it, rename them back."""
    _do(lambda work: work.rename(name, new_name), repository, vocabulary, why)


@commands.command("delete")
def _delete(version: _Version, why: _Why = "", vocabulary: _Vocabulary = False, repository: Repository = None) -> None:
    """Delete a draft. `restore` undoes it."""
    _do(lambda work: work.delete(version), repository, vocabulary, why)


@commands.command("restore")
def _restore(
    version: _Version,
    save: _Save = None,
    why: _Why = "",
    vocabulary: _Vocabulary = False,
    repository: Repository = None,
) -> None:
    """Bring back a deleted draft, or an earlier save of one."""
    _do(lambda work: work.restore(version, save), repository, vocabulary, why)
