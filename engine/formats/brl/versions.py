"""Makes the next version of a policy, and tells what in a written one is not confirmed."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from engine.formats.brl.elements import INFERRED, SHOWN, named
from engine.formats.brl.reading import PolicyReader
from engine.formats.markup.tree import parse_xml
from engine.model.documents import VERSION_NUMBER, Document, RuleSet
from engine.model.source import decode


def _number(version: str) -> tuple[int, int]:
    found = VERSION_NUMBER.fullmatch(version)
    major, minor = found.groups("0") if found else ("1", "0")
    return int(major), int(minor)


def _highest(document: Document, ruleset: RuleSet) -> tuple[int, int]:
    return max(_number(each.version) for each in document.rulesets if each.name == ruleset.name)


def next_version(document: Document, ruleset: RuleSet) -> str:
    major, minor = _highest(document, ruleset)
    return f"{major}.{minor + 1}"


def version_fault(document: Document, ruleset: RuleSet, version: str) -> str:
    """Why this cannot be the ruleset's new version, or nothing."""
    if not VERSION_NUMBER.fullmatch(version):
        return f"A version is two numbers, such as {next_version(document, ruleset)}."
    if _number(version) <= _highest(document, ruleset):
        return f"BizTalk runs the highest version, so choose {next_version(document, ruleset)} or above."
    return ""


def as_new_version(ruleset: RuleSet, version: str, author: str) -> RuleSet:
    """The ruleset under that number, signed by the author and dated now."""
    now = datetime.now().astimezone().isoformat(timespec="microseconds")
    details = dict(ruleset.details) | {"modifiedby": author, "date": now}
    return replace(ruleset, version="{}.{}".format(*_number(version)), details=tuple(details.items()))


def inferred_notice(data: bytes, source: Document) -> str:
    """Names the inferred spellings in a written file, other than those that the source's own file showed."""
    text = decode(data, source.file).text
    if not any(f'"{name}"' in text or f"<{name}" in text for name in INFERRED):
        return ""
    written = (PolicyReader(each, lambda _: 1).ruleset() for each in named(parse_xml(text), "ruleset"))
    new = {name for each in written for name, _ in each.details}
    new -= {name for each in source.rulesets for name, _ in each.details}
    if not (words := dict.fromkeys(word for name, word in INFERRED.items() if SHOWN + name in new)):
        return ""
    return (
        f"How BRL spells {', '.join(words)} is inferred, and not confirmed by any file from Microsoft's tools. "
        "Import the policy there and test it before you deploy it."
    )
