"""Warns of a rule that pairs XML nodes which have nothing to do with each other."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from engine.language.queries import every_node
from engine.language.typed import Aggregate, Invoke, Logical, Operation, Typed, Variable
from engine.model.types import BOOL, FactType

_LAST_STEP = re.compile(r"/(?:[^/\[]|\[[^\]]*\])*$")


def unrelated_selectors(slots: Sequence[Variable], condition: Typed) -> str | None:
    """A warning if a rule pairs nodes of one document that may each repeat, and no test ties them together."""
    nodes = [
        (each, each.type) for each in slots if isinstance(each.type, FactType) and each.type.selector not in ("", "/")
    ]
    tests = [{node for node in every_node([test]) if isinstance(node, Variable)} for test in _comparisons(condition)]
    for (first, one), (second, other) in combinations(nodes, 2):
        if one is other or one.document != other.document or any({first, second} <= each for each in tests):
            continue
        # Nodes can only be mismatched if both lie in an element below the root, which may repeat.
        if (shared := _shared_ancestor(one.selector, other.selector)) and _parent(shared):
            return (
                f"This rule pairs every {one} with every {other} in the document, related or not. If the element "
                f"that holds them repeats, use one selector with a field that climbs (../Name), or compare their keys."
            )
    return None


def _comparisons(node: Typed) -> Iterator[Typed]:
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if isinstance(each, Logical) or (each.type is BOOL and not isinstance(each, Operation | Invoke | Aggregate)):
            waiting += each.parts()
        else:
            yield each


def _parent(selector: str) -> str:
    parent = _LAST_STEP.sub("", selector)
    return "" if parent == selector else parent


def _shared_ancestor(first: str, second: str) -> str:
    while first and not f"{second}/".startswith(f"{first}/"):
        first = _parent(first)
    return first
