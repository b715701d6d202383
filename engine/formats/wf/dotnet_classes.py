"""What an export expects of the .NET classes: the questions left open, and the types that it was tested with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from engine.facts.declarations import written_type
from engine.facts.json_codec import json_text
from engine.formats.markup.export_checks import TYPE_NEEDED
from engine.formats.markup.writing import ExportError
from engine.formats.ruleset.writing import states_arithmetic
from engine.formats.wf.exact_expressions import ExactSpeller, is_unknown_call, stated_name, unsure_holder, unsure_member
from engine.formats.wf.expression_writing import CodeDomWriter
from engine.formats.wf.notes import is_imported
from engine.formats.wf.xaml import WfFileOrigin, WfOrigin, nodes_in_xml
from engine.language import bindings
from engine.language.checking.lints import guesses_in
from engine.language.checking.rulesets import Checked, check
from engine.language.declarations import declaration_of, member_line, with_fact, with_line
from engine.language.dependency_order import unset_notice
from engine.language.desugaring import ExplicitForm, field_in_assembly
from engine.language.queries import callee_name, every_node, find_all, unconverted
from engine.language.suggestions import is_near_miss
from engine.language.syntax.printer import name_text
from engine.language.type_traversal import leaf_types, reachable_facts, retyped
from engine.language.typed import (
    Conditional,
    Constant,
    DefinedFunction,
    Field,
    Invoke,
    Operation,
    Reference,
    Store,
    Typed,
    Wrapper,
)
from engine.library.clr_types import find_type
from engine.library.conversions import converts_implicitly
from engine.model import syntax, types
from engine.model.documents import Clause, EnumDeclaration, RuleSet
from engine.model.errors import Diagnostic, Part
from engine.model.types import EnumType, FactMember, FactType, Function, Schema, Type, without_null
from engine.model.words import listing

BINDING_NEEDED, NAME_NEEDED = "binding-needed", "name-needed"
# The codes of questions that the window can answer with a form. `member` is a path, or for a name the type's own.
ANSWERABLE = TYPE_NEEDED, BINDING_NEEDED, NAME_NEEDED


def with_answers(checked: Checked, answers: Mapping[Diagnostic, str]) -> RuleSet:
    """The ruleset with the answers declared. Each is a type of number, `field` or `property`, or a full .NET name."""
    for question, answer in answers.items():
        checked = check(_with_answer(checked, question, answer), checked.scope.given_schema)
    return checked.ruleset


def _with_answer(checked: Checked, question: Diagnostic, answer: str) -> RuleSet:
    ruleset, path = checked.ruleset, question.member
    if question.code == NAME_NEEDED:
        type_ = checked.scope.find(path[0])
        if isinstance(type_, FactType):
            return with_fact(checked, replace(declaration_of(checked, type_), clr=answer))
        assert isinstance(type_, EnumType)
        enums = {each.name: each for each in ruleset.enums}
        old = enums.get(type_.name) or EnumDeclaration(type_.name, tuple(type_.numbers.items()))
        return replace(ruleset, enums=tuple((enums | {old.name: replace(old, clr=answer)}).values()))
    line = member_line(checked, checked.root, path)
    if question.code == BINDING_NEEDED:
        return with_line(checked, checked.root, path, replace(line, binding=answer))  # type: ignore[arg-type]
    held: Type = checked.root
    for name in path:
        owner = leaf_types(held)[-1]
        held = owner.members[name].type if isinstance(owner, FactType) and name in owner.members else types.INT
    number = find_type(answer) or types.INT
    written = written_type(retyped(held, lambda each: number if each in types.NUMBERS else each), {})
    return with_line(checked, checked.root, path, replace(line, type=written))


class ClassQuestions:
    """Finds what WF must know of the .NET classes, and a ruleset does not say."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._plain = ExplicitForm(checked)
        self._writer = CodeDomWriter(WfFileOrigin())
        self._is_imported = is_imported(checked.ruleset)
        self._doubles = bindings.shown_by_import(checked.ruleset, bindings.DOUBLES)
        self._products = bindings.shown_by_import(checked.ruleset, bindings.PRODUCTS)
        self._lists_all_products = states_arithmetic(checked.ruleset)  # a conversion to format 1 listed none
        named = (each for each in checked.scope.named_types if each.name)
        self._without_full_name = {each.name for each in named if not stated_name(checked, each)}
        self._slips = {each.place.excerpt.rpartition(".")[2] for each in checked.diagnostics if each.code == "slip"}

    def about(self, clause: Clause, part: Part, is_new: bool) -> Iterator[Diagnostic]:
        """The questions about a clause without errors. `is_new` if WF has surely not been running its calculations."""
        try:
            nodes = [*map(ExactSpeller(self._checked).action, clause.nodes)]
            for each in nodes:
                if isinstance(each, syntax.Assign | syntax.Halt | syntax.Update) or part != "if":
                    self._writer.action(each)
                else:
                    self._writer.condition(each, None)
        except ExportError as error:
            yield Diagnostic("export", str(error))
            return
        reread = self._checked.checker.reread
        typed = [*every_node(self._plain.typed(reread.get(id(each), each)) for each in clause.nodes)]
        yield from self._about_type_names(nodes)
        for node in typed:
            yield from self._about_names(node)
            yield from self._about_numbers(node)
        yield from self._about_functions(typed, nodes)
        if self._is_imported:
            beside = {each.name for each in bindings.members_beside_fractions(nodes)} - self._doubles
            scaled = bindings.names_in_large_products(syntax.walk(*nodes), literals_only=not self._lists_all_products)
            scaled -= self._products
            for node in typed:
                if isinstance(node, Field) and node.member.name in beside and node.member.is_inferred:
                    yield from self._kind_of(node, "WF never mixes a decimal with a double, and 0.9 could be either")
                elif isinstance(node, Operation) and node.symbol == "*":
                    for guess in (each for each in guesses_in(node) or () if isinstance(each, Field)):
                        if is_new or guess.member.name in scaled:
                            yield from self._kind_of(guess, "a large product of whole numbers wraps around in WF")

    def _about_functions(self, typed: list[Typed], spelled: list[syntax.Action]) -> Iterator[Diagnostic]:
        """Asks about the numbers whose types the export of IF, or of another of Excel's functions, must spell out."""
        uses = {each for each in typed if isinstance(each, Conditional) or _is_function(each)}
        if not uses:
            return
        passed = {each.operand for each in syntax.walk(*spelled) if isinstance(each, syntax.Directed)}
        values = [part for each in typed if each in uses for part in [*each.parts()][isinstance(each, Conditional) :]]
        for store in (each for each in typed if isinstance(each, Store) and uses & {*every_node([each])}):
            if self._plain.spelled(store.target.source) in passed or not _suits_any_number(store.value):  # type: ignore[arg-type]
                yield from self._kind_of(unsure_member(self._checked, store.target), "a rule sets it")
                values.append(store.target)
        for each in find_all(Field, values if self._is_imported else ()):  # others have casts for what is not known
            yield from self._kind_of(each if each.member.is_inferred else None, "one of Excel's functions uses it")

    def _path(self, node: Typed) -> tuple[str, ...]:
        start, path = bindings.binding_path(self._plain.spelled(node.source))  # type: ignore[arg-type]
        return path if start is None else ()

    def _about_type_names(self, nodes: list[syntax.Action]) -> Iterator[Diagnostic]:
        named = (getattr(each, "type", None) or getattr(each, "item", None) for each in syntax.walk(*nodes))
        waiting = [each for each in named if isinstance(each, syntax.TypeName)]
        for type_ in waiting:
            waiting += type_.arguments
            if (name := type_.name) in self._without_full_name:
                message = (
                    f"WF finds {name} only by its full .NET name. Give {name} a line such as "
                    f'clr "Shop.{name}", or clr "{name}" if it is in no namespace. A schema says it with x-clr-type.'
                )
                yield Diagnostic(NAME_NEEDED, message, member=(name,))

    def _about_names(self, node: Typed) -> Iterator[Diagnostic]:
        source = node.source
        if not isinstance(node, Field | Constant) or not isinstance(source, syntax.Name | syntax.Member):
            return
        if not source.name.isidentifier() and source.name not in self._in_file:
            advice = f'Rename it. A member keeps its column in a sheet with: from "{source.name}"'
            yield Diagnostic("export", f"`{source.name}` cannot be a name in .NET. {advice}")
        elif isinstance(node, Field) and (question := self._binding_question(node)):
            path = self._path(node)
            lines = " or ".join(f"`{'.'.join(path) or source.name} {each}`" for each in ("field", "property"))
            advice = f"If the .NET class has it, say which it is there, with the line {lines} in its fact."
            yield Diagnostic(BINDING_NEEDED if path else "export", f"{question} {advice}", member=path)

    def _binding_question(self, node: Field) -> str:
        """Why a member may not be the property that it would be written as."""
        name, owner = node.member.name, node.owner.type
        if field_in_assembly(node) is not None:
            return ""
        if not (self._checked.ruleset.target == "rules" or name[:1] == "_") or name in self._in_file:
            return ""
        spelled = self._plain.spelled(node.source)  # type: ignore[arg-type]
        if not isinstance(spelled, syntax.Member) or spelled.is_field or not isinstance(owner, FactType):
            return ""
        declared = self._checked.scope.declarations.get(owner)
        if any(each.path == (name,) and each.binding for each in (declared.members if declared else ())):
            return ""
        if self._plain.bindings(spelled.target, name) & {"field", "property"}:
            return ""
        start, path = bindings.binding_path(spelled.target)
        lines = fact.members if (fact := self._plain.declaration(start)) and fact.is_external else ()
        fields = [each.path[-1] for each in lines if each.binding == "field" and each.path[:-1] == path]
        may_be_field = bindings.may_be_field(name, fields)
        known = [*(fields if may_be_field else ()), *self._in_file, *(owner.members if name in self._slips else ())]
        known += (each for each in owner.members if each.casefold() == name.casefold() and each not in fields)
        meant = next((each for each in known if each != name and is_near_miss(name, each)), "")
        if meant and node.member.is_inferred:
            return f"{name} is new, and is nearly {meant}. Is it a slip?"
        return f"WF must know whether {name} is a field or a property." if may_be_field else ""

    @cached_property
    def _in_file(self) -> set[str]:
        """The members that the XML had when it was read."""
        read = WfOrigin.as_read(self._checked.ruleset) or RuleSet("")
        trees = (*map(nodes_in_xml, read.rules), *map(nodes_in_xml, read.conditions))
        nodes = syntax.walk(*(node for tree in trees for node in tree))
        return {each.name for each in nodes if isinstance(each, syntax.Member)}

    def _about_numbers(self, node: Typed) -> Iterator[Diagnostic]:
        """Asks for the type of a number that is stored, passed on or printed. One that is only read can be cast."""
        checked = self._checked
        if isinstance(node, Store) and not _suits_any_number(node.value):
            yield from self._kind_of(unsure_member(checked, node.target), "a rule sets it")
        elif isinstance(node, Reference) and node.direction != "in":
            yield from self._kind_of(unsure_member(checked, node.operand), "a method sets it")
        elif is_unknown_call(node):
            assert isinstance(node, Invoke)
            for each in node.arguments:
                if not isinstance(each, Field) and without_null(each.type) in types.NUMBERS:
                    yield from self._kinds_within(each, "a method is given a result of it", whole_too=True)
        elif isinstance(node, Invoke) and node.target and isinstance(node.target.type, types.ListType | types.MapType):
            number = leaf_types(node.target.type)[-1]
            given = (each for each in node.arguments if without_null(each.type) is number)
            if isinstance(node.callee, Function) and number in types.NUMBERS and not all(map(_suits_any_number, given)):
                yield from self._kind_of(unsure_holder(checked, node.target, number), "its items are set or sought")
        elif node.type is types.STRING and isinstance(node, Operation | Invoke):
            for each in node.parts():
                yield from self._kinds_within(each, "it is written as text (5.5, 5.50)", whole_too=False)
        if isinstance(node, Store | Operation) and not self._is_imported:
            sides = [each for each in node.parts() if isinstance(each, Field) and each.type is types.UNKNOWN]
            if len(sides) == 2:
                yield Diagnostic("export", _advice_on_unknowns(*map(self._path, sides)))

    def _kinds_within(self, node: Typed, reason: str, *, whole_too: bool) -> Iterator[Diagnostic]:
        """Asks about the members that a number is worked out from."""
        if member := unsure_member(self._checked, node):
            if whole_too or without_null(node.type) in types.FRACTIONS:
                yield from self._kind_of(member, reason)
        elif isinstance(node, Wrapper) or without_null(node.type) in (types.NUMBERS if whole_too else types.FRACTIONS):
            for each in node.parts():
                yield from self._kinds_within(each, reason, whole_too=whole_too)

    def _kind_of(self, node: Field | None, reason: str) -> Iterator[Diagnostic]:
        if node is None or (number := leaf_types(node.type)[-1]) not in types.NUMBERS:
            return
        path, schema = self._path(node), self._checked.scope.given_schema
        name = ".".join(path) or node.member.name
        question = f"Which type of number is {name} in the .NET class? It matters, as {reason}."
        facts = reachable_facts([*filter(None, [schema.root]), *schema.types]) if schema else ()
        described = (each.members.get(node.member.name) for each in facts if each.python_class is None)
        if number is types.INTEGER and any(each and types.INTEGER in leaf_types(each.type) for each in described):
            yield Diagnostic("export", f'{question} In the schema, give it the "format" int32 or int64.')
            return
        choices = "int or long" if number is types.INTEGER else "decimal, double, int or long"
        advice = f"Declare it as {choices}" + ("." if number is types.INTEGER else ", or give a schema.")
        yield Diagnostic(TYPE_NEEDED if path else "export", f"{question} {advice}", member=path)


