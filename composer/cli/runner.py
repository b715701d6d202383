"""What `run` and `why` were asked to run."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path

from composer.cli.endings import tell, warn
from composer.cli.sources import rules_source
from engine.batch.arguments import Argument, argument_of
from engine.batch.batches import Batch
from engine.facts.dialect import UNSTATED, Dialect


@dataclass(frozen=True, slots=True)
class Request:
    rules: str | Path
    facts: tuple[Argument, ...]
    schema: str | None = None
    name: str | None = None
    host: str | None = None
    trace: bool = False
    as_json: bool = False
    wants_document: bool = False
    repository: str | None = field(default=None, repr=False)  # it may hold a password
    trace_file: Path | None = None
    dialect: Dialect = UNSTATED


def batch_for(request: Request, *, names_version: bool = False) -> Batch:
    facts = [argument_of(each, request.dialect) for each in request.facts]
    dialect, is_traced = rules_dialect(request.dialect, facts), bool(request.trace_file)
    source = rules_source(request.rules, request.schema, request.repository, dialect, with_scenarios=is_traced)
    with redirect_stdout(sys.stderr):  # a host may print as it is imported
        batch = Batch(source.recipe(request.name, request.host), facts, trace=request.trace)
    if source.release and names_version:
        tell(f"Running {source.release}.")
    batch.feed.listen(warn)
    return batch


def rules_dialect(stated: Dialect, facts: Iterable[Argument]) -> Dialect:
    """--sheet names a sheet of the facts, if they are in a workbook."""
    return replace(stated, sheet="") if any(each.ending in (".xlsx", ".xlsm") for each in facts) else stated
