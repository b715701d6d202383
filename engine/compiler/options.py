"""The compiler's fast paths, each with a switch. A switch changes the generated code, and never what rules do."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

FAST_PATHS: dict[str, FastPath] = {}


class FastPath:
    """One optimization. As an attribute of `CompilerOptions`, it reads as whether it is on."""

    def __init__(self, summary: str) -> None:
        self.summary = summary

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = attribute.replace("_", "-")
        FAST_PATHS[self.name] = self

    def __get__(self, options: CompilerOptions, owner: type) -> bool:
        return self.name not in options.without


class GeneratedFunction(NamedTuple):
    """A function that has just been compiled. The compiler has no more use for its tree."""

    purpose: str
    tree: ast.FunctionDef
    constants: Mapping[str, object]  # its global variables
    origins: Sequence[str]  # by line number, the part of a rule that the code comes from, or ""


class CompilerOptions:
    """The fast paths that one compilation may take: all but those in `without`. `on_define` is shown each function."""

    def __init__(self, without: Iterable[str] = (), on_define: Callable[[GeneratedFunction], None] | None = None):
        self.without = frozenset(FAST_PATHS[name].name for name in without)
        self.on_define = on_define

    # In expressions
    inline_arithmetic = FastPath("Whole numbers use Python's own +, - and *, and call .NET's only if they may wrap.")
    small_ints = FastPath("Range tests use bounds of one machine word, which Python compares faster.")
    decimal_constants = FastPath("A whole number beside a decimal is made a decimal at compile time.")
    dict_literals = FastPath("A `new` that sets every member of a declared type is a dict literal.")

    # On one root fact
    local_members = FastPath("Members are read once, at the start of a run, into local variables.")
    inline_type_checks = FastPath("Such a member skips its converter if its value plainly has the right type.")
    member_cache = FastPath("In rules that call host code, a member's value is kept until the next call.")
    conversion_cache = FastPath("After such a call, a member that is still the same object is not converted again.")
    straight_line = FastPath("Each rule's first turn is straight-line code that keeps no agenda.")
    nested_resume = FastPath("After repeats, nested tests find the place at which the first turns go on.")
    rule_index = FastPath("Neighbouring rules that test one member for different constants are found by a look-up.")

    # In decision tables
    table_masks = FastPath("Columns that cannot fail are all looked up at once, each giving a bit mask of rows.")
    inline_columns = FastPath("In a short table, a column's masks are made beforehand and looked up without a call.")
    table_blocks = FastPath("A long table is cut into blocks of up to 1,024 rows, whose masks are made beforehand.")
    table_pivot = FastPath("Rows go into blocks by their most selective column, so a run skips most blocks.")

    # In inference mode: testing one fact
    shared_memories = FastPath("Slots with the same tests share one alpha memory.")
    alpha_hashing = FastPath("Alpha memories that test one member for different constants are found by a look-up.")
    inline_reads = FastPath("A member of a dict or a plain object is read without a call.")
    direct_asserts = FastPath("`Assert(new …)` calls the code for its type, without finding out the type as it runs.")
    passed_members = FastPath("It also passes the members' values along, so that they are not read back.")
    append_only_memories = FastPath("Types that no rule updates or retracts have no bookkeeping for removal.")
    shared_entries = FastPath("Such a fact has one entry for all the alpha memories that keep the same values.")
    growing_memory = FastPath("If rules only add facts, working memory is a list for each type, with no records.")

    # In inference mode: joins
    hash_joins = FastPath("An equality between two facts is answered by a hash index.")
    computed_keys = FastPath("So is an equality between values that are worked out, such as `a.Code.Trim()`.")
    join_order = FastPath("A join takes next a slot that an index can answer, and among those the smallest.")
    static_slots = FastPath("Only the first slot, and those whose facts can arrive during the run, get a delta join.")
    lazy_joins = FastPath("A join waits for its rule's turn, unless one of its tests can fail.")
    join_precheck = FastPath("A new fact wakes a rule only if the next alpha memory holds a partner for it.")
    streamed_products = FastPath("A product of unrelated slots is worked out only as far as it fires.")
    ordered_agenda = FastPath("Matches that are found in agenda order wait in a queue, and not in a heap.")
    fire_as_found = FastPath("Such matches fire from inside the join, which pauses for more urgent rules.")
    reused_values = FastPath("An action takes a member that never changes from the entry, and not from the fact.")

    # In inference mode: aggregates
    aggregate_cache = FastPath("An aggregate that looks only at its own facts is worked out once for each key.")
    key_only_indexes = FastPath("An index that only `any` asks holds keys and no entries.")
    unwatched_aggregates = FastPath("An aggregate that can only turn false is not followed, but tested again to fire.")
    lazy_negation = FastPath("A match that `not any` blocks hears only of facts that leave, and looks again to fire.")


DEFAULT_OPTIONS = CompilerOptions()
