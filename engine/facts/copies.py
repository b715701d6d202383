"""Lists and maps that are only copies of what a fact holds, so that a change to one would be lost."""

from typing import Any, NoReturn

from engine.model.errors import RunError


def _refuse(copy: Any, *_: Any, **__: Any) -> NoReturn:
    raise RunError("NotSupported", copy.refusal)


class CopiedList(list[Any]):
    refusal = "Rules can read a tuple or a set, but not change it. Give a list."

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse


class CopiedMap(dict[Any, Any]):
    refusal = "Rules can read this mapping, but not change it. Give a dict."

    pop = popitem = clear = update = setdefault = __setitem__ = __delitem__ = _refuse
