"""The dialogs that choose a ruleset's vocabularies, and show what a change would do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QDialogButtonBox, QFormLayout, QWidget

from composer.widgets.controls import Label, Message, check_box, combo_box, menu_text, named
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH
from composer.widgets.prompts import FormDialog, require, tell
from engine.model.documents import Vocabulary, VocabularyUse
from engine.model.words import counted, listing

if TYPE_CHECKING:
    from engine.analysis.vocabulary_changes import TermChange, VocabularyImpact

_Button = QDialogButtonBox.StandardButton
_TONES = {"added": "good", "removed": "error", "changed": "warning"}
_MOST_BROKEN = 4


class VocabularyChoice(NamedTuple):
    """A vocabulary that a ruleset could use, and where it was found."""

    vocabulary: Vocabulary
    where: str


def ask_uses(
    parent: QWidget, uses: Sequence[VocabularyUse], candidates: Sequence[VocabularyChoice]
) -> tuple[VocabularyUse, ...]:
    versions: dict[str, dict[str, str]] = {each.name: {} for each in uses}
    for vocabulary, where in sorted(candidates, key=lambda each: each.vocabulary.name.casefold()):
        versions.setdefault(vocabulary.name, {})[vocabulary.version] = f"{vocabulary.version} ({where})".strip()
    chosen = {each.name: each.version for each in uses}
    lines, boxes = QFormLayout(), {}
    for name, labels in versions.items():
        if labels:
            labels.setdefault("", "Always the highest")
        if name in chosen:
            labels.setdefault(chosen[name], f"{chosen[name]} (not found)".strip())
        tick, version = check_box(menu_text(name), name=name), combo_box(f"Version of {name}")
        tick.setChecked(name in chosen)
        for number, label in labels.items():
            version.addItem(label, number)
        version.setCurrentIndex(max(version.findData(chosen.get(name)), 0))
        tick.setMinimumHeight(version.sizeHint().height())
        version.setMinimumWidth(line_height() * 10)
        lines.addRow(tick, version)
        boxes[name] = tick, version
    where = "They come from this file and its folder, the other open files, and the repository."
    if not boxes:
        first_step = "To make one, choose New vocabulary or Move terms to a shared vocabulary, in the Terms menu."
        tell(parent, "No vocabulary was found.", f"{where} {first_step}")
        return ()
    intro = Label(f"Tick those whose terms this ruleset may use. {where}", wraps=True)
    require(FormDialog(parent, "Vocabularies", intro, lines, STRETCH))
    return tuple(VocabularyUse(name, box.currentData()) for name, (tick, box) in boxes.items() if tick.isChecked())


def show_effects(parent: QWidget, title: str, effects: VocabularyImpact) -> None:
    """Shows how the terms would change and which rules would break. Backing out raises `Cancelled`."""
    changes, broken = effects.changes, dict(effects.broken)
    touched = {name for each in changes for name in each.rules}
    counts = f"{counted(len(changes), 'change')} to the terms, touching {counted(len(touched), 'rule')}."
    verdict = named(Message(), "Rules that would break")
    lines = [f"✕ {name}: {message}" for name, message in list(broken.items())[:_MOST_BROKEN]]
    lines += [f"✕ Also: {listing(list(broken)[_MOST_BROKEN:])}"] * (len(broken) > _MOST_BROKEN)
    if broken:
        verdict.say("\n".join((f"{counted(len(broken), 'rule')} would break:", *lines)), "error-box")
    else:
        verdict.say("✓ No rule would break.", "good-box")
    columns = {"Change": 12, "Term": 0.22, "Now": 0.25, "Afterwards": 0.28, "Used by": 0}
    table = Table("Changes to the terms", columns, has_header=True)
    table.empty_text = "Every term keeps its meaning."
    table.setMinimumHeight(line_height() * 8)
    table.rows.show_items(changes, _row)
    parts = Label(title, "subtitle", wraps=True), Label(counts), verdict, table
    dialog = FormDialog(parent, title, *parts, answer="Apply anyway" if broken else "Apply")
    dialog.resize(dialog_size(62, 28))
    dialog.buttons.button(_Button.Cancel if broken else _Button.Ok).setDefault(True)
    require(dialog)


def _row(change: TermChange) -> Row:
    texts = change.wording, change.before, change.after, listing(change.rules)
    labels = "", "Now: ", "Afterwards: ", "Used by: "
    tip = "\n".join(label + text for label, text in zip(labels, texts, strict=True) if text)
    return Row((Cell(change.kind, _TONES[change.kind]), *map(Cell, texts)), tip=tip)
