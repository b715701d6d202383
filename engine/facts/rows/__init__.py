"""The rows of a table as facts."""

from engine.facts.rows.sources import RowSource, Wanted

__all__ = ["RowSource", "Wanted"]
