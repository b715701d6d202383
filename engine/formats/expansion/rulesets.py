"""A ruleset with its terms written out, and its tables as rules."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from engine.background import paced
from engine.formats.brl.terms import TermLinker
from engine.formats.expansion.tables import RowWriter, as_typed
from engine.formats.markup.export_checks import TYPE_NEEDED
from engine.formats.markup.writing import ExportError
from engine.language.checking.rulesets import Checked
from engine.language.desugaring import Owner, without_terms
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer
from engine.model import syntax
from engine.model.documents import Clause, ItemKey, Rule, RuleSet
from engine.model.errors import Diagnostic, Place

_NOT_RUNNABLE_HERE = (TYPE_NEEDED, "host-needed")  # Microsoft's engines have the .NET types
_DRAFT = "a table that plain rules cannot express"


@dataclass(slots=True)
class Expansion:
    """A ruleset as plain rules, with the faults that were found on the way.

    `written` has what each changed item became. One with a fault became a draft, which Microsoft's engines skip.
    """

    ruleset: RuleSet
    written: dict[ItemKey, list[Any]] = field(default_factory=dict)
    faults: list[Diagnostic] = field(default_factory=list)


def expanded(checked: Checked, most_rows: int | None = None) -> Expansion:
    """Writes a ruleset's terms and tables out. `most_rows` takes a sample of rows, which is enough to find faults."""
    return _Expander(checked, most_rows).expansion()


class _Expander:
    def __init__(self, checked: Checked, most_rows: int | None) -> None:
        self._checked, self._most_rows = checked, most_rows
        self._printer = Printer(checked.ruleset)
        self._result = Expansion(checked.ruleset)
        self._errors: dict[object, list[Diagnostic]] = {}
        for each in checked.errors:
            if each.code not in _NOT_RUNNABLE_HERE:
                self._errors.setdefault(each.item, []).append(each)

    def expansion(self) -> Expansion:
        ruleset, result = self._checked.ruleset, self._result
        conditions = [self._without_terms(("condition", at), each) for at, each in enumerate(ruleset.conditions)]
        rules: list[Rule] = []
        linker = TermLinker(ruleset) if ruleset.mode == "inference" and ruleset.shared else None
        for at, each in enumerate(paced(ruleset.rules)):
            written = self._rows(at, each) if each.table else [self._without_terms(("rule", at), each)]
            rules += linker.linked(each, written) if linker else written
        result.ruleset = replace(ruleset, rules=tuple(rules), conditions=tuple(conditions))
        return result

    def _without_terms(self, key: ItemKey, item: Owner) -> Owner:
        plain = without_terms(self._checked, item)
        if plain is item:
            return item
        self._result.faults += [each for each in self._errors.get(key, ()) if each.code != "opaque"]
        changes: dict[str, Any] = {}
        for name in ("condition", "then", "otherwise") if isinstance(item, Rule) else ("condition",):
            if (clause := getattr(plain, name)) is not (typed := getattr(item, name)):
                fault = next((each for each in syntax.walk(*clause.nodes) if isinstance(each, syntax.Unparsed)), None)
                changes[name] = (
                    Clause((fault,), self._printer.text(typed)) if fault else as_typed(clause, self._printer)
                )
        self._result.written[key] = [plain := replace(item, **changes)]
        return plain

    def _rows(self, index: int, rule: Rule) -> list[Rule]:
        key: ItemKey = ("rule", index)
        faults, rows = self._errors.get(key, []), []
        try:
            rows = [] if faults else RowWriter(self._checked, index).rules(self._most_rows)
        except ExportError as fault:
            message = f"This table cannot become plain rules. {fault}"
            place = Place(self._checked.places.file, rule.line, rule=rule.name)
            faults = [Diagnostic("export", message, place, item=key)]
        self._result.faults += faults
        if not rows:  # the table keeps a place in the file
            condition = Clause((syntax.Unparsed(faults[0].message),), _DRAFT) if faults else parse_condition("false")
            rows = [replace(rule, condition=condition, table=None, slots=(), origin=None)]
        self._result.written[key] = rows
        return rows
