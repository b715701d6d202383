"""Writes a rule as BRL, in spellings that real files show or imply. Anything else raises ExportError."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import assert_never

from engine.facts.declarations import declared_member
from engine.formats.brl import bindings, elements
from engine.formats.brl.bindings import XML_HELPER, kind_of, member_named, member_type, source_of
from engine.formats.brl.elements import TYPES, constant_xml, is_quotient, tag, type_spelling
from engine.formats.brl.links import Linker, LinkSubject, constant_subject, link_xml
from engine.formats.brl.notes import NOTED_SETTINGS
from engine.formats.brl.origins import PolicyOrigin, stored_for
from engine.formats.markup.export_checks import XmlExport
from engine.formats.markup.tree import parse_xml
from engine.formats.markup.writing import ExportError, Markup, NewElement, xml_text
from engine.language.desugaring import ExplicitForm
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.syntax.cells import as_comparisons
from engine.language.syntax.printer import Printer
from engine.language.typed import Constant
from engine.library import floats
from engine.library.clr_types import find_type
from engine.library.conversions import conversion
from engine.library.members.lookup import instance_members, static_members
from engine.model import syntax, types
from engine.model.documents import FactDeclaration, MemberDeclaration, Rule, RuleSet, UnparsedSlot, clause_nodes
from engine.model.errors import Part, RunError
from engine.model.syntax import Action, Expression, Literal, Node, TypeName
from engine.model.types import INTEGER_RANGES, Primitive, Property, Type
from engine.model.words import free_name

_TICKS_IN_A_MICROSECOND = 10

_OPERATORS = {sign: name for name, sign in (elements.COMPARISONS | elements.ARITHMETIC).items()}
_PREDICATES = {each.function: name for name, each in elements.PREDICATES.items()}
_CONTROLS = {each.function: name for name, each in elements.CONTROLS.items()}
_RULE_FOR_EACH = "Write a rule for each outcome."
_TEST_AS_VALUE = f"In BRL a test is not a value. {_RULE_FOR_EACH}"
_IN_A_METHOD = "Work it out in a method of a .NET class."
_INSTEAD = {"double constant": "Write a decimal, such as 1.5m, or a float, such as 1.5f."}
_ONE, _ZERO = Literal(types.INT, 1), Literal(types.INT, 0)


class RuleExportError(ExportError):
    """An error of export that says where in its rule it lies."""

    def __init__(self, message: str, part: Part, node: Node | None = None) -> None:
        super().__init__(message)
        self.part = part
        self.node = node


@dataclass(frozen=True, slots=True)
class PolicyContext:
    """What the rules of one ruleset are written with."""

    ruleset: RuleSet
    refs: bindings.BindingRefs
    export: XmlExport

    def is_new(self, node: Node) -> bool:
        """Whether BizTalk has surely not been running it. A converted policy does not say."""
        if not isinstance(self.ruleset.origin, PolicyOrigin):
            return self.ruleset.target != "brl"
        stored = (rule for each in self.ruleset.origin.item.rules for _, rule in stored_for(each))
        return node.span is not None and node not in syntax.walk(*clause_nodes(*stored))


def rule_xml(rule: Rule, policy: PolicyContext) -> list[NewElement]:
    """A rule's elements. An `else` becomes a second rule, with the condition negated."""
    for setting in NOTED_SETTINGS:
        if setting.bears_on_runs and setting.is_stated_in(rule):
            raise ExportError(f"BRL has no `{setting.keyword}`. Remove it.")
    if policy.ruleset.mode != "inference":
        raise ExportError(f"BRL has no {policy.ruleset.mode} mode. Rewrite the rule for `mode inference`.")
    if rule.slots and isinstance(rule.slots[0], UnparsedSlot):
        raise ExportError(rule.slots[0].message)
    first = _RuleWriter(rule, policy)
    written = [first.element(rule.name, "then")]
    if rule.otherwise.nodes:
        second = _RuleWriter(rule, policy)
        name = free_name([f"{rule.name} (else)"], {each.name for each in policy.ruleset.rules})
        written.append(second.element(name, "else"))
        if uneven := sorted(first.mentioned ^ second.mentioned):
            message = f"BRL has no `else`, and a second rule would not wait for {uneven[0]} as the first does."
            raise RuleExportError(f"{message} Write two rules.", "else")
    if unused := [each.name for each in rule.slots if each.name not in first.mentioned]:
        raise ExportError(f"BRL matches only facts that a rule uses. Use {unused[0]}, or take it off the `for` line.")
    return written


