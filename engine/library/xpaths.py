"""XPath 1.0 as rules write it: a name without a prefix matches in any namespace."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

XSI = "http://www.w3.org/2001/XMLSchema-instance"
NAME = r"[^\W\d][\w.\-\u00b7\u0300-\u036f]*"

_TOKEN = re.compile(rf"""\s*("[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|{NAME}(?::(?:{NAME}|\*))?|\.\.|::|//|[!<>]=|\S)""")
_IS_NAME = re.compile(rf"{NAME}|\*").match
_NODE_TYPES = frozenset({"comment", "node", "processing-instruction", "text"})
_FUNCTIONS = frozenset(
    {
        *("last", "position", "count", "id", "local-name", "namespace-uri", "name", "string", "concat"),
        *("starts-with", "contains", "substring-before", "substring-after", "substring", "string-length"),
        *("normalize-space", "translate", "boolean", "not", "true", "false", "lang"),
        *("number", "sum", "floor", "ceiling", "round"),
    }
)
_BEFORE_OPERAND = frozenset({"@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!=", "<", "<=", ">", ">="})
_GIVES_VALUE = "works out a value, but it must find nodes. Do the sum in a rule"
_NAME_TEST = re.compile(
    rf"""\*\[\s*local-name\(\)\s*=\s*(["'])({NAME})\1(?:\s+and\s+namespace-uri\(\)\s*=\s*(?:'[^']*'|"[^"]*"))?\s*\]"""
)
_WITHIN_PATH = ("/", "//", "@", "::")


class XPathToken(NamedTuple):
    """A word or sign of an XPath, and what it is there."""

    text: str
    role: Literal["element", "attribute", "axis", "node type", "function", "operator", "other"]
    depth: int  # how many square brackets are open


def tokens_of(xpath: str) -> Iterator[XPathToken]:
    """The tokens of an XPath. What a word is depends on its neighbours: in `div div div`, the second divides."""
    texts: list[str] = ["", "(", *_TOKEN.findall(xpath), ""]
    depth, expects_operand = 0, True
    for earlier, previous, text, following in zip(texts, texts[1:], texts[2:], texts[3:], strict=False):
        depth += (text == "[") - (text == "]")
        token = XPathToken(text, "other", depth)
        if not _IS_NAME(text):
            expects_operand = text in _BEFORE_OPERAND
        elif not expects_operand:
            token, expects_operand = token._replace(role="operator"), True
        else:
            expects_operand = False
            if following == "(":
                token = token._replace(role="node type" if text in _NODE_TYPES else "function")
            elif following == "::":
                token = token._replace(role="axis")
            elif previous == "@" or (earlier, previous) == ("attribute", "::"):
                token = token._replace(role="attribute")
            else:
                token = token._replace(role="element")
        yield token


def prefixes_of(xpath: str) -> list[str]:
    """The prefixes that a document must declare."""
    names = (each.text for each in tokens_of(xpath) if each.role in ("element", "attribute"))
    return sorted({name.partition(":")[0] for name in names if ":" in name} - {"xml"})


def standard_xpath(xpath: str, from_document: bool = False) -> str:
    """The same path for lxml, which minds namespaces, and starts at the root element even when given a document."""
    pieces = []
    previous = ""
    for text, role, depth in tokens_of(xpath):
        starts_step = role in ("element", "axis", "node type") or text in ("@", ".", "..")
        if from_document and starts_step and not depth and previous not in _WITHIN_PATH:
            pieces.append("/")
        if text == "*" or ":" in text or role not in ("element", "attribute"):
            pieces.append(f" {text} " if role == "operator" or text == "-" else text)
        elif role == "element":
            pieces.append(f"*[local-name()='{text}']")
        else:
            # An attribute in no namespace is preferred, and `type` never means xsi:type.
            is_meant = f"not(namespace-uri()) or not(../@{text}) and namespace-uri()!='{XSI}'"
            pieces.append(f"*[local-name()='{text}' and ({is_meant})]")
        previous = text
    return "".join(pieces)


def readable_xpath(xpath: str) -> str:
    """A path for people to read: each step that only tests a name and a namespace becomes the name."""
    return _NAME_TEST.sub(r"\2", xpath)


def name_test_noise(text: str) -> list[tuple[int, int]]:
    """The spans that `readable_xpath` leaves out."""
    return [span for e in _NAME_TEST.finditer(text) for span in ((e.start(), e.start(2)), (e.end(2), e.end()))]


def xpath_problem(text: str, may_give_value: bool = False) -> str | None:
    """Why this cannot serve as a selector or a field. It must find nodes, unless it `may_give_value`."""
    cause = None if may_give_value and gives_value(text) else _cause(text)
    return cause and f'The XPath "{text}" {cause}.'


def gives_value(xpath: str) -> bool:
    """Whether it works out a number, a text or a truth, as `count(Line)` does."""
    return _cause(xpath) == _GIVES_VALUE


@lru_cache(maxsize=4096)
def _cause(text: str) -> str | None:
    from lxml import etree

    tokens = list(tokens_of(text))
    texts = [each.text for each in tokens]
    if not tokens:
        return "is empty. Write a path such as /Order/Line"
    if "'" in texts or '"' in texts:
        return "has a quote that is not closed"
    for opening, closing in ("[]", "()"):
        if texts.count(opening) != texts.count(closing):
            return f"has {texts.count(opening)} {opening} but {texts.count(closing)} {closing}"
    if "$" in texts:
        return "uses a variable, and rules give it none"
    if unknown := next((each.text for each in tokens if each.role == "function" and each.text not in _FUNCTIONS), None):
        return f"calls {unknown}(), which XPath 1.0 does not have"
    namespaces = dict.fromkeys(prefixes_of(text), "urn:any")
    try:
        etree.XPath(text)
        found = etree.XPath(standard_xpath(text), namespaces=namespaces)(etree.Element("any"))
    except (etree.XPathError, ValueError):
        return "is malformed. Write a path such as /Order/Line, Price, @id or Line[@kind='gift']"
    # XPath would do its arithmetic in floating point.
    return None if isinstance(found, list) else _GIVES_VALUE


def steps_of(xpath: str) -> list[str]:
    """The steps between the slashes of a path. One that joins several paths, or calls a function, has none."""
    steps = [""]
    for text, role, depth in tokens_of(xpath):
        if not depth and (text == "|" or role == "function" or (text == "(" and not steps[-1])):
            return []
        if not depth and text in ("/", "//"):
            steps.append("")
        else:
            steps[-1] += f" {text} " if role == "operator" else text
    return [each for each in steps if each]
