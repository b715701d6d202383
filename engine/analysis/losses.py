"""What would be lost if one document took the place of another."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from engine.analysis.comparison import Change, compare
from engine.formats.files import ruleset_text
from engine.formats.ruleset.blocks import Line
from engine.formats.ruleset.reading import RulesetFile
from engine.model.documents import Document
from engine.model.words import shortened

_XML_COMMENT = re.compile(r"<!--(?!rule-composer )(.*?)-->", re.DOTALL)
_SHOWN = 200  # characters of a comment


def losses(old: Document, new: Document) -> list[str]:
    """A line for each thing that `old` says and `new` does not, or says otherwise. Whole items come first."""
    changes = sorted((each for each in compare(old, new) if not _is_gain(each)), key=lambda each: bool(each.part))
    comments = [*lost_comments(old, lambda: new), *(_xml_comments(old) - _xml_comments(new))]
    return [*map(str, changes), *(f"Comment “{shortened(each, _SHOWN)}” removed" for each in comments)]


def gains(old: Document, new: Document) -> list[str]:
    """Likewise for what only `new` says, and can be read."""
    changes = (each for each in compare(old, new) if _is_gain(each) and each.item != "unread text")
    return [*map(str, changes), *lost_comments(new, lambda: old)]


def _is_gain(change: Change) -> bool:
    return change.kind == "added" or (change.kind == "changed" and not change.old)


def lost_comments(old: Document, new: Callable[[], Document]) -> list[str]:
    """`new` is only asked for if there are comments to lose."""
    before = comments_of(ruleset_text(old))
    return [*(before - comments_of(ruleset_text(new())))] if before else []


def comments_of(text: str) -> Counter[str]:
    """The `#` comments of `.ruleset` text."""
    return Counter(filter(None, (Line(0, each, "").comment.strip() for each in text.splitlines() if "#" in each)))


def _xml_comments(document: Document) -> Counter[str]:
    origin = document.origin
    is_xml = origin and not isinstance(origin, RulesetFile) and origin.source.text.lstrip().startswith("<")
    return Counter(" ".join(each.split()) for each in _XML_COMMENT.findall(origin.source.text if is_xml else ""))