def _instances(rule: Rule, facts: dict[str, FactDeclaration]) -> dict[str, int]:
    """The instance number of each slot. One named as an import names it keeps its own; others take the lowest free."""
    nodes = syntax.walk(*clause_nodes(rule))
    taken = {(each.name, 0) for each in nodes if isinstance(each, syntax.Name) and each.name in facts}
    found = {}
    for slot in rule.slots:
        digits = slot.name[len(slot.name.rstrip("0123456789")) :][:9]
        if digits and slot.name == bindings.slot_name(slot.type.name, int(digits), facts):
            found[slot.name] = int(digits)
            taken.add((slot.type.name, int(digits)))
    for slot in rule.slots:
        if slot.name not in found:
            found[slot.name] = next(each for each in range(len(taken) + 1) if (slot.type.name, each) not in taken)
            taken.add((slot.type.name, found[slot.name]))
    return found


class _RuleWriter:
    def __init__(self, rule: Rule, policy: PolicyContext) -> None:
        self.mentioned: set[str] = set()
        self._rule = rule
        self._policy = policy
        self._ruleset = policy.ruleset
        self._facts = policy.refs.facts
        self._slots = {each.name: each.type for each in rule.slots}
        self._instances = _instances(rule, self._facts) if rule.slots else {}
        self._linker = Linker(policy.ruleset, rule)
        self._part: Part = "if"
        self._depth = 0

    def element(self, name: str, part: Part) -> NewElement:
        rule = self._rule
        node = rule.condition.nodes[0] if rule.condition.nodes else syntax.Opaque("condition", "")
        condition = self._nested(self._write_test, node)
        self._part = part
        actions = [self._nested(self._write_action, each) for each in rule.clauses[part].nodes]
        holder = tag("if", tag("not", condition)) if part == "else" else tag("if", *filter(None, [condition]))
        children: list[Markup] = [holder, tag("then", *actions), *elements.carried_xml(rule.details, "element")]
        return tag("rule", *children, name=name, priority=str(rule.priority), active=str(rule.active).lower())

    def _nested(self, write: Callable[[Action], Markup], node: Action) -> Markup:
        self._depth += 1
        try:
            if isinstance(node, syntax.Opaque):
                return _opaque(node)
            if isinstance(node, syntax.Unparsed):
                raise ExportError(node.message)
            if self._depth > elements.DEEPEST:
                cause = f"This is nested more than {elements.DEEPEST} levels deep."
                raise ExportError(f"{cause} Split it into several rules.")
            return write(node)
        except RuleExportError:
            raise
        except ExportError as error:
            raise RuleExportError(str(error), self._part, node) from None
        finally:
            self._depth -= 1

    def _spelled(self, name: str, what: str = "") -> str:
        """What is known of a spelling: its link, or for Halt its XML."""
        found = elements.CONFIRMED.get(name, dict(self._ruleset.details).get(elements.SHOWN + name))
        if found is None and name not in elements.INFERRED:
            advice = _INSTEAD.get(name, "Leave it out, and add it in Microsoft's composer.")
            raise ExportError(f"No known BRL file shows how {what or f'a {name}'} is written. {advice}")
        return found or ""

    def _operation(self, name: str, what: str, holders: tuple[str, ...], operands: list[Markup]) -> tuple[Markup, ...]:
        link = link_xml(self._spelled(name, what))
        if len(operands) != len(holders):
            raise ExportError(f"{what} takes {len(holders)} in its brackets, not {len(operands)}.")
        return *link, *(tag(holder, each) for holder, each in zip(holders, operands, strict=True))

    def _built_in(self, name: str, arguments: tuple[Expression, ...]) -> NewElement:
        function, holders = elements.PREDICATES.get(name) or elements.CONTROLS[name]
        return tag(name, *self._operation(name, function, holders, [*map(self._term, arguments)]))

    def _binary(self, element: str, node: syntax.Binary) -> NewElement:
        name = _OPERATORS[node.operator]
        sides = [self._term(node.left, beside=node.right), self._term(node.right, beside=node.left)]
        return tag(element, *self._operation(name, "", elements.SIDES, sides), operator=name)

    def _meant(self, node: Action) -> Action:
        """A use of one of Excel's functions in the core language, or as its value if that is constant."""
        if not isinstance(node, syntax.Call) or node.name.upper() not in EXCEL_FUNCTIONS:
            return node
        checked = self._policy.export.checked(self._ruleset)
        if not checked.scope.function_of(node):
            return node
        if not any(isinstance(each, syntax.Name) for each in syntax.walk(node)):
            found = ExplicitForm(checked).typed(node)
            if isinstance(found, Constant) and isinstance(found.type, Primitive):
                return Literal(found.type, found.value)
        meant: Action = checked.checker.reread.get(id(node), node)
        if isinstance(meant, syntax.Call) and node.name.upper() == "ISBLANK":  # of text
            blanks = Literal(types.NULL, None), Literal(types.STRING, "")
            return syntax.Logical("or", tuple(syntax.Binary("==", node.arguments[0], each) for each in blanks))
        if isinstance(meant, syntax.Conditional | syntax.Logical) or node.name.upper() in ("NOT", "ISBLANK"):
            return meant
        raise ExportError(f"BRL has no {node.name.upper()}. {_IN_A_METHOD}")

    def _by_cases(self, node: syntax.Conditional, test_of: Callable[[Expression], Expression]) -> Markup:
        """A test with an IF in it, as `and` and `or`. BizTalk works out both branches, so neither may calculate."""
        for each in syntax.walk(node.then, node.otherwise):
            if isinstance(each, syntax.Call | syntax.Binary) and not _is_harmless(self._meant(each)):
                raise ExportError(f"BRL has no IF, and would work out both of its branches. {_RULE_FOR_EACH}")
        cases = (node.test, test_of(node.then)), (syntax.Unary("not", node.test), test_of(node.otherwise))
        return self._write_test(syntax.Logical("or", tuple(syntax.Logical("and", each) for each in cases)))

    def _write_test(self, node: Action) -> Markup:
        if isinstance(node, syntax.Binary) and node.operator in elements.COMPARISONS.values():
            comparison = node
            if isinstance(left := self._meant(node.left), syntax.Conditional):
                return self._by_cases(left, lambda each: replace(comparison, left=each))
            if isinstance(right := self._meant(node.right), syntax.Conditional):
                return self._by_cases(right, lambda each: replace(comparison, right=each))
        match node := self._meant(node):
            case syntax.Conditional():
                return self._by_cases(node, lambda each: each)
            case syntax.Logical(operator, operands):
                return tag(operator, *(self._nested(self._write_test, each) for each in operands))
            case syntax.Within():
                meant = self._policy.export.checked(self._ruleset).checker.reread.get(id(node))
                return self._write_test(meant or as_comparisons(node))
            case syntax.Unary("not", operand):
                return tag("not", self._nested(self._write_test, operand))
            case syntax.Binary(operator) if operator in elements.COMPARISONS.values():
                return self._binary("compare", node)
            case Literal(types.BOOL, value):
                return self._binary("compare", syntax.Binary("==", _ONE, _ONE if value else _ZERO))
            case syntax.Call(syntax.This(), "Exists", (syntax.Member(target, name),)):
                fact = self._fact(target)[0]
                xpath = Literal(types.STRING, source_of(fact, self._field(fact, name)))
                if not bindings.selector_of(fact):
                    raise ExportError("BRL's Exists tests only XML. Compare the member with null.")
                return self._built_in("exists", (target, xpath))
            case syntax.Call(syntax.This(), "Exists", arguments):
                return self._built_in("exists", self._with_standard_path(arguments))
            case syntax.Call(syntax.This(), function, arguments) if function in _PREDICATES:
                return self._built_in(_PREDICATES[function], arguments)
        return self._member("predicate", node)

    def _with_standard_path(self, arguments: tuple[Expression, ...]) -> tuple[Expression, ...]:
        """The arguments of a call that takes a node and an XPath, for BizTalk. A path that came from BRL stays."""
        match arguments:
            case (node, Literal(types.STRING, text) as path, *rest) if self._policy.is_new(path):
                return node, Literal(types.STRING, bindings.standard_path(text)), *rest
        return arguments

    def _write_action(self, node: Action) -> Markup:
        match node:
            case syntax.Halt(clears):
                inferred = tag("halt") if clears is None else tag("halt", self._term(Literal(types.BOOL, clears)))
                return elements.well_formed(self._spelled(elements.halt_spelling(clears))) or inferred
            case syntax.Update(syntax.Member(target)):
                raise ExportError(f"BRL updates only whole facts. Write Update({Printer(self._ruleset).node(target)}).")
            case syntax.Update(target):
                return self._built_in("update", (target,))
            case syntax.Call(syntax.This(), function, arguments) if function in _CONTROLS:
                return self._built_in(_CONTROLS[function], arguments)
            case syntax.Assign(syntax.Member(target, name) as member, value):
                return self._access("function", target, name, lambda: [self._term(value, beside=member)], "set_")
        return self._member("function", node)

    def _term(self, node: Expression, beside: Expression | None = None) -> Markup:
        """Writes a value. A whole number takes the type of the member beside it, as in Microsoft's composer."""
        if beside and self._ruleset.target != "brl" and (literal := _folded(node)) and literal.type is types.INT:
            type_ = self._declared_type(beside)
            if type_ in (types.DECIMAL, types.LONG, types.FLOAT) and not self._linker.has(constant_subject(literal)):
                node = _widened(literal, type_) or node
        elif isinstance(node, Literal) and node.written and beside and self._declared_type(beside) is types.DECIMAL:
            with suppress(RunError):  # a policy's double becomes a decimal when it meets one
                node = self._policy.export.checked(self._ruleset).checker.reread.get(id(node)) or _as_decimal(node)
        return self._nested(self._write_term, node)

    def _declared_type(self, node: Expression) -> Primitive | None:
        if not isinstance(node, syntax.Member) or not isinstance(node.target, syntax.Name):
            return None
        fact = self._facts.get(self._slots.get(node.target.name, TypeName(node.target.name)).name)
        member = fact and member_named(fact, node.name, self._facts)
        return TYPES.get(member_type(member)) if member else None

    def _write_term(self, node: Action) -> Markup:
        if isinstance(node := self._meant(node), syntax.Conditional):
            raise ExportError(f"In BRL an IF can only be tested, and cannot give a value. {_RULE_FOR_EACH}")
        if not self._ruleset.arithmetic and any(map(_divides_whole_literals, syntax.walk(node))):
            raise ExportError("BizTalk drops the remainder of whole numbers. Write a decimal, as in 1m / 2.")
        if any(isinstance(each, Literal) and each.written for each in syntax.walk(node)):
            node = self._policy.export.checked(self._ruleset).checker.reread.get(id(node), node)
        if literal := _folded(node):
            return self._constant(literal)
        match node:
            case syntax.Binary(operator) if operator in elements.ARITHMETIC.values():
                return self._binary("arithmetic", node)
            case syntax.Unary("-", operand):
                return self._binary("arithmetic", syntax.Binary("-", _ZERO, operand))
            case syntax.Cast(type_, operand) if (
                find_type(type_.name) is types.DECIMAL and self._declared_type(operand) in types.WHOLE_NUMBERS
            ):  # BRL has no casts, but widens the smaller operand
                return self._binary("arithmetic", syntax.Binary("*", operand, _as_decimal(_ONE)))
            case syntax.Name():
                return self._reference(node)
            case syntax.Cast(type_, operand) if type_.name in self._facts and (number := _folded(operand)):
                return self._enum(self._facts[type_.name], number)
            case syntax.Member(syntax.Name(owner), name) if (value := self._enum_number(owner, name)) is not None:
                return self._enum(self._policy.refs.fact(owner), Literal(types.INT, value))
            case syntax.New(_, arguments) if any(isinstance(each, syntax.Named) for each in arguments):
                raise ExportError("BRL has no named arguments. Give a constructor of the class its values in order.")
            case syntax.New(type_, arguments):
                fact = self._policy.refs.fact(type_.name)
                ref = self._policy.refs.ref(fact)
                if kind_of(fact) != "class":
                    raise ExportError(f"BRL can create only objects of a .NET class, and {fact.name} is not one.")
                held = (tag("argument", self._term(each)) for each in arguments)
                return tag("createobject", *link_xml(elements.CONFIRMED["createobject"]), *held, classref=ref)
        return self._member("function", node)

    def _enum_number(self, owner: str, name: str) -> int | None:
        return next((dict(each.values).get(name) for each in self._ruleset.enums if each.name == owner), None)

    def _constant(self, literal: Literal) -> NewElement:
        if literal.value is None:
            value = tag("object", text="null")
        else:
            self._spelled(f"{type_spelling(literal.type)} constant")
            value = constant_xml(literal)
            xml_text(value.text or "")
        return tag("constant", *self._linker.link(constant_subject(literal)), value)

    def _enum(self, fact: FactDeclaration, number: Literal) -> NewElement:
        if kind_of(fact) != "class" or not _widened(number, number.type) or number.type not in types.INTEGER_RANGES:
            raise ExportError("BRL casts only a whole number to a .NET enum. Leave out the cast.")
        ref = self._policy.refs.ref(fact, is_matched=False)
        text = elements.serialised(elements.EnumValue(*bindings.split_clr(fact.clr), number))
        link = self._linker.link(constant_subject(number, fact.name))
        return tag("constant", *link, tag("object", text=text, classref=ref, encoding="base64"))

    def _fact(self, node: Expression) -> tuple[FactDeclaration, str]:
        """The fact's type, and the ref of its binding."""
        if not isinstance(node, syntax.Name):
            raise ExportError(f"BRL reaches only the members of a fact itself, as in Order.Total. {_IN_A_METHOD}")
        type_ = self._slots.get(node.name, TypeName(node.name))
        if type_.name not in self._facts and find_type(type_.name):
            raise ExportError(f"A policy cannot use the members of {type_.name}. {_IN_A_METHOD}")
        fact = self._policy.refs.fact(type_.name)
        heirs = (each.name for each in self._facts.values() if each.base == fact.name)
        if kind_of(fact) not in ("class", "") and (heir := next(heirs, None)):
            raise ExportError(f"In BizTalk a {heir} is no {fact.name}. Remove `extends`, and write a rule for each.")
        if fact is not XML_HELPER:
            self.mentioned.add(node.name)
        return fact, self._policy.refs.ref(fact, self._instances.get(node.name, 0))

    def _reference(self, node: syntax.Name) -> NewElement:
        slot = self._slots.get(node.name)
        type_ = find_type(slot.name) if slot and slot.name not in self._facts else None
        if isinstance(type_, Primitive):
            if self._instances[node.name]:
                raise ExportError(f"A BRL rule has only one fact of type {type_}. Put the values in a .NET class.")
            self.mentioned.add(node.name)
            self._spelled(f"{type_spelling(type_)} fact")
            link = self._linker.link(LinkSubject(type_.name))
            return tag("reference", *link, tag("classref", ref=type_spelling(type_)))
        fact, ref = self._fact(node)
        if fact.table:
            self._spelled("datarowref", "a whole row")
        return tag("reference", *self._linker.link(LinkSubject(fact.name)), tag(f"{kind_of(fact)}ref", ref=ref))

    def _member(self, wrapper: str, node: Action) -> NewElement:
        """Reads a member or calls a method. Whatever is no test, action or term of BRL ends here, and is refused."""
        match node:
            case syntax.Member(target, name):
                return self._access(wrapper, target, name, list, "get_")
            case syntax.Call(syntax.This(), name) if name not in _PREDICATES:
                raise ExportError(f"No known BRL file shows how {name} is written here. {_IN_A_METHOD}")
            case syntax.Call(target, name, arguments) if not isinstance(target, syntax.This):
                if target == syntax.Name(XML_HELPER.name):
                    arguments = self._with_standard_path(arguments)
                return self._access(wrapper, target, name, lambda: [*map(self._term, arguments)], "")
            case syntax.Aggregate(function):
                raise ExportError(f"BRL has no {function}(…). Keep a total or a flag in a fact, or use a method.")
            case syntax.Binary(operator) if operator in elements.COMPARISONS.values():
                raise ExportError(_TEST_AS_VALUE)
            case syntax.Logical() | syntax.Within() | syntax.Call():
                raise ExportError(_TEST_AS_VALUE)
            case (
                syntax.Literal()
                | syntax.This()
                | syntax.Name()
                | syntax.TypeReference()
                | syntax.Index()
                | syntax.Directed()
                | syntax.Unary()
                | syntax.Binary()
                | syntax.Conditional()
                | syntax.Cast()
                | syntax.New()
                | syntax.NewArray()
                | syntax.Named()
                | syntax.TermUse()
                | syntax.Assign()
                | syntax.Halt()
                | syntax.Update()
                | syntax.Opaque()
                | syntax.Unparsed()
            ):
                raise ExportError(f"BRL has no way to say this here. {_IN_A_METHOD}")
            case _:
                assert_never(node)

    def _field(self, fact: FactDeclaration, name: str) -> MemberDeclaration:
        """An XML field or a column, which the ruleset declares or a schema gives."""
        if declared := member_named(fact, name, self._facts):
            return declared
        known = self._policy.export.checked(self._ruleset).fact_types.get(fact.name)
        member = known.members.get(name) if known else None
        if member is None:
            raise ExportError(f"BRL needs the type of {fact.name}.{name}. Declare it in the fact.")
        return declared_member(member, {})

    def _access(
        self, wrapper: str, target: Expression, name: str, values: Callable[[], list[Markup]], accessor: str
    ) -> NewElement:
        """`accessor` is `get_` or `set_`, or empty for a method. Links are handed out before `values` are written."""
        fact, ref = self._fact(target)
        is_class, is_write = kind_of(fact) == "class", accessor == "set_"
        member = (member_named(fact, name, self._facts) or MemberDeclaration((name,))) if is_class else None
        if not is_class and not accessor:
            raise ExportError(f"In BRL, {fact.name} has fields but no methods. Pass it to a method of a .NET class.")
        member = member or self._field(fact, name)
        link = self._linker.link(LinkSubject(fact.name, accessor + name if is_class or is_write else name))
        is_fresh = is_write or (is_class if member.side_effects is None else member.side_effects)
        effects = {"sideeffects": str(is_fresh).lower()}
        arguments = [tag("argument", each) for each in values()]
        if is_class:
            if member.binding == "field":
                raise ExportError(f"No known BRL file shows how a .NET field is written. Make {name} a property.")
            held = tag("classmember", tag("classref", ref=ref), *arguments, member=accessor + name, **effects)
            return tag(wrapper, *link, held)
        type_, source = member_type(member), source_of(fact, member)
        if not is_write:
            self._refuse_other_reading(fact, member)
        if not type_:
            advice = "Change its type, to one that cannot be missing."
            raise ExportError(f"In BRL, {fact.name}.{name} must be text, a number, a date or a bool. {advice}")
        self._spelled(f"{type_} field")
        if fact.table:
            if is_write:
                self._spelled(elements.COLUMN_WRITE, "a change to a column")
            held = tag("datarowmember", *arguments, datarowref=ref, column=source, type=type_, **effects)
        else:
            names = (tag("field", text=source), tag("fieldalias", text=dict(member.details).get("alias", name)))
            held = tag("xmldocumentmember", *names, *arguments, xmldocumentref=ref, type=type_, **effects)
        return tag(wrapper, *link, held)

    def _refuse_other_reading(self, fact: FactDeclaration, member: MemberDeclaration) -> None:
        """Refuses a default or a rule for spaces, since BizTalk takes a field or a column as it stands."""
        name = f"{fact.name}.{member.path[0]}"
        if member.default is not None:
            cause = f"BizTalk would not use {member.default} where {name} is missing, as BRL has no starting values."
            raise ExportError(f"{cause} Remove it from the member.")
        if (member.spaces or member.when_empty) and self._ruleset.target != "brl":
            cause = f"BizTalk takes the text of {name} as it stands, without the XSD's default or its rule for spaces."
            raise ExportError(f"{cause} Add `target brl` to the ruleset's header, to test it that way.")


