"""The checks that both of Microsoft's formats make before a document is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engine.background import paced
from engine.formats.markup.editing import ElementOrigin
from engine.language.bindings import OVERLOADS, argument_counts, shown_by_import
from engine.model import syntax
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet, UnreadItem, clause_nodes
from engine.model.errors import Diagnostic, Part, Place
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.types import INT, INTEGER_RANGES, Function, Schema
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

TYPE_NEEDED = "type-needed"
# These keep us from running a rule, but not Microsoft's engine, which has the .NET types.
_ONLY_BLOCK_RUNNING = ("opaque", TYPE_NEEDED, "host-needed")
_ABOUT_TYPES = ("type", "call", "ambiguous", "unknown-member", "read-only")

Named = RuleSet | Rule | NamedCondition


@dataclass(frozen=True, slots=True)
class XmlExport:
    """One export or save in either format: what it was given, and the checks that it makes in both."""

    file: str
    schema: Schema | None
    is_save: bool = False  # it accepts rules that have errors, and keeps their text as it was typed
    checks: dict[int, Checked] = field(default_factory=dict)  # by the id of the ruleset

    @classmethod
    def of_checked(cls, checked: Checked) -> XmlExport:
        return cls("", checked.scope.given_schema, checks={id(checked.ruleset): checked})

    def checked(self, ruleset: RuleSet) -> Checked:
        """Checks a ruleset when it is first asked to, since most saves need no types."""
        from engine.language.checking.rulesets import check

        if id(ruleset) not in self.checks:
            self.checks[id(ruleset)] = check(ruleset, self.schema, self.file)
        return self.checks[id(ruleset)]

    def knows_classes(self, ruleset: RuleSet) -> bool:
        """Whether an assembly gives the types, so that clauses that came as XML can be judged too."""
        root = self.schema and self.schema.root
        return bool(root and root.assembly) or any(each.assembly for each in ruleset.facts)

    def error(self, message: str, item: Named, part: Part | None = None) -> Diagnostic:
        """An error at an item, or at one of its clauses."""
        rule = None if isinstance(item, RuleSet) else item.name
        return Diagnostic("export", message, Place(self.file, item.line, rule=rule, part=part))

    def unread_errors(self, items: Iterable[UnreadItem]) -> Iterator[Diagnostic]:
        return (Diagnostic("unread", each.message, Place(self.file, each.line)) for each in items)

    def storage_errors(self, document: Document) -> Iterator[Diagnostic]:
        """What the file has no room for, even as a draft."""
        for ruleset in document.rulesets:
            items: list[Named] = [ruleset, *ruleset.conditions, *ruleset.rules]
            for item in items:
                description = "" if isinstance(item, NamedCondition) else item.description
                if found := FORBIDDEN_IN_XML.search(item.name + description):
                    message = f"The name or description holds {found[0]!a}, a character that XML cannot. Remove it."
                    yield self.error(message, item)
                if isinstance(item, Rule) and item.priority not in INTEGER_RANGES[INT]:
                    yield self.error("The priority does not fit in 32 bits. Use a smaller one.", item)

    def name_errors(self, items: Sequence[Named], kind: str) -> Iterator[Diagnostic]:
        """The items that have no name, or that of an earlier one."""
        seen = set()
        for item in items:
            if not item.name:
                yield self.error(f"A {kind} has no name. Give it one.", item)
            elif item.name in seen:
                yield self.error(f'Two {kind}s are named "{item.name}". Rename one of them.', item)
            seen.add(item.name)

    def clause_errors(self, ruleset: RuleSet, is_guesswork: bool) -> Iterator[Diagnostic]:
        """Errors in typed clauses. Where types are only worked out from imported rules, a wrong guess is let pass."""
        groups: dict[str, Sequence[Rule | NamedCondition]] = {"rule": ruleset.rules, "condition": ruleset.conditions}
        typed: dict[object, Clause] = {
            ((kind, index), part): clause
            for kind, items in groups.items()
            for index, item in enumerate(items)
            for part, clause in item.clauses.items()
            if clause.text is not None or self.knows_classes(ruleset)
        }
        unread = {each.message for each in ruleset.unread}
        for error in self.checked(ruleset).errors if typed else ():
            clause = typed.get((error.item, error.place.part))
            if clause is None:
                if error.item is None and error.message not in unread:
                    yield error
            elif error.code not in _ONLY_BLOCK_RUNNING:
                was_read_from_file = bool(clause.starts)
                if not (is_guesswork and was_read_from_file and error.code in _ABOUT_TYPES):
                    yield error

    def call_errors(self, ruleset: RuleSet) -> Iterator[Diagnostic]:
        """Typed calls of a method that we know only from the rules, with another number of arguments than elsewhere."""
        from engine.language.queries import every_node
        from engine.language.typed import Invoke, Unbound

        methods, counts = {}, defaultdict(set)
        for node in every_node(self.checked(ruleset).all_nodes):
            match node:
                case Invoke(
                    callee=Function(call=Unbound(name=name), is_declared=False),
                    source=syntax.Call() as call,
                    target=target,
                ):
                    methods[id(call)] = method = target and target.type, name
                    counts[method].add(len(call.arguments))
        if not methods:
            return
        read = ElementOrigin.as_read(ruleset) or RuleSet("")
        in_file = argument_counts(syntax.walk(*clause_nodes(*read.conditions, *read.rules)))
        overloaded = shown_by_import(ruleset, OVERLOADS)
        for item, part, clause in clauses_of(ruleset):
            for each in syntax.walk(*clause.nodes) if clause.text is not None else ():
                if isinstance(each, syntax.Call) and id(each) in methods and each.name not in overloaded:
                    count, known = len(each.arguments), in_file.get(each.name, set())
                    if count not in known and (others := known or counts[methods[id(each)]] - {count}):
                        cause = f"{each.name} is given {counted(count, 'value')} here, and {max(others)} elsewhere."
                        advice = f'If .NET has both, give the ruleset the line: detail "{OVERLOADS}" "{each.name}"'
                        yield self.error(f"{cause} Mend the call. {advice}", item, part)


def clauses_of(ruleset: RuleSet) -> Iterator[tuple[Rule | NamedCondition, Part, Clause]]:
    items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
    return ((item, part, clause) for item in paced(items) for part, clause in item.clauses.items() if clause.nodes)
