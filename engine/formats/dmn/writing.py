"""Exports a ruleset to DMN: a decision for each member that rules set, and an input for each that they only read.

A decision has one value, whereas a member can change during a run. The two agree if nothing reads a member before the
last rule that sets it, and anything else is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, groupby
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from engine.background import paced
from engine.formats.dmn.feel_writing import (
    FeelText,
    FeelWriter,
    choice,
    feel_name,
    feel_string,
    in_lower_case,
    kind_of,
    plain,
)
from engine.formats.dmn.reading import EXPORTER, SHOWN
from engine.formats.dmn.tables import HITS, MUST_FIT
from engine.formats.dmn.values import DATE, DATE_DETAIL, MOMENT, BeyondError
from engine.language.checking.rulesets import Checked, CheckedRule, check
from engine.language.desugaring import plain_syntax, without_terms
from engine.language.periods import is_dated, periods_of
from engine.language.syntax.cells import BLANKS, CellTest, parse_result, parse_test
from engine.model import syntax
from engine.model.documents import Document, Rule
from engine.model.errors import CheckError, Diagnostic, Place
from engine.model.source import FORBIDDEN_IN_XML
from engine.model.tables import Column, DecisionTable
from engine.model.types import EnumType, FactMember, FactType, ListType, Schema, Type
from engine.model.words import listing

_POLICIES = {hit: policy for policy, hit in reversed(HITS.items())}
_SPEC = "https://www.omg.org/spec/DMN/{}/{}/"
_DMN_1_3, _DMN_1_5 = "20191111", "20230324"
_NOT_IN_1_3 = re.compile(r"\bround (half up|up|down)\(")


def dmn_file_bytes(document: Document, schema: Schema | None, *, keep_drafts: bool = False) -> bytes:
    """Raises CheckError with each rule that DMN cannot say. An export may leave vocabularies behind, but not a save."""
    if keep_drafts and document.vocabularies:
        raise CheckError([Diagnostic("export", vocabulary_notice(document), Place(document.file))])
    if len(document.rulesets) != 1:
        message = "A DMN model holds one ruleset. Export one at a time."
        raise CheckError([Diagnostic("export", message, Place(document.file))])
    checked = check(document.rulesets[0], schema, document.file)
    if checked.errors:
        raise CheckError(checked.errors)
    return _ModelWriter(checked, document.file).data()


def miss_notice(document: Document) -> str:
    """What to say after an export whose required tables may find no row."""
    rules = (each for ruleset in document.rulesets for each in ruleset.rules if each.active)
    names = {f"“{each.name}”": None for each in rules if each.table and _may_miss(each.table) and _sets(each.table)}
    words = f"DMN cannot stop a run, so if no row of {listing([*names])} fits, its result is null or empty."
    return f"{words} The caller must test for that." if names else ""


def vocabulary_notice(document: Document) -> str:
    """What to say of the vocabularies that the document holds, if any."""
    names = [f"“{each.name}”" for each in document.vocabularies]
    return f"DMN has no vocabularies, so it cannot hold {listing(names)}. Keep the original file." if names else ""


def _may_miss(table: DecisionTable) -> bool:
    """Whether the table is required, and has no row for all else."""
    tests = [at for at, each in enumerate(table.columns) if each.part == "if"]
    return table.required and not any(all(row[at] in BLANKS for at in tests) for row in table.rows)


def _sets(table: DecisionTable) -> bool:
    return any(each.part == "then" for each in table.columns)


def _bare(subject: FeelText) -> str:
    """A column's expression without what stands in for null."""
    return re.sub(r"^if .* then null else |^\(if (.+) = null then .* else \1\)$", r"\1", subject.text)


def _add(parent: Element, tag: str, content: str | None = None, /, **attributes: str) -> Element:
    element = SubElement(
        parent, tag, {key: FORBIDDEN_IN_XML.sub(" ", each) for key, each in attributes.items() if each}
    )
    element.text = content and FORBIDDEN_IN_XML.sub(" ", content)
    return element


def _add_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    _add(_add(parent, tag, **attributes), "text", text)


def _path(node: syntax.Node) -> tuple[str, ...]:
    match node:
        case syntax.This():
            return ()
        case syntax.Name():
            return (node.name,)
        case syntax.Member():
            return (*_path(node.target), node.name)
    raise BeyondError("It sets something other than a member")


