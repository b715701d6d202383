"""Writes explicit syntax trees as CodeDom elements."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, assert_never

from engine.formats.markup.tree import parse_xml
from engine.formats.markup.values import element_name, value_text
from engine.formats.markup.writing import ExportError, Markup, NewElement
from engine.formats.wf import xaml
from engine.formats.wf.xaml import WfFileOrigin, owner, without_assemblies, write_type
from engine.language.bindings import binding_path
from engine.language.syntax.cells import as_comparisons
from engine.library.clr_types import CONSOLE, MSCORLIB, clr_name
from engine.library.dates import SECOND, ticks_of
from engine.model import syntax, types
from engine.model.errors import FileError
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.syntax import Action, Expression, Literal, TypeName

_OPERATOR_NAMES = {sign: name for name, sign in xaml.OPERATORS.items()}
_GROUP = 32  # terms of a long chain
_DEEPEST = 293  # WF's reader goes 300 elements deep, and a rule's condition starts at the seventh


def check_expressible(nodes: Sequence[Action]) -> None:
    """Refuses what our language has and WF's has not."""
    for node in syntax.walk(*nodes):
        match node:
            case syntax.Aggregate(function):
                advice = "Use a member or a method that gives the result."
                raise ExportError(f"WF has no {function}(…) over a list. {advice}")
            case syntax.TermUse():
                raise ExportError("This term is not defined. Add it to the vocabulary, or write out what it means.")
            case syntax.Named(name):
                raise ExportError(f"WF has no named arguments. Set {name} in an action of its own.")
            case syntax.Halt(clears) if clears is not None:
                raise ExportError("WF's Halt takes no brackets. Write Halt alone.")


def with_dates_built(node: Any) -> Any:
    """The tree with a constructor for each date, as WF's editor has no other way to write one."""
    if not isinstance(node, Literal) or node.type is not types.DATETIME:
        return syntax.map_children(node, with_dates_built)
    parts, fraction = node.value.timetuple()[:6], ticks_of(node.value) % SECOND
    numbers = tuple(Literal(types.INT, each) for each in (parts if any(parts[3:]) else parts[:3]))
    date = syntax.New(clr_name(types.DATETIME), numbers)
    return syntax.Call(date, "AddTicks", (Literal(types.INT, fraction),)) if fraction else date


