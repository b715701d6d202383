"""Opens a new ruleset that starts from data."""

from __future__ import annotations

import re
from pathlib import Path

from PySide6.QtWidgets import QWidget

from composer.document.rules_document import RulesDocument
from composer.state.workspace import Workspace
from composer.widgets.prompts import require
from engine.formats.registry import RULESET
from engine.model.documents import Document

DATA_ENDINGS = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".xsd")  # such files never hold rules


def new_from_data(workspace: Workspace, window: QWidget, path: Path | None = None) -> None:
    from composer.dialogs.new_ruleset import NewRulesetDialog  # its readers are slow to import

    dialog = NewRulesetDialog(window)
    if path:
        dialog.start_from(path)
    require(dialog)
    name = re.sub(r'[\\/:*?"<>|]', " ", dialog.ruleset.name)
    document = RulesDocument(Document(), name + RULESET.ending, None)
    document.show(Document((dialog.ruleset,)), document.selection)  # unlike a sample, it is work that is not yet saved
    workspace.add(document)
