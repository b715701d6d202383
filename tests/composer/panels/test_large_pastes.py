"""Thousands of pasted tests take seconds to read."""

import threading

from engine.formats.workbook.cells import CellConverter
from tests.composer.grid import RATES, click, paste, rows


def test_pasted_cells_are_read_off_the_ui_thread(analyst, monkeypatch):
    threads, rule_text = set(), CellConverter.rule_text

    def watched(reader, typed):
        if typed == "10 - 19":
            threads.add(threading.current_thread())
        return rule_text(reader, typed)

    monkeypatch.setattr(CellConverter, "rule_text", watched)
    analyst.open_text("rates.ruleset", RATES)
    click(analyst, 0, 1)
    paste(analyst, "10 - 19\n20 - 29\n")
    assert [each[1] for each in rows(analyst)[:2]] == ["[10..19]", "[20..29]"]
    assert threading.main_thread() not in threads
