"""Code that keeps a slot memory's indexes up to date, and tells the aggregates that depend on them."""

from __future__ import annotations

import ast

from engine.compiler.code import Code, Variable
from engine.compiler.failures import define
from engine.compiler.matching.fact_expressions import key_from
from engine.compiler.matching.network import Index, SlotMemory
from engine.compiler.matching.setting import Setting
from engine.runtime.activations import BIRTH, FACT, PLACE
from engine.runtime.working_memory import Dropper

# Most keys have one entry. ALONE is a tuple of just this one, which serves in every index.
_ENTER_FOR_GOOD = """
others = m.INDEX.setdefault(at, ALONE)
if others is not ALONE:
    if type(others) is TUPLE:
        m.INDEX[at] = [others[0], ENTRY]
    else:
        others.append(ENTRY)
"""
# By whether the index is listed, and whether its memory can lose entries.
_ENTER = {
    (True, False): _ENTER_FOR_GOOD,
    (True, True): "if at in m.INDEX: m.INDEX[at][place] = ENTRY\nelse: m.INDEX[at] = {place: ENTRY}",
    (False, False): "m.INDEX[at] = 1",
    (False, True): "m.INDEX[at] = m.INDEX.get(at, 0) + 1",
}
_LEAVE = {
    True: "others = m.INDEX[at]\ndel others[ENTRY[PLACE]]\nif not others: del m.INDEX[at]",
    False: "others = m.INDEX.pop(at) - 1\nif others: m.INDEX[at] = others",
}
_TOUCH = """
if m.WATCHERS.unfiled:
    m.WATCHERS.file()
if at in m.WATCHERS:
    watching = m.WATCHERS[at]
    m.due[ID(watching)] = watching
"""


def compile_dropper(setting: Setting, memory: SlotMemory) -> Dropper:
    code = Code(setting.options)
    body = code.fill("m.observer.dropped(entry)") if setting.with_events else []
    return define(
        code,
        setting.checked,
        "drop(m, entry)",
        body + _leaving(code, memory),
        f"Takes an entry out of alpha memory {memory.number}",
    )


def alone(entry: str) -> Variable:
    return Variable(f"{entry}_alone")


def entering(code: Code, memory: SlotMemory, entry: str) -> list[ast.stmt]:
    templates = ((each, _ENTER[each.is_listed, memory.can_lose]) for each in memory.indexes.values())
    return [line for index, template in templates for line in _changing(code, index, template, entry)]


def _leaving(code: Code, memory: SlotMemory) -> list[ast.stmt]:
    """Takes `entry` out. If it came and went between two firings, no match was ever seen to be blocked by it."""
    body = code.fill("entry[FACT] = None", FACT=FACT)
    for index in memory.indexes.values():
        body += _changing(code, index, _LEAVE[index.is_listed], "entry")
        if index.blocked:
            touch = code.fill(_TOUCH, WATCHERS=index.blocked, ID=id)
            body += code.fill("if entry[BIRTH] <= m.settled:\n TOUCH", BIRTH=BIRTH, TOUCH=touch)
    return body


def _changing(code: Code, index: Index, template: str, entry: str) -> list[ast.stmt]:
    body = code.fill("at = KEY", KEY=key_from(code, [code.item(entry, each) for each in index.positions]))
    body += code.fill(template, INDEX=index.cell, ENTRY=Variable(entry), ALONE=alone(entry), PLACE=PLACE, TUPLE=tuple)
    for results in index.results:
        body += code.fill("m.RESULTS.pop(at, None)", RESULTS=results)
    return body + (code.fill(_TOUCH, WATCHERS=index.watchers, ID=id) if index.watchers else [])
