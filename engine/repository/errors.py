"""What the repository refuses, by what a caller can do about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent


class RepositoryError(RuleError):
    """The request does not fit what the repository holds. Nothing was changed."""

    kind = "Repository"


class NotFoundError(RepositoryError):
    """There is no such name or version, or nothing of that name is deployed."""

    kind = "NotFound"


class TakenError(RepositoryError):
    """An import would replace a version. `as_next` gives it the next number instead."""


class DatabaseError(RepositoryError):
    """The database is unreachable, locked, damaged, full or of a later format."""

    kind = "Database"


class FrozenError(RepositoryError):
    """The version is published, and only a draft can be changed."""

    kind = "Frozen"


class ApprovalError(RepositoryError):
    """The policy, or the stage that a review is at, does not allow it."""

    kind = "Approval"


class StaleError(RepositoryError):
    """Someone else has saved since `base`. To save all the same, merge with `theirs` and give its revision as base."""

    kind = "Stale"

    def __init__(self, message: str, base: VersionContent, theirs: VersionContent) -> None:
        super().__init__(message)
        self.base = base
        self.theirs = theirs


class RemovalError(StaleError):
    """There is no clash, but the merge would remove something, and the caller asked to hear of that first."""
