"""The checks that both of Microsoft's formats make before a document is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from engine.background import paced
from engine.formats.markup.editing import ElementOrigin
from engine.language.bindings import OVERLOADS, argument_counts, shown_by_import
from engine.model import syntax
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet, UnreadItem
from engine.model.errors import Diagnostic, Part, Place
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.types import INT, INTEGER_RANGES, Function, Schema
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

# These keep us from running a rule, but not Microsoft's engine, which has the .NET types.
_ONLY_BLOCK_RUNNING = ("opaque", "type-needed", "host-needed")
_ABOUT_TYPES = ("type", "call", "ambiguous", "unknown-member", "read-only")

Named = RuleSet | Rule | NamedCondition
LazyChecker: TypeAlias = "Callable[[RuleSet], Checked]"


def lazy_checker(schema: Schema | None, file: str) -> LazyChecker:
    """A function that checks a ruleset when it is first asked to, since most saves need no types."""
    checks: dict[int, Checked] = {}

    def checked(ruleset: RuleSet) -> Checked:
        from engine.language.checking.rulesets import check

        if id(ruleset) not in checks:
            checks[id(ruleset)] = check(ruleset, schema, file)
        return checks[id(ruleset)]

    return checked


def item_error(message: str, file: str, item: Named, part: Part | None = None) -> Diagnostic:
    """An error of export at an item, or at one of its clauses."""
    rule = None if isinstance(item, RuleSet) else item.name
    return Diagnostic("export", message, Place(file, item.line, rule=rule, part=part))


def unread_errors(items: Iterable[UnreadItem], file: str) -> Iterator[Diagnostic]:
    return (Diagnostic("unread", each.message, Place(file, each.line)) for each in items)


def storage_errors(document: Document) -> Iterator[Diagnostic]:
    """What the file has no room for, even as a draft."""
    for ruleset in document.rulesets:
        items: list[Named] = [ruleset, *ruleset.conditions, *ruleset.rules]
        for item in items:
            description = "" if isinstance(item, NamedCondition) else item.description
            if found := FORBIDDEN_IN_XML.search(item.name + description):
                message = f"The name or description holds {found[0]!a}, a character that XML cannot. Remove it."
                yield item_error(message, document.file, item)
            if isinstance(item, Rule) and item.priority not in INTEGER_RANGES[INT]:
                yield item_error("The priority does not fit in 32 bits. Use a smaller one.", document.file, item)


def name_errors(items: Sequence[Named], kind: str, file: str) -> Iterator[Diagnostic]:
    """The items that have no name, or that of an earlier one."""
    seen = set()
    for item in items:
        if not item.name:
            yield item_error(f"A {kind} has no name. Give it one.", file, item)
        elif item.name in seen:
            yield item_error(f'Two {kind}s are named "{item.name}". Rename one of them.', file, item)
        seen.add(item.name)


def clause_errors(ruleset: RuleSet, checked: LazyChecker, is_guesswork: bool) -> Iterator[Diagnostic]:
    """Errors in typed clauses. Where types are only worked out from imported rules, a wrong guess is let pass."""
    groups: dict[str, Sequence[Rule | NamedCondition]] = {"rule": ruleset.rules, "condition": ruleset.conditions}
    typed: dict[object, Clause] = {
        ((kind, index), part): clause
        for kind, items in groups.items()
        for index, item in enumerate(items)
        for part, clause in item.clauses.items()
        if clause.text is not None
    }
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


def clauses_of(ruleset: RuleSet) -> Iterator[tuple[Rule | NamedCondition, Part, Clause]]:
    items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
    return ((item, part, clause) for item in paced(items) for part, clause in item.clauses.items() if clause.nodes)


def call_errors(checked: Checked, file: str) -> Iterator[Diagnostic]:
    """Typed calls of a method that we know only from the rules, with another number of arguments than elsewhere."""
    from engine.language.queries import every_node
    from engine.language.typed import Invoke, Unbound

    ruleset, methods, counts = checked.ruleset, {}, defaultdict(set)
    for node in every_node(checked.all_nodes):
        match node:
            case Invoke(callee=Function(call=Unbound(name=name)), source=syntax.Call() as call, target=target):
                methods[id(call)] = method = target and target.type, name
                counts[method].add(len(call.arguments))
    if not methods:
        return
    read = clauses_of(ElementOrigin.as_read(ruleset) or RuleSet(""))
    in_file = argument_counts(syntax.walk(*(node for _, _, clause in read for node in clause.nodes)))
    overloaded = shown_by_import(ruleset, OVERLOADS)
    for item, part, clause in clauses_of(ruleset):
        for each in syntax.walk(*clause.nodes) if clause.text is not None else ():
            if isinstance(each, syntax.Call) and id(each) in methods and each.name not in overloaded:
                count, known = len(each.arguments), in_file.get(each.name, set())
                if count not in known and (others := known or counts[methods[id(each)]] - {count}):
                    message = (
                        f"{each.name} is given {counted(count, 'value')} here, and {max(others)} elsewhere. Mend the "
                        f'call. If .NET has both, give the ruleset the line: detail "{OVERLOADS}" "{each.name}"'
                    )
                    yield item_error(message, file, item, part)
