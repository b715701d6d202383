"""Tells whether two rulesets mean the same. Layout, comments, descriptions and rules that are off do not count."""

from __future__ import annotations

from functools import cache, lru_cache
from hashlib import sha256

from engine.language.canonical import FieldNames, canonical_form
from engine.language.checking.rulesets import Checked
from engine.language.syntax.cells import CellTest, parse_result, parse_test
from engine.language.syntax.printer import Printer, slots_text, type_text
from engine.model.documents import EnumDeclaration, FactDeclaration, Item, MemberDeclaration, Rule, RuleSet
from engine.model.syntax import Expression
from engine.model.tables import Column, DecisionTable

_ORDER = "the order of the rules"
_SETTINGS = "the arithmetic or the time zone"  # the first traces do not state these
# Traces store the digests, so how these fields count, or do not, is fixed. Any other counts by its canonical form.
_FIXED: FieldNames = {
    Item: "name",
    Rule: "condition then otherwise priority active once slots",
    DecisionTable: "rows hit",
    Column: "part text",
    RuleSet: "rules conditions unread mode this limit ties_newest retriever "
    "terms value_sets uses arithmetic timezone shared",
    FactDeclaration: "base clr is_external document selector table instances selectivity",
    MemberDeclaration: "path type default binding source side_effects spaces when_empty form",
    EnumDeclaration: "values clr",
}


@lru_cache(maxsize=4)
def fingerprint(checked: Checked) -> dict[str, str]:
    """A digest of each part, under words that name the part in a message."""
    ruleset = checked.ruleset
    printer = Printer(ruleset)
    parts: dict[str, object] = {rule_key(each.rule.name): _rule(printer, checked, each.rule) for each in checked.agenda}
    for fact in ruleset.facts:
        members = [(m.path, type_text(m.type), m.default or "", m.source) for m in fact.members if m.type]
        if members or fact.selector:
            parts[f"the fact {fact.name}"] = fact.base, fact.document, fact.selector, sorted(members)
    parts |= {f"the enum {each.name}": each.values for each in ruleset.enums}
    parts["the mode"] = ruleset.mode, ruleset.ties_newest
    parts[_SETTINGS] = ruleset.arithmetic, ruleset.timezone
    parts |= {f"the setting {' '.join(map(str, path))}": value for path, value in canonical_form(ruleset, _FIXED)}
    parts[_ORDER] = [each.rule.name for each in checked.agenda]
    return {words: sha256(ascii(part).encode()).hexdigest()[:16] for words, part in parts.items()}


def rule_key(name: str) -> str:
    return f"the rule “{name}”"


def first_difference(old: dict[str, str], new: dict[str, str]) -> str | None:
    for words in sorted(new | old, key=_ORDER.__eq__):  # a rule that is new or gone changes the order too
        if old.get(words) != new.get(words) and (words in old or words != _SETTINGS):
            return f"{words} {'is new' if words not in old else 'has changed' if words in new else 'is gone or off'}"
    return None


def _rule(printer: Printer, checked: Checked, rule: Rule) -> object:
    """With its terms both as named and as written out, wherever they are defined."""
    forms = [rule] if (expanded := checked.scope.terms.expanded(rule)) is rule else [rule, expanded]
    clauses = [[*map(printer.node, each.nodes)] for form in forms for each in form.clauses.values()]
    terms, slots = checked.scope.terms, [each.name for each in rule.slots]

    def written_out(node: Expression) -> str:
        return printer.node(terms.expression(node, slots))

    @cache
    def cell(part: str, text: str) -> object:
        parsed = parse_test(text) if part == "if" else parse_result(text)
        return parsed.mapped(written_out) if isinstance(parsed, CellTest) else parsed and written_out(parsed)

    table = rule.table and [
        (rule.table.hit, column.part, cell("then", column.text), [cell(column.part, each) for each in cells])
        for column, cells in zip(rule.table.columns, rule.table.cells_by_column, strict=True)
    ]
    return rule.priority, rule.once, slots_text(rule.slots), clauses, table, *canonical_form(rule, _FIXED)
