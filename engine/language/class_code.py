"""Gives a fact the methods, static members, constructors and indexer that its declaration lists."""

from __future__ import annotations

import json
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, assert_never

from engine.language.typed import Unbound
from engine.model import types
from engine.model.documents import CodeDeclaration
from engine.model.syntax import TypeName
from engine.model.types import EnumType, FactType, Function, Indexer, ListType, Parameter, Property, Type


def inherit_code(fact: FactType, base: FactType) -> None:
    fact.methods, fact.statics = base.methods | fact.methods, base.statics | fact.statics
    fact.indexer = fact.indexer or base.indexer


def add_code(fact: FactType, line: CodeDeclaration, resolve: Callable[[TypeName], Type]) -> None:
    """Raises what `resolve` does."""
    name, type_ = line.name, resolve(line.type) if line.type else types.VOID
    parameters = tuple(
        Parameter(each.name, resolve(each.type), "in" if each.passing == "params" else each.passing)
        for each in line.parameters
    )
    is_variadic = bool(parameters) and line.parameters[-1].passing == "params" and type(parameters[-1].type) is ListType

    def with_overload(others: object, name: str, returns: Type, call: Unbound) -> tuple[Function, ...]:
        shape = [(each.type, each.direction) for each in parameters]
        overloads = others if isinstance(others, tuple) else ()
        kept = (each for each in overloads if [(one.type, one.direction) for one in each.parameters] != shape)
        new = Function(
            name, parameters, returns, call, is_variadic, is_host=True, dependencies=line.dependencies, is_declared=True
        )
        return (*kept, new)

    static = Unbound("static", f"{fact}.{name}")
    match line.kind:
        case "method":
            call = Unbound("operator" if name.startswith("op_") else "method", name)
            fact.methods[name] = with_overload(fact.methods.get(name), name, type_, call)
        case "static method":
            fact.statics[name] = with_overload(fact.statics.get(name), name, type_, static)
        case "constructor":
            fact.constructors = with_overload(fact.constructors, fact.name, fact, Unbound("static", f"new {fact}"))
        case "indexer":
            if fact.indexer is None or (fact.base and fact.indexer is fact.base.indexer):
                store = None if line.is_read_only else Unbound("store", f"{fact}[ ]")
                keys = tuple(each.type for each in parameters)
                fact.indexer = Indexer(keys, type_, Unbound("index", f"{fact}[ ]"), store, is_host=True)
        case "static field" | "static property":
            get = static if line.value is None else partial(_same, _constant(line.value, type_))
            is_field, store = line.kind == "static field", None if line.is_read_only else static
            fact.statics[name] = Property(name, type_, get, is_field, is_host=line.value is None, set=store)
        case "implements":
            fact.interfaces += (type_.clr,) if isinstance(type_, FactType) and type_.clr else ()
        case _:
            assert_never(line.kind)


def _constant(text: str, type_: Type) -> Any:
    value = json.loads(text, parse_float=Decimal)
    if not isinstance(value, int | Decimal):
        return value
    if isinstance(type_, EnumType):
        return type_.value_numbered(int(value))
    return Decimal(value) if type_ is types.DECIMAL else float(value) if type_ in types.FRACTIONS else value


def _same(value: Any) -> Any:
    return value
