import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from composer.panels.text import PageEditor

PIECES = ("", "a", "é", "😀", "\n", "\u00a0", "rule x\n  if 😀")
KEYS = (Qt.Key.Key_Backspace, Qt.Key.Key_Delete, Qt.Key.Key_Return, Qt.Key.Key_X)


@pytest.mark.parametrize("start", ["", "one\ntwo\n", "one\r\n😀\r\n", "😀 two"])
def test_the_text_that_a_box_gives_is_the_text_that_it_shows(themed, qtbot, start):
    box, pick = PageEditor(), random.Random(5)
    qtbot.addWidget(box)
    box.show()
    box.show_text(start)
    box.put((0, 0), "x")
    for _ in range(300):
        span = tuple(sorted(pick.randint(0, len(box.text)) for _ in range(2)))
        if pick.random() < 0.6:
            box.put(span, pick.choice(PIECES) * pick.randint(1, 3))
        else:
            box.select((span[0],) * 2)
            QTest.keyClick(box, pick.choice(KEYS))
        assert box.text == box.document().toRawText().replace("\u2029", "\n")
