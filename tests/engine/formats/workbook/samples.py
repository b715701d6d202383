"""Writes small rule workbooks, and reads them back."""

from io import BytesIO

import pytest
from openpyxl import Workbook

from engine.formats.files import read_bytes
from engine.formats.workbook.columns import Headings, checked_without_rows
from engine.formats.workbook.layouts.grids import read_grids
from engine.formats.workbook.layouts.importing import imported_tables
from engine.formats.workbook.layouts.proposing import proposed_mappings
from engine.formats.workbook.reading import with_workbook_tables
from engine.model.documents import RuleSet
from engine.model.errors import FileError
from tests.support import document

ORDER = """
enum Tier: Basic, Gold

fact Order
    Level: Tier
    Region: string
    Coupon: string?
    Subtotal: decimal
    Items: int
    Due: datetime
    Wait: timespan
    Rush: bool
    Note: string
    Shipping: decimal = 0
"""
SHIPPING = [
    ["if Region", "if Subtotal", "then Shipping"],
    ["EU", ">= 100", 0],
    ["EU", None, 4.9],
    ["US, CA", "-", 12.5],
]
BANDS = [["Age From", "Age To", "Factor"], [17, 20, 2.4], [21, 69, 1], [70, None, 1.2]]


def content(book):
    book.save(buffer := BytesIO())
    return buffer.getvalue()


def workbook(rows, change=None, **further):
    book = Workbook()
    book.remove(book.active)
    for title, each in {"Rates": rows, **further}.items():
        sheet = book.create_sheet(title)
        for row in each:
            sheet.append(row)
    if change:
        change(book["Rates"])
    return content(book)


def read(data):
    return read_bytes(data, "rates.xlsx")


def table(rows, change=None):
    return read(workbook(rows, change)).rulesets[0].rules[0].table


def imported(rows, merged="", ruleset=None, change=lambda mapping: mapping, **further):
    ruleset = ruleset or RuleSet("Rates")
    data = workbook(rows, lambda sheet: [*map(sheet.merge_cells, merged.split())], **further)
    grids = read_grids(data, "rates.xlsx")
    mappings = proposed_mappings(grids, Headings(checked_without_rows(ruleset, None)))
    return imported_tables(ruleset, None, grids, [*map(change, mappings)], "/home/someone/rates.xlsx")


def declared(rows, change=None):
    ruleset = document(ORDER, "this Order").rulesets[0]
    return with_workbook_tables(ruleset, workbook(rows, change), "rates.xlsx", None).rules[0].table


def faults(reader, rows, change=None):
    with pytest.raises(FileError) as caught:
        reader(rows, change)
    return caught.value.message


def as_typed(sheet):
    """openpyxl takes all that starts with = for a formula."""
    for row in sheet.iter_rows():
        for cell in row:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
