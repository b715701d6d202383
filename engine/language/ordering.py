"""The order in which rules fire."""

from collections.abc import Sequence
from functools import lru_cache

from engine.library.characters import sort_key
from engine.model.documents import Mode, Rule

# Sorting goes through every name, so a cache that held only some of them would never be hit.
name_order = lru_cache(maxsize=2**16)(sort_key)


def firing_order(rules: Sequence[Rule], mode: Mode = "chaining") -> list[int]:
    """Indexes into `rules`, highest priority first. WF breaks ties by name, and inference mode by place in the file."""
    if mode == "inference":
        return sorted(range(len(rules)), key=lambda index: -rules[index].priority)
    return sorted(range(len(rules)), key=lambda index: (-rules[index].priority, name_order(rules[index].name)))