def _is_harmless(node: Action) -> bool:
    if isinstance(node, syntax.Binary):
        return node.operator in elements.COMPARISONS.values()
    return not isinstance(node, syntax.Call)


def _as_decimal(node: Literal) -> Literal:
    convert = conversion(node.type, types.DECIMAL)
    return Literal(types.DECIMAL, convert(node.value)) if convert else node


def _divides_whole_literals(node: Node) -> bool:
    leaves = (each for each in syntax.walk(node) if not isinstance(each, syntax.Binary | syntax.Unary))
    return is_quotient(node) and all(isinstance(each, Literal) and each.type in types.WHOLE_NUMBERS for each in leaves)


def _opaque(node: syntax.Opaque) -> str:
    for element in parse_xml(f"<_>{elements.well_formed(node.xml)}</_>").children():
        if "workflow" in element.namespace or element.namespace.startswith("clr-namespace:"):
            raise ExportError("This piece of a .rules file has no meaning in BRL. Write it out, or remove it.")
    return node.xml


def _folded(node: Node) -> Literal | None:
    """The constant that text spells as a small expression, such as `-5` or `new DateTime(2024, 1, 31)`."""
    with suppress(ValueError, OverflowError, RunError):
        match node:
            case Literal():
                return node
            case syntax.Unary("-", Literal(type_, value)) if type_ in types.NUMBERS:
                negated = value.copy_negate() if isinstance(value, Decimal) and value else 0 - value
                return _fitting(type_, negated)
            case syntax.Cast(name, operand) if (value := _folded(operand)) and (cast := find_type(name.name)):
                return _widened(value, cast)
            case syntax.Member(syntax.TypeReference(name), member) if (owner := find_type(name.name)) in types.NUMBERS:
                found = static_members(owner).get(member) if owner else None
                if isinstance(found, Property) and isinstance(found.type, Primitive):
                    return Literal(found.type, found.get())
            case syntax.New(name, arguments) if numbers := _whole_numbers(arguments):
                return _constructed(find_type(name.name), numbers)
            case syntax.Call(target, "AddTicks", arguments) if time := _folded(target):
                methods, numbers = instance_members(types.DATETIME)["AddTicks"], _whole_numbers(arguments)
                if time.type is types.DATETIME and len(numbers) == 1 and isinstance(methods, tuple):
                    return Literal(types.DATETIME, methods[0].call(time.value, *numbers))
    return None


