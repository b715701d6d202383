"""The order in which WF takes rules."""

from collections.abc import Sequence

from engine.library.collation import sort_key
from engine.model.documents import Rule


def firing_order(rules: Sequence[Rule]) -> list[int]:
    """Indexes into `rules`: highest priority first, then by name. The order in the file never matters."""
    return sorted(range(len(rules)), key=lambda index: (-rules[index].priority, sort_key(rules[index].name)))
