"""A host: the user's Python classes and functions, which stand in for .NET assemblies.

This module imports one, reads fact types from its annotations, and has the decorators `reads`, `writes` and `invokes`,
which are WF's RuleRead, RuleWrite and RuleInvoke.
"""

from __future__ import annotations

import dataclasses
import importlib
import importlib.util
import inspect
import sys
import typing
from collections import abc
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, TypeAlias, TypeVar

from engine.facts.values import as_date, as_instance
from engine.language.checking.overloads import OPERATOR_METHODS
from engine.language.dependencies import path_problem
from engine.language.type_traversal import copy_schema
from engine.library.boxes import SCALAR_TYPES
from engine.library.clr_types import find_type
from engine.library.conversions import default_value
from engine.library.members.lookup import instance_members
from engine.model import types
from engine.model.errors import CheckError, Diagnostic, FileError, Place
from engine.model.types import Dependency, EnumType, FactMember, FactType, Function, ListType, Parameter, Schema, Type

T = TypeVar("T")
Target = Literal["this", "parameter"]

_MARKS = "__rule_attributes__"

_SIMPLE_TYPES: dict[Any, Type] = {**SCALAR_TYPES, int: types.INTEGER, date: types.DATETIME, NoneType: types.VOID}
_COLLECTIONS = (list, set, frozenset, abc.Sequence, abc.MutableSequence, abc.Set, abc.Collection)
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "mod": "%", "and": "&", "or": "|"}
_ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SPECIAL_METHODS = {f"__{name}__": OPERATOR_METHODS[symbol] for name, symbol in (_OPERATORS | _ORDERINGS).items()}

Host: TypeAlias = ModuleType | str | Path | type | Iterable[Any]


def reads(*paths: str, target: Target = "this") -> Callable[[T], T]:
    """Says which members a method or property reads, so that a write to one wakes the rules that call it.

    A path such as "Order/Total" starts at the object that the method is called on. With `target="parameter"`, it
    starts with the name of a parameter.
    """
    return _marking(Dependency("reads", path, target == "parameter") for path in paths)


def writes(*paths: str, target: Target = "this") -> Callable[[T], T]:
    """Says which members a method or property changes, so that calling it wakes their readers. See `reads`."""
    return _marking(Dependency("writes", path, target == "parameter") for path in paths)


def invokes(*names: str) -> Callable[[T], T]:
    """Says that a method reads and writes whatever these methods or properties of the same class do."""
    return _marking(names)


def _marks_on(member: Any) -> list[Dependency | str]:
    """The dependencies declared on a member, and the names of those that it invokes."""
    parts = (member.fget, member.fset) if isinstance(member, property) else (_function_of(member),)
    return [mark for part in parts for mark in getattr(part, _MARKS, ())]


def _function_of(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)


def _marking(marks: Iterable[Dependency | str]) -> Callable[[T], T]:
    added = tuple(marks)

    def mark(member: T) -> T:
        function = _function_of(member)
        setattr(function, _MARKS, (*added, *getattr(function, _MARKS, ())))
        return member

    return mark


def schema_of(root: type | None, registered: Iterable[Any] = (), base: Schema | None = None) -> Schema:
    """The types and functions of a host, with `root` as the root fact.

    `base` holds types from a JSON Schema. A class of the same name as one of those gives it its methods.
    """
    base = copy_schema(base or Schema())
    reader = _ClassReader(base)
    root_type = base.root if root is None else reader.fact(root)
    extensions = dict(base.extensions)
    for each in registered:
        if isinstance(each, type):
            reader.named_type(each)
        else:
            overloads = reader.functions(each.__name__, each, each, None)
            extensions[each.__name__] = tuple(dataclasses.replace(one, is_extension=True) for one in overloads)
    reader.check_paths()
    return Schema(root_type, tuple(dict.fromkeys((*base.types, *reader.types.values()))), extensions)


def is_users_class(candidate: Any) -> bool:
    if not isinstance(candidate, type):
        return False
    # `make_dataclass` leaves its classes in the module `types`, and a host may share a standard module's name.
    module = sys.modules.get(candidate.__module__)
    is_standard = candidate.__module__.partition(".")[0] in sys.stdlib_module_names
    return not (is_standard and getattr(module, candidate.__name__, None) is candidate)


