"""Typing that is still in its box, and so no part of the document, but must outlive a crash."""

from __future__ import annotations

from composer.document.edits import with_items, with_ruleset
from composer.document.selection import Editable
from composer.state.workspace import Workspace


def tell_of_typing(workspace: Workspace, item: Editable | None) -> None:
    """Passes on typing that is still in its box, and so no part of the document, to outlive a crash.

    `item` is the selected one as the typing would leave it, or None if that would change nothing.
    """
    if item is None or workspace.selection.item is None:
        workspace.typing.emit(None)
        return
    content, ruleset = workspace.document.content, with_items(workspace.ruleset, workspace.selection.item, item)
    typed = with_ruleset(content, workspace.selection.ruleset, ruleset)
    workspace.typing.emit(lambda: typed)
