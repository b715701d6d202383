"""The rows of the fact types and their members."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from composer.widgets.rows import Cell, Row
from composer.wording import type_words
from engine.language.checking import Checked
from engine.language.declaring import declaration_of
from engine.language.retyping import leaf_types
from engine.model import types
from engine.model.types import FactMember, FactType, Primitive

MemberPath = tuple[str, ...]  # from the root fact, or in inference mode from a fact type's name

WORKED_OUT = "≈"
_MOST_OPENED = 12


@dataclass(frozen=True, slots=True)
class Entry:
    path: MemberPath
    can_choose_type: bool = False


class MemberRows:
    def __init__(self, checked: Checked, has_schema: bool) -> None:
        self._checked, self._has_schema = checked, has_schema
        self._is_inference = checked.scope.has_working_memory
        self.needed = [each.member for each in checked.diagnostics if each.code == "type-needed" and each.member]

    @property
    def has_worked_out_types(self) -> bool:
        facts = self._checked.fact_types.values() if self._is_inference else [self._checked.root]
        return any(member.is_inferred for fact in facts for member in fact.members.values())

    def top(self) -> list[Row]:
        if self._is_inference:
            return [self._fact_row(each) for each in self._checked.fact_types.values()]
        return self._member_rows(self._checked.root, ())

    def _fact_row(self, fact: FactType) -> Row:
        declared = declaration_of(self._checked, fact)
        kind = "XML" if fact.document else "rows" if fact.table else f"is a {fact.base}" if fact.base else ""
        details = {
            "Document": fact.document,
            "Selector": fact.selector,
            "Table": fact.table,
            ".NET type": fact.clr,
            "Instances": declared.instances,
            "Selectivity": declared.selectivity,
        }
        stated = (f"{name}: {value}" for name, value in details.items() if value not in (None, ""))
        return Row(
            (Cell(fact.name, is_bold=True, note=f"{kind}  ⋯".strip()),),
            key=fact.name,
            subject=Entry((fact.name,)),
            tip="\n".join((fact.name, *stated)),
            children=partial(self._own_rows, fact) if fact.members or fact.methods else None,
            starts_open=len(self._checked.fact_types) <= _MOST_OPENED,
        )

    def _own_rows(self, fact: FactType) -> list[Row]:
        methods = [
            Row((Cell(f"{name}()", note=self._noted((fact.name, name), "method")),), (name,), Entry((fact.name, name)))
            for name in fact.methods
        ]
        return self._member_rows(fact, (fact.name,)) + methods

    def _member_rows(self, owner: FactType, path: MemberPath) -> list[Row]:
        return [self._member_row(member, (*path, name)) for name, member in owner.members.items()]

    def _member_row(self, member: FactMember, path: MemberPath) -> Row:
        inner = next((each for each in leaf_types(member.type) if isinstance(each, FactType) and each.members), None)
        is_nameless = isinstance(member.type, FactType) and member.is_inferred and member.type.name == member.name
        words = "fact" if is_nameless else type_words(member.type)
        words = self._noted(path, f"{WORKED_OUT} {words}" if member.is_inferred else words)
        note, tone = ("which type?", "warning") if path in self.needed else (words, "muted")
        # A schema describes the facts that will really come, so a choice made here could not override it.
        is_ours = member.is_inferred or member.type is types.UNKNOWN or not self._has_schema
        origin = ", worked out from the rules" if member.is_inferred else member.source and f", from {member.source}"
        return Row(
            (Cell(member.name, note=note, note_tone=tone),),
            key=member.name,
            subject=Entry(path, is_ours and isinstance(member.type, Primitive)),
            tip=f"{'.'.join(path)}: {member.type}{origin}",
            children=partial(self._member_rows, inner, path) if inner else None,
            starts_open=len(path) == 1,
        )

    def _noted(self, path: MemberPath, words: str) -> str:
        """Adds how the member is read, where that is unusual for its kind of fact."""
        if not self._is_inference or len(path) != 2:
            return words
        fact = self._checked.fact_types[path[0]]
        is_kept = self._checked.scope.is_cached(fact, path[1])
        return words if is_kept == bool(fact.selector or fact.table) else f"{words}, {'kept' if is_kept else 'afresh'}"
