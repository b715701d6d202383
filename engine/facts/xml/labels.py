"""Names a node by its place in the document, as in /Order/Line[2]."""

from __future__ import annotations

from engine.facts.xml.parsing import Element, is_element, local_name


class Labels:
    """Counts each run of namesakes once, so call `forget` when the tree gains or loses elements."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._steps: dict[Element, str] = {}
        self.found: dict[tuple[str, Element | None], Element] = {}  # by a field's path, and where that turns downward

    def forget(self) -> None:
        self._steps.clear()
        self.found.clear()

    def of(self, node: Element | None) -> str:
        """None is the document itself."""
        steps = []
        while node is not None:
            parent = None if node is self._root else node.getparent()
            if is_element(node):
                steps.append(self._step(node, parent))
            node = parent
        return "/" + "/".join(reversed(steps))

    def _step(self, element: Element, parent: Element | None) -> str:
        if element not in self._steps:
            name = local_name(element.tag)
            namesakes = [element] if parent is None else list(parent.iterchildren(f"{{*}}{name}"))
            for number, each in enumerate(namesakes, 1):
                self._steps[each] = f"{name}[{number}]" if len(namesakes) > 1 else name
        return self._steps[element]
