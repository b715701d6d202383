"""Commands that take the version in view to production and back: review, publish, deploy, cancel, roll back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QWidget

from composer.commands.base import Commands
from composer.commands.files import FileCommands
from composer.commands.repository import RepositoryCommands
from composer.state.catalogue import name_address
from composer.state.context import Context
from composer.widgets import prompts
from composer.widgets.prompts import reporting, require
from composer.wording import time_text
from engine.model.words import counted
from engine.repository.records import Action, Version

if TYPE_CHECKING:
    from engine.repository.deployment_plans import DeploymentPlan
    from engine.repository.repository import Repository
    from engine.repository.reviews import Review
    from engine.repository.sign_offs import SignOff


class ReleaseCommands(Commands):
    """Reviews, publishes and deploys the version in view."""

    def __init__(self, context: Context, window: QWidget, files: FileCommands, stored: RepositoryCommands) -> None:
        super().__init__(context, window)
        self._saving, self._drafts, self._stored = files.saving, files.saving.drafts, stored

    def _checked_draft(self, done: str) -> Review:
        """Saves the rules in view as a draft, and runs its scenarios."""
        if self._document.version is None:
            headline = f"Only a version in the repository can be {done}."
            explanation = "The repository keeps every version. These rules can be added to it as a draft."
            prompts.choose(self._window, headline, explanation, "Add to the repository")
            self._stored.add()
        document = self._document
        self._drafts.require_applied_text()
        if (document.is_modified or document.types.schema_name) and self._wants_saving(done):
            self._saving.save()
        address, host = self._stored.version.address, document.types.host_name

        def check(repository: Repository) -> Review:
            review = repository.review(address, host=host)
            _ = review.changes
            return review

        with self._reporting(f"{document.name} was not {done}."):
            return self._drafts.read("Checking the rules and scenarios", check)

    def _wants_saving(self, done: str) -> bool:
        """Asks before a save that would end a review. A reviewer who only tried other facts means no such thing."""
        if not self._document.is_modified:
            return True
        address = self._stored.version.address
        with self._reporting("The repository could not be read."):
            sign_off = self._drafts.read("Reading the review", lambda each: each.sign_off(address))
        if not sign_off.is_open or sign_off.version.is_frozen:
            return True
        headline = f"{self._document.name} is in review, and you have changed it."
        explanation = "Saving ends the review and voids any approval. Whoever saves it cannot approve it."
        save = "Save, and end the review"
        if done == "reviewed":
            return prompts.choose(self._window, headline, explanation, "Review it without my changes", save) == save
        prompts.confirm_loss(self._window, headline, explanation, save)
        return True

    def set_policy(self) -> None:
        from composer.dialogs.releases.review import ask_policy

        with self._reporting("The policy was not changed."):
            known = self._drafts.read("Reading the policy", lambda each: (each.policies(), each.is_file))
            approvals, why = ask_policy(self._window, *known)
            self._drafts.write("Setting the policy", lambda each: each.set_policy(approvals, why=why))
        self._announce(f"Publishing needs {counted(approvals, 'approval') if approvals else 'no approval'}.")

    def choose_review(self) -> None:
        from composer.dialogs.releases.review import ask_draft

        with self._reporting("The repository could not be read."):
            known = self._drafts.read("Looking for drafts in review", lambda each: (each.in_review(), each.author))
            self._drafts.open(ask_draft(self._window, *known))
        self.review()

    def review(self) -> None:
        from composer.dialogs.releases.review import show_discussion

        version = self._document.version
        if version is None or not version.is_frozen:
            self._show_review(self._checked_draft("reviewed"))
            return
        with self._reporting("The repository could not be read."):
            sign_off = self._drafts.read("Reading the review", lambda each: each.sign_off(version.address))
        show_discussion(self._window, sign_off)

    def _show_review(self, review: Review) -> None:
        from composer.dialogs.releases.review import ReviewDialog
        from engine.repository.repository import places_in

        content, name = review.content, self._document.name

        def write(failure: str, work: Callable[[Repository], SignOff]) -> SignOff:
            with reporting(QApplication.activeModalWidget() or self._window, failure):
                return self._drafts.write("Writing to the review", work)

        def act(action: Action, why: str) -> None:
            def work(repository: Repository) -> SignOff:
                steps = {"submitted": repository.submit, "approved": repository.approve, "rejected": repository.reject}
                return steps[action](content, why=why)

            self._announce(write(f"{name} was not {action.replace('rejected', 'sent back')}.", work).summary)

        def comment(text: str, rule: str, row: int | None) -> SignOff:
            return write("The comment was not added.", lambda each: each.comment(content, text, rule=rule, row=row))

        with self._reporting("The repository could not be read."):
            known = self._drafts.read("Reading", lambda each: (places_in(content, review.previous), each.author))
        require(ReviewDialog(self._context, self._window, review, *known, act, comment))

    def publish(self) -> None:
        from composer.dialogs.releases.publishing import ask_to_publish

        review, document = self._checked_draft("published"), self._document
        if not review.sign_off.allows_publishing:
            headline = f"{document.name} cannot be published yet."
            prompts.choose(self._window, headline, review.sign_off.summary, "Open the review")
            self._show_review(review)
            return
        why, despite = ask_to_publish(self._context, self._window, review)
        with self._reporting(f"{document.name} was not published."):
            published = self._drafts.write("Publishing", lambda each: each.publish(review, why=why, despite=despite))
        document.stored = replace(review.content, version=published)  # an export pins the vocabularies of this
        document.mark_state(published)
        self._announce(f"{document.name} is published. Callers get it once it is deployed.")

    def deploy(self, *, is_later: bool = False) -> None:
        from composer.dialogs.releases.publishing import ask_moment

        address, host, name = self._stored.version.address, self._document.types.host_name, self._document.name
        at = ask_moment(self._window, f"Deploy {name} later") if is_later else None
        answer = "Schedule" if is_later else "Deploy"
        self._carry_out(
            answer, name, "deployed", lambda each: each.plan_deployment(address, at=at, downgrade=True, host=host)
        )

    def undeploy(self) -> None:
        address, host, name = self._stored.version.address, self._document.types.host_name, self._document.name
        self._carry_out(
            "Undeploy", name, "undeployed", lambda each: each.plan_deployment(address, undeploy=True, host=host)
        )

    def roll_back(self) -> None:
        name, host = name_address(self._stored.version), self._document.types.host_name
        self._carry_out("Roll back", name.name, "rolled back", lambda each: each.plan_rollback(name, host=host))

    def _carry_out(self, answer: str, name: str, done: str, planned: Callable[[Repository], DeploymentPlan]) -> None:
        from composer.dialogs.releases.publishing import ask_to_deploy, effect_of

        def prepare(repository: Repository) -> DeploymentPlan:
            plan = planned(repository)
            _ = plan.difference and plan.difference.changes
            return plan

        with self._reporting(f"{name} was not {done}."):
            plan = self._drafts.read("Looking at what changes for callers", prepare)
            why, despite = ask_to_deploy(self._window, f"{answer} {name}", answer, plan)
            self._mark(self._drafts.write("Deploying", lambda each: each.carry_out(plan, why=why, despite=despite)))
        self._announce(effect_of(plan))

    def cancel(self) -> None:
        version, name = self._stored.version, self._document.name
        if version.scheduled:
            question = f"{name} is set to go live on {time_text(version.scheduled)}. Why is that cancelled?"
            why = prompts.ask_text(self._window, "Cancel the deployment", question, "", lambda _: "")
            with self._reporting("The deployment was not cancelled."):
                self._mark(self._drafts.write("Cancelling", lambda each: each.cancel(version.address, why=why)))
            self._announce(f"{name} is no longer set to go live.")

    def _mark(self, version: Version) -> None:
        if document := self._catalogue.document_of(version.address):
            document.mark_state(version)
