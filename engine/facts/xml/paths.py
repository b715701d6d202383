"""Finds the nodes that a selector or a field names. Each path is compiled once."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from lxml import etree

from engine.facts.xml.parsing import Element
from engine.library.xpaths import NAME, prefixes_of, standard_xpath, xpath_problem
from engine.model.errors import RunError

_CHILD_STEP = re.compile(
    rf"""(?:\./)?(?:(?P<plain>{NAME})|\*\[local-name\(\)\s*=\s*'(?P<name>{NAME})'"""
    r"""(?:\s+and\s+namespace-uri\(\)\s*=\s*'(?P<namespace>[^'{}*]*)')?\])"""
).fullmatch
_BY_NAME = re.compile(r"\*\[local-name\(\)\s*=\s*'[^']*'(?:\s+and\s+namespace-uri\(\)\s*=\s*'[^']*')?\]")
_UP_AND_DOWN = re.compile(rf"((?:\.\./)+|/){NAME}(?:/{NAME})*").fullmatch


def child_tag(xpath: str) -> str | None:
    """The lxml tag that finds the same children far faster, if the path is one plain step."""
    step = _CHILD_STEP(xpath.strip())
    if not step:
        return None
    return f"{{{'*' if step['namespace'] is None else step['namespace']}}}{step['plain'] or step['name']}"


def climb_of(xpath: str) -> int | None:
    """How many levels a path goes up, or 0 if it starts at the document, where the rest of it only names elements."""
    found = _UP_AND_DOWN(_BY_NAME.sub("a", xpath.strip()))
    return found[1].count("..") if found else None


class Path:
    """Paths start at an element or, given None, at the document whose root element is `root`."""

    def __init__(self, text: str) -> None:
        if problem := xpath_problem(text):
            raise RunError("XPath", problem)
        self._text = text
        self._prefixes = prefixes_of(text)
        self._is_absolute = text.lstrip().startswith("/") and "|" not in text
        self._compiled: dict[tuple[Any, ...], etree.XPath] = {}

    def nodes(self, root: Element, start: Element | None) -> list[Any]:
        """Elements, and attributes and texts as lxml's strings that know their parent. Never the document itself."""
        return self._evaluated("{}", root, start)  # type: ignore[no-any-return]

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
        """Rules declare no prefixes, so one means what it does in the document."""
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


path_of = lru_cache(maxsize=4096)(Path)
