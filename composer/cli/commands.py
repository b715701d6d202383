"""Declares the commands, and tells one from files for the window. Each imports what it needs, and no more."""

import os
import sys
from copy import copy
from pathlib import Path
from typing import Annotated

import typer

from composer.cli.console import PROGRAM, ExitStatus, finish, print_version
from composer.cli.options import (
    CommandGroup,
    ComparisonOutput,
    FlowOptions,
    Force,
    Host,
    Repository,
    RulesOptions,
    RunOutput,
    Schema,
)
from engine.batch.workers import Workers
from engine.formats.registry import EDITABLE
from engine.model.errors import FileError, Place, RuleError

_FILES = ", ".join(f"{each.noun} ({each.ending})" if each.nickname else f"a {each.ending} file" for each in EDITABLE)
_RULES_HELP = f"A{_FILES[1:]}, repo:NAME (as deployed) or repo:NAME@1.2."

_Rules = Annotated[str, typer.Argument(metavar="RULES", help=_RULES_HELP)]

commands = CommandGroup()
_window = CommandGroup()


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print_version()
        raise typer.Exit


@commands.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Edit, step through and export Workflow Foundation, BizTalk and Logic Apps rules.

    \b
    Without a command, the window opens:
      rule-composer [FILE...] [FOLDER] [--schema SCHEMA] [--host MODULE]
    """


@commands.add
def _run(
    rules: _Rules,
    facts: Annotated[
        list[str],
        typer.Argument(
            metavar="FACTS...",
            help="A .json or .xml file; a .jsonl, .csv or .xlsx file of one run a row; a folder of XML; or - for JSON "
            "lines on standard input. In inference mode, .json, .xml and TYPE=FILE arguments all go into one run.",
        ),
    ],
    options: RulesOptions,
    output: RunOutput,
    workers: Workers,
) -> None:
    """Run rules on facts. No input is ever changed."""
    from composer.cli.run import run

    finish(lambda: run(rules, facts, options, output, workers))


@commands.add
def _why(
    rules: _Rules,
    facts: Annotated[
        list[str], typer.Argument(metavar="FACTS...", help="As for `run`; or a saved trace; or scenario:NAME.")
    ],
    rule: Annotated[str, typer.Argument(metavar="RULE", help="The name of a rule or a table.")],
    options: RulesOptions,
    step: Annotated[
        int | None, typer.Option("--step", metavar="N", min=0, help="Answer as things stood after this step.")
    ] = None,
    row: Annotated[
        int | None, typer.Option("--row", metavar="N", min=1, help="Which run, where the facts hold several.")
    ] = None,
) -> None:
    """Explain why a rule fired, or did not."""
    from composer.cli.why import why

    finish(lambda: why(rules, facts, rule, options, step, row))


@commands.add
def _show(rules: _Rules, options: RulesOptions) -> None:
    """Print rules as .ruleset text. With --schema or --host, also list what does not fit those types."""
    from composer.cli.documents import show

    finish(lambda: show(rules, options))


@commands.add
def _code(
    rules: _Rules,
    options: RulesOptions,
    without: Annotated[
        list[str] | None, typer.Option("--without", metavar="NAME", help="Switch a fast path off. May be repeated.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Print the code that reports every evaluation.")] = False,
) -> None:
    """Print the Python code that the rules are compiled to."""
    from composer.cli.documents import print_code

    finish(lambda: print_code(rules, options, without or [], trace))


@commands.add
def _convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_RULES_HELP)],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="The file to write. Its ending gives the format.")],
    options: RulesOptions,
    force: Force = False,
    with_facts: Annotated[
        bool, typer.Option("--with-facts", help="Put the scenarios' facts in the rule book.")
    ] = False,
    new_version: Annotated[
        str, typer.Option(metavar="NUMBER", help='Write it as this version, or the "next", with an author and a date.')
    ] = "",
    author: Annotated[str, typer.Option(metavar="NAME", help="Who made the new version. It is you by default.")] = "",
    parts: Annotated[
        str, typer.Option(metavar="PART,…", help="The parts of the rule book, such as contents,rules. All by default.")
    ] = "",
) -> None:
    """Write rules in another format."""
    from composer.cli.documents import convert

    finish(lambda: convert(source, target, options, force, with_facts, new_version, author, parts))


@commands.add
def _refresh(
    rules: Annotated[Path, typer.Argument(metavar="RULES", help="A file with tables that the wizard imported.")],
    workbook: Annotated[Path, typer.Argument(metavar="WORKBOOK", help="The newer workbook.")],
    options: RulesOptions,
    write: Annotated[bool, typer.Option("--write", help="Save the changes in RULES.")] = False,
    force: Force = False,
) -> None:
    """Read imported tables again from a newer workbook, and list what changes."""
    from composer.cli.refresh import refresh

    finish(lambda: refresh(rules, workbook, options, write, force))


@commands.command(
    "repo", add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def _repo(context: typer.Context) -> None:
    """Keep, publish and deploy versions of rules."""
    from composer.cli.repo import commands as repo_commands

    repo_commands(context.args, prog_name=f"{PROGRAM} repo")


@commands.add
def _compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_RULES_HELP)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The same, for the later rules.")],
    facts: Annotated[
        list[str] | None, typer.Argument(metavar="[FACTS...]", help="As for `run`. They are replayed through both.")
    ] = None,
    *,
    options: RulesOptions,
    workers: Workers,
    output: ComparisonOutput,
) -> None:
    """List what changed in the rules, by meaning, and in their outcomes on any facts given."""
    from composer.cli.compare import compare_rules

    finish(lambda: compare_rules(old, new, facts or (), options, workers, output))


@commands.add
def _test(
    rules: Annotated[list[str], typer.Argument(metavar="RULES...", help=_RULES_HELP)],
    options: RulesOptions,
    junit: Annotated[Path | None, typer.Option("--junit", metavar="PATH", help="Also write JUnit XML.")] = None,
    force: Force = False,
    mutations: Annotated[
        bool, typer.Option("--mutations", help="Also list the small changes to the rules that no scenario notices.")
    ] = False,
    min_score: Annotated[
        int | None,
        typer.Option(
            "--min-score", metavar="PERCENT", min=0, max=100, help="As --mutations, but so many noticed are enough."
        ),
    ] = None,
) -> None:
    """Run the saved scenarios, and say which rules they reach."""
    from composer.cli.testing import run_scenarios

    least_score = 100 if mutations and min_score is None else min_score
    finish(lambda: run_scenarios(rules, options, junit, force, least_score))


@commands.add
def _check(
    rules: _Rules,
    options: RulesOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Find faults without any facts: loops, gaps, hidden rules and more, each with an example."""
    from composer.cli.check import check_rules

    finish(lambda: check_rules(rules, options, as_json))


