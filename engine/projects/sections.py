"""The files that are open together, their rulesets, vocabularies and flows, and finding text in all of those."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from engine.assistance.search import Passage, TextOccurrence, find_text, is_json, replaced, spliced_text
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import RuleError
from engine.model.types import Schema
from engine.model.words import ruleset_label

FileContent: TypeAlias = Document | str  # rules, or the JSON of a flow


@dataclass(frozen=True, eq=False)
class ProjectFile:
    """An open file, or a version in the repository, as it is at one moment."""

    name: str
    content: FileContent = field(repr=False)
    path: Path | None = None
    schema: Schema | None = None
    is_version: bool = False
    is_read_only: bool = False
    has_unapplied_text: bool = False

    @property
    def sections(self) -> list[Section]:
        if isinstance(self.content, str):
            return [Section(self, "flow")]
        rulesets = [Section(self, "ruleset", at) for at in range(len(self.content.rulesets))]
        return rulesets + [Section(self, "vocabulary", at) for at in range(len(self.content.vocabularies))]


@dataclass(frozen=True)
class Section:
    """One ruleset or vocabulary of a file, or a flow."""

    file: ProjectFile
    kind: Literal["ruleset", "vocabulary", "flow"]
    index: int = 0

    @property
    def ruleset(self) -> RuleSet:
        """A vocabulary counts as a ruleset that has only terms, and a flow as an empty one."""
        content = self.file.content
        if isinstance(content, str):
            return RuleSet("")
        if self.kind == "ruleset":
            return content.rulesets[self.index]
        return with_terms_of(RuleSet(""), content.vocabularies[self.index])

    @property
    def vocabulary(self) -> Vocabulary:
        assert isinstance(self.file.content, Document)
        return self.file.content.vocabularies[self.index]

    @property
    def flow(self) -> Passage:
        assert isinstance(self.file.content, str)
        return Passage(("flow",), "json", self.file.content)

    @property
    def title(self) -> str:
        """What tells it from the others in its file, or nothing if it is alone there."""
        content = self.file.content
        if isinstance(content, str) or len(content.rulesets) + len(content.vocabularies) == 1:
            return ""
        return ruleset_label(self.ruleset) if self.kind == "ruleset" else self.vocabulary.name


class SectionHits(NamedTuple):
    """What was found in one section."""

    section: Section
    found: list[TextOccurrence]


def with_terms_of(ruleset: RuleSet, holder: RuleSet | Vocabulary) -> RuleSet:
    return replace(ruleset, terms=holder.terms, value_sets=holder.value_sets)


def sections_of(files: Iterable[ProjectFile]) -> list[Section]:
    return [section for each in files for section in each.sections]


def find_in(
    sections: Iterable[Section],
    text: str,
    *,
    match_case: bool = False,
    whole_word: bool = False,
    most: int | None = None,
) -> list[SectionHits]:
    """Where the text stands, in at `most` that many places."""
    hits = []
    for section in sections:
        within = section.flow if section.kind == "flow" else section.ruleset
        if found := find_text(within, text, match_case=match_case, whole_word=whole_word, most=most):
            hits.append(SectionHits(section, found))
            most = most and most - len(found)
    return hits


def replaced_in(hits: Iterable[SectionHits], new: str) -> dict[ProjectFile, FileContent]:
    """The new content of each file that can be changed. Raises RuleError, which names the file, if one is spoilt."""
    changed: dict[Section, RuleSet | str] = {}
    for section, found in (each for each in hits if not each.section.file.is_read_only):
        try:
            if section.kind != "flow":
                changed[section] = replaced(section.ruleset, found, new)
                continue
            text = changed[section] = spliced_text(section.flow.text, ((each.spans[0], new) for each in found))
            if is_json(section.flow.text) and not is_json(text):
                raise RuleError("The flow would no longer be JSON.")
        except RuleError as error:
            raise RuleError(f"In {section.file.name}: {error.message}") from None
    return contents_with(changed)


def contents_with(changed: Mapping[Section, RuleSet | str]) -> dict[ProjectFile, FileContent]:
    """The content of each file, with these in place of its sections."""
    contents: dict[ProjectFile, FileContent] = {}
    for section, new in changed.items():
        content, at = contents.get(section.file, section.file.content), section.index
        if isinstance(new, str) or isinstance(content, str):
            assert isinstance(new, str)
            content = new
        elif section.kind == "ruleset":
            content = replace(content, rulesets=(*content.rulesets[:at], new, *content.rulesets[at + 1 :]))
        else:
            vocabulary = replace(section.vocabulary, terms=new.terms, value_sets=new.value_sets)
            before, after = content.vocabularies[:at], content.vocabularies[at + 1 :]
            content = replace(content, vocabularies=(*before, vocabulary, *after))
        contents[section.file] = content
    return contents
