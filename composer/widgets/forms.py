"""What the dialogs for terms, ranges and definitions have in common."""

from __future__ import annotations

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLayout, QLineEdit, QWidget

from composer.widgets.controls import STRETCH, Label, Message, column, named
from composer.widgets.item_views import line_height
from composer.widgets.prompts import cancellable, confirm_loss

_Button = QDialogButtonBox.StandardButton


class Form(QDialog):
    """Labelled fields. It cannot be accepted while `object_to` has an objection, nor dropped by a slip."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(line_height() * 38)
        self._fields = QFormLayout()
        self._fields.setSpacing(8)
        self._fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.has_typing = False
        self._first: QLineEdit | None = None
        self._objection = named(Message(), "What is missing")
        self._buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        for each in self._buttons.buttons():
            each.setIcon(QIcon())
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(super().reject)
        self.setLayout(
            column(self._fields, STRETCH, self._objection, self._buttons, margins=(16, 16, 16, 16), spacing=10)
        )

    def add(self, label: str, field: QWidget | QLayout) -> None:
        self._fields.addRow(Label(label, "muted"), field)
        if self._first is not None and self._first.window() is self and self.focusWidget() is None:
            self._first.setFocus()

    def text_field(self, name: str, text: str, placeholder: str = "") -> QLineEdit:
        field = named(QLineEdit(), name)
        self._first = self._first or field
        field.setMaxLength(2**31 - 1)
        field.setText(text)
        field.setPlaceholderText(placeholder)
        field.textEdited.connect(lambda: setattr(self, "has_typing", True))
        return field

    def object_to(self, objection: str) -> None:
        self._objection.say(objection, "error" if self.has_typing else "muted")
        self._buttons.button(_Button.Ok).setEnabled(not objection)

    @cancellable
    def reject(self) -> None:
        """Escape comes here, and Cancel does not."""
        if self.has_typing:
            confirm_loss(self, "Discard what you typed?", "It has not been added to the rules.", "Discard")
        super().reject()
