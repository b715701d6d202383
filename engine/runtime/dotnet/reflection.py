"""Makes, reads, writes and calls .NET objects by reflection. Only the child imports this, once .NET has started."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from engine.model.errors import RunError
from engine.runtime.dotnet.messages import Fault, Handle, Items, Overload, Typed, Walk

System: Any = import_module("System")
Reflection: Any = import_module("System.Reflection")
Collections: Any = import_module("System.Collections")

_FLAGS = Reflection.BindingFlags
_DECLARED = _FLAGS.Public | _FLAGS.NonPublic | _FLAGS.Instance | _FLAGS.Static | _FLAGS.DeclaredOnly
_INVARIANT = import_module("System.Globalization").CultureInfo.InvariantCulture
_identity_hash = import_module("System.Runtime.CompilerServices").RuntimeHelpers.GetHashCode
_is_same = System.Object.ReferenceEquals
_Array = System.Array[System.Object]
_OBJECT = System.Type.GetType("System.Object")
_CLONE = _OBJECT.GetMethod("MemberwiseClone", _DECLARED)
_TICK = timedelta(microseconds=1)  # ten of .NET's
_MOST_ITEMS = 1_000_000
_PRIMITIVES = {
    f"System.{name}": getattr(System, name)
    for name in ("Char", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64", "Single", "Double")
}
_WRAPPERS = ("TargetInvocationException", "TypeInitializationException")
_LOAD_FAULTS = ("FileNotFound", "FileLoad", "TypeLoad", "BadImageFormat", "DllNotFound")


def _opaque(owner: Any, name: str, *parameters: Any) -> Callable[..., Any]:
    """The method as a function, whose result pythonnet takes for a bare interface and so does not look into.

    It fails on a class if any attribute or signature needs an assembly that is not there, as RuleRead's is not on Mono.
    """
    emit, type_of = import_module("System.Reflection.Emit"), import_module("clr").GetClrType
    method = type_of(owner).GetMethod(name, System.Array[System.Type]([*map(type_of, parameters)]))
    taken = parameters if method.IsStatic else (owner, *parameters)
    types = System.Array[System.Type]([*map(type_of, taken)])
    function = emit.DynamicMethod(name, type_of(System.IDisposable), types, _OBJECT.Module, True)
    code = function.GetILGenerator()
    for number in range(len(taken)):
        code.Emit(getattr(emit.OpCodes, f"Ldarg_{number}"))
    code.Emit(emit.OpCodes.Call if method.IsStatic else emit.OpCodes.Callvirt, method)
    code.Emit(emit.OpCodes.Ret)
    return function.CreateDelegate(type_of(System.Func[(*taken, System.IDisposable)]))  # type: ignore[no-any-return]


_invoke = _opaque(Reflection.MethodBase, "Invoke", System.Object, _Array)
_construct = _opaque(Reflection.ConstructorInfo, "Invoke", _Array)
_create = _opaque(System.Activator, "CreateInstance", System.Type)
_field_value = _opaque(Reflection.FieldInfo, "GetValue", System.Object)
_property_value = _opaque(Reflection.PropertyInfo, "GetValue", System.Object)
_element = _opaque(System.Array, "GetValue", System.Int32)
_current = _opaque(Collections.IEnumerator, "get_Current")


class _Slot(NamedTuple):
    """A field or a property."""

    info: Any
    type: Any
    field: Any  # itself, or the one behind a property that has no code of its own
    can_write: bool

    def read(self, owner: Any) -> Any:
        return (_field_value if self.info is self.field else _property_value)(self.info, owner)


class _Class:
    """What reflection says of a type. Asking takes far longer than the calls do, so it is asked once."""

    def __init__(self, type_: Any) -> None:
        self.type, self.name = type_, str(type_.FullName)
        self.is_enum, self.is_array = bool(type_.IsEnum), bool(type_.IsArray)
        self.inner = System.Nullable.GetUnderlyingType(type_) or (type_.GetElementType() if type_.IsByRef else None)
        self.is_exact = bool(type_.IsSealed) and not (self.inner or self.is_array)  # no value is of another type
        self.bases: list[Any] = [type_, *(_class(type_.BaseType).bases if type_.BaseType else ())]
        interfaces = [type_, *type_.GetInterfaces()]
        self.names = tuple(str(each) for each in (*self.bases, *interfaces[1:]))
        generic = {str(each.Name): each for each in interfaces}
        self.shape: Any = next((shape for name, shape in _SHAPES.items() if name in generic), "object")
        holder = generic.get("IDictionary`2") or generic.get("IEnumerable`1") or generic.get("IEnumerator`1")
        self.parts = [*holder.GetGenericArguments()] if holder else [_OBJECT] * (1 + (self.shape == "map"))
        self.collection = generic.get("ICollection`1")
        self.version = type_.GetField("_version", _DECLARED) if type_.Name in ("List`1", "ArrayList") else None
        self._slots: dict[str, _Slot | None] = {}

    def slot(self, name: str) -> _Slot:
        if name not in self._slots:
            self._slots[name] = next(self._slots_named(name), None)
        if (slot := self._slots[name]) is None:
            raise RunError("MissingMember", f"{self.name} has no {name}. Take the types from this assembly again.")
        return slot

    def _slots_named(self, name: str) -> Iterator[_Slot]:
        for owner in self.bases:
            if field := owner.GetField(name, _DECLARED):
                yield _Slot(field, field.FieldType, field, True)
            for each in owner.GetProperties(_DECLARED):
                if each.Name == name or each.Name.endswith(f".{name}"):
                    backing = owner.GetField(f"<{name}>k__BackingField", _DECLARED)
                    yield _Slot(each, each.PropertyType, backing, each.CanWrite)

    def fields(self) -> Iterator[Any]:
        return (field for owner in self.bases for field in owner.GetFields(_DECLARED) if not field.IsStatic)


_SHAPES = {"IDictionary": "map", "IDictionary`2": "map", "IEnumerable": "list", "IEnumerator": "enumerator"}
_class = cache(_Class)


class Reflector:
    """Answers requests. Each public method is one, and takes and gives values in the forms of `messages`."""

    def __init__(self, path: str) -> None:
        self._folder = Path(path).parent
        self._objects: dict[int, tuple[Any, int, _Class]] = {}  # by handle, with its hash and its class
        self._handles: dict[int, list[int]] = {}  # by hash
        self._numbers = count()
        self._assemblies: dict[str, Any] = {}
        self._lacking = ""  # the last assembly that was looked for in vain
        self._type: Callable[[str], _Class] = cache(self._find_type)
        self._method: Callable[[Overload], tuple[Any, list[Any]]] = cache(self._find_method)
        writer = import_module("System.IO").StringWriter()
        writer.NewLine = "\n"
        self._printed = writer.GetStringBuilder()
        System.Console.SetOut(writer)
        System.AppDomain.CurrentDomain.AssemblyResolve += self._resolve
        import_module("System.Threading").Thread.CurrentThread.CurrentCulture = _INVARIANT

    def answer(self, request: str, arguments: Sequence[Any], released: Iterable[int]) -> tuple[Any, str]:
        for number in released:
            if held := self._objects.pop(number, None):
                self._handles[held[1]].remove(number)
                if not self._handles[held[1]]:
                    del self._handles[held[1]]
        try:
            result = getattr(self, request)(*arguments)
        except Exception as error:
            result = self._fault(error)
        if not self._printed.Length:
            return result, ""
        printed = self._printed.ToString()
        self._printed.Clear()
        return result, printed

    def _fault(self, error: Any) -> Fault:
        if isinstance(error, RunError):
            return Fault(error.kind, error.message)
        if not isinstance(error, System.Exception):
            return Fault("InvalidCast", f"A value could not be passed to .NET: {error}.")
        while error.GetType().Name in _WRAPPERS and error.InnerException:
            error = error.InnerException
        name = error.GetType().Name
        kind = name.removesuffix("Exception") or name
        if kind.endswith(_LOAD_FAULTS) and "System.Workflow." in error.Message:
            cause = "Its classes need Workflow Foundation, which only .NET Framework on Windows has"
            return Fault("MissingRuntime", f"{cause}. Run it there, or take its types alone and use no host.")
        if kind in _LOAD_FAULTS and self._lacking and self._lacking in error.Message:
            remedy = f"Put {self._lacking}.dll in {self._folder}, and choose the host again."
            return Fault("MissingDependency", f"It needs the assembly {self._lacking}, which is not there. {remedy}")
        site = error.TargetSite
        where = f" in {site.DeclaringType.Name}.{site.Name}" if site and site.DeclaringType else ""
        remedy = "Check the facts that it was given, or show this to the code's developer."
        return Fault(kind, f"The .NET code threw {name}{where}: {error.Message.strip().rstrip('.')}. {remedy}")

    def _resolve(self, sender: Any, event: Any) -> Any:
        """Loads a dependency from beside the host. Loading its bytes leaves the file free to be built again."""
        name = event.Name.partition(",")[0]
        for file in (self._folder / f"{name}{ending}" for ending in (".dll", ".exe")):
            if name not in self._assemblies and file.is_file():
                self.load(file.read_bytes())
        if name not in self._assemblies:
            self._lacking = name
        return self._assemblies.get(name)

    def load(self, image: bytes) -> None:
        assembly = Reflection.Assembly.Load(System.Array[System.Byte](image))
        self._assemblies[assembly.GetName().Name] = assembly

    def _find_type(self, name: str) -> _Class:
        if name.endswith("[]"):
            return _class(self._type(name[:-2]).type.MakeArrayType())
        if name.endswith("]"):  # its arguments may be of other assemblies
            outer, _, inner = name[:-1].partition("[")
            arguments = [""]
            for part in inner.split(","):
                is_open = arguments[-1].count("[") > arguments[-1].count("]")
                arguments += [f"{arguments.pop()},{part}" if is_open else part]
            return _class(self._type(outer).type.MakeGenericType(*(self._type(each).type for each in arguments[1:])))
        host = next(iter(self._assemblies.values()))
        for assembly in self._searched(host):
            if found := assembly.GetType(name):
                return _class(found)
        return _class(host.GetType(name, True))  # to throw the reason

    def _searched(self, host: Any) -> Iterator[Any]:
        yield host
        yield from System.AppDomain.CurrentDomain.GetAssemblies()
        for each in host.GetReferencedAssemblies():
            with suppress(System.Exception):
                yield Reflection.Assembly.Load(each)

    def _find_method(self, wanted: Overload) -> tuple[Any, list[Any]]:
        owner = self._type(wanted.owner)
        owners = [owner.type] if wanted.name == ".ctor" else [*owner.bases, *owner.type.GetInterfaces()]
        found = []
        for method in (each for type_ in owners for each in type_.GetMember(wanted.name, _DECLARED)):
            if not isinstance(method, Reflection.MethodBase) or method.ContainsGenericParameters:
                continue
            if len(parameters := [*method.GetParameters()]) != len(wanted.parameters):
                continue
            score = 0
            for each, (name, clr, is_by_reference) in zip(parameters, wanted.parameters, strict=True):
                type_ = each.ParameterType
                fits = str(type_).removesuffix("&") == clr
                score += 4 * fits + 2 * (type_.IsByRef == is_by_reference) + (each.Name == name)
            found.append((score, method, [each.ParameterType for each in parameters]))
        if not found:
            raise RunError("MissingMethod", f"{owner.name} has no such {wanted.name} that rules can call.")
        _, method, types = max(found, key=lambda each: each[0])
        return method, types

    def call(self, overload: Overload, target: Any, arguments: Sequence[Any]) -> tuple[Any, list[Any]]:
        """The result, and what became of the `out` and `ref` arguments."""
        owner = self._type(overload.owner).type
        if overload.name == ".ctor" and not arguments and owner.IsValueType:
            return self._sent(_create(owner)), []
        if overload.name == "op_Equality" and owner.IsValueType and None in arguments:  # reflection would pass zeros
            return arguments[0] is arguments[1], []
        method, types = self._method(overload)
        given = _array(map(self._made, arguments, types))
        result = (
            _construct(method, given) if overload.name == ".ctor" else _invoke(method, self._made(target, owner), given)
        )
        return self._sent(result), [
            self._sent(_element(given, n)) for n, each in enumerate(overload.parameters) if each[2]
        ]

    def build(self, clr: str, values: dict[str, Any]) -> Any:
        """An object with these members, made by the constructor that the fewest of them satisfy."""
        class_, values = self._type(clr), dict(values)
        made = self._constructed(class_, values)
        slots = {name: class_.slot(name) for name in values}
        # Facts may give a property and the field behind it. The field wins, unless it is given as it starts anyway.
        fields = [name for name, slot in slots.items() if slot.info is slot.field]
        moved = [name for name in fields if self._sent(slots[name].read(made)) != values[name]]
        for name in (*(each for each in slots if each not in fields), *moved):
            slot, value = slots[name], values[name]
            if slot.can_write or slot.field:
                (slot.info if slot.can_write else slot.field).SetValue(made, self._made(value, slot.type))
            elif isinstance(value, Items) and (held := slot.read(made)) is not None:
                with suppress(RunError):  # a view that the class works out
                    self._fill(held, value.values)
        return self._sent(made)

    def _constructed(self, class_: _Class, values: dict[str, Any]) -> Any:
        names = {name.lstrip("_").casefold(): name for name in values}
        for constructor, parameters in _constructors(class_):
            if all(name in names for name, _ in parameters):
                return _construct(
                    constructor, _array(self._made(values[names[name]], each) for name, each in parameters)
                )
        if class_.type.IsValueType:
            return _create(class_.type)
        if class_.type.IsAbstract or not _constructors(class_):
            raise RunError("InvalidFact", f"{class_.name} is abstract, so test facts cannot make one. Give null.")
        # Without its constructor the object would lack what the class takes for granted, so that gets defaults.
        constructor, parameters = _constructors(class_)[0]
        return _construct(constructor, _array(self._made(values.get(names.get(name, "")), e) for name, e in parameters))

    def _slot(self, target: Handle | str, name: str) -> tuple[Any, _Slot]:
        """The object, or None where `target` names the class of a static member, and the member."""
        if isinstance(target, str):
            return None, self._type(target).slot(name)
        owner, _, class_ = self._objects[target.number]
        return owner, class_.slot(name)

    def get(self, target: Handle | str, name: str) -> tuple[Any, bool]:
        """The value, and whether code has run."""
        owner, slot = self._slot(target, name)
        return self._sent(slot.read(owner), slot.type), slot.field is None

    def set(self, target: Handle | str, name: str, value: Any) -> None:
        owner, slot = self._slot(target, name)
        slot.info.SetValue(owner, self._made(value, slot.type))

    def look(self, target: Handle, names: Sequence[str]) -> dict[str, tuple[Any, bool]]:
        """The members that can be read, each with whether it is an object that no field holds.

        Properties run on a shallow copy, so that one which counts or caches leaves the object as rules will find it.
        """
        owner = self._objects[target.number][0]
        class_, seen, printed = _class(owner.GetType()), {}, self._printed.Length
        for name in names:
            with suppress(System.Exception, RunError):
                if (slot := class_.slot(name)).field:
                    seen[name] = self._sent(_field_value(slot.field, owner), slot.type), False
                    continue
                copy = _invoke(_CLONE, owner, None)
                System.GC.SuppressFinalize(copy)
                value = slot.read(copy)
                sent = self._sent(owner if _is_same(value, copy) else value)
                is_new = type(sent) is Handle and not any(
                    _is_same(value, _field_value(e, owner)) for e in class_.fields()
                )
                seen[name] = sent, is_new
        self._printed.Length = printed
        return seen

    def items(self, target: Handle) -> list[Any]:
        """A list's items, or a map's pairs."""
        collection, found = self._objects[target.number][0], []
        is_map, walk = _class(collection.GetType()).shape == "map", Collections.IEnumerable(collection).GetEnumerator()
        while walk.MoveNext():
            each = _current(walk)
            parts = (_class(each.GetType()).slot(name).read(each) for name in ("Key", "Value"))
            found.append(tuple(map(self._sent, parts)) if is_map else self._sent(each))
            if len(found) > _MOST_ITEMS:
                raise RunError("OutOfMemory", f"A collection of the .NET code has over {_MOST_ITEMS:,} items.")
        return found

    def refill(self, target: Handle, values: list[Any], start: int | None) -> None:
        """Replaces all the items, or with `start` sets or adds those from there on."""
        self._fill(self._objects[target.number][0], values, start)

    def _fill(self, collection: Any, values: list[Any], start: int | None = None) -> None:
        class_ = _class(collection.GetType())
        if class_.shape == "map" and "System.Collections.IDictionary" in class_.names:
            entries = Collections.IDictionary(collection)
            entries.Clear()
            for pair in values:
                entries.Add(*map(self._made, pair, class_.parts))
            return
        made = [self._made(each, class_.parts[0]) for each in values]
        if "System.Collections.IList" in class_.names and not (items := Collections.IList(collection)).IsReadOnly:
            if start is None and not items.IsFixedSize:
                items.Clear()
            for index, each in enumerate(made, start or 0):
                items.set_Item(index, each) if index < items.Count else items.Add(each)
        elif class_.collection and not class_.collection.GetProperty("IsReadOnly").GetValue(collection):
            if start is None:
                class_.collection.GetMethod("Clear").Invoke(collection, None)
            for each in made:
                class_.collection.GetMethod("Add").Invoke(collection, _array([each]))
        else:
            raise RunError("NotSupported", "The .NET code does not let this collection be changed.")

    def walk(self, target: Handle, step: str) -> Any:
        """MoveNext, Reset or get_Current."""
        walk = Collections.IEnumerator(self._objects[target.number][0])
        return self._sent(_current(walk)) if step == "get_Current" else getattr(walk, step)()

    def _sent(self, value: Any, declared: Any = None) -> Any:
        """A .NET value from one of the `_opaque` functions, as the engine gets it."""
        if value is None:
            return None
        class_ = declared and _class(declared)
        class_ = class_ if class_ and class_.is_exact else _class(value.GetType())
        match class_.name:
            case name if name in _PRIMITIVES or name in ("System.String", "System.Boolean"):
                return value.__implementation__
            case "System.Decimal":
                return Decimal(value.__implementation__.ToString(_INVARIANT))
            case "System.DateTime":
                return datetime.min + value.__implementation__.Ticks // 10 * _TICK
            case "System.TimeSpan":
                return value.__implementation__.Ticks // 10 * _TICK
            case "System.Guid":
                return value.ToString()
        if class_.is_enum:
            return Typed(class_.name, int(System.Enum.Format(class_.type, value, "D")))
        numbers = self._handles.setdefault(hashed := _identity_hash(value), [])
        number = next((each for each in numbers if _is_same(self._objects[each][0], value)), None)
        if number is None:
            numbers.append(number := next(self._numbers))
            self._objects[number] = value, hashed, class_
        return Handle(number, class_.names, class_.shape, class_.version and class_.version.GetValue(value))

    def _made(self, value: Any, type_: Any) -> Any:
        """A value of the engine as the .NET type. pythonnet's own conversions would widen and round."""
        class_ = _class(type_)
        if class_.inner:
            return self._made(value, class_.inner)
        match value:
            case None | bool():
                return value
            case Handle():
                return self._objects[value.number][0]
            case Typed():
                is_settled = class_.is_enum or class_.name in _PRIMITIVES
                return self._made(value.value, type_ if is_settled else self._type(value.clr).type)
            case Items():
                return self._collection(value, class_)
            case Walk():
                over = self._made(value.over, _OBJECT)
                walk = Collections.IEnumerable(over).GetEnumerator()
                for _ in range(value.steps):
                    walk.MoveNext()
                return walk
            case datetime():
                return System.DateTime(System.Int64((value - datetime.min) // _TICK * 10))
            case timedelta():
                return System.TimeSpan(System.Int64(value // _TICK * 10))
        if class_.is_enum:
            return System.Enum.Parse(type_, str(value))
        if class_.name in _PRIMITIVES:
            return _PRIMITIVES[class_.name](value)
        if isinstance(value, Decimal) or class_.name == "System.Decimal":
            return System.Decimal.Parse(format(Decimal(value), "f"), _INVARIANT)
        if isinstance(value, str):
            return System.Guid.Parse(value) if class_.name == "System.Guid" else value
        if isinstance(value, int):
            return System.Int32(value) if -(2**31) <= value < 2**31 else System.Int64(value)
        return System.Double(value)

    def _collection(self, items: Items, class_: _Class) -> Any:
        parts = class_.parts if class_.parts[-1] != _OBJECT or class_.type.IsGenericType else None
        parts = parts or [self._type(each).type for each in items.of]
        if class_.is_array or (items.is_array and class_.type.IsAssignableFrom(parts[0].MakeArrayType())):
            made = System.Array.CreateInstance(class_.parts[0] if class_.is_array else parts[0], len(items.values))
        elif class_.shape == "object" or class_.type.IsInterface:
            usual = "Dictionary`2" if len(items.of) == 2 else "HashSet`1" if "ISet`1" in class_.name else "List`1"
            generic = self._type(f"System.Collections.Generic.{usual}").type
            made = _create(generic.MakeGenericType(*parts))
        elif class_.type.Name == "ReadOnlyCollection`1":
            inner = self._collection(items, _class(class_.type.GetInterface("IList`1")))
            return _construct(class_.type.GetConstructors()[0], _array([inner]))
        else:
            made = _create(class_.type)
        self._fill(made, items.values)
        return made


def _array(values: Iterable[Any]) -> Any:
    return _Array([*values])


@cache
def _constructors(class_: _Class) -> list[tuple[Any, list[tuple[str, Any]]]]:
    """Each with its parameters' names in lower case and their types: the public first, and of those the shortest."""
    found = (each for each in class_.type.GetConstructors(_DECLARED) if not each.IsStatic)
    ordered = sorted(found, key=lambda each: (not each.IsPublic, len(each.GetParameters())))
    return [(each, [(p.Name.casefold(), p.ParameterType) for p in each.GetParameters()]) for each in ordered]
