"""The rows of a table as facts."""

from engine.facts.rows.csv_tables import CsvTable
from engine.facts.rows.sources import RowSource, Wanted
from engine.facts.rows.sql_tables import SqlTable

__all__ = ["CsvTable", "RowSource", "SqlTable", "Wanted"]
