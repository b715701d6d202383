"""Name resolution: the types that a ruleset can name, and whether a name means a type or a member of `this`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import TypeAlias

from engine.language.built_ins import XML_HELPER, built_in_name
from engine.language.class_code import add_code, inherit_code
from engine.language.functions.catalogue import EXCEL_FUNCTIONS, LACKING, ExcelFunction
from engine.language.optional_members import allow_tests_for_null
from engine.language.suggestions import is_near_miss, library_alternative, suggestion
from engine.language.syntax.calls import answered_calls
from engine.language.syntax.cells import operands_in, parse_heading
from engine.language.syntax.lexer import MAX_TYPE_DEPTH
from engine.language.tables import unlike_cells
from engine.language.terms import Terms
from engine.language.type_traversal import copy_schema, is_unsettled, reachable_facts
from engine.library.clr_types import TYPE_NAMES, clr_name, find_type
from engine.library.members.lookup import static_members
from engine.library.xpaths import xpath_problem
from engine.model import syntax
from engine.model.documents import (
    ROOT,
    ClauseOwner,
    EnumDeclaration,
    FactDeclaration,
    Item,
    MemberDeclaration,
    Rule,
    RuleSet,
    Scenario,
    Term,
    clause_nodes,
)
from engine.model.syntax import ARRAY, OPTIONAL, Expression, Member, Name, TypeName, TypeReference
from engine.model.tables import DecisionTable
from engine.model.types import (
    NO_DEFAULT,
    NUMBERS,
    UNKNOWN,
    EnumType,
    FactMember,
    FactType,
    ListType,
    Members,
    Nullable,
    Schema,
    Type,
    is_value_type,
    lineage,
    or_null,
    without_null,
)

NamedType: TypeAlias = FactType | EnumType

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class UnknownTypeError(Exception):
    """A name means no type, or several."""


def full_name(clr: str) -> str:
    """A .NET name as rule text spells it: no assembly, and a dot before a nested type."""
    return clr.partition(",")[0].strip().replace("+", ".")


class TypeScope:
    """A ruleset's types: its own declarations, laid over a schema, beside the library's.

    It holds copies of the schema's facts, so that declarations and deduction can add to them.
    """

    def __init__(self, ruleset: RuleSet, schema: Schema | None, report: Callable[[Item, str], None]) -> None:
        self.given_schema = schema
        self.answered_numbers = answered_numbers(ruleset)
        self.schema = copy_schema(schema or Schema())
        self.is_imported = bool(ruleset.target)
        self._is_policy = ruleset.target == "brl"
        self.has_working_memory = ruleset.mode == "inference"
        self.truncates = ruleset.arithmetic == "wf"  # a quotient of whole numbers, unasked
        self.wraps = self.truncates and not self.has_working_memory  # BizTalk's whole numbers never do
        self.timezone = ruleset.timezone
        self.dated_by = ruleset.dated_by
        self.terms = Terms(ruleset)
        self.declarations: dict[Type, FactDeclaration] = {}
        # Types given to members of members (`cust.level: int`), which exist only once inference finds them.
        self.nested_members: dict[tuple[FactType, tuple[str, ...]], FactMember] = {}
        self._report = report
        self._named: dict[str, list[NamedType]] = {}
        self._declared: dict[str, NamedType] = {}
        for type_ in self.schema.types:
            self._register(type_, type_.name, full_name(type_.clr))
        self._declare_names(ruleset)
        self.root = FactType("Facts") if self.has_working_memory else self._find_root(ruleset)
        is_described = any(isinstance(each, FactType) and each.python_class is None for each in self.named_types)
        if self.has_working_memory and not (ruleset.facts or is_described):
            self._declare_mentioned(ruleset)
        filled: set[str] = set()
        by_name = {each.name: each for each in ruleset.facts}
        for declaration in by_name.values():
            self._fill(declaration, by_name, filled, ())
        facts = [*reachable_facts([self.root, *self.named_types])]
        self._follow_document_types(facts, schema)
        if self._is_policy:  # BizTalk reads a document without its XSD
            for fact in (each for each in facts if each.selector):
                fact.members = {
                    name: replace(each, spaces="", when_empty="", form="") for name, each in fact.members.items()
                }
        self.tests_absence = allow_tests_for_null(facts, ruleset)
        # If nothing says what `this` is, any of the host's classes may turn out to be.
        owners = facts if self.root.is_open else [self.root]
        own = (name for each in owners for name in (*each.methods, *each.statics))
        self._host_names = {*own, *self.schema.extensions, *self.answered_numbers}
        self._host_capitals = {each.upper() for each in self._host_names}

    def is_excel_call(self, node: syntax.Node) -> bool:
        """Whether it calls a function of Excel, even one that rules lack. Whatever else has the name wins.

        Capitals are Excel's own spelling. Another is taken for it only where it can mean nothing else: `Round` may
        well be a method of a class that nothing describes.
        """
        if not isinstance(node, syntax.Call) or node.says_this or not isinstance(node.target, syntax.This):
            return False
        name, capitals = node.name, node.name.upper()
        if not (capitals in EXCEL_FUNCTIONS or capitals in LACKING) or name in self._host_names:
            return False
        if name == capitals:
            return True
        if capitals in self._host_capitals or (self.has_working_memory and built_in_name(node)):
            return False
        if self.root.is_open:
            return name.islower() and capitals in EXCEL_FUNCTIONS and not self.is_imported
        return bool(node.arguments) or name not in self.root.members

    def function_of(self, node: syntax.Node) -> ExcelFunction | None:
        """The function of Excel that a node calls, if rules have it."""
        is_one = isinstance(node, syntax.Call) and self.is_excel_call(node)
        return EXCEL_FUNCTIONS.get(getattr(node, "name", "").upper()) if is_one else None

    def _follow_document_types(self, facts: list[FactType], schema: Schema | None) -> None:
        """Gives undeclared facts the policy's own name for their schema's type of document."""
        pairs = zip(schema.types, self.schema.types, strict=True) if schema else ()
        declared = ((old, self.declarations[new]) for old, new in pairs if new in self.declarations)
        names = {old.document: new.document for old, new in declared if isinstance(old, FactType) and new.document}
        for fact in facts:
            if fact.document and not (fact in self.declarations and self.declarations[fact].document):
                fact.document = names.get(fact.document, fact.document)

    @property
    def named_types(self) -> list[NamedType]:
        return list(dict.fromkeys(type_ for namesakes in self._named.values() for type_ in namesakes))

    def find(self, name: str) -> Type | None:
        """The type of that short or full name, if it takes no type arguments."""
        if found := self._find_named(name):
            return found
        return find_type(name) if name in TYPE_NAMES else None

    def names_type(self, name: str) -> bool:
        return name in self._named or name in TYPE_NAMES

    def resolve(self, written: TypeName) -> Type:
        """The type that is written so. Raises UnknownTypeError."""
        arguments = tuple(map(self.resolve, written.arguments))
        if written.name == ARRAY:
            return ListType(arguments[0], is_array=True)
        if written.name == OPTIONAL:
            return or_null(arguments[0])
        name = full_name(written.name)
        # A stand-in for a generic .NET class serves every type argument.
        found = self._find_named(name) or find_type(name, arguments)
        if found is None:
            if name in TYPE_NAMES:
                raise UnknownTypeError(f"{name} does not take these type arguments. Write, for example, List<string>.")
            raise UnknownTypeError(f"There is no type named {name}.{suggestion(name, [*self._named, *TYPE_NAMES])}")
        return found

    def explicit_name(self, written: TypeName) -> TypeName:
        """The .NET name to export. A name that is not known stays as it is."""
        arguments = tuple(map(self.explicit_name, written.arguments))
        try:
            resolved = self.resolve(written)
        except UnknownTypeError:
            return replace(written, arguments=arguments)
        if written.name == OPTIONAL and not isinstance(resolved, Nullable):
            return arguments[0]
        return replace(self.name_of(resolved), arguments=arguments)

    def name_of(self, type_: Type) -> TypeName:
        """A type's .NET name."""
        declaration = self.declarations.get(type_)
        if declaration is not None and declaration.clr:
            name, _, assembly = declaration.clr.partition(",")
            return TypeName(name.strip(), assembly=assembly.strip())
        return clr_name(type_)

    def substitute(self, old: FactType, new: NamedType) -> None:
        """Lets every name of `old` mean `new`."""
        for namesakes in self._named.values():
            namesakes[:] = [new if each is old else each for each in namesakes]
        self._declared = {name: new if each is old else each for name, each in self._declared.items()}
        if old in self.declarations:
            self.declarations[new] = self.declarations.pop(old)

    def _find_named(self, name: str) -> NamedType | None:
        if name in self._declared:
            return self._declared[name]
        found = self._named.get(name)
        if found and len(found) > 1:
            choices = " or ".join(full_name(each.clr) or each.name for each in found)
            raise UnknownTypeError(f"Several types are named {name}. Write {choices}.")
        return found[0] if found else None

    def _register(self, type_: NamedType, *names: str) -> None:
        for name in filter(None, names):
            if type_ not in self._named.setdefault(name, []):
                self._named[name].append(type_)

    def _from_schema(self, name: str, clr: str) -> NamedType | None:
        """The schema's type that a declaration speaks of."""
        for spelling in (full_name(clr), name, full_name(clr).rpartition(".")[2]):
            found = [each for each in self._named.get(spelling, ()) if each in self.schema.types]
            if len(found) == 1:
                return found[0]
        return None

    def _declare_names(self, ruleset: RuleSet) -> None:
        declarations: list[EnumDeclaration | FactDeclaration] = [*ruleset.enums, *ruleset.facts]
        for each in declarations:
            if each.name == ROOT:
                continue
            if each.name in self._declared:
                self._report(each, f"{each.name} is declared twice. Rename or remove one of them.")
                continue
            type_ = self.schema.root if each.name == ruleset.this else None
            found = type_ or self._from_schema(each.name, each.clr)
            if isinstance(each, FactDeclaration):
                found = found or FactType(each.name, each.clr, is_open=each.is_external)
                self.declarations[found] = each
            elif not isinstance(found, EnumType):
                found = EnumType(each.name, each.clr, dict(each.values))
            self._declared[each.name] = found
            self._register(found, each.name, full_name(each.clr))

    def _declare_mentioned(self, ruleset: RuleSet) -> None:
        """Makes a fact of each unknown name. Beside declared facts, one would more likely be a slip."""
        known = [*self._named]
        for name in mentioned_facts(ruleset, self.terms):
            if name not in TYPE_NAMES and not any(is_near_miss(name, each) for each in known):
                self._register(FactType(name, is_open=True), name)

    def _find_root(self, ruleset: RuleSet) -> FactType:
        root = self.schema.root
        if root is None and ruleset.this:
            named = self._declared.get(ruleset.this) or self._from_schema(ruleset.this, "")
            if isinstance(named, FactType):
                root = named
            else:
                hint = suggestion(ruleset.this, self._named)
                self._report(ruleset, f"`this` names {ruleset.this}, but no such fact is declared.{hint}")
        if root is None:
            root = FactType("Facts", is_open=all(each.is_external for each in ruleset.facts if each.name == ROOT))
        return root

    def _fill(
        self, declaration: FactDeclaration, others: dict[str, FactDeclaration], filled: set[str], heirs: tuple[str, ...]
    ) -> None:
        type_ = self.root if declaration.name == ROOT else self._declared[declaration.name]
        if declaration.name in filled or not isinstance(type_, FactType):
            return
        if type_.assembly:  # the assembly itself is at hand, and may be newer than what was kept of it
            known = tuple(each for each in declaration.members if each.path[0] in type_.members or type_.is_open)
            declaration = replace(declaration, members=known, base="", code=())
        type_.assembly = type_.assembly or declaration.assembly
        if declaration.base:
            base = self._declared.get(declaration.base) or self._from_schema(declaration.base, "")
            if declaration.base in (*heirs, declaration.name):
                self._report(declaration, f"{declaration.name} extends {declaration.base}, which leads back to it.")
            elif not isinstance(base, FactType):
                self._report(declaration, f"{declaration.name} extends {declaration.base}, which is not a fact.")
            elif len(heirs) + len(lineage(base)) > MAX_TYPE_DEPTH:
                self._report(declaration, f"Facts extend each other more than {MAX_TYPE_DEPTH} levels deep here.")
            else:
                if declaration.base in others:
                    self._fill(others[declaration.base], others, filled, (*heirs, declaration.name))
                type_.base = base
                type_.members = base.members | type_.members
                if type_.assembly or declaration.code:
                    inherit_code(type_, base)
        filled.add(declaration.name)
        self._bind(type_, declaration)
        seen: set[tuple[str, ...]] = set()
        for member in declaration.members:
            if member.path in seen and member.type is not None:
                self._report(member, f"{declaration.name} has two members named {'.'.join(member.path)}.")
            seen.add(member.path)
            try:
                self._add_member(type_, member)
            except UnknownTypeError as error:
                self._report(member, str(error))
        for line in declaration.code:
            try:
                add_code(type_, line, self.resolve)
            except UnknownTypeError as error:
                self._report(declaration, str(error))

    def _bind(self, fact: FactType, declaration: FactDeclaration) -> None:
        fact.table = declaration.table or fact.table
        if declaration.document or declaration.selector:
            fact.document = declaration.document or fact.document or "Document"
            fact.selector = declaration.selector or fact.selector or "/"
        paths: list[tuple[Item, str]] = [(declaration, declaration.selector)]
        paths += [(each, each.source) for each in declaration.members if fact.selector]
        for item, path in paths:
            if path and (problem := xpath_problem(path, self._is_policy and item is not declaration)):
                self._report(item, f"In {declaration.name}: {problem}")

    def is_cached(self, fact: FactType, member: str) -> bool:
        """Whether a member is read once, as under BizTalk's SideEffects=false: the default for XML and columns."""
        declarations = (self.declarations[each] for each in lineage(fact) if each in self.declarations)
        stated = (m.side_effects for each in declarations for m in each.members if m.path == (member,))
        return not next((each for each in stated if each is not None), not (fact.selector or fact.table))

    def _add_member(self, owner: FactType, declaration: MemberDeclaration) -> None:
        written = declaration.type
        if written is None and not declaration.source:
            return
        type_ = UNKNOWN if written is None else self.resolve(written)
        may_be_null = (written is not None and written.name == OPTIONAL) or isinstance(type_, Nullable)
        default = NO_DEFAULT if declaration.default is None else json.loads(declaration.default, parse_float=Decimal)
        member = FactMember(
            declaration.path[-1],
            type_,
            accepts_null=may_be_null or ((owner.is_open or bool(owner.assembly)) and not is_value_type(type_)),
            is_optional=may_be_null,
            default=default,
            is_field=declaration.binding == "field",
            source=declaration.source,
            spaces=declaration.spaces,
            when_empty=declaration.when_empty,
            form=declaration.form,
            is_read_only=declaration.is_read_only,
            is_private=declaration.is_private,
            dependencies=declaration.dependencies,
        )
        known, is_read = owner.members.get(member.name), bool(owner.assembly) and owner in self.schema.types
        if len(declaration.path) > 1:
            self.nested_members[owner, declaration.path] = member
        elif self._is_policy and owner.selector and written is not None:
            owner.members[member.name] = member  # BizTalk goes by the type in the policy, whatever the XSD says
        elif known is None or (owner.base and owner.base.members.get(member.name) is known and not is_read):
            owner.members[member.name] = member
        else:
            # The schema describes the facts that will really come, so a declaration only adds what it leaves out.
            # Python's `int` and `float` say less than a declaration does, so there the declaration stands.
            if known.type is UNKNOWN or (owner.python_class is not None and without_null(type_) in NUMBERS):
                known = replace(known, type=type_, accepts_null=member.accepts_null, is_optional=may_be_null)
            known = replace(known, is_omissible=False) if known.is_optional or default is not NO_DEFAULT else known
            owner.members[member.name] = replace(known, default=default) if known.default is NO_DEFAULT else known


