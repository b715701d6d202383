"""What the format that a ruleset is meant for cannot say."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from composer.document.edits import item_at
from composer.document.storage import StoredFile
from engine.formats.registry import TARGETS, ExportTarget, format_by_path
from engine.formats.saving import has_terms_or_tables
from engine.model.documents import ItemKey, Rule, RuleSet
from engine.model.errors import Diagnostic, Place

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

_SAMPLED_ROWS = 100


def target_of(ruleset: RuleSet, file: StoredFile | None) -> str:
    """The format that the ruleset names, or else the one in which it is saved."""
    saved_as = format_by_path(file.path) if file else None
    return ruleset.target or (saved_as.target.name if saved_as and saved_as.target else "")


def export_warnings(checked: Checked, target: str) -> list[Diagnostic]:
    """Warnings of what stops an export, but not a run. Whatever the checker has already said is left out."""
    ruleset, format_ = checked.ruleset, TARGETS.get(target)
    if format_ is None or format_.target is None:
        return []
    keys: dict[str | None, ItemKey] = {each.name: ("condition", at) for at, each in enumerate(ruleset.conditions)}
    keys |= {each.name: ("rule", at) for at, each in enumerate(ruleset.rules)}
    faulty = {(each.item, each.place.part) for each in checked.errors if each.item}
    said = {each.message for each in checked.diagnostics}
    if not format_.holds_tables and has_terms_or_tables(ruleset):
        errors: Iterable[Diagnostic] = _errors_written_out(checked, format_.target, keys)
    else:
        errors = format_.target.errors(checked)
    placed = (replace(each, item=each.item or keys.get(each.place.rule)) for each in errors)
    return [
        replace(
            each,
            code="export",
            message=f"Cannot be exported as {format_.nickname or format_.ending}: {each.message}",
            severity="warning",
        )
        for each in placed
        if each.message not in said and (each.item, each.place.part) not in faulty
    ]


def _errors_written_out(
    checked: Checked, target: ExportTarget, keys: dict[str | None, ItemKey]
) -> Iterator[Diagnostic]:
    """What is said of a rule that was written for a table, or without its terms, is said of the original, once."""
    from engine.formats.expansion.documents import expanded, without_wording
    from engine.language.checking.rulesets import check

    expansion = expanded(checked, most_rows=_SAMPLED_ROWS)
    yield from expansion.faults
    sources = {each.name: key for key, written in expansion.written.items() for each in written}
    faulty, said = {each.item for each in expansion.faults}, set()
    plain = check(without_wording(expansion.ruleset), checked.scope.given_schema) if sources else checked
    for fault in target.errors(plain):
        key = sources.get(fault.place.rule or "")
        if key is None:
            yield replace(fault, item=keys.get(fault.place.rule))
        elif key not in faulty and (key, fault.message) not in said:
            said.add((key, fault.message))
            item = item_at(checked.ruleset, key)
            part = None if isinstance(item, Rule) and item.table else fault.place.part
            yield replace(fault, item=key, span=None, place=Place(line=item.line, rule=item.name, part=part))
