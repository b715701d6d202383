"""The order in which the engine takes rules."""

from collections.abc import Sequence

from engine.library.collation import sort_key
from engine.model.documents import Mode, Rule


def firing_order(rules: Sequence[Rule], mode: Mode = "chaining") -> list[int]:
    """Indexes into `rules`, highest priority first. WF breaks ties by name, and inference mode by place in the file."""
    if mode == "inference":
        return sorted(range(len(rules)), key=lambda index: -rules[index].priority)
    return sorted(range(len(rules)), key=lambda index: (-rules[index].priority, sort_key(rules[index].name)))