@dataclass
class _Decision:
    """What sets a member: a table, or the value that the rules so far leave in it."""

    rule: Rule
    logic: Element | FeelText
    reads: dict[str, None] = field(default_factory=dict)


class _ModelWriter:
    """One export of a checked ruleset."""

    def __init__(self, checked: Checked, file: str) -> None:
        self._checked, self._file, self._members = checked, file, checked.root.members
        declared = (each for fact in checked.ruleset.facts for each in fact.members)
        marks = [DATE_DETAIL in each.details for each in declared if "datetime" in str(each.type)]
        self._has_only_dates = bool(marks) and all(marks)
        enums = (each for each in checked.scope.named_types if isinstance(each, EnumType))
        self._decisions: dict[str, _Decision] = {}
        self._feel = FeelWriter(checked.root, enums, self._has_only_dates, self._decisions)
        self._readers: dict[str, str] = {}  # the first rule that reads each member
        self._allowed: dict[str, str] = {}  # by a member's path in FEEL
        self._model = Element("definitions")
        self._types: dict[str, str] = {}

    def data(self) -> bytes:
        ruleset, errors = self._checked.ruleset, []
        if ruleset.mode == "inference" or ruleset.conditions or not self._checked.agenda:
            message = "DMN needs active rules on one set of facts. It has no inference mode and no named conditions."
            raise CheckError([Diagnostic("export", message, Place(self._file, ruleset.line))])
        groups = groupby(
            self._checked.agenda, lambda e: e.rule.table.columns if e.rule.table and is_dated(e.rule) else e.index
        )
        for entries in paced([[*each] for _, each in groups]):
            try:
                self._rule(entries)
            except BeyondError as error:
                rule = entries[0].rule
                place = Place(self._file, rule.line, rule=rule.name)
                errors.append(Diagnostic("export", f"DMN cannot say this. {error}.", place))
        if errors:
            raise CheckError(errors)
        try:
            self._fill()
        except BeyondError as error:
            raise CheckError(
                [Diagnostic("export", f"DMN cannot hold the facts. {error}.", Place(self._file))]
            ) from None
        texts = (each.text or "" for each in self._model.iter("text"))
        version = _DMN_1_5 if any(map(_NOT_IN_1_3.search, texts)) else _DMN_1_3  # which more tools read
        name = FORBIDDEN_IN_XML.sub(" ", ruleset.name)
        self._model.attrib = {
            "xmlns": _SPEC.format(version, "MODEL"),
            "xmlns:dmndi": _SPEC.format(version, "DMNDI"),
            "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
            "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
            **({"xmlns:composer": "urn:rule-composer"} if any(SHOWN in e.attrib for e in self._model.iter()) else {}),
            "id": "model",
            "name": name,
            "namespace": f"urn:rule-composer:{quote(name)}",
            "exporter": EXPORTER,
        }
        indent(self._model)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(self._model, "unicode")}\n'.encode()

    def _rule(self, entries: list[CheckedRule]) -> None:
        """Writes a rule, or all the periods of a table."""
        rule, self._feel.reads = entries[0].rule, {}
        rule = rule if rule.table else without_terms(self._checked, rule)
        sources = (self._checked.periods[each.index].source for each in entries if is_dated(rule))
        periods = [self._feel.expression(plain_syntax(self._checked, each)) for each in sources]
        if not periods and self._is_fallback(rule):
            return
        made = dict(self._table(rule.table, entries, periods) if rule.table else self._assignments(rule, periods))
        self._readers = dict.fromkeys(self._feel.reads, rule.name) | self._readers
        for name, logic in made.items():
            if name in self._readers:
                raise BeyondError(
                    f"It sets {name}, which “{self._readers[name]}” has read by then. Give the result another name"
                )
            earlier = self._decisions.pop(feel_name(name), None)
            if earlier and (rule.table or earlier.rule.table):
                raise BeyondError(
                    f"It sets {name}, as “{earlier.rule.name}” does. A table must be alone in setting its member"
                )
            self._decisions[name] = _Decision(rule, logic, (earlier.reads if earlier else {}) | self._feel.reads)

    def _is_fallback(self, rule: Rule) -> bool:
        """Whether the rule gives one item to a list that a table left empty. It becomes the table's default output."""
        match rule.condition.nodes, rule.then.nodes, rule.otherwise.nodes:
            case (
                (
                    syntax.Binary(
                        operator="==",
                        left=syntax.Member(target=syntax.Name(name=name), name="Count"),
                        right=syntax.Literal(value=0),
                    ),
                ),
                (syntax.Call(target=syntax.Name(name=target), name="Add", arguments=(item,)),),
                (),
            ) if name == target and name in self._decisions and name not in self._readers:
                table, type_ = self._decisions[name].logic, self._members[name].type
                if (
                    isinstance(table, FeelText)
                    or not isinstance(type_, ListType)
                    or table.find("*/defaultOutputEntry") is not None
                ):
                    return False
                outputs, fact = table.findall("output"), plain(type_.item)
                has_parts = isinstance(fact, FactType) and outputs[1:]
                values = (
                    [*self._feel.components(item, fact).values()]
                    if isinstance(fact, FactType) and has_parts
                    else [self._feel.expression(item, fact)]
                )
                for output, value in zip(outputs, values, strict=True):
                    _add_text(output, "defaultOutputEntry", value.text)
                return not self._feel.reads
        return False

    def _member(self, path: tuple[str, ...]) -> FactMember:
        if len(path) != 1 or path[0] not in self._members:
            raise BeyondError(f"It sets {'.'.join(path)}, which is a part of another value")
        return self._members[path[0]]

    def _assignments(self, rule: Rule, periods: list[FeelText]) -> Iterator[tuple[str, Element | FeelText]]:
        branches: tuple[dict[str, FeelText], ...] = ({}, {})
        for values, clause in zip(branches, (rule.then, rule.otherwise), strict=True):
            for node in clause.nodes:
                if not isinstance(node, syntax.Assign):
                    raise BeyondError("It has an action that does not set a member")
                member = self._member(_path(node.target))
                values[member.name] = self._feel.expression(node.value, member.type)
        (condition,) = rule.condition.nodes
        if isinstance(condition, syntax.Assign | syntax.Halt | syntax.Update):
            raise BeyondError("It has no condition")
        test = self._feel.test(condition)
        for name in branches[0] | branches[1]:
            if test.text == "true" and name in branches[0] and not periods:
                yield name, branches[0][name]
                continue
            earlier = self._decisions[name].logic if name in self._decisions else None
            before = earlier if isinstance(earlier, FeelText) else self._feel.default(self._members[name])
            value = choice(test, *(each.get(name, before) for each in branches))
            yield name, choice(periods[0], value, before) if periods else value

    def _table(
        self, table: DecisionTable, entries: list[CheckedRule], periods: list[FeelText]
    ) -> Iterator[tuple[str, Element | FeelText]]:
        subjects: dict[str, FeelText] = {}
        tests: list[list[str]] = []
        results: list[dict[int, syntax.Expression]] = []
        for entry in entries:
            subjects, own = self._tests(entry)
            marks = ["true" if each is entry else "-" for each in entries if periods]
            tests += ([*marks, *row] for row in own)
            results += self._results(entry)
        if periods:
            table = self._joined(table, [each.rule for each in entries])
            subjects = {
                f"In effect {e.rule.effective}": one for e, one in zip(entries, periods, strict=True)
            } | subjects
            if table.required:  # outside its periods, no row need fit
                tests.append(["false"] * len(periods) + ["-"] * (len(subjects) - len(periods)))
                results.append({})
        targets: dict[str, dict[tuple[str, ...], int]] = {}
        for at, column in enumerate(self._checked.tables[entries[0].index].columns):
            if column.part == "then":
                name, *rest = _path(plain_syntax(self._checked, column.heading))
                if targets.setdefault(name, {}).setdefault(tuple(rest), at) != at:
                    raise BeyondError(f"It has two columns for {table.columns[at].text}")
        if not targets and table.required:
            if len(subjects) != 1 or table.ignore_case:
                raise BeyondError("It only stops a run, and not by the exact value of one column")
            self._limit(
                next(iter(subjects.values())), [row[0].removesuffix(", null") for row in tests if row[0] != "null"]
            )
        if len(targets) > 1 and table.policy.is_ranked:
            raise BeyondError("It ranks its rows and sets several members. Make them the parts of one fact")
        for name, columns in targets.items():
            yield name, self._decision_table(table, self._member((name,)), columns, subjects, tests, results)

    def _limit(self, subject: FeelText, tests: list[str]) -> None:
        """A required table that sets nothing only says which values are allowed."""
        text = _bare(subject)
        if self._allowed.setdefault(text, ", ".join(tests)) != ", ".join(tests):
            raise BeyondError(f"Another table limits {text} too")

    def _joined(self, table: DecisionTable, rules: list[Rule]) -> DecisionTable:
        """The periods of a table as one table."""
        tables = [each.table for each in rules if each.table]
        if len({(each.hit, each.required, each.ignore_case) for each in tables}) > 1:
            raise BeyondError("Its periods differ in their settings")
        spans = [periods_of(each.effective) for each in rules]
        if any(not (a and b) or any(x.shared_with(y) for x in a for y in b) for a, b in combinations(spans, 2)):
            raise BeyondError("Its periods may overlap")
        if table.hit == "count" or (table.required and (table.policy.totals or table.policy.is_ranked)):
            raise BeyondError(f"It has effective dates and the hit policy {table.hit}")
        joined = table.with_noted_rows([row for each in tables for row in each.noted_rows])
        return replace(joined, required=any(map(_may_miss, tables)))

    def _tests(self, entry: CheckedRule) -> tuple[dict[str, FeelText], list[list[str]]]:
        """A table's input expressions by their labels, and the input entries of each row."""
        subjects, table = dict[str, FeelText](), self._checked.tables[entry.index]
        rows: list[list[str]] = [[] for _ in range(table.row_count)]
        for column in (each for each in table.columns if each.part == "if"):
            subject = self._feel.expression(plain_syntax(self._checked, column.heading))
            label = _bare(subject)
            label += f" ({len(subjects) + 1})" * (label in subjects)
            subjects[label] = in_lower_case(subject) if column.ignores_case else subject
            written = dict.fromkeys(column.cells, "-")
            for text in paced([*written]):
                if isinstance(test := column.syntax.get(text) or parse_test(text), CellTest):
                    test = test.mapped(lambda each: plain_syntax(self._checked, each))
                    written[text] = self._feel.cell(test, subject, ignores_case=column.ignores_case)
            for row, text in zip(rows, column.cells, strict=True):
                row.append(written[text])
        return subjects, rows

    def _results(self, entry: CheckedRule) -> Iterator[dict[int, syntax.Expression]]:
        """The `then` cells of each row that are not blank, by their columns."""
        table = self._checked.tables[entry.index]
        columns = [(at, each) for at, each in enumerate(table.columns) if each.part == "then" and table.hit != "count"]
        for row in paced(range(table.row_count)):
            nodes = ((at, e.syntax.get(e.cells[row]) or parse_result(e.cells[row])) for at, e in columns)
            yield {at: plain_syntax(self._checked, node) for at, node in nodes if node}

    def _decision_table(
        self,
        table: DecisionTable,
        member: FactMember,
        columns: dict[tuple[str, ...], int],
        subjects: dict[str, FeelText],
        tests: list[list[str]],
        results: list[dict[int, syntax.Expression]],
    ) -> Element:
        policy, aggregation = _POLICIES[table.hit]
        element = Element(
            "decisionTable", {"hitPolicy": policy} | ({"aggregation": aggregation} if aggregation else {})
        )
        may_miss = table.required and not any(set(row) <= {"-"} for row in tests)
        if may_miss:
            _add(element, "description", MUST_FIT)
        for label, subject in subjects.items():
            column = _add(element, "input", label=label)
            _add_text(column, "inputExpression", subject.text, typeRef=self._kind(subject.kind))
            if allowed := self._allowed.get(_bare(subject)):
                _add_text(column, "inputValues", allowed)
        outputs = _TableOutputs(self._feel, table, member, columns)
        rows = [outputs.values(row, number) for number, row in enumerate(paced(results), 1)]
        for name, type_ in outputs.types.items():
            is_alone = len(outputs.types) == 1
            column = _add(element, "output", name=name, typeRef="" if is_alone else self._type(type_))
            if ranks := outputs.ranks(name, [each[name] for each in rows if each]):
                _add_text(column, "outputValues", ranks)
            if (
                default := outputs.defaults.get(name, "null")
            ) != "null" and not may_miss:  # which must not pass for a hit
                _add_text(column, "defaultOutputEntry", default)
        if table.notes:
            _add(element, "annotation", name="Note")
        for at, (entries, values) in enumerate(zip(tests, rows, strict=True)):
            if values is not None:
                row = _add(element, "rule")
                for tag, texts in (("inputEntry", entries), ("outputEntry", values.values())):
                    for text in texts:
                        _add_text(row, tag, text)
                if table.notes:
                    _add_text(row, "annotationEntry", table.note(at))
        return element

    def _kind(self, kind: str) -> str:
        return DATE if kind == MOMENT and self._has_only_dates else "Any" if kind in ("list", "null") else kind

    def _type(self, type_: Type, path: str = "") -> str:
        """The name of a type, which is defined when it is first needed. `path` is that of the member that has it."""
        type_ = plain(type_)
        allowed = self._allowed.get(path, "")
        if isinstance(type_, EnumType):
            allowed = allowed or ", ".join(map(feel_string, type_.numbers))
        if not allowed and not isinstance(type_, FactType | ListType):
            return self._kind(kind_of(type_))
        key = (
            f"{path} values"
            if any(each == path or each.startswith(f"{path}.") for each in self._allowed)
            else str(type_)
        )
        if key not in self._types:
            name = "t" + "".join(
                each[0].upper() + each[1:] for each in re.findall(r"\w+", re.sub(r"\bt(?=[A-Z])", "", key))
            )
            name = self._types[key] = name + "_" * sum(each.rstrip("_") == name for each in self._types.values())
            definition = _add(
                self._model, "itemDefinition", name=name, isCollection="true" * isinstance(type_, ListType)
            )
            if isinstance(type_, FactType):
                for each in type_.members.values():
                    component = _add(definition, "itemComponent", name=feel_name(each.name), **{SHOWN: each.shown})
                    _add(component, "typeRef", self._type(each.type, f"{path}.{each.name}"))
            else:
                _add(
                    definition,
                    "typeRef",
                    self._type(type_.item) if isinstance(type_, ListType) else self._kind(kind_of(type_)),
                )
                if allowed:
                    _add_text(definition, "allowedValues", allowed)
        return self._types[key]

    def _fill(self) -> None:
        if description := self._checked.ruleset.description:
            self._model.insert(0, _add(Element(""), "description", description))
        inputs = [each for each in self._members if each in self._readers and each not in self._decisions]
        types = {each: self._type(self._members[each].type, each) for each in (*inputs, *self._decisions)}
        ids = {name: f"{'decision' if name in self._decisions else 'input'}_{at}" for at, name in enumerate(types, 1)}
        for name in inputs:
            self._add_variable(_add(self._model, "inputData", id=ids[name], name=name), name, types[name])
        for name, decision in self._decisions.items():
            rule, logic = decision.rule, decision.logic
            is_sole = sum(each.rule is rule for each in self._decisions.values()) == 1
            element = _add(
                self._model, "decision", id=ids[name], name=name, label=rule.name * (is_sole and rule.name != name)
            )
            if rule.description:
                _add(element, "description", rule.description)
            self._add_variable(element, name, types[name])
            for other in decision.reads:
                requirement = _add(element, "informationRequirement", id=f"{ids[name]}_{ids[other]}")
                _add(
                    requirement,
                    "requiredDecision" if other in self._decisions else "requiredInput",
                    href=f"#{ids[other]}",
                )
            if isinstance(logic, FeelText):
                _add_text(element, "literalExpression", logic.text)
            else:
                for at, each in enumerate(
                    each
                    for each in logic.iter()
                    if each.tag not in ("text", "description", "annotation", "annotationEntry")
                ):
                    each.set("id", f"{ids[name]}_{at}")
                element.append(logic)
        self._draw(ids)

    def _add_variable(self, parent: Element, name: str, type_name: str) -> None:
        _add(parent, "variable", name=name, typeRef=type_name, **{SHOWN: self._members[name].shown})

    def _draw(self, ids: dict[str, str]) -> None:
        """A diagram with each decision above all that it requires. Modelers show nothing without one."""
        levels: dict[str, int] = {}
        for name in ids:
            reads = self._decisions[name].reads if name in self._decisions else ()
            levels[name] = max((levels[each] + 1 for each in reads), default=0)
        diagram = _add(_add(self._model, "dmndi:DMNDI"), "dmndi:DMNDiagram", id="diagram")
        places: dict[str, tuple[int, int]] = {}
        for name, level in levels.items():
            top = 50 + 140 * (max(levels.values()) - level)
            left, _ = places[name] = 50 + 200 * sum(each[1] == top for each in places.values()), top
            shape = _add(diagram, "dmndi:DMNShape", id=f"shape_{ids[name]}", dmnElementRef=ids[name])
            _add(shape, "dc:Bounds", x=str(left), y=str(top), width="160", height="60")
        for name, decision in self._decisions.items():
            for other in decision.reads:
                link = f"{ids[name]}_{ids[other]}"
                edge = _add(diagram, "dmndi:DMNEdge", id=f"edge_{link}", dmnElementRef=link)
                for end, drop in ((other, 0), (name, 60)):
                    _add(edge, "di:waypoint", x=str(places[end][0] + 80), y=str(places[end][1] + drop))


