"""What each `repo` command does, and says."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from composer.cli.endings import Status, tell
from composer.cli.repo.listings import history_text, json_list, one_line, versions_text
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.model.errors import CheckError
from engine.repository.records import PREFIX, Address
from engine.repository.repository import Repository

if TYPE_CHECKING:
    from composer.cli.repo.transfers import Transfers

_MATCHES = 500


class Work:
    def __init__(self, location: str | None, is_vocabulary: bool, why: str) -> None:
        self._repository = Repository(location)
        self._is_vocabulary = is_vocabulary
        self._why = why

    def address(self, text: str) -> Address:
        return Address.of(text.removeprefix(PREFIX), "vocabulary" if self._is_vocabulary else None)

    def transfers(self, file: Path, schema: str | None, host: str | None, dialect: Dialect = UNSTATED) -> Transfers:
        from composer.cli.repo.transfers import Transfers  # the checker and the compiler are slow to import

        return Transfers(self._repository, file, schema, host, self._why, dialect)

    def listing(self, name: str | None, with_deleted: bool, as_json: bool) -> None:
        versions = self._repository.versions(self.address(name) if name else None, with_deleted=with_deleted)
        if as_json or versions:
            print(json_list(versions) if as_json else versions_text(versions))
        else:
            tell("There are no versions yet. Add some with: rule-composer repo import FILE")

    def history(self, name: str, as_json: bool) -> None:
        events = self._repository.history(self.address(name))
        print(json_list(events) if as_json else history_text(events))

    def search(self, text: str) -> Status:
        matches = self._repository.search(text, _MATCHES + 1)
        for each in matches[:_MATCHES]:
            print(one_line(f"{each.version}:{each.line}: {each.item}: {each.text}"))
        if len(matches) > _MATCHES or not matches:
            tell(f"These are only the first {_MATCHES}." if matches else "No version has that text.")
        return Status.FINE if matches else Status.FAILED

    def copy(self, version: str, major: bool) -> None:
        print(f"Made the draft {self._repository.copy(self.address(version), major=major, why=self._why)}.")

    def publish(self, version: str, host: str | None, despite: str, yes: bool, dry_run: bool) -> Status:
        with redirect_stdout(sys.stderr):  # a host, or the rules of a scenario, may print
            review = self._repository.review(self.address(version), host=host)
        draft = review.content.version
        print(review.changes_text())
        if review.errors:
            raise CheckError(review.errors)
        for failure in review.failures:
            tell(failure)
        if review.failures and not despite.strip():
            tell(f"{draft} was not published. Mend the rules or the scenarios, or give --despite REASON.")
            return Status.REFUSED
        is_asked = not yes and sys.stdin.isatty() and sys.stdout.isatty()
        if dry_run or (is_asked and not is_confirmed(f"Publish {draft}? It can then never be changed.")):
            print(f"{draft} is still a draft.")
        else:
            print(f"Published {self._repository.publish(review, why=self._why, despite=despite)}.")
        return Status.FINE

    def deploy(self, version: str, is_wanted: bool, host: str | None, despite: str) -> Status:
        with redirect_stdout(sys.stderr):
            review = self._repository.review_deployment(self.address(version), undeploy=not is_wanted, host=host)
        done = "deployed" if is_wanted else "undeployed"
        for failure in review.failures:
            tell(failure)
        if review.failures and not despite.strip():
            tell(f"{review.version} was not {done}. Mend the rules, or give --despite REASON.")
            return Status.REFUSED
        (self._repository.deploy if is_wanted else self._repository.undeploy)(review, why=self._why, despite=despite)
        served = review.served
        outcome = f"Callers get {served}." if served else "No version is deployed now, so callers get an error."
        print(f"{done.capitalize()} {review.version}. {outcome}")
        if review.untested:
            tell(f"Warning: the effect on {', '.join(map(str, review.untested))} is untested, for lack of scenarios.")
        elif review.tested and not review.failures:
            print(f"No scenario of {', '.join(map(str, review.tested))} fails with it.")
        return Status.FINE

    def rename(self, name: str, new_name: str) -> None:
        print(f'Renamed "{name}" to "{self._repository.rename(self.address(name), new_name, why=self._why)}".')

    def delete(self, version: str) -> None:
        print(f"Deleted {self._repository.delete(self.address(version), why=self._why)}. `repo restore` undoes it.")

    def restore(self, version: str, save: int | None) -> None:
        print(f"Restored {self._repository.restore(self.address(version), save, why=self._why)}.")


def is_confirmed(question: str) -> bool:
    try:
        return typer.confirm(question)
    except typer.Abort:
        return False
