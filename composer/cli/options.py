"""The arguments and options of the commands, singly and in groups."""

from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from engine.batch.workers import Workers
from engine.facts.tabular.dialect import UNSTATED, Dialect

_T = TypeVar("_T")

Schema = Annotated[
    str | None,
    typer.Option(
        "--schema",
        metavar="SCHEMA",
        help="The types of the facts: a JSON Schema, an XSD, a sample .xml, module:Class, or Shop.dll:Shop.Order.",
    ),
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="One ruleset, as NAME or NAME@1.1, or a named condition.")
]
Host = Annotated[
    str | None,
    typer.Option(
        "--host", metavar="MODULE", help="Code for rules to run: a Python module, a .py file, or Shop.dll:Shop.Order."
    ),
]
Why = Annotated[str, typer.Option("--why", "--message", "-m", metavar="TEXT", help="The reason, for the history.")]
Repository = Annotated[
    str | None,
    typer.Option(
        "--repository",
        metavar="PATH_OR_URL",
        help="An SQLite file or a postgresql:// URL. By default $RULE_COMPOSER_REPOSITORY, or else your own.",
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace another kind of file, or work that would be lost."),
]
By = Annotated[str, typer.Option("--by", metavar="MEMBER", help="Break the impact down by this member or column.")]


def _dialect(
    sheet: Annotated[
        str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option("--encoding", metavar="NAME", help="The encoding of a CSV file, such as windows-1252.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option("--decimal", help="The decimal mark of a table's numbers.")
    ] = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option("--dates", help="The order of day and month in a table's dates.")
    ] = None,
) -> Dialect:
    return Dialect(sheet or "", encoding or "", decimal or "", dates or "")


def _workers(
    jobs: Annotated[int, typer.Option("--jobs", metavar="N", min=1, help="Use this many processes.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at tcp://HOST:PORT.")
    ] = None,
) -> Workers:
    return Workers(jobs, scheduler)


_GROUP_MAKERS: dict[type, Callable[..., object]] = {Dialect: _dialect, Workers: _workers}


@dataclass(frozen=True, slots=True)
class RulesOptions:
    """The options of every command that loads rules."""

    schema: Schema = None
    name: Name = None
    host: Host = None
    repository: Repository = field(default=None, repr=False)  # it may hold a password
    dialect: Dialect = UNSTATED


@dataclass(frozen=True, slots=True)
class RunOutput:
    """The options that only `run` has: mostly what it tells, and where to."""

    trace: Annotated[bool, typer.Option("--trace", help="List each evaluation or firing of a rule.")] = False
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each run.")] = False
    file: Annotated[
        Path | None,
        typer.Option(
            "--output",
            metavar="PATH",
            help="Write the results to a .jsonl, .csv or .xlsx file, or the one document to .xml.",
        ),
    ] = None
    trace_file: Annotated[
        Path | None, typer.Option("--save-trace", metavar="PATH", help="Save the one run for the debugger and `why`.")
    ] = None
    stand_ins: Annotated[
        str | None, typer.Option("--stand-ins", metavar="SCENARIO", help="Use its stand-ins for missing .NET code.")
    ] = None
    force: Force = False

    @property
    def wants_document(self) -> bool:
        return self.file is not None and self.file.suffix.lower() == ".xml"

    @property
    def writes_json(self) -> bool:
        return self.as_json or (self.file is not None and not self.wants_document)


@dataclass(frozen=True, slots=True)
class ComparisonOutput:
    """The options that say what `compare` tells, and where to."""

    as_json: Annotated[bool, typer.Option("--json", help="Print the changes and the verdict as JSON.")] = False
    by: By = ""
    file: Annotated[
        Path | None, typer.Option("--output", metavar="FILE.xlsx", help="Write the impact, with every changed row.")
    ] = None
    key: Annotated[
        str | None, typer.Option("--key", metavar="COLUMN", help="What names the rows in that workbook.")
    ] = None
    force: Force = False


@dataclass(frozen=True, slots=True)
class FlowOptions:
    """The options of `flow`."""

    body: Annotated[
        Path | None, typer.Option("--input", metavar="BODY.json", help="The body of the request that starts it.")
    ] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the statuses and outputs as JSON.")] = False
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Call nothing: use the answers saved in the flow, and skip the waits.")
    ] = False
    parameters: Annotated[
        Path | None, typer.Option("--parameters", metavar="PATH", help="JSON with what parameters() gives.")
    ] = None
    settings: Annotated[
        Path | None, typer.Option("--settings", metavar="PATH", help="JSON with what appsetting() gives.")
    ] = None
    log: Annotated[
        Path | None, typer.Option("--log", metavar="PATH", help="Add the run log to this file, an event a line.")
    ] = None
    host: Host = None
    repository: Repository = field(default=None, repr=False)
    force: Force = False


class CommandGroup(typer.Typer):
    """Commands that may take several options as one value, which Typer cannot do by itself.

    A parameter that is a `Dialect`, a `Workers` or a dataclass of options stands for all the options that make one.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(
            **settings,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,  # rule text is full of brackets
            context_settings={"help_option_names": ["-h", "--help"]},
        )

    def add(self, function: Callable[..., None]) -> None:
        """Adds a function as the command of its name."""
        options, call = _flattened(function)
        vars(call)["__signature__"] = Signature(options)
        call.__doc__, call.__annotations__ = function.__doc__, {each.name: each.annotation for each in options}
        self.command(function.__name__.removeprefix("_"))(call)


def _flattened(function: Callable[..., _T]) -> tuple[list[Parameter], Callable[..., _T]]:
    """The options that a function needs, and a function that takes those and calls it."""
    options, own, groups = list[Parameter](), list[str](), {}
    for name, parameter in signature(function).parameters.items():
        if is_dataclass(group := parameter.annotation) and isinstance(group, type):
            members, groups[name] = _flattened(_GROUP_MAKERS.get(group, group))
            options += members
        else:
            own.append(name)
            options.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    def call(**values: object) -> _T:
        made = {name: make(**values) for name, make in groups.items()}
        return function(**{name: values[name] for name in own}, **made)

    return options, call