class _TableOutputs:
    """The `then` columns that set one member, as DMN's outputs: one, or one for each part of a fact."""

    def __init__(
        self, feel: FeelWriter, table: DecisionTable, member: FactMember, columns: dict[tuple[str, ...], int]
    ) -> None:
        self._feel, self._table, self._member, self._columns = feel, table, member, columns
        type_, self.defaults = plain(member.type), dict[str, str]()
        if table.policy.collects:
            if not isinstance(type_, ListType) or member.default != [] or set(columns) != {()}:
                raise BeyondError(f"Every row that fits acts, so {member.name} must be a list that starts empty")
            type_ = plain(type_.item)
        self._fact = type_ if isinstance(type_, FactType) and len(type_.members) > 1 else None
        self.types = (
            {key: each.type for key, each in self._fact.members.items()} if self._fact else {member.name: type_}
        )
        own = {each for each in columns if each}
        if own and (
            not self._fact
            or own != {(each,) for each in self.types}
            or min(columns, key=columns.__getitem__) not in (own if () not in columns else [()])
        ):
            raise BeyondError(f"It sets only some parts of {member.name}")
        if self._fact and isinstance(member.default, dict):
            for key, each in self._fact.members.items():
                default = feel.constant(member.default[key], each.type) if key in member.default else feel.default(each)
                self.defaults[key] = default.text
        elif own and () not in columns:
            raise BeyondError(f"It sets the parts of {member.name}, which the facts give")
        elif not table.policy.collects and table.hit != "count":
            self.defaults[member.name] = feel.default(member).text

    def values(self, row: dict[int, syntax.Expression], number: int) -> dict[str, str] | None:
        """The output entries of a row, or None if it adds nothing to a list or a total."""
        if self._table.hit == "count":
            return {self._member.name: str(number)}  # some engines count only different outputs
        if not self._table.policy.has_one_hit and self._columns[()] not in row:
            return None
        found = {key: self.defaults.get(key, "null") for key in self.types}
        for path, at in self._columns.items():
            if (node := row.get(at)) is None:
                continue
            if self._fact and not path:
                found |= {key: each.text for key, each in self._feel.components(node, self._fact).items()}
            else:
                key = path[0] if path else self._member.name
                found[key] = self._feel.expression(node, self.types[key]).text
        return found

    def ranks(self, name: str, used: list[str]) -> str:
        """The output values from the highest down. DMN allows no others, so all must be listed."""
        at = self._columns.get((name,), self._columns.get(()))
        column = Column("then", "") if at is None or not self._table.policy.is_ranked else self._table.columns[at]
        if not isinstance(test := parse_test(column.ranks), CellTest):
            return ""
        listed = [self._feel.expression(each, self.types[name]).text for each in test.operands]
        if self._fact and (name,) not in self._columns:  # the parts share one list
            listed = [each for each in listed if each in used]
        if listed and not set(used) <= set(listed):
            raise BeyondError(f"It gives {name} a value that has no rank")
        return ", ".join(listed)
