"""The arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from engine.formats.registry import EDITABLE

if TYPE_CHECKING:
    from engine.facts.dialect import Dialect

SETTINGS: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,  # rule text is full of brackets
    "context_settings": {"help_option_names": ["-h", "--help"]},
}

_FILES = ", ".join(f"{each.noun} ({each.ending})" if each.nickname else f"a {each.ending} file" for each in EDITABLE)
RULES_HELP = f"A{_FILES[1:]}, repo:NAME (as deployed) or repo:NAME@1.2."

Rules = Annotated[str, typer.Argument(metavar="RULES", help=RULES_HELP)]
Schema = Annotated[
    str | None,
    typer.Option(
        "--schema",
        metavar="SCHEMA",
        help="The types of the facts: a JSON Schema, an XSD, a sample .xml, or module:Class.",
    ),
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="One ruleset, as NAME or NAME@1.1, or a named condition.")
]
Host = Annotated[
    str | None,
    typer.Option("--host", metavar="MODULE", help="A Python module or .py file with the classes that rules call."),
]
Repository = Annotated[
    str | None,
    typer.Option(
        "--repository",
        metavar="PATH_OR_URL",
        help="An SQLite file or a postgresql:// URL. By default $RULE_COMPOSER_REPOSITORY, or else your own.",
    ),
]
Jobs = Annotated[int, typer.Option("--jobs", metavar="N", min=1, help="Use this many processes.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at tcp://HOST:PORT.")
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace another kind of file, or work that would be lost."),
]
Sheet = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The encoding of a CSV file, such as windows-1252.")
]
DecimalMark = Annotated[
    Literal["point", "comma"] | None, typer.Option("--decimal", help="The decimal mark of a table's numbers.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option("--dates", help="The order of day and month in a table's dates.")
]


def dialect_of(
    sheet: str | None,
    encoding: str | None,
    decimal: Literal["point", "comma"] | None,
    dates: Literal["dmy", "mdy"] | None,
) -> "Dialect":
    from engine.facts.dialect import Dialect

    return Dialect(sheet or "", encoding or "", decimal or "", dates or "")
