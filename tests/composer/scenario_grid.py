"""Reads the grid of scenarios."""


def rows(analyst):
    """The grid, once all that an edit causes is done."""
    context = analyst.window.context
    analyst.settle()
    analyst.until(lambda: context.scenario_runs.is_fresh and not context.scenario_runs.is_running)
    analyst.until(lambda: not context.scenario_grid.job.is_pending)
    return analyst.rows("Scenarios")


def names(analyst):
    return [each[1] for each in rows(analyst)]
