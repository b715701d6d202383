"""What rules read and write, and so which wakes which, by WF's rules.

A path is text such as `this/Order/Total/`. WF compares paths as plain text, and so do we.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import assert_never

from engine.language import typed
from engine.language.suggestions import suggestion
from engine.language.typed import SemanticError, Typed
from engine.library.members.lookup import instance_members
from engine.model.types import STRING, Dependency, FactType, Function, ListType, Property, Type, lineage

Paths = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Usage:
    """The paths that a condition or an action reads and writes."""

    reads: Paths = ()
    writes: Paths = ()


_NOTHING = Usage()


def path_of(node: Typed) -> str | None:
    """The path that a node reads. Indexes vanish, and what follows a call, a cast or a static member has none."""
    match node:
        case typed.Field():
            return _extended(node.owner, f"{node.member.name}/")
        case typed.Root():
            return "this/"
        case typed.Variable():
            return node.path
        case typed.Invoke(callee=Property(name=name), target=typed.TypedNode() as target):
            return _extended(target, f"{name}/")
        case typed.Invoke(callee=callee, target=typed.TypedNode() as target) if not isinstance(callee, Function):
            return path_of(target)
        case typed.Convert(is_cast=False) | typed.Admit() | typed.Reference():
            return path_of(node.operand)
    return None


def _own_paths(node: Typed, kind: str) -> Paths:
    """The path of a node that is read or written. In an assembly, the attributes of a property on it replace that."""
    link, rest = node, ""
    while isinstance(link, typed.Field):
        declared = [each for each in link.member.dependencies if each.kind == kind]
        if declared and isinstance(link.owner.type, FactType) and link.owner.type.assembly:
            found = _declared(declared, link.owner)
            return tuple(each if each.endswith("*") else each + rest for each in found.reads + found.writes)
        rest = f"{link.member.name}/{rest}"
        link = link.owner
    return _paths(path_of(node))


def _extended(owner: Typed, tail: str) -> str | None:
    path = path_of(owner)
    return path and path + tail


class UsageFinder:
    """Finds the `Usage` of nodes, and remembers it for those that are shared."""

    def __init__(self) -> None:
        self._found: dict[Typed, Usage] = {}

    def of_all(self, nodes: Iterable[Typed]) -> Usage:
        return _merged([self.of(node) for node in nodes])

    def of(self, node: Typed) -> Usage:
        found = self._found.get(node)
        if found is None:
            found = self._found[node] = self._find(node)
        return found

    def _find(self, node: Typed) -> Usage:
        match node:
            case typed.Constant():
                return _NOTHING
            case typed.Field() | typed.Variable() | typed.Root() | typed.Invoke():
                return _merged([Usage(reads=_own_paths(node, "reads")), self._within(node)])
            case typed.Operation():
                return _merged([self.of(node.left), self.of(node.right)])
            case typed.Convert() | typed.Admit() | typed.Not():
                return self.of(node.operand)
            case typed.Aggregate(items=None, variable=variable):
                return _merged([Usage(reads=(f"{variable.path}", f"-{variable.path}")), self.of_all(node.parts())])
            case typed.Control():
                return Usage(writes=_control_paths(node))
            case typed.Update(path=path):
                return Usage(writes=(path,))
            case typed.Store(target=target, value=value):
                return _merged([Usage(writes=_own_paths(target, "writes")), self._within(target), self.of(value)])
            case typed.Reference(operand=operand, direction=direction):
                reads = () if direction == "out" else _paths(_extended(operand, "*"))
                writes = () if direction == "in" else _paths(path_of(operand))
                return _merged([Usage(reads, writes), self._within(operand)])
            case (
                typed.Logical()
                | typed.Conditional()
                | typed.Aggregate()
                | typed.ArrayOf()
                | typed.Build()
                | typed.Blank()
                | typed.Static()
                | typed.Halt()
                | typed.RunOther()
                | typed.Try()
                | typed.AnyHit()
                | typed.Hits()
                | typed.RowsPassing()
                | typed.CellValue()
                | typed.ApplyRows()
                | typed.ColumnActions()
            ):
                return self.of_all(node.parts())
            case _:
                assert_never(node)

    def _within(self, node: Typed) -> Usage:
        """What a node uses, its own path aside."""
        match node:
            case typed.Field():
                within, declared = self._within(node.owner), node.member.dependencies
                return _merged([_declared(declared, node.owner), within]) if declared else within
            case typed.Root():  # where most paths start
                return _NOTHING
            case typed.Invoke(callee=Function() as function):
                return self._call(node, function)
            case typed.Invoke(target=typed.TypedNode() as target, arguments=indexes):
                return _merged([self._within(target), self.of_all(indexes)])
            case typed.Convert(is_cast=False) | typed.Admit():
                return self._within(node.operand)
        return self.of_all(node.parts())

    def _call(self, node: typed.Invoke, function: Function) -> Usage:
        target, arguments = node.target, [*zip(function.parameters, node.arguments, strict=True)]
        if function.is_extension:
            target = arguments.pop(0)[1]
        usages = []
        if target is not None:
            own = [each for each in function.dependencies if not each.on_parameter]
            replaces_default = any(each.kind == "reads" for each in own)
            usages += [self._within(target) if replaces_default else self.of(target), _declared(own, target)]
        for parameter, argument in arguments:
            own = [
                Dependency(each.kind, each.path.partition("/")[2] or ".")
                for each in function.dependencies
                if each.on_parameter and each.path.partition("/")[0] == parameter.name
            ]
            is_tail = function.is_variadic and isinstance(argument, typed.ArrayOf) and argument.source is node.source
            usages.append(self.of(argument))
            usages += (_declared(own, each) for each in (argument.parts() if is_tail else [argument]))
        return _merged(usages)


def _declared(dependencies: Iterable[Dependency], owner: Typed) -> Usage:
    """The paths of RuleRead and RuleWrite. An empty one means nothing, and "." the owner itself."""
    if not dependencies or (start := path_of(owner)) is None:
        return _NOTHING
    paths: dict[str, list[str]] = {"reads": [], "writes": []}
    for each in dependencies:
        tail = each.path.removeprefix("this/").rstrip("/")
        if tail:
            # Only a lone * stays a wildcard: WF closes any longer path with a slash, which spoils it.
            paths[each.kind].append(start + {"*": "*", ".": ""}.get(tail, f"{tail}/"))
    return Usage(tuple(paths["reads"]), tuple(paths["writes"]))


def arrival_path(type_: Type) -> str:
    """The path that every slot of a type reads, and that asserting a fact of the type writes."""
    return f"+{type_}/"


def _control_paths(control: typed.Control) -> Paths:
    """What a change to working memory writes. In inference mode a path starts with a fact's type."""
    if control.fact is None:
        return ()
    types = lineage(control.fact.type)
    if control.kind.startswith("retract"):  # only an aggregate can turn true when a fact leaves
        return tuple(f"-{each}/" for each in types)
    tail = "" if control.member is None else f"{control.member}/"
    arrivals = map(arrival_path, types) if control.kind == "assert" else ()
    return (*(f"{each}/{tail}" for each in types), *arrivals)


