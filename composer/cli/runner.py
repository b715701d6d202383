"""What `run` and `why` were asked to run."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace

from composer.cli.options import RulesOptions
from composer.cli.sources import recipe_for
from engine.batch.batches import Batch
from engine.batch.inputs import FactsFile


def batch_for(
    given: str, facts: Sequence[FactsFile], options: RulesOptions, *, trace: bool = False, with_scenarios: bool = False
) -> Batch:
    recipe = recipe_for(given, options_for_rules(options, facts), with_scenarios=with_scenarios)
    with redirect_stdout(sys.stderr):  # a host may print as it is imported
        return Batch(recipe, facts, trace=trace, dialect=options.dialect)


def options_for_rules(options: RulesOptions, facts: Iterable[FactsFile]) -> RulesOptions:
    """--sheet names a sheet of the facts, and not of the rules, if the facts are in a workbook."""
    has_workbook = any(each.ending in (".xlsx", ".xlsm") for each in facts)
    return replace(options, dialect=replace(options.dialect, sheet="")) if has_workbook else options
