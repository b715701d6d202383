"""Makes the sample workbooks. LibreOffice Calc saves each kind: `python -m tests.data.workbooks.record`."""

import subprocess
from datetime import datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

CELLS = [
    (0.125, "0.0%"),
    (1234.5, '"£"#,##0.00'),
    (21341234, "00000-0000"),
    (1.1, "0.00"),
    (18, '">= "0'),
    (datetime(2026, 4, 1), "dd/mm/yyyy"),
    (datetime(2026, 1, 5), "d-mmm"),
    (time(9, 30), "hh:mm"),
    (timedelta(hours=36), "[h]:mm:ss"),
    (True, "General"),
    ("Zürich  <&>\nOst", "General"),
    ("=1/0", "General"),
    ("=0.1+0.2", "General"),
    ('=""', "General"),
]


def main():
    book = Workbook()
    book.epoch, rates = MAC_EPOCH, book.active
    rates.title = "Rates"
    for row in (["if Region", "if Weight", "then Cost"], ["EU", "< 5", 4.9], [None, ">= 5", 9.9], ["US", "-", 12]):
        rates.append(row)
    rates.merge_cells("A2:A3")
    cells = book.create_sheet("Cells")
    cells.sheet_state = "hidden"
    for at, (value, shown) in enumerate(CELLS, 2):
        cells.cell(3, at, value).number_format = shown
    cells.cell(4, 2, "gone").font = Font(strike=True)
    cells.row_dimensions[4].hidden = True
    with TemporaryDirectory() as folder:
        book.save(source := Path(folder, "rates.xlsx"))
        for kind in ("xlsx", "xls", "ods"):
            options = [f"-env:UserInstallation={Path(folder).as_uri()}", "--headless", "--convert-to", kind]
            subprocess.run(["soffice", *options, "--outdir", Path(__file__).parent, source], check=True)


if __name__ == "__main__":
    main()
