"""A policy's bindings, each as the fact declaration that it stands for, and back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from engine.formats.brl.spelling import BRL, filled, tag, text_in, truth
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import New
from engine.library.xpaths import standard_xpath, tokens_of
from engine.model.documents import FactDeclaration, MemberDeclaration, RuleSet, Vocabulary

# Microsoft's composer writes these on every binding and cannot change them, so they hint at nothing.
USUAL_INSTANCES, USUAL_SELECTIVITY = 16, 1
XML_HELPER = FactDeclaration(
    "XmlHelper",
    clr="Microsoft.RuleEngine.XmlHelper, Microsoft.RuleEngine, Version=3.0.1.0, Culture=neutral, "
    "PublicKeyToken=31bf3856ad364e35",
    is_external=True,
)

Identity: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Binding:
    """One instance of a fact type. Without `is_matched`, it only names the type of a constant."""

    ref: str
    fact: FactDeclaration
    instance: int = 0
    is_matched: bool = True


def selector_of(fact: FactDeclaration) -> str:
    """A fact that names only its document is the root element."""
    return fact.selector or (fact.document and "/*")


def kind_of(fact: FactDeclaration) -> str:
    """The element that binds such a fact, if any does."""
    return "xmldocument" if selector_of(fact) else "datarow" if fact.table else "class" if fact.clr else ""


def identity(fact: FactDeclaration) -> Identity:
    """Equal for declarations that are one type in a policy."""
    kind = kind_of(fact)
    return (
        (kind, fact.document, selector_of(fact)) if selector_of(fact) else (kind, fact.table or split_clr(fact.clr)[0])
    )


def split_clr(clr: str) -> tuple[str, str]:
    """A type's full name, and its assembly."""
    name, _, assembly = clr.partition(",")
    return name.strip(), assembly.strip()


def read_clr(element: Element) -> str:
    name = ".".join(filter(None, (text_in(element, "namespace").strip(), element.attributes.get("class"))))
    return ", ".join(filter(None, (name, text_in(element, "assembly").strip())))


def class_xml(name: str, clr: str, before: Mapping[str, str], after: Mapping[str, str]) -> New:
    """`before` and `after` are the attributes around `class`."""
    full_name, assembly = split_clr(clr)
    namespace, _, short = full_name.rpartition(".")
    children = (tag("assembly", text=assembly), tag("namespace", text=namespace))
    return New(BRL, name, {**before, "class": short, **after}, children)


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
    """The fact has no name or members yet."""
    attributes = element.attributes
    usual = {"instance": 0, "instances": USUAL_INSTANCES, "selectivity": USUAL_SELECTIVITY}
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
        instances=None if instances == USUAL_INSTANCES else instances,
        selectivity=None if selectivity == USUAL_SELECTIVITY else selectivity,
        details=filled(details),
    )
    return Binding(attributes["ref"], fact, instance, "instances" in attributes) if clr or selector or table else None


def binding_xml(binding: Binding) -> New:
    fact, ref, instance = binding.fact, binding.ref, str(binding.instance)
    details = dict(fact.details)
    hints = {
        "instances": str(USUAL_INSTANCES if fact.instances is None else fact.instances),
        "selectivity": str(USUAL_SELECTIVITY if fact.selectivity is None else fact.selectivity),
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
    """Here a name alone matches in any namespace, and in BizTalk only in none. Facts that came from BRL stay."""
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


def all_members(fact: FactDeclaration, facts: Mapping[str, FactDeclaration]) -> Iterator[MemberDeclaration]:
    """A fact's own members, and then those that it inherits."""
    remaining = dict(facts)
    current: FactDeclaration | None = fact
    while current:
        yield from current.members
        remaining.pop(current.name, None)
        current = remaining.pop(current.base, None)


def enum_types(ruleset: RuleSet) -> list[FactDeclaration]:
    """A declared enum that has a .NET name is bound like a class."""
    return [FactDeclaration(each.name, clr=each.clr) for each in ruleset.enums if each.clr]
