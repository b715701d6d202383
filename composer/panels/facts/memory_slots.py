"""The test facts of inference mode as slots: one for each fact, and one for each type that has none."""

from __future__ import annotations

from composer.document.given_facts import Memory, document_types, fact_label, is_document
from composer.panels.facts.slots import Slot
from engine.language.checking import Checked
from engine.language.spelling import is_near_miss
from engine.model import types
from engine.model.types import ListType, Primitive, Type


def memory_slots(checked: Checked, memory: Memory) -> list[Slot]:
    known: dict[str, Type] = dict.fromkeys(document_types(checked), types.UNKNOWN)
    known |= {name: each for name, each in checked.fact_types.items() if not each.document}
    used = (each.type for slots in checked.slots.values() for each in slots)
    known |= {each.name: each for each in used if isinstance(each, Primitive)}
    slots = []
    for name in known | memory:
        type_ = known.get(name, types.UNKNOWN)
        is_known = name in known or name in checked.fact_types
        meant = "" if is_known else next((each for each in known if is_near_miss(name, each)), "")
        if not memory.get(name) and name in known:
            slots.append(Slot((name,), [], ListType(type_), label=name))
        for number, fact in enumerate(memory.get(name, ())):
            key, is_xml = (name, number), is_document(checked, name, fact)
            declared = types.UNKNOWN if is_xml else type_
            slots.append(Slot(key, fact, declared, meant=meant, label=fact_label(key), is_document=is_xml))
    return slots