def _is_function(node: Typed) -> bool:
    return isinstance(node, Invoke) and isinstance(node.callee, DefinedFunction)


def _suits_any_number(value: Typed) -> bool:
    """Whether it is an int or null, which go into an int, a long, a decimal and a double alike."""
    value = unconverted(value, keeps_casts=True)
    if isinstance(value, Constant):  # it has been converted already
        literal = value.source.operand if isinstance(value.source, syntax.Unary) else value.source
        return value.value is None or (isinstance(literal, syntax.Literal) and literal.type is types.INT)
    return value.type is types.NULL or (value.type is not types.INTEGER and converts_implicitly(value.type, types.INT))


def _advice_on_unknowns(*paths: tuple[str, ...]) -> str:
    first, second = (".".join(each) for each in paths)
    advice = f"Nothing says what {first} and {second} are. Declare their types, or give a schema."
    choice = next((each for each in reversed(paths) if len(each) == 2 and paths[0][-1:] != paths[1][-1:]), None)
    return f"{advice} If {choice[0]} is a list of choices, declare it: enum {': '.join(choice)}" if choice else advice


def _tested_types(checked: Checked) -> dict[str, str]:
    """Each member that the rules use, as `Total` or `Line.Price`, with its type."""
    found = {}
    for node in every_node(checked.all_nodes):
        if isinstance(node, Field):
            owner = "" if node.owner.type is checked.root else f"{name_text(str(node.owner.type))}."
            if not (node.member.is_inferred and isinstance(node.type, FactType)):
                found[owner + name_text(node.member.name)] = f"{node.type}{_remark(node.member)}"
        elif is_unknown_call(node):
            assert isinstance(node, Invoke) and isinstance(node.callee, Function)
            stand_in = "a stand-in" + " that reads and sets nothing" * (not node.callee.dependencies)
            is_real = node.callee.is_declared and bool(checked.root.assembly)
            found[f"{name_text(callee_name(node))}()"] = "a method of the assembly, not run" if is_real else stand_in
    return dict(sorted(found.items()))


def _remark(member: FactMember) -> str:
    """Marks an assumed type, or a default that the class must start with, as WF knows no defaults."""
    if member.default is not types.NO_DEFAULT and member.default not in (None, 0):
        return f" (starts as {json_text(member.default)})"
    return " (assumed)" if member.is_inferred else ""


def types_comment(checked: Checked) -> str:
    lines = [f"#   {' '.join(f'{name}: {type_}'.split())}\n" for name, type_ in _tested_types(checked).items()]
    return "".join(["# Tested in the invariant culture, with these types:\n", *lines]) if lines else ""


def types_sentence(rulesets: Sequence[RuleSet], schema: Schema | None, known: Checked | None = None) -> str:
    """What a command or the window says after an export. `known` saves checking a lone ruleset again."""
    checks = [known] if known and len(rulesets) == 1 else [check(each, schema) for each in rulesets]
    found = (each for checked in checks for each in _tested_types(checked).items())
    listed = [*dict.fromkeys(f"{name}: {type_}" for name, type_ in found)]
    tested = f"Tested with these types: {listing(listed, most=40)}." if listed else ""
    unset = (unset_notice(each) for each in checks if not is_imported(each.ruleset))
    return " ".join(filter(None, (*unset, tested)))
