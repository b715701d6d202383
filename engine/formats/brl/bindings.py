"""A policy's bindings and the fact declarations that they stand for: read, named, and written back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias

from engine.formats.brl.elements import BRL, TYPES, filled, listed, own_details, tag, text_in, truth, type_spelling
from engine.formats.markup.tree import Element, ElementError
from engine.formats.markup.writing import ExportError, NewElement
from engine.language.syntax.lexer import TYPE_WORDS, is_keyword
from engine.library.clr_types import find_type
from engine.library.xpaths import standard_xpath, tokens_of
from engine.model.documents import FactDeclaration, MemberDeclaration, RuleSet, Vocabulary
from engine.model.syntax import TypeName
from engine.model.types import Primitive
from engine.model.words import free_name

# Microsoft's composer writes these on every binding and cannot change them, so they hint at nothing.
_USUAL_INSTANCES, _USUAL_SELECTIVITY = 16, 1
XML_HELPER = FactDeclaration(
    "XmlHelper",
    clr="Microsoft.RuleEngine.XmlHelper, Microsoft.RuleEngine, Version=3.0.1.0, Culture=neutral, "
    "PublicKeyToken=31bf3856ad364e35",
    is_external=True,
)

Identity: TypeAlias = tuple[str, ...]

# A fact of such a name would hide something that rules are written with.
_RESERVED = frozenset(
    {"Assert", "Retract", "RetractByType", "Clear", "Run", "Exists", "Match", "FindFirst", "FindAll", "Range"}
    | {"Between", "Before", "After", "Power", "XmlHelper", "DateTime", "TimeSpan", "System", "datetime", "timespan"}
)
_LOCAL_NAME = re.compile(r"""\*\s*\[\s*local-name\(\)\s*=\s*["']([^"']+)["']""")
_FILTER = re.compile(r"""\[(?:[^\[\]"']|"[^"]*"|'[^']*')*\]""")

_PREFIXES = {"xmldocument": "xml_", "datarow": "db_"}


@dataclass(frozen=True, slots=True)
class Binding:
    """One instance of a fact type. Without `is_matched`, it only names the type of a constant."""

    ref: str
    fact: FactDeclaration
    instance: int = 0
    is_matched: bool = True


def selector_of(fact: FactDeclaration) -> str:
    """A fact's XPath. One that names only its document is the root element."""
    return fact.selector or (fact.document and "/*")


def kind_of(fact: FactDeclaration) -> str:
    """The element that binds such a fact, if any does."""
    return "xmldocument" if selector_of(fact) else "datarow" if fact.table else "class" if fact.clr else ""


def identity(fact: FactDeclaration) -> Identity:
    """A key that is equal for declarations that are one type in a policy."""
    kind = kind_of(fact)
    if selector := selector_of(fact):
        return kind, fact.document, selector
    return kind, fact.table or split_clr(fact.clr)[0]


def split_clr(clr: str) -> tuple[str, str]:
    """A type's full name, and its assembly."""
    name, _, assembly = clr.partition(",")
    return name.strip(), assembly.strip()


def read_clr(element: Element) -> str:
    name = ".".join(filter(None, (text_in(element, "namespace").strip(), element.attributes.get("class"))))
    return ", ".join(filter(None, (name, text_in(element, "assembly").strip())))


def class_xml(name: str, clr: str, before: Mapping[str, str], after: Mapping[str, str]) -> NewElement:
    """An element that names a .NET class. `before` and `after` are the attributes around `class`."""
    full_name, assembly = split_clr(clr)
    namespace, _, short = full_name.rpartition(".")
    children = (tag("assembly", text=assembly), tag("namespace", text=namespace))
    return NewElement(BRL, name, {**before, "class": short, **after}, children)


def join_table(dataset: str, table: str) -> tuple[str, dict[str, str]]:
    """`dataset.table`, and a detail if the first dot does not part them."""
    is_unclear = "." in (dataset or table)
    return f"{dataset}.{table}" if dataset or is_unclear else table, {"dataset": dataset if is_unclear else ""}


def split_table(table: str, details: Mapping[str, str]) -> tuple[str, str]:
    dataset = details.get("dataset", "")
    if not table.startswith(f"{dataset}."):
        dataset = table.partition(".")[0] if "." in table else ""
    return dataset, table.removeprefix(f"{dataset}.")


def read_binding(element: Element) -> Binding | None:
    """The binding of an element, if we understand it. Its fact has no name or members yet."""
    attributes = element.attributes
    usual = {"instance": 0, "instances": _USUAL_INSTANCES, "selectivity": _USUAL_SELECTIVITY}
    numbers = [attributes.get(name, str(default)).strip() for name, default in usual.items()]
    if element.namespace != BRL or "ref" not in attributes or not all(re.fullmatch("[0-9]{1,9}", n) for n in numbers):
        return None
    instance, instances, selectivity = map(int, numbers)
    clr = document = selector = table = ""
    details: dict[str, str] = {}
    if element.name == "class" and attributes.get("class"):
        clr = read_clr(element)
    elif element.name == "xmldocument":
        document, selector = attributes.get("doctype", ""), text_in(element, "selector")
        details = {"alias": text_in(element, "selectoralias"), "schema": text_in(element, "schema")}
    elif element.name == "datarow":
        table, details = join_table(attributes.get("dataset", ""), attributes.get("table", ""))
        details["server"] = attributes.get("server", "")
        details["connection"] = "false" if truth(attributes.get("isdataconnection", "")) is False else ""
    fact = FactDeclaration(
        "",
        clr=clr,
        is_external=bool(clr),
        document=document,
        selector=selector,
        table=table,
        instances=None if instances == _USUAL_INSTANCES else instances,
        selectivity=None if selectivity == _USUAL_SELECTIVITY else selectivity,
        details=filled(details),
    )
    return Binding(attributes["ref"], fact, instance, "instances" in attributes) if clr or selector or table else None


def binding_xml(binding: Binding) -> NewElement:
    fact, ref, instance = binding.fact, binding.ref, str(binding.instance)
    details = dict(fact.details)
    hints = {
        "instances": str(_USUAL_INSTANCES if fact.instances is None else fact.instances),
        "selectivity": str(_USUAL_SELECTIVITY if fact.selectivity is None else fact.selectivity),
    }
    if selector_of(fact):
        alias = [tag("selectoralias", text=details["alias"])] if "alias" in details else []
        children = (tag("selector", text=selector_of(fact)), *alias, tag("schema", text=details.get("schema")))
        return tag("xmldocument", *children, ref=ref, doctype=fact.document, **hints, instance=instance)
    if fact.table:
        dataset, table = split_table(fact.table, details)
        place = {"server": details.get("server", ""), "dataset": dataset, "table": table}
        connection = details.get("connection", "true")
        return tag("datarow", ref=ref, **place, **hints, isdataconnection=connection, instance=instance)
    has_numbers = binding.is_matched or fact.instances is not None or fact.selectivity is not None
    return class_xml("class", fact.clr, {"ref": ref}, {"instance": instance, **hints} if has_numbers else {})


def source_of(fact: FactDeclaration, member: MemberDeclaration) -> str:
    """A field's XPath, or a column's name."""
    name = member.path[0]
    return member.source or (f"*[local-name()='{name}'] | @*[local-name()='{name}']" if selector_of(fact) else name)


def standard_path(path: str) -> str:
    has_names = any(each.role == "element" and not {"*", ":"} & {*each.text} for each in tokens_of(path))
    return standard_xpath(path) if has_names else path


def with_standard_paths(ruleset: RuleSet, old: RuleSet | None, vocabularies: Sequence[Vocabulary]) -> RuleSet:
    """The ruleset with XPaths that mean the same to BizTalk. Facts that came from BRL stay.

    Here a name alone matches in any namespace, and in BizTalk only in none.
    """
    if ruleset.target == "brl" and old is None:
        return ruleset
    definitions = (definition for each in (*vocabularies, *ruleset.shared) for definition in each.definitions)
    kept = {path for each in definitions for path in (each.selector, each.member)}
    old_facts = old.facts if old else ()
    bound, identities = {each.name for each in old_facts}, {*map(identity, old_facts)}

    def standard(path: str) -> str:
        return path if path in kept else standard_path(path)

    def changed(fact: FactDeclaration) -> FactDeclaration:
        is_new = selector_of(fact) and fact.name not in bound and identity(fact) not in identities
        members = tuple(replace(each, source=standard(each.source)) for each in fact.members)
        return replace(fact, selector=standard(fact.selector), members=members) if is_new else fact

    return replace(ruleset, facts=tuple(map(changed, ruleset.facts)))


def _all_members(fact: FactDeclaration, facts: Mapping[str, FactDeclaration]) -> Iterator[MemberDeclaration]:
    """A fact's own members, and then those that it inherits."""
    remaining = dict(facts)
    current: FactDeclaration | None = fact
    while current:
        yield from current.members
        remaining.pop(current.name, None)
        current = remaining.pop(current.base, None)


def member_named(fact: FactDeclaration, name: str, facts: Mapping[str, FactDeclaration]) -> MemberDeclaration | None:
    return next((each for each in _all_members(fact, facts) if each.path == (name,)), None)


def _enum_types(ruleset: RuleSet) -> list[FactDeclaration]:
    """The declared enums that have a .NET name, which are bound like classes."""
    return [FactDeclaration(each.name, clr=each.clr) for each in ruleset.enums if each.clr]


def _fact_name(fact: FactDeclaration, taken: Container[str]) -> str:
    """A readable name for a fact: the last step of its path, with the step before where that is taken."""
    if fact.selector:
        path = [fact.document.rpartition(".")[2], *steps(fact.selector)]
    else:
        path = re.split(r"[.+]", fact.table or split_clr(fact.clr)[0])
    names = [word("".join(path[-size:]), "Fact") for size in (1, 2)]
    is_hiding = names[0] in _RESERVED or names[0].lower() in TYPE_WORDS or is_keyword(names[0])
    return free_name([f"{names[0]}Fact"] if is_hiding else names, taken)


def _member_name(alias: str, source: str, type_: str, taken: Container[str]) -> str:
    """A readable name for a field or column. `type_` tells apart two members that read the same one."""
    name = word(next(reversed(steps(alias) or steps(source)), ""), "Value")
    return free_name([name, f"{name}As{type_.capitalize()}"] if type_ else [name], taken)


def slot_name(type_: str, instance: int, facts: Container[str]) -> str:
    name = f"{type_[0].lower()}{type_[1:]}{'_' * type_[-1].isdigit()}{instance}" if instance else f"{type_}Value"
    name = "text" if name == "stringValue" else name
    while name in facts:
        name = f"_{name}"
    return name


def steps(xpath: str) -> list[str]:
    """The name in each step of a path."""
    plain, removed = _LOCAL_NAME.subn(r"\1[", xpath)[0], 1
    while removed:
        plain, removed = _FILTER.subn("", plain)
    names = (each.rpartition(":")[2].strip("@*. ") for each in plain.rpartition("|")[2].split("/"))
    return [each for each in names if each and each != "text()"]


def word(text: str, otherwise: str) -> str:
    first, *rest = re.findall(r"\w+", unicodedata.normalize("NFC", text)) or [otherwise]
    joined: str = first + "".join(each[0].upper() + each[1:] for each in rest)
    return f"_{joined}" if joined[0].isdigit() else joined


def member_type(member: MemberDeclaration) -> str:
    """A member's type as BRL spells it, if it can."""
    type_ = find_type(member.type.name) if member.type and not member.type.arguments else None
    return type_spelling(type_) if isinstance(type_, Primitive) else ""


class PolicyFacts:
    """The facts of a policy, gathered while its bindings and rules are read.

    `noted` has the declarations of a note. They give names and types; the XML has the last word on the rest.
    """

    def __init__(self, bindings: Sequence[Binding], noted: RuleSet) -> None:
        self.facts = {each.name: replace(each, origin=None) for each in noted.facts}
        self.bindings: dict[str, Binding] = {}
        self._read: set[tuple[str, str]] = set()
        known = {identity(each): each for each in reversed(self.facts.values())}
        bound = {identity(each): each for each in (XML_HELPER, *_enum_types(noted))}
        for binding in bindings:
            key = identity(binding.fact)
            if key not in bound:
                fact = bound[key] = self._declared(binding.fact, known.get(key))
                self.facts[fact.name] = fact
            self.bindings[binding.ref] = replace(binding, fact=replace(binding.fact, name=bound[key].name))

    def _declared(self, bound: FactDeclaration, noted: FactDeclaration | None) -> FactDeclaration:
        if noted is None:
            return replace(bound, name=_fact_name(bound, self.facts))
        return replace(
            bound,
            name=noted.name,
            members=noted.members,
            base=noted.base,
            is_external=noted.is_external,
            clr=bound.clr or noted.clr,
            selector=noted.selector,
            assembly=noted.assembly,
            code=noted.code,
            details=bound.details + own_details(noted.details),
        )

    def binding(self, kind: str, ref: str | None) -> Binding:
        """The binding that an element refers to. Raises ElementError if there is none of that kind."""
        if (found := self.bindings.get(ref or "")) is None or kind_of(found.fact) != kind:
            raise ElementError
        return found

    def field(self, fact_name: str, source: str, type_: str, alias: str) -> str:
        """The name of the member for an XML field or a column."""
        fact = self.facts[fact_name]
        members = list(_all_members(fact, self.facts))
        same_source = [each for each in members if source_of(fact, each) == source]
        if found := next((each for each in same_source if member_type(each) == type_), None):
            return found.path[0]
        taken = {each.path[0] for each in members}
        suffix = TYPES[type_].name if same_source else ""
        name = _member_name(alias if selector_of(fact) else word(source, ""), source, suffix, taken)
        details = (("alias", alias),) if selector_of(fact) and alias != name else ()
        member = MemberDeclaration((name,), TypeName(TYPES[type_].name), details=details)
        member = member if source_of(fact, member) == source else replace(member, source=source)
        self.facts[fact_name] = replace(fact, members=(*fact.members, member))
        return name

    def note_read(self, fact_name: str, name: str, side_effects: bool) -> None:
        """Records a read's SideEffects setting. Where the reads of a member disagree, it is read afresh."""
        fact = self.facts.get(fact_name)
        if fact is None or ((fact_name, name) in self._read and not side_effects):
            return
        self._read.add((fact_name, name))
        default = kind_of(fact) == "class"
        stated = member_named(fact, name, self.facts)
        if side_effects == (default if stated is None or stated.side_effects is None else stated.side_effects):
            return
        setting = None if side_effects == default else side_effects
        member = replace(stated or MemberDeclaration((name,)), side_effects=setting)
        if stated is None and fact.is_external:
            members = (*fact.members, member)
        else:
            members = tuple(member if each is stated else each for each in fact.members)
        telling = tuple(each for each in members if each != MemberDeclaration(each.path))
        self.facts[fact_name] = replace(fact, members=telling)


def _unbound(name: str) -> ExportError:
    advice = "Declare it with a `clr` class, a `document` and `selector`, or a `table`."
    return ExportError(f"BRL needs to know what {name} is. {advice}")


class BindingRefs:
    """The bindings of a policy that is being written: those that it had, and those that its rules turn out to need."""

    def __init__(self, ruleset: RuleSet, old: Sequence[Binding] = ()) -> None:
        self.facts = {each.name: each for each in (XML_HELPER, *_enum_types(ruleset), *ruleset.facts)}
        self._declared = [each for each in ruleset.facts if kind_of(each)]
        self._by_identity = {identity(each): each for each in reversed(self.facts.values())}
        self._old_identities = {identity(each.fact) for each in old}
        self._unknown = "".join(listed(ruleset.details, "binding"))
        self._bindings: dict[str, Binding] = {}
        self._refs: dict[tuple[str, int], str] = {}
        self._taken = {*TYPES, *(each.ref for each in old)}
        for binding in old:
            if fact := self._successor(binding.fact):
                self._add(replace(binding, fact=fact))
        for fact in self._declared:
            for name, ref in fact.details:
                instance = name.removeprefix("ref ")
                if instance != name and instance.isdecimal() and ref not in self._taken:
                    self._add(Binding(ref, fact, int(instance)))

    def _successor(self, old: FactDeclaration) -> FactDeclaration | None:
        """The declaration of the same type or, where its selector, table or class was edited, of the same name."""
        if identity(old) in self._by_identity:
            return self._by_identity[identity(old)]
        fact = self.facts.get(old.name)
        return fact if fact and kind_of(fact) == kind_of(old) and identity(fact) not in self._old_identities else None

    def _add(self, binding: Binding) -> None:
        self._bindings[binding.ref] = binding
        self._refs.setdefault((binding.fact.name, binding.instance), binding.ref)
        self._taken.add(binding.ref)

    def fact(self, name: str) -> FactDeclaration:
        if name not in self.facts:
            raise _unbound(name)
        return self.facts[name]

    def ref(self, fact: FactDeclaration, instance: int = 0, is_matched: bool = True) -> str:
        if not kind_of(fact):
            raise _unbound(fact.name)
        if (first := self._by_identity[identity(fact)]).name != fact.name:
            raise ExportError(f"{first.name} and {fact.name} are one type in BRL. Use {first.name} for both.")
        if (fact.name, instance) not in self._refs:
            self._add(Binding(self._new_ref(fact), fact, instance, is_matched))
        ref = self._refs[fact.name, instance]
        if is_matched:
            self._bindings[ref] = replace(self._bindings[ref], is_matched=True)
        return ref

    def _new_ref(self, fact: FactDeclaration) -> str:
        if prefix := _PREFIXES.get(kind_of(fact)):
            refs = (f"{prefix}{number}" for number in count())
            return next(each for each in refs if each not in self._taken and f'"{each}"' not in self._unknown)
        return free_name([word(identity(fact)[-1].rpartition(".")[2], "Class")], self._taken)

    def bindings(self) -> list[Binding]:
        """The bindings in the order of the declarations. Even an unused fact has one, unless it is an assembly's."""
        bound = {name for name, _ in self._refs}
        for fact in self._declared:
            if fact.name not in bound and not fact.assembly and self._by_identity[identity(fact)] is fact:
                self.ref(fact)
        order = {name: at for at, name in enumerate(self.facts)}
        return sorted(self._bindings.values(), key=lambda each: (order[each.fact.name], each.instance))
