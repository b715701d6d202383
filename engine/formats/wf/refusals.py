"""What stops a document from being written as a `.rules` file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from engine.formats.wf.declarations import says_more_than_xml
from engine.formats.wf.expression_writing import Unsayable, check_sayable
from engine.formats.wf.xml_writing import FORBIDDEN
from engine.model.diagnostics import Diagnostic, Place
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet
from engine.model.types import INT, INTEGER_RANGES

if TYPE_CHECKING:
    from engine.language.checking import Checked

# These keep us from running a rule, but not WF, which has the .NET types.
_ONLY_BLOCK_RUNNING = ("opaque", "type-needed", "host-needed")
_ABOUT_TYPES = ("type", "call", "ambiguous", "unknown-member", "read-only")

Named = RuleSet | Rule | NamedCondition


def refusal(message: str, file: str, item: Named) -> Diagnostic:
    return Diagnostic("export", message, Place(file, item.line, rule=None if isinstance(item, RuleSet) else item.name))


def storage_faults(document: Document) -> Iterator[Diagnostic]:
    """What the file has no room for, even as a draft."""
    for ruleset in document.rulesets:
        items: list[Named] = [ruleset, *ruleset.conditions, *ruleset.rules]
        for item in items:
            description = "" if isinstance(item, NamedCondition) else item.description
            if found := FORBIDDEN.search(item.name + description):
                message = f"The name or description holds {found[0]!a}, a character that XML cannot. Remove it."
                yield refusal(message, document.file, item)
            if isinstance(item, Rule) and item.priority not in INTEGER_RANGES[INT]:
                yield refusal("The priority does not fit in 32 bits. Use a smaller one.", document.file, item)


def export_faults(
    document: Document, checked: Callable[[RuleSet], Checked], is_bare: bool, has_schema: bool
) -> list[Diagnostic]:
    """What WF would refuse. A lone `RuleSet` element needs no name. Clauses that came as XML are left to WF."""
    file, rulesets = document.file, document.rulesets
    faults = [] if is_bare else list(_name_faults(rulesets, "ruleset", file))
    faults += _name_faults([each for ruleset in rulesets for each in ruleset.conditions], "condition", file)
    for ruleset in rulesets:
        faults += _name_faults(ruleset.rules, "rule", file)
        faults += [Diagnostic("unread", each.message, Place(file, each.line)) for each in ruleset.unread]
        if ruleset.mode == "inference":
            message = f'Ruleset "{ruleset.name}" is in inference mode, which WF lacks. Choose another mode.'
            faults.append(refusal(message, file, ruleset))
        else:
            faults += list(_language_faults(ruleset, file)) or _clause_faults(ruleset, checked, has_schema)
    return faults


def _name_faults(items: Sequence[Named], kind: str, file: str) -> Iterator[Diagnostic]:
    seen = set()
    for item in items:
        if not item.name:
            yield refusal(f"A {kind} has no name. Give it one.", file, item)
        elif item.name in seen:
            yield refusal(f'Two {kind}s are named "{item.name}". Rename one of them.', file, item)
        seen.add(item.name)


def _language_faults(ruleset: RuleSet, file: str) -> Iterator[Diagnostic]:
    """Each use of what WF's language lacks. No correction of types would get these exported, so they come first."""
    items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
    for item in items:
        if isinstance(item, Rule) and item.slots:
            yield refusal("WF has no `for`. Remove that line, and use the members of the one root fact.", file, item)
        for part, clause in item.clauses.items():
            try:
                check_sayable(clause.nodes)
            except Unsayable as fault:
                yield Diagnostic("export", str(fault), Place(file, item.line, rule=item.name, part=part))


def _clause_faults(ruleset: RuleSet, checked: Callable[[RuleSet], Checked], has_schema: bool) -> Iterator[Diagnostic]:
    groups: dict[str, Sequence[Rule | NamedCondition]] = {"rule": ruleset.rules, "condition": ruleset.conditions}
    typed: dict[object, Clause] = {
        ((kind, index), part): clause
        for kind, items in groups.items()
        for index, item in enumerate(items)
        for part, clause in item.clauses.items()
        if clause.text is not None
    }
    # An imported ruleset has only the types that we work out, and a wrong guess must not keep it from going back.
    is_guesswork = ruleset.target == "rules" and not has_schema and not says_more_than_xml(ruleset)
    unread = {each.message for each in ruleset.unread}
    for error in checked(ruleset).errors if typed else ():
        clause = typed.get((error.item, error.place.part))
        if clause is None:
            if error.item is None and error.message not in unread:
                yield error
        elif error.code not in _ONLY_BLOCK_RUNNING:
            was_read_from_file = bool(clause.starts)
            if not (is_guesswork and was_read_from_file and error.code in _ABOUT_TYPES):
                yield error
