"""The paths of folders, such as "Rates/2026". The top is "".

A folder exists by being named in a rule's `folder`. It decides where the rule is shown, and never changes a result.
"""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate

SEPARATOR = "/"


@lru_cache(maxsize=4096)
def tidy(path: str) -> str:
    """The one spelling of a path: " Rates // 2026/" is "Rates/2026". Capitals are kept."""
    return joined(*(" ".join(each.split()) for each in unicodedata.normalize("NFC", path).split(SEPARATOR)))


def joined(*parts: str) -> str:
    """The path that leads through these names or paths. Empty ones are skipped."""
    return SEPARATOR.join(filter(None, parts))


def parent_of(path: str) -> str:
    return path.rpartition(SEPARATOR)[0]


def name_of(path: str) -> str:
    return path.rpartition(SEPARATOR)[2]


def lineage(path: str) -> list[str]:
    """The folders that lead to this one, outermost first and itself last. The top has none."""
    return [*accumulate(path.split(SEPARATOR), joined)] if path else []


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies anywhere inside it."""
    return not folder or path == folder or path.startswith(folder + SEPARATOR)


def moved_path(path: str, moves: Mapping[str, str]) -> str:
    """Where the folder is once each key of `moves` has become its value. The key "" moves everything."""
    moved = next((each for each in ("", *lineage(path)) if each in moves), None)
    return path if moved is None else joined(moves[moved], path[len(moved) :].removeprefix(SEPARATOR))
