"""Reads a `.rules` file: its rulesets and rules, and the CodeDom elements of their conditions and actions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from engine.formats.markup.editing import ItemT
from engine.formats.markup.notes import DECLARATIONS, find_note, notes_in
from engine.formats.markup.tree import Element, ElementError, ElementShape, LineCounter, NamespaceScope, only
from engine.formats.markup.values import read_value
from engine.formats.wf import notes, xaml
from engine.formats.wf.xaml import Properties, WfFileOrigin, WfOrigin, objects, properties, text_of
from engine.language.bindings import external_facts
from engine.language.functions.catalogue import needs_this
from engine.language.syntax.literals import quoted
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.library.clr_types import clr_name
from engine.model import syntax, types
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet, UnreadItem
from engine.model.errors import FileError, Place
from engine.model.source import Source
from engine.model.syntax import MAX_DEPTH, Action, Expression, Literal, N, Node, TypeName

_FALSE = Literal(types.BOOL, False)
_ZERO = Literal(types.INT, 0)
_BINARY = "CodeBinaryOperatorExpression"
# Properties that say nothing about what an element does, or that we read.
_KNOWN = frozenset(
    {"UserData", "LinePragma", "StartDirectives", "EndDirectives", "Left", "Right", "Operator", "Expression", "Value"}
    | {"TargetObject", "PropertyName", "FieldName", "Method", "MethodName", "Parameters", "Indices", "Direction"}
    | {"Type", "TargetType", "CreateType", "Size", "SizeExpression", "Initializers", "CodeDomStatement", "Path"}
)

T = TypeVar("T")


def read_rules_file(source: Source, root: Element) -> Document:
    return _Reader(source, root).document()


class _TooDeepError(Exception):
    """An expression is nested too deeply to read, so its whole condition or action stays opaque."""


def _understood(element: Element) -> Properties:
    found = properties(element)
    for name in found.keys() - _KNOWN:
        if isinstance(value := found[name], Element) and (not name or value.children()):
            raise ElementError
    return found


def _only(found: Properties, name: str) -> Element:
    return only(objects(found, name))


def _required(found: Properties, name: str) -> str:
    text = text_of(found, name)
    if not text:
        raise ElementError
    return text.strip()


def _is_code(element: Element, name: str) -> bool:
    return element.name == name and element.namespace.startswith(xaml.CODE_DOM)


def _is_operation(element: Element, operator: str) -> bool:
    return element.attributes.get("Operator") == operator and _is_code(element, _BINARY)


def _flattened(operator: str, operands: Iterable[Expression]) -> Iterator[Expression]:
    for operand in operands:
        if isinstance(operand, syntax.Logical) and operand.operator == operator:
            yield from _flattened(operator, operand.operands)
        else:
            yield operand


class CodeDomReader:
    """Reads the trees of one file. Equal subtrees become one object, and what we do not know becomes `Opaque`."""

    def __init__(self, workflow: str, marks_doubles: bool = False) -> None:
        """With `marks_doubles`, a double prints with its suffix, so that it is never taken for a decimal."""
        self._marks_doubles = marks_doubles
        # How this file spells things, for whatever is added to it.
        self.code_dom = ""
        self.system = ""
        self.type_spellings: dict[TypeName, str] = {}
        self._workflow = workflow
        self._read: dict[tuple[ElementShape, NamespaceScope], Any] = {}
        self._shared: dict[tuple[object, ...], Any] = {}
        self._heights: dict[int, int] = {}
        self._types: dict[str, TypeName] = {}
        self._depth = 0
        self._readers: dict[str, Callable[[Properties], Expression]] = {
            _BINARY: self._binary,
            "CodePrimitiveExpression": self._primitive,
            "CodeThisReferenceExpression": lambda _: self._node(syntax.This),
            "CodePropertyReferenceExpression": partial(self._member, name="PropertyName"),
            "CodeFieldReferenceExpression": partial(self._member, name="FieldName"),
            "CodeTypeReferenceExpression": lambda found: self._node(syntax.TypeReference, self._type(found, "Type")),
            "CodeMethodInvokeExpression": self._call,
            "CodeIndexerExpression": partial(self._index, on_array=False),
            "CodeArrayIndexerExpression": partial(self._index, on_array=True),
            "CodeDirectionExpression": self._directed,
            "CodeCastExpression": self._cast,
            "CodeObjectCreateExpression": self._new,
            "CodeArrayCreateExpression": self._new_array,
        }

    def condition(self, element: Element | None) -> Expression:
        if element is None:
            return xaml.NO_CONDITION
        try:
            if not self.is_workflow(element, "RuleExpressionCondition"):
                raise ElementError
            found = properties(element)
            return self._operand(found, "Expression") if objects(found, "Expression") else xaml.NO_CONDITION
        except (ElementError, _TooDeepError):
            return syntax.Opaque("condition", element.standalone())

    def action(self, element: Element) -> Action:
        key = element.shape, element.scope
        if key not in self._read:
            try:
                self._read[key] = self._action(element)
            except (ElementError, _TooDeepError):
                self._read[key] = syntax.Opaque("action", element.standalone())
        return cast(Action, self._read[key])

    def is_workflow(self, element: Element, name: str) -> bool:
        return element.name == name and element.namespace in (self._workflow, xaml.WORKFLOW)

    def _action(self, element: Element) -> Action:
        found = _understood(element)
        if self.is_workflow(element, "RuleHaltAction"):
            return self._node(syntax.Halt)
        if self.is_workflow(element, "RuleUpdateAction"):
            return self._node(syntax.Update, self._literal(Literal(types.STRING, text_of(found, "Path") or "")))
        if not self.is_workflow(element, "RuleStatementAction"):
            raise ElementError
        statement = _only(found, "CodeDomStatement")
        if _is_code(statement, "CodeAssignStatement"):
            found = _understood(statement)
            return self._node(syntax.Assign, self._operand(found, "Left"), self._operand(found, "Right"))
        if _is_code(statement, "CodeExpressionStatement"):
            return self._operand(_understood(statement), "Expression")
        return syntax.Opaque("statement", statement.standalone())

    def _node(self, kind: type[N], *fields: Any) -> N:
        """The one node with these fields, whose own nodes are already shared."""
        key: list[object] = [kind]
        below: list[int] = []
        for each in fields:
            if isinstance(each, syntax.SyntaxNode):
                below.append(id(each))
            elif type(each) is tuple:
                below.extend(map(id, each))
                key.append(len(each))
            else:
                key.append(each)
        whole_key = (*key, *below)
        node: N | None = self._shared.get(whole_key)
        if node is None:
            height = 1 + max(map(self._heights.__getitem__, below), default=0)
            if height > MAX_DEPTH:
                raise _TooDeepError
            node = self._shared[whole_key] = kind(*fields)
            self._heights[id(node)] = height
        return node

    def _literal(self, literal: Literal) -> Expression:
        shared: Literal = self._shared.setdefault((literal,), literal)
        self._heights[id(shared)] = 1
        return shared

    def _operand(self, found: Properties, name: str, *also: type[Node]) -> Expression:
        holder = found.get(name)
        if not isinstance(holder, Element):
            raise ElementError
        key = holder.shape, holder.scope
        node: Expression | None = self._read.get(key)
        if node is None:
            node = self._read[key] = self._expression(_only(found, name), *also)
        return node

    def _operands(self, found: Properties, name: str, *also: type[Node]) -> tuple[Expression, ...]:
        return tuple([self._expression(each, *also) for each in objects(found, name)])

    def _expression(self, element: Element, *also: type[Node]) -> Expression:
        """Reads an expression. A type or a direction means something only in the places that name it in `also`."""
        if self._depth > MAX_DEPTH:
            raise _TooDeepError
        self._depth += 1
        try:
            if element.name not in self._readers or not element.namespace.startswith(xaml.CODE_DOM):
                raise ElementError
            self.code_dom = element.namespace
            node = self._readers[element.name](_understood(element))
            if type(node) in (syntax.TypeReference, syntax.Directed) and type(node) not in also:
                raise ElementError
            return node
        except ElementError:
            return self._node(syntax.Opaque, "expression", element.standalone())
        finally:
            self._depth -= 1

    def _type(self, found: Properties, name: str) -> TypeName:
        text = _required(found, name)
        if text not in self._types:
            self._types[text] = xaml.read_type(text)
            self.type_spellings.setdefault(xaml.without_assemblies(self._types[text]), text)
        return self._types[text]

    def _primitive(self, found: Properties) -> Expression:
        value = found.get("Value")
        if isinstance(value, Element) and not value.children() and value.text.strip():
            value = xaml.unescaped(value.text)
        if isinstance(value, str):
            return self._literal(Literal(types.STRING, value))
        if not objects(found, "Value"):
            return self._literal(Literal(types.NULL, None))
        element = _only(found, "Value")
        if not element.namespace.startswith(xaml.SYSTEM) or element.children():
            raise ElementError
        self.system = element.namespace
        literal = read_value(element.name, xaml.unescaped(element.text))
        return self._literal(Literal(literal.type, literal.value) if self._marks_doubles else literal)

    def _binary(self, found: Properties) -> Expression:
        name = (text_of(found, "Operator") or "Add").strip()
        operator = xaml.OPERATORS.get(name)
        if operator in ("and", "or"):
            return self._chain(found, name)
        right = self._operand(found, "Right")
        if operator == "==" and right == _FALSE:
            return self._negation(found)
        left = self._operand(found, "Left")
        if operator == "-" and left == _ZERO:
            return self._node(syntax.Unary, "-", right)
        if operator:
            return self._node(syntax.Binary, operator, left, right)
        if name not in ("IdentityEquality", "IdentityInequality"):
            raise ElementError
        owner = self._node(syntax.TypeReference, clr_name(types.OBJECT))
        test = self._node(syntax.Call, owner, "ReferenceEquals", (left, right), "")
        return test if name == "IdentityEquality" else self._node(syntax.Unary, "not", test)

    def _negation(self, found: Properties) -> Expression:
        inner = _only(found, "Left")
        if _is_operation(inner, "ValueEquality"):
            compared = _understood(inner)
            if (right := self._operand(compared, "Right")) != _FALSE:
                return self._node(syntax.Binary, "!=", self._operand(compared, "Left"), right)
        return self._node(syntax.Unary, "not", self._operand(found, "Left"))

    def _chain(self, found: Properties, name: str) -> Expression:
        """Reads `and` or `or`. It goes down the left side in a loop, since a chain may have thousands of terms."""
        operands = [self._operand(found, "Right")]
        while _is_operation(left := _only(found, "Left"), name):
            found = _understood(left)
            operands.append(self._operand(found, "Right"))
        first = self._operand(found, "Left")
        operator = xaml.OPERATORS[name]
        leading = first.operands if isinstance(first, syntax.Logical) and first.operator == operator else (first,)
        terms = (*leading, *reversed(operands))
        ungrouped = tuple(_flattened(operator, terms))
        return self._node(syntax.Logical, operator, ungrouped if len(ungrouped) > xaml.LONG_CHAIN else terms)

    def _target(self, found: Properties) -> Expression:
        return self._operand(found, "TargetObject", syntax.TypeReference)

    def _member(self, found: Properties, name: str) -> Expression:
        return self._node(syntax.Member, self._target(found), _required(found, name), name == "FieldName")

    def _call(self, found: Properties) -> Expression:
        reference = _only(found, "Method")
        if not _is_code(reference, "CodeMethodReferenceExpression"):
            raise ElementError
        method = _understood(reference)
        arguments = self._operands(found, "Parameters", syntax.Directed)
        extension = ""
        for entry in objects(found, "UserData"):
            keys = [*entry.attributes.values(), *(text_of({"": each}, "") for each in entry.children())]
            if xaml.EXTENSION_KEY in keys:
                extension = entry.text.strip()
        target, name = self._target(method), _required(method, "MethodName")
        return self._node(syntax.Call, target, name, arguments, extension, needs_this(target, name))

    def _index(self, found: Properties, on_array: bool) -> Expression:
        indexes = self._operands(found, "Indices")
        if not indexes:
            raise ElementError
        return self._node(syntax.Index, self._operand(found, "TargetObject"), indexes, on_array)

    def _directed(self, found: Properties) -> Expression:
        direction = (text_of(found, "Direction") or "In").strip().lower()
        if direction not in ("in", "out", "ref"):
            raise ElementError
        return self._node(syntax.Directed, direction, self._operand(found, "Expression"))

    def _cast(self, found: Properties) -> Expression:
        return self._node(syntax.Cast, self._type(found, "TargetType"), self._operand(found, "Expression"))

    def _new(self, found: Properties) -> Expression:
        arguments = self._operands(found, "Parameters", syntax.Directed)
        return self._node(syntax.New, self._type(found, "CreateType"), arguments)

    def _new_array(self, found: Properties) -> Expression:
        items = self._operands(found, "Initializers")
        fixed = read_value("Int32", text_of(found, "Size") or "0")
        size = self._literal(fixed) if fixed.value else None
        if objects(found, "SizeExpression"):
            size = self._operand(found, "SizeExpression")
        return self._node(syntax.NewArray, self._type(found, "CreateType"), size, items)


def _choice(found: Properties, name: str, choices: dict[str, T]) -> T:
    """The value of a property that is one of some words. The first is the default."""
    text = text_of(found, name)
    for spelling, value in choices.items():
        if text is None or text.strip().lower() == spelling.lower():
            return value
    raise ElementError(f"{name} is {quoted(text or '')}. Write {' or '.join(choices)}.")


def _priority(found: Properties) -> int:
    text = text_of(found, "Priority") or "0"
    try:
        return int(read_value("Int32", text).value)
    except ElementError:
        raise ElementError(f"Priority is {quoted(text)}. Write a whole number, such as 10.") from None


class _Reader:
    def __init__(self, source: Source, root: Element) -> None:
        self._source = source
        self._root = root
        # Without types, only a suffix keeps the doubles of a file apart from its decimals.
        self._expressions = CodeDomReader(self._root.namespace, marks_doubles="Decimal" in source.text)
        self._line = LineCounter(source.text).line

    def document(self) -> Document:
        root = self._root
        if root.name == "RuleSet":
            rulesets = [self._ruleset(root, (), [])]
        else:
            found = properties(root)
            conditions = tuple(map(self._named_condition, objects(found, "Conditions")))
            elements = objects(found, "RuleSets")
            known = [each for each in elements if self._expressions.is_workflow(each, "RuleSet")]
            unread = [self._unread(each) for each in (*elements, *_strays(root)) if each not in known]
            rulesets = []
            for element in known:
                rulesets.append(self._ruleset(element, conditions, unread))
                conditions, unread = (), []
            rulesets = rulesets or [self._declared(RuleSet(xaml.HOLDER, (), conditions, unread=tuple(unread)), root)]
        reader = self._expressions
        code_dom, system = reader.code_dom or xaml.FRAMEWORK_CODE_DOM, reader.system or xaml.FRAMEWORK_SYSTEM
        origin = WfFileOrigin(self._source, root, tuple(rulesets), code_dom, system, reader.type_spellings)
        return Document(origin.rulesets, self._source.name, origin=origin)

    def _unread(self, element: Element, cause: str = "") -> UnreadItem:
        name = element.attributes.get("Name")
        what = f"The {element.name} {quoted(name)}" if name else f"The element {element.name}"
        message = f"{what} cannot be read. {cause or 'It is not known in this place. Remove it from the file.'}"
        text = f"opaque {quoted(element.standalone())}"
        return UnreadItem(text, message, line=self._line(element.start), origin=WfOrigin(element))

    def _ruleset(self, element: Element, conditions: tuple[NamedCondition, ...], unread: list[UnreadItem]) -> RuleSet:
        found = properties(element)
        line = self._line(element.start)
        try:
            mode = _choice(found, "ChainingBehavior", xaml.MODES)
        except ElementError as error:
            raise FileError(str(error), Place(line=line)) from None
        rules = []
        unread = [*unread, *map(self._unread, _strays(element))]
        for each in objects(found, "Rules"):
            try:
                rules.append(self._rule(each))
            except ElementError as error:
                unread.append(self._unread(each, str(error)))
        name, description = (text_of(found, each) or "" for each in ("Name", "Description"))
        ruleset = RuleSet(name, tuple(rules), conditions, unread=tuple(unread), mode=mode, description=description)
        return self._declared(replace(ruleset, line=line), element)

    def _declared(self, ruleset: RuleSet, element: Element) -> RuleSet:
        origin: WfOrigin[RuleSet] = WfOrigin(element)
        items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
        facts = external_facts(map(_as_in_xml, items))
        ruleset = replace(ruleset, facts=facts, target="rules", arithmetic="wf", origin=origin)
        if note := find_note(element, DECLARATIONS):
            ruleset = notes.with_declarations(ruleset, note.text, self._line(note.start) + 1)
        origin.item = ruleset
        return ruleset

    def _rule(self, element: Element) -> Rule:
        if not self._expressions.is_workflow(element, "Rule"):
            raise ElementError
        found = properties(element)
        conditions = objects(found, "Condition")
        if "" in found or len(conditions) > 1:
            raise ElementError("It must hold one Rule.Condition, and may hold Rule.ThenActions and Rule.ElseActions.")
        origin: WfOrigin[Rule] = WfOrigin(element)
        rule = Rule(
            text_of(found, "Name") or "",
            self._condition(conditions[0] if conditions else None, origin),
            self._actions(found, "then", origin),
            self._actions(found, "else", origin),
            _priority(found),
            _choice(found, "Active", {"True": True, "False": False}),
            _choice(found, "ReevaluationBehavior", {"Always": False, "Never": True}),
            text_of(found, "Description") or "",
            line=self._line(element.start),
            origin=origin,
        )
        if note := find_note(element, notes.RULE_LINES):
            rule = notes.with_rule_lines(rule, note.text)
        origin.item = rule
        return notes.with_own_priority(rule)

    def _named_condition(self, element: Element) -> NamedCondition:
        origin: WfOrigin[NamedCondition] = WfOrigin(element)
        name, line = text_of(properties(element), "Name") or "", self._line(element.start)
        condition = origin.item = NamedCondition(name, self._condition(element, origin), line=line, origin=origin)
        return condition

    def _plain_reader(self) -> CodeDomReader:
        """A reader whose trees do not depend on the rest of the file."""
        return CodeDomReader(self._root.namespace)

    def _condition(self, element: Element | None, origin: WfOrigin[ItemT]) -> Clause:
        nodes = origin.trees["if"] = (self._expressions.condition(element),)
        if element and notes_in(element):
            plain = (self._plain_reader().condition(element),)
            if (text := _kept_text(element, plain, is_empty=nodes[0] == xaml.NO_CONDITION)) is not None:
                return parse_condition(text)
        return Clause(nodes)

    def _actions(self, found: Properties, part: str, origin: WfOrigin[Rule]) -> Clause:
        name = xaml.CLAUSE_PROPERTIES[part]
        elements = objects(found, name)
        nodes = origin.trees[part] = tuple(map(self._expressions.action, elements))
        holder, text = found.get(name), None
        if len(elements) == 1 and notes_in(elements[0]):
            text = _kept_text(elements[0], nodes, is_empty=not elements[0].children())
        if text is None and isinstance(holder, Element) and notes_in(holder):
            text = _kept_text(holder, tuple(map(self._plain_reader().action, elements)), is_empty=False)
        return Clause(nodes) if text is None else parse_actions(text)


def _strays(element: Element) -> list[Element]:
    """Children that stand outside any property, where WF would not look for them."""
    return [each for each in element.children() if "." not in each.name]


def _kept_text(holder: Element, nodes: tuple[Action, ...], is_empty: bool) -> str | None:
    note = find_note(holder, notes.wording_label(nodes))
    if note is None and is_empty:
        note = find_note(holder, notes.DRAFT)
    return note.text if note else None


def _as_in_xml(item: Rule | NamedCondition) -> Rule | NamedCondition:
    if all(clause.text is None for clause in item.clauses.values()):
        return item
    return NamedCondition("", Clause(xaml.nodes_in_xml(item)))