def dotted_name(node: Expression) -> list[str] | None:
    """The names in `A.B.C`, or None for any other node."""
    if isinstance(node, Name):
        return [node.name]
    if isinstance(node, Member) and (start := dotted_name(node.target)):
        return [*start, node.name]
    return None


def static_owner(scope: TypeScope, target: Expression, member: str, variables: Container[str] = ()) -> Type | None:
    """The type that `target` names in `target.member`, or None if it is a value.

    A member of `this` hides a type of its name, as in WF, unless only the type has `member`.
    """
    if isinstance(target, TypeReference):
        return scope.resolve(target.type)
    parts = dotted_name(target)
    if parts is None or parts[0] in variables:
        return None
    hiding = scope.root.members.get(parts[0])
    if hiding is not None and isinstance(hiding.type, FactType) and member in hiding.type.members:
        return None
    found = scope.find(".".join(parts))
    if scope.has_working_memory and isinstance(found, FactType):
        # A fact's name stands for each such fact. BizTalk asks for one even to call a static member.
        return found if has_static(found, member) and member not in found.members and not scope.is_imported else None
    if found is None or has_static(found, member) or (hiding is None and library_alternative(found, member)):
        return found
    if is_unsettled(found) and found in scope.declarations:
        return found if hiding is None or hiding.is_inferred else None
    could_be_member = hiding is not None or (scope.root.is_open and not isinstance(found, EnumType))
    return None if could_be_member else found