def _paths(path: str | None) -> Paths:
    return () if path is None else (path,)


def _merged(usages: Sequence[Usage]) -> Usage:
    usages = [each for each in usages if each.reads or each.writes]
    if len(usages) < 2:
        return usages[0] if usages else _NOTHING
    return Usage(
        tuple(dict.fromkeys([path for each in usages for path in each.reads])),
        tuple(dict.fromkeys([path for each in usages for path in each.writes])),
    )


class Readers:
    """Finds the rules whose conditions a write wakes. Sets of rules are bit masks: bit n is the nth rule."""

    def __init__(self, reads: Sequence[Paths]) -> None:
        self._masks: dict[str, int] = {}
        for position, paths in enumerate(reads):
            for path in paths:
                self._masks[path] = self._masks.get(path, 0) | 1 << position
        self._plain = sorted(path for path in self._masks if not path.endswith("*"))
        self._wild = [path for path in self._masks if path.endswith("*")]
        self._woken: dict[str, int] = {}

    def woken_by(self, write: str) -> int:
        """The rules that read what this path writes."""
        if write not in self._woken:
            stem = write.removesuffix("*")
            mask = 0
            for index in range(bisect_left(self._plain, stem), len(self._plain)):
                read = self._plain[index]
                if not read.startswith(stem):
                    break
                if stem == write or read[:-1].startswith(stem):
                    mask |= self._masks[read]
            for read in self._wild:
                if read[:-2].startswith(stem) or stem.startswith(read[:-2]):
                    mask |= self._masks[read]
            self._woken[write] = mask
        return self._woken[write]


def positions_in(mask: int) -> list[int]:
    """The numbers of the bits that are set."""
    found, bits = [], f"{mask:b}"[::-1]
    position = bits.find("1")
    while position >= 0:  # masks are mostly long and sparse
        found.append(position)
        position = bits.find("1", position + 1)
    return found


def shown(path: str) -> str:
    """A path such as `this/Order/Total/`, as an author would write it."""
    return path.lstrip("+-").removeprefix("this/").strip("/").replace("/", ".") or "this"


def update_path(target: Typed, root: FactType) -> str:
    """The path that `Update(target)` writes: text is taken as typed."""
    path = target.value if isinstance(target, typed.Constant) and target.type is STRING else path_of(target)
    if path is None:
        raise SemanticError(target.source, "update", "Update needs a member of the facts, as in Update(Total).")
    first, *rest = path.removesuffix("/").split("/")
    if first != "this":
        example = "this/" + path.removeprefix("this.").replace(".", "/")
        raise SemanticError(target.source, "update", f'A path starts with this and uses slashes: Update("{example}").')
    if problem := path_problem(rest, root):
        raise SemanticError(target.source, "update", problem)
    return str(path)


def path_problem(segments: Sequence[str], type_: Type) -> str | None:
    """Why a path from a value of that type leads nowhere. It may look through arrays, but not through lists."""
    for position, name in enumerate(segments):
        if name == "*":
            return None if position == len(segments) - 1 else "A * can only come last in a path, as in this/Order/*."
        while isinstance(type_, ListType) and type_.is_array:
            type_ = type_.item
        known = {key: each.type for key, each in instance_members(type_).items() if isinstance(each, Property)}
        if isinstance(type_, FactType):
            known |= {key: each.type for key, each in type_.members.items()}
            if type_.is_open and name not in known:
                return None
        if name not in known:
            if isinstance(type_, ListType):
                return f"A path cannot look inside a list for {name}. Name the list itself, as in Update(Lines)."
            return f"{type_} has no member named {name}.{suggestion(name, known)}"
        type_ = known[name]
    return None
