"""The cells that each kind of workbook stores, with their number formats. `tabular` makes tables of them.

A format can change what a cell means: 2134 as `00000` is the postal code 02134, and 18 as `">= "0` is a test.
python-calamine gives values without formats, and openpyxl reads only .xlsx, slowly. So only .xls is left to a library.
"""