@commands.add
def _flow(
    file: Annotated[Path, typer.Argument(metavar="FLOW.json", help="A Logic Apps workflow.")], options: FlowOptions
) -> None:
    """Run a decision flow."""
    from composer.cli.flow import run_flow

    finish(lambda: run_flow(file, options))


_COMMANDS = {each.name: each for each in commands.registered_commands if each.name}


def dispatch(arguments: list[str]) -> None:
    """Runs a command. Whatever does not start with one is meant for the window."""
    first = arguments[0]
    if first in _COMMANDS:
        alone = copy(commands)  # Typer would take a millisecond over each of the others
        alone.registered_commands = [_COMMANDS[first]]
        alone(arguments, prog_name=PROGRAM)
    elif first in ("-h", "--help", "--version"):
        commands(arguments, prog_name=PROGRAM)
    elif not first.startswith("-") and not os.path.lexists(first):
        # Said before the options are parsed, as they may belong to the command that was meant.
        print(_missing(Path(first)), file=sys.stderr)
        sys.exit(ExitStatus.REFUSED)
    else:
        _window(arguments, prog_name=PROGRAM)


@_window.command()
def _open(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Files to open, or a folder to open as a project.")
    ] = None,
    schema: Schema = None,
    host: Host = None,
    repository: Repository = None,
) -> None:
    """Open the window. `rule-composer --help` lists the commands that need none."""
    finish(lambda: _open_window(files or [], schema, host, repository))


def _open_window(files: list[Path], schema: str | None, host: str | None, repository: str | None) -> int:
    for file in files:
        if not file.exists():
            raise _missing(file)
    from composer.app import run

    return run(files, schema, host, repository)


def _missing(file: Path) -> RuleError:
    """The error for a word that names no file, and may be a slip for a command."""
    if file.suffix or file.name != str(file):
        return FileError("There is no such file.", Place(str(file)))
    if file.name in _COMMANDS:
        return RuleError(f"Write the command first and its options last: {PROGRAM} {file.name} …")
    from difflib import get_close_matches

    near = get_close_matches(file.name.lower(), _COMMANDS, n=1)
    hint = f'Did you mean "{near[0]}"?' if near else f"The commands are {', '.join(_COMMANDS)}."
    return RuleError(f'"{file}" is neither a command nor a file. {hint}')
