"""Works the Text tab, and other boxes of rule text."""

TEXT = "Text of the document"


def open_tab(analyst):
    analyst.press("Ctrl+3")
    analyst.until(lambda: not analyst.find(TEXT).isReadOnly())
    return analyst.find(TEXT)


def put_cursor(box, after):
    box.setFocus()
    box.select((box.text.index(after) + len(after),) * 2)


def offered(analyst):
    return [row[0].split()[0] for row in analyst.rows("Completions")] if analyst.all("Completions") else []
