"""Renames a symbol in all the open files: what would change, what cannot, and what the user has left out."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engine.assistance.refactoring import name_problem, respelled, spelled, why_bound, with_new_name
from engine.assistance.search import TextOccurrence, spliced_text
from engine.assistance.symbols import Symbol
from engine.facts.input_files import MEGABYTE, file_bytes
from engine.formats.registry import EDITABLE, READABLE, format_by_path
from engine.language.checking.rulesets import Checked
from engine.model.documents import RuleSet
from engine.model.errors import RuleError
from engine.model.source import decode
from engine.model.syntax import Span
from engine.model.words import listing
from engine.overwriting import exported_from
from engine.projects.flow_calls import spelled_in_flow
from engine.projects.sections import FileContent, ProjectFile, Section, contents_with, sections_of
from engine.projects.uses import SymbolUses, uses_across
from engine.scenarios.given import named_file
from engine.scenarios.tabular.mapping import with_mapping_renamed

_OF_FACTS = ("member", "type", "value")
_LARGEST_NEIGHBOUR = 8 * MEGABYTE  # a larger file holds facts, or takes too long to look through


class Renaming:
    """A rename that is being prepared. Making it is slow, and raises RuleError if the symbol cannot be renamed.

    `groups` has the uses by section, the first being where the rename was asked for. A group is `barred` from change
    or only doubtful; either way it starts left out, and `remarks` says why. `notes` tell what no rename can reach.
    """

    def __init__(
        self, files: Sequence[ProjectFile], home: Section, symbol: Symbol, checked: Checked | None = None
    ) -> None:
        uses = uses_across(files, home, symbol, checked)
        if not uses:
            raise RuleError("No open file has that ruleset. Open its file, or the folder that holds it.")
        self.symbol, self._home = symbol, uses[0]
        if reason := _why_not(self._home):
            raise RuleError(reason)
        self._uses = uses
        self.groups = [each for each in uses if each.found]
        self.barred: set[SymbolUses] = set()
        self.remarks: dict[SymbolUses, str] = {}
        self._sources = {each: _source_of(each.path) for each in files if each.path}
        for group in self.groups:
            self._judge(group)
        self._left_out = {each: {*range(len(each.found))} if each in self.remarks else set() for each in self.groups}
        self.notes = [*dict.fromkeys(self._notes(files))]

    def _judge(self, group: SymbolUses) -> None:
        rules = group.leader or group
        if group.section.file.is_read_only:
            bar = "published, so it never changes"
        elif rules.closed_vocabulary:
            bar = f"uses {rules.closed_vocabulary}, which cannot be changed here"
        else:
            bar = "its facts must keep the name" if why_bound(rules.checked, rules.symbol) else ""
        if bar:
            self.barred.add(group)
        file = rules.section.file
        source = None if file is self._home.section.file else self._sources.get(file)
        export = f"{'calls ' * bool(group.leader)}an export of {source.name}" if source else ""
        if remark := bar or export or group.doubt:
            self.remarks[group] = remark

    def is_chosen(self, group: SymbolUses, at: int) -> bool:
        return at not in self._left_out[group]

    def count(self, groups: Iterable[SymbolUses]) -> int:
        """How many of their places are to change."""
        return sum(len(each.found) - len(self._left_out[each]) for each in groups)

    def is_needed(self, group: SymbolUses, at: int) -> bool:
        """Whether it is the definition of the very thing that is being renamed."""
        return group.found[at].is_definition and (group is self._home or group.section.kind == "vocabulary")

    def switch_place(self, group: SymbolUses, at: int) -> None:
        """Leaves a place out, or takes it in. Uses cannot have a name that their definition lacks, so they go along."""
        if group in self.barred or self.is_needed(group, at):
            return
        has_left_definition = group.found[0].is_definition and not self.is_chosen(group, 0)
        if group.found[at].is_definition or has_left_definition:
            self._choose([group], is_chosen=not self.is_chosen(group, at))
        else:
            self._left_out[group] ^= {at}

    def switch_groups(self, groups: Sequence[SymbolUses]) -> None:
        """Leaves out all of them if any place that could be is in, and otherwise takes them in."""
        free = ((each, at) for each in groups for at in range(len(each.found)) if not self.is_needed(each, at))
        self._choose(groups, is_chosen=not any(self.is_chosen(*each) for each in free))

    def _choose(self, groups: Sequence[SymbolUses], *, is_chosen: bool) -> None:
        flows = [each for each in self.groups if each.leader in groups and each.leader is not self._home]
        for each in {*groups, *flows} - self.barred:
            places = () if is_chosen else range(len(each.found))
            self._left_out[each] = {at for at in places if not self.is_needed(each, at)}

    @property
    def stranded(self) -> int:
        """How many uses are left out although what they name, or a vocabulary that relies on it, is renamed."""
        changed = {each.section for each in self.groups if self.count([each])}

        def is_renamed(group: SymbolUses) -> bool:
            rules = group.leader or group
            if changed.intersection(group.vocabularies):
                return True
            if rules in self._left_out and rules.found[0].is_definition:
                return self.is_chosen(rules, 0) and not (group.leader and group.doubt and not rules.doubt)
            return group not in self.remarks or bool(self.count([group]))

        return sum(len(self._left_out[each]) for each in self.groups if is_renamed(each))

    def problem(self, new: str) -> str:
        """Why the new name will not do, or nothing."""
        home = self._home.section
        if self.symbol.kind == "ruleset":
            changed = {each.section.file for each in self.groups if self.count([each])}
            others = (each.ruleset for each in sections_of(changed) if each.kind == "ruleset" and each != home)
            if any((each.name, each.version) == (new, home.ruleset.version) for each in others):
                return f"The name “{new}” is taken. Choose another."
        for each in self._uses:
            is_changed = self.count([each]) if each.found else not each.doubt
            is_concerned = each is self._home or (is_changed and not each.leader)
            if is_concerned and (fault := name_problem(each.checked, each.symbol, new)):
                return fault if each is self._home else f"In {each.section.file.name}: {fault}"
        return ""

    def spelled(self, group: SymbolUses, occurrence: TextOccurrence, new: str) -> tuple[str, ...]:
        """The new text for each span of an occurrence."""
        if group.section.kind == "flow":
            return (spelled_in_flow(occurrence, new),)
        return spelled(group.checked, group.symbol, new, occurrence)

    def contents(self, new: str) -> dict[ProjectFile, FileContent]:
        """The new content of every file that changes. Raises RuleError, and then none is to change."""
        if fault := self.problem(new):
            raise RuleError(fault)
        changed: dict[Section, RuleSet | str] = {}
        in_flows: dict[Section, dict[Span, str]] = defaultdict(dict)
        for group in self.groups if new != self.symbol.name else ():
            chosen = [each for at, each in enumerate(group.found) if self.is_chosen(group, at)]
            if chosen and group.section.kind == "flow":
                in_flows[group.section] |= {each.spans[0]: spelled_in_flow(each, new) for each in chosen}
            elif chosen:
                rename = _renamed_ruleset if group.section.kind == "ruleset" else respelled
                try:
                    changed[group.section] = rename(group.checked, group.symbol, new, chosen)
                except RuleError as error:
                    raise RuleError(f"In {group.section.file.name}: {error.message}") from None
        changed |= {each: spliced_text(each.flow.text, edits.items()) for each, edits in in_flows.items()}
        return contents_with(changed)

    def _notes(self, files: Sequence[ProjectFile]) -> Iterator[str]:
        sure = [each for each in self._uses if not each.doubt]
        changed = dict.fromkeys(each.section.file for each in sure if each.found and each not in self.remarks)
        for file in changed:
            if source := self._sources.get(file):
                yield f"{file.name} is an export of {source.name}. Rename it there, or the next export undoes this."
            exports = {each.path for each, source in self._sources.items() if source and source == file.path}
            for export in sorted(filter(None, exports | {*_exports_beside(file.path)})):
                yield f"{export.name} keeps the old name until you export {file.name} again."
            if file.has_unapplied_text:
                yield f"The Text tab of {file.name} holds edits that cannot be applied, and they are not renamed."
        for each in sure:
            name, ruleset = each.section.file.name, each.section.ruleset
            if each.passes_facts_on:
                yield f"{name} passes on facts from elsewhere, whose sender must use the new name."
            if any(self.symbol.name in one.text for one in ruleset.unread):
                yield f"{name} has the name in text that cannot be read, where it stays."
            named = [*filter(None, map(named_file, ruleset.scenarios))] if self.symbol.kind in _OF_FACTS else []
            if named:
                yield f"The test facts in {listing([*dict.fromkeys(named)], 3)} are not changed."
            if each.section.kind == "vocabulary" and each.section.file.is_version:
                yield f"Versions that use {name} and are not open keep the old name."
        if closed := _closed_users(files, [each.section for each in sure], self.symbol):
            yield f"Only open files change. To reach {listing(closed, 3)} too, open the folder first."


def _renamed_ruleset(checked: Checked, symbol: Symbol, new: str, chosen: Iterable[TextOccurrence]) -> RuleSet:
    """The columns that an import of scenarios remembers name members too."""
    return with_mapping_renamed(checked, with_new_name(checked, symbol, new, chosen), symbol, new)


def _why_not(home: SymbolUses) -> str:
    file = home.section.file
    if file.is_read_only:
        return f"{file.name} is published, and never changes. Choose Edit as new version."
    if home.symbol.kind == "ruleset" and file.is_version:
        return "All versions share the name. Use Rename in the Version menu."
    if home.closed_vocabulary:
        return (
            f"It is part of the shared vocabulary {home.closed_vocabulary}, which a rename can change only while it is "
            "open as text or as a draft. Open it, or the folder that holds it. A BRL definition must be edited by hand."
        )
    return why_bound(home.checked, home.symbol)


def _source_of(path: Path) -> Path | None:
    """The file of which this one is an export: as noted then, or else one of our own format with the same stem."""
    if (source := exported_from(path)) and source != path and source.is_file():
        return source
    format_ = format_by_path(path)
    if format_ is None or (format_.is_editable and format_.target is None):
        return None
    beside = (path.with_suffix(each.ending) for each in EDITABLE if each.target is None)
    return next(filter(Path.is_file, beside), None)


def _exports_beside(path: Path | None) -> Iterator[Path]:
    for format_ in READABLE if path else ():
        if path and (other := path.with_suffix(format_.ending)) != path and other.is_file():
            # Facts in XML or in a workbook often have the name of their rules.
            is_telling = format_.is_editable and not format_.shares_ending
            if (_source_of(other) if is_telling else exported_from(other)) == path:
                yield other


def _closed_users(files: Sequence[ProjectFile], sections: Sequence[Section], symbol: Symbol) -> list[str]:
    """The files beside these, and not open, that have the name and refer to one of them or to their vocabulary."""
    if symbol.kind == "rule":
        return []
    signs: dict[Path, set[str]] = defaultdict(set)
    for each in sections:
        if (path := each.file.path) and each.kind != "flow":
            names = [each.vocabulary.name] if each.kind == "vocabulary" else [path.name, path.stem]
            signs[path.parent] |= {f'"{name}"' for name in names}
    word = max(re.split(r"\{.*?\}", symbol.name), key=len).strip()
    opened, found = {each.path for each in files}, []
    for folder, wanted in signs.items():
        with suppress(OSError):
            for path in sorted({*folder.iterdir()} - opened):
                is_kind = format_by_path(path) in EDITABLE or path.suffix.lower() == ".json"
                if is_kind and word in (text := _text_of(path)) and any(each in text for each in wanted):
                    found += [] if _source_of(path) else [path.name]
    return found


def _text_of(path: Path) -> str:
    with suppress(OSError, RuleError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_NEIGHBOUR:
            return decode(file_bytes(path), str(path)).text
    return ""