def has_static(type_: Type, member: str) -> bool:
    """Whether a type has a static member, or an enum a value, of that name."""
    return (isinstance(type_, EnumType) and member in type_.numbers) or member in statics_of(type_)


def statics_of(type_: Type) -> Members:
    """The static members of a fact, or of a type of the library."""
    return type_.statics if isinstance(type_, FactType) else static_members(type_)


def mentioned_facts(ruleset: RuleSet, terms: Terms) -> list[str]:
    """The names that an inference ruleset uses as facts."""
    items = map(terms.expanded, ruleset.clause_owners)
    return list(dict.fromkeys(name for item in items for name in _names_in_item(item, terms)))


def _names_in_item(item: ClauseOwner, terms: Terms) -> Iterator[str]:
    slots = item.slots if isinstance(item, Rule) else ()
    variables = {each.name for each in (item.parameters if isinstance(item, Term) else slots)}
    roots = clause_nodes(item)
    if isinstance(item, Rule) and item.table:
        roots += (terms.expression(each, variables) for each in _nodes_in_table(item.table))
    nodes = list(syntax.walk(*roots))
    variables |= {each.variable for each in nodes if isinstance(each, syntax.Aggregate)}
    yield from (each.type.name for each in slots)
    for node in nodes:
        if isinstance(node, syntax.Name) and node.name not in (*variables, XML_HELPER, "System"):
            yield node.name
        elif isinstance(node, syntax.New | syntax.Aggregate) and node.type is not None:
            yield node.type.name


