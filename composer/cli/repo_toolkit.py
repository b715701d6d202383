"""The `repo toolkit` commands."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from composer.cli.console import ExitStatus, finish, one_line, tell, warn
from composer.cli.options import CommandGroup, Repository, Why
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.repository.toolkit import Toolkit

commands = CommandGroup(help="Read and feed the table of Microsoft's External RuleSet Toolkit.", no_args_is_help=True)

# A list, because Typer would repeat a second address in its complaint, password and all.
_Url = Annotated[list[str], typer.Argument(metavar="URL", help="The database: an SQLAlchemy URL, or an SQLite file.")]


@commands.add
def _pull(url: _Url, why: Why = "", repository: Repository = None) -> None:
    """Add the rows that are new as drafts, with their version numbers."""

    def pull() -> ExitStatus:
        result = _toolkit(url, repository).pull(why=why)
        return _report([*result.pulled, result.summary], result.unread)

    finish(pull)


@commands.add
def _push(
    url: _Url,
    names: Annotated[
        list[str] | None, typer.Option("--name", metavar="NAME", help="Only this ruleset. It can be repeated.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")] = False,
    create: Annotated[bool, typer.Option("--create", help="Make the table if it is not there.")] = False,
    why: Why = "",
    repository: Repository = None,
) -> None:
    """Make the toolkit's hosts run what is live."""

    def push() -> ExitStatus:
        toolkit = _toolkit(url, repository)
        plan = toolkit.plan(names or (), create=create)
        if not dry_run:
            plan = toolkit.push(plan, why=why)
        for each in plan.notices:
            warn(one_line(each))
        done = "Pushed." if plan.changes else "There was nothing to change."
        ending = "Nothing was changed, as this is a dry run." if dry_run else f"{done} {plan.outcome}"
        return _report([*plan.changes, ending], plan.obstacles)

    finish(push)


def _toolkit(url: list[str], repository: str | None) -> "Toolkit":
    from engine.repository import repository as repositories  # SQLAlchemy is slow to import
    from engine.repository.toolkit import Toolkit

    if len(url) > 1:
        raise RuleError("Give one address. A ruleset goes after --name, and the repository after --repository.")
    password = os.environ.get("RULE_COMPOSER_TOOLKIT_PASSWORD", "")
    return Toolkit(repositories.Repository(repository), url[0], password=password)


def _report(lines: Iterable[object], faults: Iterable[str]) -> ExitStatus:
    for each in lines:
        print(one_line(str(each)))
    status = ExitStatus.FINE
    for fault in faults:
        tell(one_line(fault))
        status = ExitStatus.FAILED
    return status
