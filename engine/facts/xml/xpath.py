"""Finds the nodes that an XPath names, and names a node by its path, as in /Order/Line[2]."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from lxml import etree

from engine.facts.xml.parsing import Element, is_element, local_name
from engine.library.xpaths import NAME, prefixes_of, standard_xpath, xpath_problem
from engine.model.errors import RunError

_CHILD_STEP = re.compile(
    rf"""(?:\./)?(?:(?P<plain>{NAME})|\*\[local-name\(\)\s*=\s*'(?P<name>{NAME})'"""
    r"""(?:\s+and\s+namespace-uri\(\)\s*=\s*'(?P<namespace>[^'{}*]*)')?\])"""
).fullmatch
_BY_NAME = re.compile(r"\*\[local-name\(\)\s*=\s*'[^']*'(?:\s+and\s+namespace-uri\(\)\s*=\s*'[^']*')?\]")
_UP_AND_DOWN = re.compile(rf"(//?|(?:\./)?(?:\.\./)*)(?:(?:{NAME}//?)*{NAME}(/@{NAME})?|(@{NAME}))").fullmatch


def child_tag(xpath: str) -> str | None:
    """The lxml tag that finds the same children far faster, if the path is one plain step."""
    step = _CHILD_STEP(xpath.strip())
    if not step:
        return None
    return f"{{{'*' if step['namespace'] is None else step['namespace']}}}{step['plain'] or step['name']}"


@lru_cache(maxsize=4096)
def climb_of(xpath: str) -> int | None:
    """How many levels a path goes up, or -1 if it starts at the document, where the rest of it only names nodes."""
    found = _UP_AND_DOWN(_BY_NAME.sub("a", xpath.strip()))
    if not found or "nil" in re.findall(NAME, xpath):  # which an assignment may add or remove
        return None
    return -1 if found[1].startswith("/") else found[1].count("..")


class _CompiledPath:
    """An XPath that is compiled once. It starts at an element or, given None, at the document of `root`."""

    def __init__(self, text: str) -> None:
        if problem := xpath_problem(text, may_give_value=True):
            raise RunError("XPath", problem)
        self._text = text
        self._prefixes = prefixes_of(text)
        self._is_absolute = text.lstrip().startswith("/") and "|" not in text
        self._compiled: dict[tuple[Any, ...], etree.XPath] = {}

    def nodes(self, root: Element, start: Element | None) -> list[Any]:
        """Elements, and attributes and texts as lxml's strings that know their parent. Never the document itself."""
        if not isinstance(found := self._evaluated("{}", root, start), list):
            raise RunError("XPath", xpath_problem(self._text) or "")
        return found

    def text(self, root: Element, start: Element | None) -> str:
        """The value that the path works out, as a node would spell it. A number has the 15 digits that .NET keeps."""
        value = self._evaluated("{}", root, start)
        if isinstance(value, float):
            return f"{Decimal(f'{value + 0.0:.15g}'):f}".replace("Infinity", "INF")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def exists(self, root: Element, start: Element | None) -> bool:
        return bool(self._evaluated("boolean({})", root, start))

    def _evaluated(self, frame: str, root: Element, start: Element | None) -> Any:
        if self._is_absolute:
            start = None
        namespaces = tuple((each, self._namespace(each, root, start)) for each in self._prefixes)
        key = (frame, start is None, namespaces)
        try:
            if key not in self._compiled:
                text = frame.format(standard_xpath(self._text, from_document=start is None))
                self._compiled[key] = etree.XPath(text, namespaces=dict(namespaces), regexp=False)
            if start is None and root.getparent() is not None:
                # Only a tree's own method takes an inner element for the root.
                return etree.ElementTree(root).xpath(self._compiled[key].path, namespaces=dict(namespaces))
            return self._compiled[key](root if start is None else start)
        except etree.XPathError as error:
            raise RunError("XPath", f'The XPath "{self._text}" cannot be worked out: {str(error).lower()}.') from None

    def _namespace(self, prefix: str, root: Element, start: Element | None) -> str:
        """The namespace that a prefix has in the document, since rules declare none."""
        if start is not None and prefix in start.nsmap:
            return start.nsmap[prefix]
        for element in root.iter("*"):
            if prefix in element.nsmap:
                return element.nsmap[prefix]
        raise RunError(
            "XPath",
            f'The XPath "{self._text}" uses the prefix {prefix}, which the document does not declare. '
            "Leave it out: a name alone matches in any namespace.",
        )


path_of = lru_cache(maxsize=4096)(_CompiledPath)


class NodeLabels:
    """The paths of elements, as in /Order/Line[2]. They are cached, so call `forget` when elements come or go."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._steps: dict[Element, str] = {}
        # What searches by name gave, by their path and the element where that turns downward.
        self.found: dict[str, dict[Element | None, Any]] = {}

    def forget(self, added: str = "") -> None:
        """With the name of a node that has been added, it keeps the searches that do not name that."""
        self._steps.clear()
        name = added.rpartition(":")[2].casefold()
        for path in [each for each in self.found if not name or name in re.findall(NAME, each.casefold())]:
            del self.found[path]

    def of(self, node: Element | None) -> str:
        """The path of a node. None is the document itself."""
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