def _nodes_in_table(table: DecisionTable) -> Iterator[syntax.Expression]:
    """Headings and operands. A name alone in a cell is left out: it is an enum's value, or unquoted text."""
    for column, cells in zip(table.columns, table.cells_by_column, strict=True):
        yield parse_heading(column.text)
        for text in unlike_cells(cells):
            yield from (each for _, each in operands_in(text, column.part) if not isinstance(each, syntax.Name))


def answered_numbers(ruleset: RuleSet) -> dict[str, bool]:
    """For each method that scenarios answer with a number, whether any gives a fraction: 7.0 and not 7."""
    found: dict[str, bool] = {}
    for name, answer in (each for scenario in ruleset.scenarios for each in scenario.answers):
        if (number := _NUMBER.fullmatch(answer)) and not (calls := answered_calls(name)).place:
            method = calls.method.rpartition(".")[2]
            found[method] = found.get(method, False) or bool(number[1])
    return found


def telling_scenarios(ruleset: RuleSet) -> tuple[Scenario, ...]:
    """The scenarios cut down to what checking depends on, which few edits to them change."""
    answers = tuple((name, "0.0" if is_fraction else "0") for name, is_fraction in answered_numbers(ruleset).items())
    return (Scenario("", answers=answers),) if answers else ()