class _ClassReader:
    def __init__(self, base: Schema) -> None:
        self.types: dict[type, FactType | EnumType] = {}
        self._described = {each.name: each for each in base.types}
        self._marked: list[tuple[str, FactType | None, tuple[Parameter, ...], tuple[Dependency, ...]]] = []

    def named_type(self, python_class: type) -> FactType | EnumType:
        if not issubclass(python_class, Enum):
            return self.fact(python_class)
        if isinstance(described := self._described.get(python_class.__name__), EnumType):
            return described
        if python_class not in self.types:
            members = python_class.__members__
            are_numbers = all(type(each.value) is int for each in members.values())
            numbers = {name: m.value if are_numbers else [*python_class].index(m) for name, m in members.items()}
            self.types[python_class] = EnumType(python_class.__name__, "", numbers, python_class)
        return self.types[python_class]

    def fact(self, python_class: type) -> FactType:
        if isinstance(known := self.types.get(python_class), FactType):
            return known
        described = self._described.get(python_class.__name__)
        is_record = dataclasses.is_dataclass(python_class) or typing.is_typeddict(python_class)
        fact = described if isinstance(described, FactType) else FactType(python_class.__name__, is_open=not is_record)
        self.types[python_class] = fact
        given_members, fact.members = fact.members, {}
        if not typing.is_typeddict(python_class):
            fact.python_class = python_class
            fact.base = next((self.fact(each) for each in python_class.__bases__ if is_users_class(each)), fact.base)
        self._read_data(fact, python_class)
        if fact.python_class is not None:
            self._read_code(fact, python_class)
        fact.members |= given_members
        return fact

    def type_of(self, annotation: Any) -> Type:
        origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin is typing.Annotated:  # Annotated[int, "int"] names a .NET type
            named = (find_type(each) for each in arguments[1:] if isinstance(each, str))
            return next(filter(None, named), None) or self.type_of(arguments[0])
        if origin in (typing.Required, typing.NotRequired, typing.Final, typing.ClassVar) and arguments:
            return self.type_of(arguments[0])
        if origin in (typing.Union, UnionType):
            others = [each for each in arguments if each is not NoneType]
            return types.or_null(self.type_of(others[0])) if len(others) == 1 else types.UNKNOWN
        if origin is typing.Literal:
            return self.type_of(type(arguments[0]))
        if origin in _COLLECTIONS or (origin is tuple and arguments[1:] in ((), (...,))):
            return ListType(self.type_of(arguments[0]) if arguments else types.UNKNOWN)
        if origin in (dict, abc.Mapping, abc.MutableMapping) and arguments:
            return types.MapType(*map(self.type_of, arguments))
        if isinstance(origin, type) and origin in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[origin]
        return self.named_type(origin) if is_users_class(origin) and origin is not types.Ref else types.UNKNOWN

    def _member(self, name: str, annotation: Any, default: Any = types.NO_DEFAULT, **traits: Any) -> FactMember:
        type_ = self.type_of(annotation)
        is_optional = isinstance(type_, types.Nullable) or NoneType in typing.get_args(annotation)
        accepts_null = is_optional or default is None or type_ is types.UNKNOWN
        return FactMember(name, type_, accepts_null, is_optional, default, holds_date=_is_date(annotation), **traits)

    def _read_data(self, fact: FactType, python_class: type) -> None:
        defaults: dict[str, Any] = {}
        is_frozen = False
        if dataclasses.is_dataclass(python_class):
            is_frozen = python_class.__dataclass_params__.frozen  # type: ignore[attr-defined]
            for each in dataclasses.fields(python_class):
                if each.default_factory in (list, dict):
                    defaults[each.name] = each.default_factory()
                elif each.default is not dataclasses.MISSING:
                    defaults[each.name] = each.default
        for name, annotation in _hints(python_class).items():
            if typing.get_origin(annotation) is not typing.ClassVar and not name.startswith("__"):
                default = defaults.get(name, types.NO_DEFAULT)
                fact.members[name] = self._member(name, annotation, default, is_read_only=is_frozen)

    def _read_code(self, fact: FactType, python_class: type) -> None:
        # What a class inherits from a library, such as an ORM's `delete`, is not the host's to register.
        package = python_class.__module__.partition(".")[0]
        owners = [each for each in python_class.__mro__ if is_users_class(each) and _is_hosts(each, package)]
        attributes = {name: value for owner in reversed(owners) for name, value in vars(owner).items()}
        for name, attribute in attributes.items():
            if name.startswith("_") and name not in _SPECIAL_METHODS:
                continue
            if isinstance(attribute, property | cached_property):
                getter = attribute.fget if isinstance(attribute, property) else attribute.func
                dependencies = self._dependencies(f"{fact}.{name}", attribute, fact, ())
                is_read_only = getattr(attribute, "fset", None) is None
                traits = {"is_computed": True, "is_read_only": is_read_only, "dependencies": dependencies}
                fact.members[name] = self._member(name, _hints(getter).get("return"), **traits)
            elif isinstance(attribute, staticmethod | classmethod):
                bound = getattr(python_class, name)
                fact.statics[name] = self.functions(name, bound, bound, None)
            elif inspect.isfunction(attribute):
                call = partial(_call_method, python_class, name)
                fact.methods[_SPECIAL_METHODS.get(name, name)] = self.functions(name, attribute, call, fact)
            elif isinstance(attribute, type) and is_users_class(attribute):
                self.named_type(attribute)
            elif not hasattr(attribute, "__get__") and not callable(attribute):
                type_ = fact.members[name].type if name in fact.members else self.type_of(type(attribute))
                getter, setter = partial(getattr, python_class, name), partial(setattr, python_class, name)
                type_ = types.UNKNOWN if type_ is types.VOID else type_
                fact.statics[name] = types.Property(name, type_, getter, is_field=True, is_host=True, set=setter)
        self._read_protocols(fact, python_class)
        constructors = self.functions(f"new {fact}", python_class, python_class, None)
        fact.constructors = tuple(dataclasses.replace(each, returns=fact) for each in constructors)
        if dataclasses.is_dataclass(python_class) and all(each.parameters for each in constructors):
            fact.constructors += (Function(f"new {fact}", (), fact, partial(_blank_instance, fact), is_host=True),)

    def _read_protocols(self, fact: FactType, python_class: Any) -> None:
        """Python's collection protocols, under .NET's names."""
        if hasattr(python_class, "__getitem__"):
            item = self.type_of(_hints(python_class.__getitem__).get("return"))
            store = getattr(python_class, "__setitem__", None)
            fact.indexer = types.Indexer((types.UNKNOWN,), item, python_class.__getitem__, store, is_host=True)
        if hasattr(python_class, "__iter__") and "GetEnumerator" not in fact.methods:
            yields = typing.get_args(_hints(python_class.__iter__).get("return"))
            item = self.type_of(yields[0]) if yields else types.UNKNOWN
            overloads = instance_members(ListType(item))["GetEnumerator"]
            assert isinstance(overloads, tuple)
            of_list = overloads[0]
            walk = dataclasses.replace(of_list, call=lambda items: of_list.call(list(items)), is_host=True)
            fact.methods["GetEnumerator"] = (walk,)

    def functions(
        self, name: str, source: Any, call: Callable[..., Any], owner: FactType | None
    ) -> tuple[Function, ...]:
        """One overload for each number of arguments that the callable takes."""
        try:
            declared = [*inspect.signature(source).parameters.values()][0 if owner is None else 1 :]
        except ValueError:  # a class that keeps a built-in's constructor
            declared = []
        hints = _hints(inspect.getattr_static(source, "__init__") if isinstance(source, type) else source)
        positional = [each for each in declared if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        parameters = tuple(Parameter(each.name, self.type_of(hints.get(each.name))) for each in positional)
        required = sum(each.default is each.empty for each in positional)
        forms = [parameters[:count] for count in range(required, len(parameters) + 1)]
        tail = next((each.name for each in declared if each.kind is each.VAR_POSITIONAL), None)
        if tail is not None:
            forms[-1] = (*parameters, Parameter(tail, ListType(self.type_of(hints.get(tail)), is_array=True)))
        if dates := {n + (owner is not None) for n, each in enumerate(positional) if _is_date(hints.get(each.name))}:
            call = partial(_with_dates, call, dates)
        label = name if owner is None else f"{owner}.{name}"
        dependencies = () if isinstance(source, type) else self._dependencies(label, source, owner, forms[-1])
        base = Function(name, (), self.type_of(hints.get("return")), call, is_host=True, dependencies=dependencies)
        overloads = [dataclasses.replace(base, parameters=form) for form in forms]
        if tail is not None:
            overloads[-1] = dataclasses.replace(overloads[-1], is_variadic=True, call=partial(_spread_tail, call))
        return tuple(overloads)

    def _dependencies(
        self, label: str, member: Any, owner: FactType | None, parameters: tuple[Parameter, ...]
    ) -> tuple[Dependency, ...]:
        marks = _marks_on(member)
        found = [each for each in marks if isinstance(each, Dependency)]
        names = [each for each in marks if isinstance(each, str)]
        for name in names:  # grows as invoked members invoke others
            invoked = inspect.getattr_static(owner and owner.python_class, name, None)
            if invoked is None:
                raise _host_error(label, f"it invokes {name}, which its class does not have.")
            for mark in _marks_on(invoked):
                if isinstance(mark, str):
                    names += [] if mark in names else [mark]
                elif mark.on_parameter:
                    cause = f"it invokes {name}, whose paths start at parameters. Declare them here instead."
                    raise _host_error(label, cause)
                else:
                    found.append(mark)
        self._marked.append((label, owner, parameters, tuple(found)))
        return tuple(dict.fromkeys(found))

    def check_paths(self) -> None:
        for label, owner, parameters, dependencies in self._marked:
            starts: dict[str, Type] = {each.name: each.type for each in parameters}
            for each in (each for each in dependencies if each.path):
                segments = each.path.removeprefix("this/").rstrip("/").split("/")
                start: Type | None = starts.get(segments[0]) if each.on_parameter else owner or types.UNKNOWN
                if "." in each.path:
                    raise _host_error(label, f'write the path "{each.path}" with slashes, not dots.')
                if start is None:
                    raise _host_error(label, f'the path "{each.path}" does not start with one of its parameters.')
                if isinstance(start, FactType) and (problem := path_problem(segments[each.on_parameter :], start)):
                    raise _host_error(label, f'the path "{each.path}" leads nowhere. {problem}')


def _host_error(label: str, cause: str) -> CheckError:
    return CheckError([Diagnostic("host", f"In the host's {label}, {cause}")])


def _is_hosts(owner: type, package: str) -> bool:
    file = getattr(sys.modules.get(owner.__module__), "__file__", None) or ""
    return owner.__module__.partition(".")[0] == package or "-packages" not in file


def _hints(source: Any) -> dict[str, Any]:
    """Annotations. One that names what its module cannot see counts as none."""
    missing: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(source, localns=missing or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in missing:
                return {}
            missing[error.name] = Any
        except (TypeError, AttributeError):
            return {}


def _call_method(python_class: type, name: str, target: Any, *arguments: Any) -> Any:
    return getattr(as_instance(python_class, target), name)(*arguments)


def _is_date(annotation: Any) -> bool:
    return annotation in (date, date | None)


def _with_dates(call: Callable[..., Any], positions: set[int], *arguments: Any) -> Any:
    return call(*(as_date(each) if position in positions else each for position, each in enumerate(arguments)))


def _spread_tail(call: Callable[..., Any], *arguments: Any) -> Any:
    return call(*arguments[:-1], *arguments[-1])


def _blank_instance(fact: FactType) -> Any:
    """`new Line()` for a dataclass whose fields have no defaults: they start as .NET's would."""
    python_class: Any = fact.python_class
    required = (name for name, each in inspect.signature(python_class).parameters.items() if each.default is each.empty)
    return python_class(**{name: default_value(fact.members[name].type) for name in required})


def registered_by(host: Any) -> list[Any]:
    """The classes and functions that a host offers.

    A module registers what `__all__` lists, or else its public classes and functions, but not what it imports.
    """
    if isinstance(host, str | Path):
        return registered_by(import_host(host))
    if isinstance(host, ModuleType):
        if hasattr(host, "__all__"):
            return [each for name in host.__all__ if callable(each := getattr(host, name))]
        package = host.__name__.partition(".")[0]
        return [
            each
            for name, each in vars(host).items()
            if not name.startswith("_")
            and (inspect.isclass(each) or inspect.isfunction(each))
            and each.__module__.partition(".")[0] == package
        ]
    if isinstance(host, Mapping):
        return registered_by(host.values())
    if isinstance(host, Iterable) and not isinstance(host, type):
        return [each for part in host for each in registered_by(part)]
    if not hasattr(host, "__name__"):
        raise FileError(f"A host is a module, or a list of classes and functions, not a {type(host).__name__}.")
    return [host]


def import_host(name: str | Path) -> ModuleType:
    """Imports a module by its name, which may be that of a file in the current folder, or by its path."""
    path = Path(name) if str(name).endswith(".py") else Path(f"{name}.py")
    try:
        if not path.is_file() and not str(name).endswith(".py"):
            return importlib.import_module(str(name))
        return _import_file(path.resolve(strict=True))
    except (Exception, SystemExit) as error:
        raise FileError(f"The host module did not load: {type(error).__name__}: {error}", Place(str(name))) from error


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    while (loaded := sys.modules.get(name)) is not None or _is_another_module(name, path):
        if loaded is not None and getattr(loaded, "__file__", None) == str(path):
            return loaded
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    # Dataclasses and annotations look their module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    lent = [] if str(path.parent) in sys.path else [str(path.parent)]  # for its imports of the files beside it
    sys.path += lent
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        for folder in lent:
            sys.path.remove(folder)
    return module


def _is_another_module(name: str, path: Path) -> bool:
    """Whether the program would get another file by importing this name, which must then stay free."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    return spec is not None and Path(spec.origin or "").resolve() != path


def import_class(reference: str) -> type:
    """Imports the class that `module:Class` names."""
    module, _, name = reference.rpartition(":")
    found: Any = import_host(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    if not isinstance(found, type):
        raise FileError(f"This module has no class named {name}.", Place(module))
    return found