def _widened(literal: Literal, type_: Type | None) -> Literal | None:
    """A whole number as another type of number, if that holds it exactly."""
    if literal.type not in types.WHOLE_NUMBERS or not isinstance(type_, Primitive):
        return None
    if type_ is types.DECIMAL:
        return Literal(type_, Decimal(literal.value))
    if type_ is types.FLOAT and floats.to_single(literal.value) == literal.value:
        return Literal(type_, float(literal.value))
    return _fitting(type_, literal.value) if type_ in INTEGER_RANGES else None


def _fitting(type_: Primitive, value: object) -> Literal | None:
    return None if type_ in INTEGER_RANGES and value not in INTEGER_RANGES[type_] else Literal(type_, value)


def _whole_numbers(nodes: Sequence[Node]) -> list[int]:
    values = [each.value for each in map(_folded, nodes) if each and each.type in types.WHOLE_NUMBERS]
    return values if len(values) == len(nodes) else []


def _constructed(type_: Type | None, numbers: list[int]) -> Literal | None:
    if type_ is types.DATETIME and len(numbers) in (3, 6):
        year, month, day, hour, minute, second = [*numbers, 0, 0, 0][:6]
        return Literal(types.DATETIME, datetime(year, month, day, hour, minute, second))
    if type_ is types.TIMESPAN and len(numbers) == 1 and not numbers[0] % _TICKS_IN_A_MICROSECOND:
        return Literal(types.TIMESPAN, timedelta(microseconds=numbers[0] // _TICKS_IN_A_MICROSECOND))
    return None
