"""The scenarios of a `.rules` or BRL file, which are kept as `.ruleset` text in a file beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from engine.facts.input_files import file_bytes
from engine.formats.registry import EDITABLE, RULESET, format_of
from engine.formats.saving import document_bytes, scenario_details, with_scenarios_of
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, Place
from engine.model.source import decode
from engine.model.words import counted, listing, ruleset_label

_ENDING = ".scenarios"
_OWNER_ENDINGS = {one for each in EDITABLE if not each.holds_scenarios for one in (each.ending, *each.other_endings)}


def needs_scenario_file(document: Document) -> bool:
    return not format_of(document).holds_scenarios


def scenarios_path(rules: Path) -> Path:
    """Where the scenarios of a file lie. Its whole name is kept, as `a.rules` and `a.xml` may lie side by side."""
    return rules.with_name(rules.name + _ENDING)


@dataclass(frozen=True)
class ScenarioFile:
    """The file of scenarios beside some rules, with a section for each ruleset. Without `data` there is none yet."""

    rules: Path
    labels: tuple[str, ...]  # of the rulesets in that file
    path: Path
    data: bytes = field(default=b"", repr=False)
    hint: str = ""  # about files that may be meant for these rules, but are not used
    error: str = ""  # why it could not be opened

    @classmethod
    def beside(cls, rules: Path, document: Document, known: Iterable[Path] = ()) -> ScenarioFile:
        """Finds `claims.rules.scenarios`; or else `claims.scenarios`; or else the one that the rules left behind.

        That is looked for in their folder, and beside any of the `known` files that had their name and is gone.
        """
        if rules.is_symlink() and not scenarios_path(rules).exists():
            rules = rules.resolve()
        own = cls(rules, tuple(map(ruleset_label, document.rulesets)), scenarios_path(rules))
        if own.path.exists():
            try:
                return replace(own, data=file_bytes(own.path))
            except FileError as error:  # which must not keep anyone from the rules
                return replace(own, error=error.message)
        short = rules.with_suffix(_ENDING)
        moved = [scenarios_path(each) for each in known if each.name == rules.name and not each.exists()]
        for paths in ([short], moved, _left_behind(rules.parent)):
            found = [*own._naming_a_ruleset(paths)]
            if len(found) == 1:
                return found[0]
        if names := [each.path.name for each in found] or ([short.name] if short.exists() else []):
            advice = f"To use {'one' if names[1:] else 'it'}, rename it {own.path.name}."
            hint = f"{rules.name} has no test facts, but there are some in {listing(names)}. {advice}"
            return replace(own, hint=hint)
        return own

    @property
    def is_left_behind(self) -> bool:
        return self.path not in (scenarios_path(self.rules), self.rules.with_suffix(_ENDING))

    @property
    def notices(self) -> list[str]:
        name, own = self.rules.name, scenarios_path(self.rules).name
        found = [self.hint] if self.hint else []
        if self.is_left_behind:
            old = Path(self.path.name) if self.path.parent == self.rules.parent else self.path
            found.append(
                f"The test facts of {name} come from {old}, as {old.with_suffix('')} is gone. "
                f"Saving in the window moves them to {own}, beside the rules."
            )
        with suppress(FileError):
            found += (
                f"{self.path.name} has {counted(len(each.scenarios), 'scenario')} for the ruleset "
                f'"{ruleset_label(each)}", which is not in {name}. They are kept there, but not used.'
                for each in self._spare
                if each.scenarios
            )
        return found

    @property
    def first_error(self) -> FileError | None:
        """The first thing in it that cannot be read."""
        try:
            unread = [each for section in self.document.rulesets for each in section.unread]
        except FileError as error:
            return error
        return FileError(unread[0].message, Place(str(self.path), unread[0].line)) if unread else None

    @cached_property
    def document(self) -> Document:
        if self.error:
            raise FileError(self.error, Place(str(self.path)))
        if not self.data.strip():
            return Document()
        from engine.formats.ruleset.reading import read_ruleset_file

        return read_ruleset_file(decode(self.data, str(self.path)))

    def joined(self, document: Document) -> Document:
        """The rules with their scenarios, as far as those can be read."""
        try:
            sections = self.document.rulesets
        except FileError:
            return document
        found = sections_for(tuple(map(ruleset_label, document.rulesets)), sections)
        rulesets = (
            with_scenarios_of(each, section) if section else each
            for each, section in zip(document.rulesets, found, strict=True)
        )
        return replace(document, rulesets=tuple(rulesets))

    def holding(self, rulesets: Sequence[RuleSet], rules: Path) -> ScenarioFile:
        """What is to lie beside `rules`: these scenarios, and whatever else this file holds."""
        labels = tuple(map(ruleset_label, rulesets))
        path = self.path if rules == self.rules and not self.is_left_behind else scenarios_path(rules)
        before = self.joined(Document(tuple(map(RuleSet, self.labels)))).rulesets
        is_same = labels == self.labels and [*map(_kept_beside, before)] == [*map(_kept_beside, rulesets)]
        if is_same or not (self.data or any(any(_kept_beside(each)) for each in rulesets)):
            return ScenarioFile(rules, labels, path, self.data, error=self.error)
        try:
            used = [each for each in self.document.rulesets if not any(each is one for one in self._spare)]
        except FileError as error:
            raise FileError(f"{error.message} Mend this file of test facts, or move it away.", error.place) from None
        sections = (
            replace(with_scenarios_of(section or RuleSet(""), each), name=each.name, version=each.version)
            for each, section in zip(rulesets, sections_for(labels, used), strict=True)
        )
        document = replace(self.document, rulesets=(*sections, *self._spare))
        return ScenarioFile(rules, labels, path, document_bytes(document, RULESET.ending))

    @property
    def _spare(self) -> list[RuleSet]:
        used = sections_for(self.labels, self.document.rulesets)
        return [each for each in self.document.rulesets if not any(each is one for one in used)]

    def _naming_a_ruleset(self, paths: Sequence[Path]) -> Iterator[ScenarioFile]:
        for path in filter(Path.is_file, paths):
            with suppress(FileError):
                found = replace(self, path=path, data=file_bytes(path))
                if {each.name for each in found.document.rulesets} & set(map(_name, self.labels)):
                    yield found


def sections_for(labels: Sequence[str], sections: Sequence[RuleSet]) -> list[RuleSet | None]:
    """The section for each ruleset, by label and then by name.

    A ruleset may have been renamed since, so equally many that are left over are paired in order.
    """
    found: list[RuleSet | None] = [None] * len(labels)
    waiting = [*sections]
    keys: tuple[Callable[[str], str], ...] = (str, _name)
    for key in keys:
        for at, label in enumerate(labels):
            places = (n for n, each in enumerate(waiting) if key(ruleset_label(each)) == key(label))
            if found[at] is None and (place := next(places, None)) is not None:
                found[at] = waiting.pop(place)
    return [each or waiting.pop(0) for each in found] if found.count(None) == len(waiting) else found


def _kept_beside(ruleset: RuleSet) -> tuple[object, ...]:
    return ruleset.scenarios, scenario_details(ruleset)


def _name(label: str) -> str:
    return label.rpartition("@")[0] or label


def _left_behind(folder: Path) -> list[Path]:
    """The files of scenarios whose rules are gone."""
    try:
        paths = [*folder.iterdir()]
    except OSError:
        return []
    owners = {each.name for each in paths} | {each.stem for each in paths if each.suffix.lower() in _OWNER_ENDINGS}
    return sorted(each for each in paths if each.suffix == _ENDING and each.stem not in owners)
