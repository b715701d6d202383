"""What the engine asks of a table."""

from __future__ import annotations

from typing import Any, TypeAlias

from engine.model.types import FactType

# A member's name, one of == != < <= > >=, and a constant.
Test: TypeAlias = tuple[str, str, Any]
# A row is needed only if it passes all the tests of some inner list. None asks for every row.
Wanted: TypeAlias = list[list[Test]] | None


class SqlRow(dict[str, Any]):
    """Names the kind of a database's rows, which are plain dicts. A rule skips one that lacks what it tests."""


class RowSource:
    """Given in place of the facts of one type."""

    kind: type = dict

    def rows(self, fact: FactType, wanted: Wanted) -> list[dict[str, Any]]:
        """The facts, by member name. Rows that are not wanted may be among them."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called after a run that did not fail."""
