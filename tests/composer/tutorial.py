"""Steps of docs/tutorial.md that its test and the screenshots share."""

from PySide6.QtCore import Qt

ENTER = Qt.Key.Key_Return


def deploy_and_start_a_draft(analyst):
    with analyst.answering("Add to the repository", ENTER):
        analyst.click("Publish…")
    with analyst.answering(ENTER):
        analyst.command("Deploy")
    analyst.click("Edit as new version")


def raise_the_discount(analyst):
    analyst.select("Volume discount")
    analyst.fill("Then", "[give {8} percent off]")
