"""A heading as it was typed, in any letter case and with spaces, as the rule text that names its member."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from engine.facts.tabular.cells import loosely
from engine.formats.workbook.cells import DASHES, Side, guessed_type, one_line
from engine.language.checking import Checked
from engine.language.literals import word_text
from engine.language.parsing import parse_condition
from engine.language.printing import name_text
from engine.model.syntax import Unparsed
from engine.model.types import BOOL, STRING, FactMember, FactType, Type, without_null

_HEADING = re.compile(r"(if|then)(?:[\s:]+(.*))?", re.IGNORECASE | re.DOTALL).fullmatch
_LABEL = re.compile(r"[^\W\d]\w*(?:(?: ?[-/&] ?| )[^\W\d]\w*)*(?P<unit> \([^\W\d][\w /]*\))?").fullmatch


def split_heading(cell: str) -> tuple[Side, str] | None:
    """Its side, and what follows that word, which may be nothing."""
    found = _HEADING(cell.strip())
    return found and ("if" if found[1].lower() == "if" else "then", one_line(found[2] or ""))


class Headings:
    """A member that nothing declares keeps the spelling of the first heading that names it."""

    def __init__(self, checked: Checked) -> None:
        rules = checked.ruleset.rules
        self._used = {column.text for each in rules if each.table for column in each.table.columns}
        self._spellings = {loosely(each): each for each in sorted(self._used)}
        self._start: Mapping[str, FactMember] = (
            {name: FactMember(name, each) for name, each in checked.fact_types.items()}
            if checked.scope.has_working_memory
            else _members(checked.root)
        )

    def rule_text(self, typed: str, side: Side = "if", cells: Sequence[str] | None = None) -> str:
        """Given its column's cells, it raises ValueError for a heading that could be a name or a calculation."""
        if typed in self._used:
            return typed
        if found := self.member(typed):
            return found[0]
        is_name = "`" not in typed and isinstance(parse_condition(typed).nodes[0], Unparsed)
        is_name = is_name or (cells is not None and self._is_label(typed, side, cells))
        text = name_text(typed) if is_name else typed
        return self._spellings.setdefault(loosely(typed), text) if is_name or typed.isidentifier() else text

    def _is_label(self, typed: str, side: Side, cells: Sequence[str]) -> bool:
        """Ship-to and Weight (kg) parse as expressions, of members that nobody has."""
        label, words = _LABEL(typed), set(re.findall(r"\w+", typed))
        if (
            not label
            or typed.isidentifier()
            or words - {"and", "or", "not", "mod"} <= {*self._start, *self._spellings.values()}
        ):
            return False
        kind = guessed_type(((side, each) for each in cells), {})
        if side == "then" or label["unit"] or kind is STRING:
            return True
        if kind is not BOOL and re.search(r"\w[-/]\w", typed):
            spaced = re.sub("[-/]", r" \g<0> ", typed)
            raise ValueError(f"This heading could be a name or a calculation. Write {name_text(typed)} or {spaced}.")
        return kind is BOOL and bool(re.search(r"\w[-/]\w", typed))

    def member(self, typed: str) -> tuple[str, Type] | None:
        """The rule text and the type of the member that a heading names."""
        found = self._found(typed)
        return found and (found[0], found[1].type)

    def choices(self, typed: str) -> frozenset[str]:
        """The texts that a schema lists for the member that a heading names. A blank cell is never one of them."""
        return frozenset(found[1].choices if (found := self._found(typed)) else ()) - {"", "null", *DASHES}

    def _found(self, typed: str) -> tuple[str, FactMember] | None:
        members, path = self._start, list[str]()
        for word in typed.replace("`", "").split("."):
            alike = [word] if word in members else [each for each in members if loosely(each) == loosely(word)]
            if len(alike) != 1:
                return self._read_from(typed)
            path.append((word_text if path else name_text)(alike[0]))
            members = _members((member := members[alike[0]]).type)
        return ".".join(path), member

    def _read_from(self, typed: str) -> tuple[str, FactMember] | None:
        """The member whose facts come from a column with this heading."""
        found = [each for each in self._start.values() if each.source and loosely(each.source) == loosely(typed)]
        return (name_text(found[0].name), found[0]) if len(found) == 1 else None


def _members(type_: Type) -> Mapping[str, FactMember]:
    fact = without_null(type_)
    return fact.members if isinstance(fact, FactType) else {}
