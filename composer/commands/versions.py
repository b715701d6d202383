"""The life of the version in view: copy, publish, deploy and restore."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.commands.drafts import numbered_like
from composer.commands.saving import Saving
from composer.dialogs.publishing import ask_to_deploy, ask_to_publish, ask_why
from composer.document.selection import nearest_selection
from composer.state.context import Context
from composer.widgets import prompts
from composer.widgets.prompts import Cancelled, cancellable, reporting
from engine.repository.records import Address, Version

if TYPE_CHECKING:
    from engine.analysis.comparison import Change
    from engine.repository.publishing import Review
    from engine.repository.repository import Repository


class VersionCommands:
    """Copies, publishes, deploys and restores the version in view."""

    def __init__(self, context: Context, window: QWidget, saving: Saving) -> None:
        self._context = context
        self._workspace, self._window, self._saving, self._drafts = context.workspace, window, saving, saving.drafts

    @property
    def _version(self) -> Version:
        version = self._workspace.document.version
        if version is None:  # it could not be saved to the repository, and went to a file instead
            raise Cancelled
        return version

    def save_with_note(self) -> None:
        self._saving.save(
            ask_why(self._window, "Save with a note", "The history shows the note beside this save.", "Save")
        )

    def copy(self, *, major: bool = False) -> None:
        document, old = self._workspace.document, self._version
        if document.is_modified:
            self._saving.save()
        if self._version.number != old.number:  # it had been published meanwhile, so saving made the new version
            return
        with reporting(self._window, f"{document.name} could not be copied."):
            self._drafts.copy(document, major=major)
        self._workspace.announced.emit(f"You are editing {document.name}, a new draft. {old.number} stays as it is.")

    def publish(self) -> None:
        document = self._workspace.document
        self._drafts.require_applied_text()
        if document.is_modified or document.types.schema_name:
            self._saving.save()
        address, host = self._version.address, document.types.host_name
        with reporting(self._window, f"{document.name} was not published."):
            review, changes = self._drafts.read(
                "Checking the rules and scenarios", lambda each: _review(each, address, host)
            )
            why, despite = ask_to_publish(self._context, self._window, review, changes)
            published = self._drafts.write("Publishing", lambda each: each.publish(review, why=why, despite=despite))
            document = self._workspace.document
            document.stored = replace(review.content, version=published)  # an export pins the vocabularies of this
            document.mark_state(published)
        self._workspace.announced.emit(f"{document.name} is published. Callers get it once it is deployed.")

    def set_deployed(self, is_wanted: bool) -> None:
        version, name = self._version, self._workspace.document.name
        verb, host = "Deploy" if is_wanted else "Undeploy", self._workspace.document.types.host_name
        with reporting(self._window, f"{name} was not {verb.lower()}ed."):
            review = self._drafts.read(
                "Testing the rulesets that run this one",
                lambda each: each.review_deployment(version.address, undeploy=not is_wanted, host=host),
            )
            effect = f"No version of {version.name} will be deployed, so callers can no longer run it."
            if served := review.served:
                effect = f"Within seconds, callers of {version.name} get {served.number}, the highest deployed version."
            why, despite = ask_to_deploy(self._window, f"{verb} {name}", effect, verb, review)

            def change(repository: Repository) -> Version:
                return (repository.deploy if is_wanted else repository.undeploy)(review, why=why, despite=despite)

            self._workspace.document.mark_state(self._drafts.write(f"{verb}ing", change))
        self._workspace.announced.emit(f"{name} is {verb.lower()}ed. {effect}")

    @cancellable
    def restore(self, address: Address, revision: int) -> None:
        """Makes any save the content of the draft in view. All that it held stays in the history."""
        document = self._workspace.document
        self._workspace.committing.emit()
        with reporting(self._window, "That save could not be read."):
            content = self._drafts.read("Reading the save", lambda each: each.open(address, revision).document)
        if document.is_read_only:
            explanation = "A published version never changes. The save can be restored as a new draft."
            prompts.choose(self._window, f"{document.name} is published.", explanation, "Restore as new version")
            self.copy()
        elif document.is_modified:
            self._saving.save()
        content = numbered_like(content, document.content)
        document.edit("restoring", content, nearest_selection(content, document.selection))
        self._saving.save(f"Restored save {revision}, of {address.number}.")


def _review(repository: Repository, address: Address, host: str | None) -> tuple[Review, list[Change]]:
    review = repository.review(address, host=host)
    return review, review.changes
