"""The window's way to the engine's `RuleSource`, which is imported only off the UI thread."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource


def source_maker(document: RulesDocument) -> Callable[[], RuleSource]:
    """For the document as it is now. What it gives may be called on any thread."""
    content, types, resolver = document.content, document.types.schema, document.resolver()

    def make() -> RuleSource:
        from engine.execution.loading import RuleSource

        return RuleSource(content, types, resolver=resolver)

    return make


def load_types(schema: str | Path | None, host: str | None = None) -> TypeSource:
    """Reads a schema and imports a host. A `Path` is never taken for the name of a class."""
    from engine.execution.loading import RuleSource

    return TypeSource(str(schema) if schema else None, host, RuleSource(schema=schema, host=host).types)
