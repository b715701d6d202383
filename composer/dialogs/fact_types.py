"""Dialogs that ask for a member, a type's name, a list of choices, or a sample to take types from."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from composer.document.declarations import TypeParts, default_json, default_words, written_words
from composer.document.edits import name_fault
from composer.document.user_data import recent_folder
from composer.widgets.controls import Label, check_box, combo_box, named, text_field
from composer.widgets.layouts import boxed, row
from composer.widgets.prompts import ask_files, ask_form, ask_text, confirm_loss
from composer.wording import TYPE_CHOICES, choice_words
from engine.facts.declarations import is_reserved
from engine.facts.display import display_text, in_per_cent, is_rounded, with_per_cent
from engine.facts.input_files import TABLE_PATTERNS
from engine.facts.json_codec import parse_json
from engine.facts.values import neutral_value
from engine.language.display_formats import member_format_fault
from engine.language.type_traversal import leaf_types
from engine.model import types
from engine.model.documents import MemberDeclaration
from engine.model.syntax import TypeName
from engine.model.types import UNKNOWN, Type, without_null

if TYPE_CHECKING:
    from engine.language.scope import TypeScope

COMMON_TYPES = (types.DECIMAL, types.INT, types.STRING, types.BOOL, types.DATETIME, types.TIMESPAN)
# For each kind of value: an example, and the formats to offer.
_FORMATS: dict[Type, tuple[object, tuple[str, ...]]] = {
    types.DECIMAL: (
        Decimal("1234.5"),
        ("£#,##0.00", "$#,##0.00", "€#,##0.00", "0%", "0.0%", "0.00%", "#,##0", "#,##0.00", "#,##0.00;(#,##0.00)"),
    ),
    types.DATETIME: (
        "2026-04-16T14:30:00",
        ("d mmm yyyy", "d mmmm yyyy", "dd/mm/yyyy", "mm/dd/yyyy", "yyyy-mm-dd", "d mmm yyyy hh:mm", "hh:mm"),
    ),
    types.TIMESPAN: ("1.02:30:00", ("[h]:mm", "[h]:mm:ss", "[m]:ss")),
}


class TypePicker(QWidget):
    """Chooses a member's type: its kind, whether it is a list, and whether it may be missing."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._kinds: list[TypeName] = []
        self._kind = combo_box("Type", least_characters=20)
        self._kind.setMaxVisibleItems(16)
        self._list = check_box("A list")
        self._optional = check_box(
            "May be missing", tip="The facts may leave it out or blank. Rules then read it as null."
        )
        for signal in (self._kind.currentIndexChanged, self._list.toggled, self._optional.toggled):
            signal.connect(lambda *_: self.changed.emit())
        self.setLayout(row(self._kind, self._list, self._optional, spacing=10, grow=[self._kind]))
        self.setFocusProxy(self._kind)

    @property
    def chosen(self) -> TypeName:
        kind = self._kinds[self._kind.currentIndex()]
        return TypeParts(kind, self._list.isChecked(), self._optional.isChecked()).whole

    def offer(self, type_: TypeName, own_types: Mapping[str, str]) -> None:
        """Shows that type. `own_types` gives the wording for each of the ruleset's facts and enums."""
        parts = TypeParts.of(type_)
        primitives: Iterable[types.Primitive] = dict.fromkeys((*COMMON_TYPES, *TYPE_CHOICES))
        words = {TypeName(each.name): choice_words(each) for each in primitives}
        words |= {TypeName(name): each for name, each in own_types.items()}
        words.setdefault(parts.kind, written_words(parts.kind).capitalize())
        self._kinds = list(words)
        with QSignalBlocker(self):
            self._kind.clear()
            self._kind.addItems(list(words.values()))
            self._kind.setCurrentIndex(self._kinds.index(parts.kind))
            self._list.setChecked(parts.is_list)
            self._optional.setChecked(parts.is_optional)


def type_name_fault(name: str, taken: Collection[str]) -> str:
    """Why a type cannot have that name, or nothing."""
    if name and not name.isidentifier():
        return "A type's name is one word, such as OrderLine."
    return f"The name “{name}” is the language's own. Choose another." if is_reserved(name) else name_fault(name, taken)


def ask_source(parent: QWidget, *, with_assemblies: bool = False) -> Path:
    endings = f"{TABLE_PATTERNS} *.json *.jsonl *.ndjson *.xml *.xsd"
    usual = (
        f"Samples, schemas and .NET assemblies ({endings} *.dll *.exe)"
        if with_assemblies
        else f"Samples and schemas ({endings})"
    )
    kinds = f"{usual};;Python classes (*.py)"
    path = ask_files(parent, "Choose a sample or a schema", recent_folder(), kinds)[0]
    if path.suffix.lower() == ".py":
        confirm_loss(parent, f"Reading {path.name} runs its Python code.", "Go on only if you trust it.", "Run it")
    return path


