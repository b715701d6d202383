"""Tables of scenarios that the tests of importing and exporting share."""

from dataclasses import replace
from datetime import datetime

from openpyxl import Workbook

from engine.facts.tabular.dialect import UNSTATED
from engine.language.checking.rulesets import check
from engine.scenarios.tabular.importing import planned_import, scenario_table
from engine.scenarios.tabular.mapping import Roles, with_role

MOTOR = """\
ruleset "Motor"

fact this
    Ref: string
    Birth: datetime
    Group: int
    Value: decimal
    Discount: decimal = 0
    Premium: decimal = 0

rule "Price"
    if Value <= 75000
    then Premium = (300 + Group * 10) * (1 - Discount)

"""
QUOTE_HEADINGS = (
    *("Quote Ref", "Date of Birth", "Licence Date", "Vehicle Group (1-10)"),
    *("Vehicle Value (£)", "Discount %", "Expected Premium (£)"),
)
_FORMATS = ("General", "dd/mm/yyyy", "dd/mm/yyyy", "General", "£#,##0", "0%", "£#,##0.00")
_DAYS = datetime(1981, 12, 10), datetime(2000, 2, 18)
QUOTES = (("Q1", *_DAYS, 2, 57700, 0.05, 304), ("Q2", *_DAYS, 5, 9800, 0, 350), ("Q3", *_DAYS, 5, 79800, 0, None))


def write_quotes(path, rows=QUOTES, headings=QUOTE_HEADINGS):
    """A workbook as an analyst keeps it, with a title and formats."""
    book = Workbook()
    for row in (["Motor quotes"], [], headings, *rows):
        book.active.append(row)
    for cells in book.active.iter_rows(min_row=4):
        for cell, heading in zip(cells, headings, strict=True):
            cell.number_format = _FORMATS[QUOTE_HEADINGS.index(heading)]
    book.save(path)
    return path


def import_into(ruleset, path, corrections=None, dialect=UNSTATED):
    """The plan, and the ruleset after it. `corrections` has roles by heading."""
    roles = Roles(check(ruleset))
    table = scenario_table(roles, path, dialect)
    mapping, _ = roles.proposed(table)
    for heading, role in (corrections or {}).items():
        mapping = with_role(mapping, heading, role)
    plan = planned_import(roles, table, mapping, dialect)
    return plan, replace(roles.remembering(ruleset, table, mapping, dialect), scenarios=plan.scenarios)
