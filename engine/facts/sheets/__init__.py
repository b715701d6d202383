"""The cells that each kind of workbook stores, with their number formats. `tabular` makes tables of them."""
