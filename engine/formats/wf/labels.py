"""The labels of the notes that a `.rules` file holds beside its rules."""

from __future__ import annotations

import zlib

from engine.language.canonical import canonical_trees
from engine.model.syntax import Action

RULE_LINES = "rule lines"  # a rule's slots and details
DRAFT = "draft"  # text that has no XML, beside an empty element that WF refuses to run


def wording_label(nodes: tuple[Action, ...]) -> str:
    """Labels the author's text for the XML that reads as these nodes. If that changes, the text is out of date."""
    return f"text {zlib.crc32(canonical_trees(*nodes).encode()):08x}"
