"""An XML document in working memory: a fact for itself, and one for each node that each selector of the rules finds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.facts.xml.documents import XmlDocument
from engine.model.types import FactType, NodeFact, lineage
from engine.runtime.working_memory import Memory

if TYPE_CHECKING:
    from engine.facts.xml.nodes import XmlNode


def assert_document(memory: Memory, document: XmlDocument, *, is_first: bool = False) -> None:
    """`is_first` says that no matching has been done yet.

    Asserted again, it asserts the nodes that are new or that a rule wrote to, and retracts those that are gone.
    """
    network = memory.network
    is_known = id(document) in memory.records
    if not is_known:
        memory.add(document, network.kind_of(document, None, document.type_name))
    elif memory.observer is not None:
        memory.observer.fact_changed("Assert", document, memory.records[id(document)][1])
    selected = [
        (node, fact)
        for fact in network.checked.fact_types.values()
        if fact.document == document.type_name and any(each in network.memories for each in lineage(fact))
        for node in document.select(fact)
    ]
    still_there = {id(node) for node, _ in selected}
    for node in _nodes_of(memory, document) if is_known else ():
        if id(node) not in still_there:
            memory.retract(node)
    for node, fact in selected:
        if is_first:
            node.is_written = False
            memory.load([node], network.kind_of(node, fact))
        elif node.is_written or node.element is None or id(node) not in memory.records:
            node.is_written = False
            memory.add(node, network.kind_of(node, fact))


def update_document(memory: Memory, document: XmlDocument) -> None:
    for fact in (document, *_nodes_of(memory, document)):
        memory.update(fact, None)


def retract_document(memory: Memory, document: XmlDocument) -> None:
    for fact in (document, *_nodes_of(memory, document)):
        memory.retract(fact)


def retract_documents(memory: Memory, type_: FactType) -> None:
    for fact, *_ in [*memory.records.values()]:
        if isinstance(fact, XmlDocument) and fact.type_name == type_.document:
            retract_document(memory, fact)


def document_of(fact: object) -> XmlDocument | None:
    return getattr(fact, "document", None) if isinstance(fact, NodeFact) else None


def _nodes_of(memory: Memory, document: XmlDocument) -> list[XmlNode]:
    records = (memory.records[id(node)] for node in document.nodes if id(node) in memory.records)
    return [record[0] for record in sorted(records, key=lambda record: abs(record[2]))]
