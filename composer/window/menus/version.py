"""The Version menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.commands.repository import RepositoryCommands
from composer.commands.versions import VersionCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import choose
from composer.window.menus.command import (
    Command,
    Menu,
    View,
    global_command,
)


def version_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    workspace = context.workspace
    versions, repository = VersionCommands(context, window, files.saving), RepositoryCommands(context, window, files)
    context.catalogue.restoring.connect(versions.restore)

    def when(*states: str) -> Callable[[], bool]:
        return lambda: workspace.document.version is not None and workspace.document.version.state in states

    def is_outside() -> bool:
        return workspace.document.version is None

    def publish() -> None:
        if is_outside():
            explanation = "The repository keeps every version. These rules can be added to it as a draft."
            choose(window, "Only a version in the repository can be published.", explanation, "Add to the repository")
            repository.add()
        versions.publish()

    is_draft, is_stored = when("draft"), when("draft", "published", "deployed")
    return [
        [
            global_command(
                "search_repository", "Open from or search the repository…", repository.search, "Ctrl+Shift+O"
            ),
            Command("add_to_repository", "Add to the repository", repository.add, "", is_outside),
            global_command("import", "Import files into the repository…", repository.import_files),
        ],
        [
            Command("save_with_note", "Save with a note…", versions.save_with_note, "", is_draft),
            Command("copy_minor", "Edit as new version", versions.copy, "", is_stored),
            Command("copy_major", "Edit as new major version", partial(versions.copy, major=True), "", is_stored),
        ],
        [
            Command("publish", "Publish…", publish, "", lambda: is_draft() or is_outside()),
            Command("deploy", "Deploy…", partial(versions.set_deployed, True), "", when("published")),
            Command("undeploy", "Undeploy…", partial(versions.set_deployed, False), "", when("deployed")),
        ],
        [
            Command("show_compare", "Compare", partial(workspace.reveal, Spot.COMPARE)),
            Command("show_history", "History", partial(workspace.reveal, Spot.HISTORY)),
        ],
        [
            Command("rename_stored", "Rename in the repository…", repository.rename, "", is_stored),
            Command("delete_draft", "Delete this draft", repository.delete, "", is_draft),
            Command(
                "reverse",
                "Undo renaming or deletion",
                repository.reverse,
                "",
                lambda: repository.reversals,
                applies_to=View.WELCOME | View.RULES,
            ),
            global_command("bring_back", "Bring back a deleted draft…", repository.bring_back),
        ],
        [global_command("choose_repository", "Choose another repository…", repository.choose)],
    ]
