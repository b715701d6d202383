"""What the dialogs for terms, ranges and definitions have in common."""

from __future__ import annotations

from PySide6.QtWidgets import QFormLayout, QLayout, QLineEdit, QWidget

from composer.widgets.controls import STRETCH, Label, Message, named, text_field
from composer.widgets.item_views import line_height
from composer.widgets.prompts import FormDialog, cancellable, confirm_loss


class Form(FormDialog):
    """Labelled fields. It cannot be accepted while `object_to` has an objection, nor dropped by a slip."""

    def __init__(self, parent: QWidget, title: str) -> None:
        fields, objection = QFormLayout(), named(Message(), "What is missing")
        super().__init__(parent, title, fields, STRETCH, objection)
        self.setMinimumWidth(line_height() * 38)
        fields.setSpacing(8)
        fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._fields, self._objection = fields, objection
        self.has_typing = False
        self._first: QLineEdit | None = None

    def add(self, label: str, field: QWidget | QLayout) -> None:
        self._fields.addRow(Label(label, "muted"), field)
        if self._first is not None and self._first.window() is self and self.focusWidget() is None:
            self._first.setFocus()

    def text_field(self, name: str, text: str, placeholder: str = "") -> QLineEdit:
        field = text_field(name, text, placeholder)
        self._first = self._first or field
        field.textEdited.connect(lambda: setattr(self, "has_typing", True))
        return field

    def object_to(self, objection: str) -> None:
        self._objection.say(objection, "error" if self.has_typing else "muted")
        self.accept_button.setEnabled(not objection)

    @cancellable
    def reject(self) -> None:
        """Escape comes here, and Cancel does not."""
        if self.has_typing:
            confirm_loss(self, "Discard what you typed?", "It has not been added to the rules.", "Discard")
        super().reject()
