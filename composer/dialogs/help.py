"""The dialogs of the Help menu."""

from __future__ import annotations

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox, QWidget

from composer.state.context import Context
from composer.widgets.item_views import Cell, Row, Table, dialog_size
from composer.widgets.prompts import FormDialog, require


def list_keys(context: Context, window: QWidget) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    rows = [
        Row((Cell(each.iconText()), Cell(" or ".join(keys.toString(native) for keys in each.shortcuts()))))
        for each in context.actions.values()
        if each.shortcuts()
    ]
    table = Table("Keyboard shortcuts", {"Command": 0, "Keys": 24})
    table.rows.show(len(rows), rows.__getitem__)
    dialog = FormDialog(window, "Keyboard shortcuts", table, buttons=QDialogButtonBox.StandardButton.Close)
    dialog.resize(dialog_size(36, 30))
    require(dialog)


def show_about(window: QWidget) -> None:
    from importlib.metadata import metadata

    product = metadata("rule-composer")
    QMessageBox.about(window, "About Rule Composer", f"Rule Composer {product['Version']}\n\n{product['Summary']}")
