"""Gives the types of an assembly their real code."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from engine.language.type_traversal import copy_schema, reachable_facts
from engine.library.clr_types import runtime_name
from engine.model.errors import FileError, Place
from engine.model.types import NO_DEFAULT, EnumType, FactType, Function, Indexer, Parameter, Property, Schema
from engine.runtime.dotnet.messages import Overload
from engine.runtime.dotnet.objects import DotnetHost, DotnetObject


def with_real_code(schema: Schema, path: Path) -> Schema:
    """The assembly's types, whose facts are then its objects. Its code runs only once a run needs it."""
    if find_spec("pythonnet") is None:
        remedy = "Install it with: pip install 'rule-composer[dotnet]'"
        raise FileError(f"Running an assembly needs the extra dotnet. {remedy}", Place(str(path)))
    host, schema = DotnetHost(path.resolve(), path.read_bytes()), copy_schema(schema)
    host.types |= {runtime_name(each): each for each in schema.types if isinstance(each, EnumType)}
    for fact in reachable_facts(schema.types):
        if fact.clr:
            _bind(host, fact)
    extensions = {name: tuple(_bound(host, "", e) for e in each) for name, each in schema.extensions.items()}
    return replace(schema, extensions=extensions)


def _bind(host: DotnetHost, fact: FactType) -> None:
    if fact.python_class is not None:
        return
    if fact.base:
        _bind(host, fact.base)
    clr = runtime_name(fact)
    host.types[clr] = fact
    base = (fact.base and fact.base.python_class) or DotnetObject
    fact.python_class = type(
        fact.name, (base,), {"__slots__": (), "__module__": "dotnet", "_fact": fact, "_host": host}
    )
    # What the facts leave out is the constructor's to set.
    fact.members = {
        name: replace(each, default=NO_DEFAULT, is_computed=each.is_read_only and not each.is_field)
        for name, each in fact.members.items()
    }
    fact.methods = {
        name: tuple(_bound(host, clr, each, has_target=True) for each in overloads)
        for name, overloads in fact.methods.items()
    }
    fact.constructors = tuple(_bound(host, clr, each, ".ctor") for each in fact.constructors)
    for name, static in fact.statics.items():
        if isinstance(static, Property):
            get, set_ = (partial(each, clr, name, static.type) for each in (host.get_static, host.set_static))
            fact.statics[name] = replace(static, get=get, set=static.set and set_, is_host=True)
        else:
            fact.statics[name] = tuple(_bound(host, clr, each) for each in static)
    if indexer := fact.indexer:
        keys = tuple(Parameter("", each) for each in indexer.keys)
        read = Function("get_Item", keys, indexer.type, indexer.get)
        write = replace(read, name="set_Item", parameters=(*keys, Parameter("value", indexer.type)))
        getter, setter = (_bound(host, clr, each, has_target=True).call for each in (read, write))
        fact.indexer = Indexer(indexer.keys, indexer.type, getter, indexer.set and setter, is_host=True)


def _bound(host: DotnetHost, owner: str, function: Function, name: str = "", *, has_target: bool = False) -> Function:
    if has_target and function.name.startswith("op_"):  # in .NET an operator is static
        left = Parameter("", host.types[owner])
        as_static = _bound(host, owner, replace(function, parameters=(left, *function.parameters)))
        return replace(function, call=as_static.call, is_host=True, is_dotnet=True)
    parameters = tuple((each.name, runtime_name(each.type), each.direction != "in") for each in function.parameters)
    overload = Overload(owner, name or function.name, parameters)
    call = partial(host.call, overload, [each.type for each in function.parameters], function.returns, has_target)
    return replace(function, call=call, is_host=True, is_dotnet=True)