def _without_forbidden(literal: Literal) -> Expression:
    """Builds the characters that XML cannot hold from their codes."""

    def character(text: str) -> Expression:
        return syntax.Cast(clr_name(types.CHAR), Literal(types.INT, ord(text)))

    if literal.type is types.CHAR:
        return character(literal.value)
    parts = FORBIDDEN_IN_XML.split(literal.value)
    # Joined in halves, so that many such characters make a shallow tree.
    terms: list[Expression] = [
        syntax.Binary("+", Literal(types.STRING, text), character(code))
        for text, code in zip(parts[::2], parts[1::2], strict=False)
    ]
    terms += [Literal(types.STRING, parts[-1])] if parts[-1] else []
    while len(terms) > 1:
        pairs = [terms[at : at + 2] for at in range(0, len(terms), 2)]
        terms = [syntax.Binary("+", *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return terms[0]


def _update_path(target: Expression) -> str:
    if isinstance(target, Literal) and target.type is types.STRING and not FORBIDDEN_IN_XML.search(target.value):
        return str(target.value)
    step = target
    while isinstance(step, syntax.Member | syntax.Index):
        step = step.target
    if not isinstance(step, syntax.This):
        raise ExportError("Update must name a member of the facts. Write, for example, Update(Total).")
    return "".join(f"{each}/" for each in ("this", *binding_path(target)[1]))


def _is_too_deep(markup: Markup) -> bool:
    level = [markup]
    for _ in range(_DEEPEST):
        if not (level := [child for each in level if isinstance(each, NewElement) for child in each.children]):
            return False
    return True


class CodeDomWriter:
    """Writes in the namespaces and type spellings of the file that the trees go into."""

    def __init__(self, file: WfFileOrigin) -> None:
        self._file = file
        self._workflow = file.workflow
        self._is_balanced = False

    def condition(self, node: Expression, name: str | None) -> Markup:
        return self._shallow(lambda: self._condition(node, name))

    def action(self, node: Action) -> Markup:
        return self._shallow(lambda: self._action(node))

    def _shallow(self, write: Callable[[], Markup]) -> Markup:
        """What `write` gives. Chains of `and` and `or` that go too deep for WF are joined in halves."""
        for self._is_balanced in (False, True):
            if not _is_too_deep(markup := write()):
                return markup
        raise ExportError("This is nested too deeply for WF to read. Work a part of it out first, into a member.")

    def _condition(self, node: Expression, name: str | None) -> Markup:
        if not isinstance(node, syntax.Opaque) or node.kind != "condition":
            return owner(self._workflow, "RuleExpressionCondition", {"Name": name}, Expression=[self.expression(node)])
        if node.xml:
            return self._opaque(node)
        return NewElement(self._workflow, "RuleExpressionCondition", {"Name": name})

    def _action(self, node: Action) -> Markup:
        statement: Markup
        match node:
            case syntax.Halt():
                return NewElement(self._workflow, "RuleHaltAction")
            case syntax.Update(target):
                return NewElement(self._workflow, "RuleUpdateAction", {"Path": _update_path(target)})
            case syntax.Opaque("action"):
                return self._opaque(node)
            case syntax.Opaque("statement"):
                statement = self._opaque(node)
            case syntax.Assign(target, value):
                statement = self._code("CodeAssignStatement", {"LinePragma": None}, Left=[target], Right=[value])
            case _:
                statement = self._code("CodeExpressionStatement", {"LinePragma": None}, Expression=[node])
        return owner(self._workflow, "RuleStatementAction", {}, CodeDomStatement=[statement])

    def expression(self, node: Expression) -> Markup:
        code = self._code
        match node:
            case syntax.Literal():
                return self._literal(node)
            case syntax.This():
                return code("CodeThisReferenceExpression", {})
            case syntax.Member(target, name, is_field):
                kind = "Field" if is_field else "Property"
                return code(f"Code{kind}ReferenceExpression", {f"{kind}Name": name}, TargetObject=[target])
            case syntax.Binary("!=", left, right):
                return self._negation(self._binary("==", self.expression(left), self.expression(right)))
            case syntax.Binary(operator, left, right):
                return self._binary(operator, self.expression(left), self.expression(right))
            case syntax.Logical(operator, operands):
                return self._chain(operator, [self.expression(each) for each in operands])
            case syntax.Within():
                return self.expression(as_comparisons(node))
            case syntax.Unary("not", operand):
                return self._negation(self.expression(operand))
            case syntax.Unary(_, operand):
                return self._binary("-", self._literal(Literal(types.INT, 0)), self.expression(operand))
            case syntax.TypeReference(type_):
                return code("CodeTypeReferenceExpression", {"Type": self._type(type_)})
            case syntax.Call():
                return self._call(node)
            case syntax.Index(target, indexes, on_array):
                name = "CodeArrayIndexerExpression" if on_array else "CodeIndexerExpression"
                return code(name, {}, TargetObject=[target], Indices=indexes)
            case syntax.Directed(direction, operand):
                return code("CodeDirectionExpression", {"Direction": direction.title()}, Expression=[operand])
            case syntax.Cast(type_, operand):
                return code("CodeCastExpression", {"TargetType": self._type(type_)}, Expression=[operand])
            case syntax.New(type_, arguments):
                return code("CodeObjectCreateExpression", {"CreateType": self._type(type_)}, Parameters=arguments)
            case syntax.NewArray(item, size, items):
                attributes: dict[str, str | None] = {"CreateType": self._type(item), "Size": "0"}
                if size is None:
                    attributes["SizeExpression"] = None
                sizes = [size] if size else []
                return code("CodeArrayCreateExpression", attributes, SizeExpression=sizes, Initializers=items)
            case syntax.Opaque("expression"):
                return self._opaque(node)
            case syntax.Unparsed(message):
                raise ExportError(message)
            case syntax.Conditional():
                raise ExportError("WF has no IF. Use a rule with one value in Then and the other in Else.")
            case syntax.Opaque() | syntax.Name() | syntax.Named() | syntax.Aggregate() | syntax.TermUse():
                # Of these, `check_expressible` and spelling out leave only an opaque piece of another kind.
                raise ExportError("An opaque condition or action cannot be part of anything else. Let it stand alone.")
            case _:
                assert_never(node)

    def _opaque(self, node: syntax.Opaque) -> str:
        """The XML of an opaque piece. The author can type any text into one, so it is checked first."""
        try:
            root = parse_xml(node.xml)
            pending = [root]
            while pending:
                pending += pending.pop().children()
        except FileError as error:
            raise ExportError(f"An opaque piece must be one XML element. {error.message}") from None
        return root.source.replace("\n", self._file.source.newline)

    def _code(self, name: str, attributes: Mapping[str, str | None], **held: Sequence[Expression]) -> NewElement:
        if FORBIDDEN_IN_XML.search("".join(filter(None, attributes.values()))):
            raise ExportError("A name holds a control character, which XML cannot. Remove it.")
        written = {}
        for each, nodes in held.items():
            written[each] = list(map(self.expression, nodes))
        return owner(self._file.code_dom, name, attributes, **written)

    def _literal(self, literal: Literal) -> Markup:
        if isinstance(literal.value, str) and FORBIDDEN_IN_XML.search(literal.value):
            return self.expression(_without_forbidden(literal))
        value = [] if literal.value is None else [self._value(element_name(literal.type), value_text(literal))]
        return owner(self._file.code_dom, "CodePrimitiveExpression", {}, Value=value)

    def _value(self, name: str, text: str, *children: NewElement) -> NewElement:
        return NewElement(self._file.system, name, {}, children, text)

    def _binary(self, operator: str, left: Markup, right: Markup) -> Markup:
        attributes = {"Operator": _OPERATOR_NAMES[operator]}
        return owner(self._file.code_dom, "CodeBinaryOperatorExpression", attributes, Left=[left], Right=[right])

    def _negation(self, operand: Markup) -> Markup:
        return self._binary("==", operand, self._literal(Literal(types.BOOL, False)))

    def _chain(self, operator: str, terms: list[Markup]) -> Markup:
        if self._is_balanced and len(terms) > 2:
            half = len(terms) // 2
            terms = [self._chain(operator, terms[:half]), self._chain(operator, terms[half:])]
        elif len(terms) > xaml.LONG_CHAIN:
            while len(terms) > _GROUP:
                terms = [self._chain(operator, terms[at : at + _GROUP]) for at in range(0, len(terms), _GROUP)]
        chain = terms[0]
        for term in terms[1:]:
            chain = self._binary(operator, chain, term)
        return chain

    def _call(self, node: syntax.Call) -> Markup:
        method = self._code("CodeMethodReferenceExpression", {"MethodName": node.name}, TargetObject=[node.target])
        key = NewElement(xaml.XAML, "Key", children=[self._value("String", xaml.EXTENSION_KEY)])
        if FORBIDDEN_IN_XML.search(node.extension):
            raise ExportError("A .NET name holds a control character, which XML cannot. Remove it.")
        held: dict[str, list[Markup]] = {
            "UserData": [self._value("String", node.extension, key)] if node.extension else [],
            "Method": [method],
            "Parameters": list(map(self.expression, node.arguments)),
        }
        return owner(self._file.code_dom, "CodeMethodInvokeExpression", {}, **held)

    def _type(self, type_: TypeName) -> str:
        spelling = self._file.type_spellings.get(without_assemblies(type_))
        # .NET would look for every part of a qualified name itself, and only WF knows where the user's types are.
        core = self._file.system.partition("=")[2].strip() if _is_qualified(type_) else ""
        return spelling or write_type(_with_core(type_, core))


def _is_qualified(type_: TypeName) -> bool:
    return bool(type_.assembly or type_.name == syntax.ARRAY) and all(map(_is_qualified, type_.arguments))


def _with_core(type_: TypeName, core: str) -> TypeName:
    """Names the file's own core library in place of .NET Framework 4's."""
    # Later versions of .NET moved Console out of their core library, and still find it by the old name.
    is_core = type_.assembly == MSCORLIB and (type_.name != CONSOLE.clr or core.startswith("mscorlib"))
    arguments = tuple(_with_core(each, core) for each in type_.arguments)
    return replace(type_, arguments=arguments, assembly=core if is_core else type_.assembly)
