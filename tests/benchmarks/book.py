"""Times the rule book: `python -m tests.benchmarks.book`."""

import os
import time

from PySide6.QtGui import QGuiApplication

from composer.document.book_pages import pdf_bytes
from engine.formats.plain_language.book import book_html, book_pieces
from tests.support import document, rule


def rules(count):
    return "".join(rule(f'A > {each} and B == "x"', f"C = {each}", name=f"R{each}") for each in range(count))


def table(count):
    rows = (f'    | [{each}..{each + 1}) | "z{each % 50}" | > 3 | - | {each}.50 |\n' for each in range(count))
    return f'table "T"\n    | if A | if B | if C | if D | then Price |\n{"".join(rows)}'


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _application = QGuiApplication([])
    for label, text in (("20 rules", rules(20)), ("2,000 rules", rules(2000)), ("10,000 rows", table(10_000))):
        ruleset, start = document(text).rulesets[0], time.process_time()
        book_html([ruleset])
        middle = time.process_time()
        pdf_bytes(book_pieces([ruleset]), label)
        print(f"{label:12} HTML {middle - start:5.2f} s   PDF {time.process_time() - middle:5.2f} s")


if __name__ == "__main__":
    main()