def ask_member(
    parent: QWidget, title: str, line: MemberDeclaration, scope: TypeScope, taken: Collection[str] | None
) -> MemberDeclaration:
    """Asks for a member's type and starting value, and for its name too if `taken` is given."""
    from engine.language.scope import UnknownTypeError

    name, picker = text_field("Name", line.path[-1]), TypePicker()
    picker.offer(line.type or TypeName("decimal"), {each.name: each.name for each in scope.named_types})
    starts = check_box("Starts as", name="Has a starting value")
    default = parse_json(line.default or "null")
    starts.setChecked(default is not None)
    value = text_field("Starting value", "" if default is None else in_per_cent(default_words(default), line.shown))
    note = (
        "Without one, reading it before the facts or a rule give it a value is an error. "
        "Tick it for a running total, a list to fill, or a value that rules only sometimes set."
    )

    def chosen_type() -> Type:
        try:
            return scope.resolve(picker.chosen)
        except UnknownTypeError:
            return UNKNOWN

    def follow_type() -> None:
        if taken is not None and not value.isModified():
            neutral = neutral_value(without_null(chosen_type()))
            starts.setChecked(starts.isChecked() and neutral is not None)
            value.setText("" if neutral is None else default_words(neutral))

    def answer() -> MemberDeclaration:
        value.setEnabled(starts.isChecked())
        if taken is not None and (fault := name_fault(name.text().strip(), taken)):
            raise ValueError(fault)
        typed = value.text().strip()
        typed = with_per_cent(typed, line.shown) if without_null(chosen_type()) in types.FRACTIONS else typed
        text = default_json(typed, chosen_type()) if starts.isChecked() else None
        path = line.path if taken is None else (*line.path[:-1], name.text().strip())
        shown = "" if line.shown and member_format_fault(line.shown, chosen_type()) else line.shown
        return replace(line, path=path, type=picker.chosen, default=text, shown=shown)

    picker.changed.connect(follow_type)
    if default is None:
        follow_type()
    parts: list[QWidget] = [] if taken is None else [Label("Name"), name]
    parts += [Label("Type"), picker, boxed(row(starts, value, spacing=10)), Label(note, "muted", wraps=True)]
    name.selectAll()
    return ask_form(parent, title, answer, (name.textChanged, picker.changed, starts.toggled, value.textChanged), parts)


def ask_format(parent: QWidget, name: str, type_: Type, shown: str, example: object = None) -> str:
    """Asks for a member's display format, among common ones or as Excel spells it. "" is none."""

    type_ = leaf_types(type_)[-1]
    usual, common = _FORMATS.get(type_, _FORMATS[types.DECIMAL])
    example, formats = usual if example is None else example, ["", *common]
    entries = (f"{display_text(example, type_, each)}    ({each or 'no format'})" for each in formats)
    choice, field = combo_box("Common formats", [*entries, "Another…"]), text_field("Format", shown, "No format")
    choice.setMaxVisibleItems(16)
    choice.activated.connect(lambda at: field.setText(formats[at]) if at < len(formats) else field.setFocus())
    preview = named(Label(look="plain-box", wraps=True), "Preview")

    def answer() -> str:
        text = field.text().strip()
        choice.setCurrentIndex(formats.index(text) if text in formats else len(formats))
        preview.setText(display_text(example, type_))
        if fault := text and member_format_fault(text, type_):
            raise ValueError(fault)
        rounded = ", rounded" * is_rounded(example, type_, text)
        preview.setText(f"{preview.text()} is shown as {display_text(example, type_, text)}{rounded}")
        return text

    note = Label("It changes only how values look. The rules keep every digit.", "muted", wraps=True)
    parts = Label("Show it like this"), choice, Label("Or write a format as in Excel"), field, preview, note
    return ask_form(parent, f"Display format of {name}", answer, (field.textChanged,), parts)


def ask_type_name(parent: QWidget, title: str, suggestion: str, taken: Collection[str], *further: QWidget) -> str:
    return ask_text(parent, title, "Name", suggestion, lambda name: type_name_fault(name, taken), *further)


def ask_enum(parent: QWidget, suggestion: str, taken: Collection[str]) -> tuple[str, list[str]]:
    values = named(QPlainTextEdit(), "Choices")
    values.setTabChangesFocus(True)
    values.setPlaceholderText("Basic\nSilver\nGold")
    label = Label("Its choices, one on each line")
    name = ask_type_name(parent, "New list of choices", suggestion, taken, label, values)
    return name, list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,\n]", values.toPlainText())))))
