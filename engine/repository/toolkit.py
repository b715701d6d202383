"""Pulls the External RuleSet Toolkit's table into a repository, and pushes what is live to it.

A host reads the row of a named version, or else the highest. So a row keeps the number of its version, and after a
rollback a *top row*, whose minor number no version can have, repeats the live rules above the others.

A row is *known* if it is still as we pulled or wrote it. The history has the fingerprint of each row that was pulled.
A row that we wrote ends in a seal, which is committed with it: a push that is killed cannot leave us unsure of it.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import select

from engine.background import paced
from engine.formats.files import read_bytes
from engine.formats.markup.tree import parse_xml
from engine.formats.registry import WF
from engine.formats.wf import xaml
from engine.model.errors import RuleError
from engine.model.source import decode
from engine.model.words import counted, listing
from engine.repository.contents import VersionContent, is_same
from engine.repository.errors import NotFoundError, RepositoryError
from engine.repository.locations import toolkit_location
from engine.repository.records import Address, Version, VersionNumber
from engine.repository.repository import NewDraft, Repository, add_draft, new_drafts
from engine.repository.schedules import moment_text
from engine.repository.store import Transaction
from engine.repository.tables import events, revisions, versions
from engine.repository.toolkit_table import LONGEST_NAME, ToolkitRow, ToolkitTable, toolkit_table

if TYPE_CHECKING:
    from engine.batch.workers import Progress

TOP_MINOR = 1_000_000_000  # a version's parts have nine digits at most, and the table's have room for this
_SEAL = "\n<!--Pushed by Rule Composer from version {} ({}). Seal {}-->"
_SEAL_PATTERN = re.compile(r"\n<!--Pushed by Rule Composer from version (\d+\.\d+) \((\w+)\)\. Seal (\w+)-->\Z")
_PULLED = re.compile(r", fingerprint (\w+)\Z")


@dataclass(frozen=True, slots=True)
class PullResult:
    """What a pull did, in a sentence for each row."""

    pulled: tuple[str, ...]
    unread: tuple[str, ...]  # these stay in the table, and the next pull tries them again
    known: int

    @property
    def summary(self) -> str:
        parts = [f"Pulled {counted(len(self.pulled), 'row')}." if self.pulled else "Nothing new was pulled."]
        if self.known:
            parts.append(f"The repository had {counted(self.known, 'row')} already.")
        if self.unread:
            parts.append(f"{counted(len(self.unread), 'row')} could not be read.")
        if self.pulled:
            parts.append("What is new is a draft: publish and deploy it to make it live.")
        return " ".join(parts)


class RowChange(NamedTuple):
    """A row that a push adds, replaces or removes, so that hosts run `version`."""

    version: Version
    old: ToolkitRow | None
    new: ToolkitRow | None

    def __str__(self) -> str:
        if self.new is None:
            return f"Remove the top row {self.old}, which is no longer needed."
        verb = "Replace" if self.old else "Add"
        if self.new.minor >= TOP_MINOR:
            return f"{verb} the top row {self.new}, so that hosts run {self.version} and not a higher version."
        return f"{verb} the row {self.new}, with the rules of {self.version}."


@dataclass
class PushPlan:
    """What a push would do. Each of `obstacles` is someone else's row that hosts run in place of what is live."""

    names: tuple[str, ...]  # as they were asked for; none means all that are live
    create: bool
    exports: dict[str, _Export] = field(repr=False)
    changes: list[RowChange] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        """What holds once it is done."""
        if self.obstacles:
            return "Some hosts do not run what is live, because of rows that were left alone."
        return f"Hosts that name no version run {listing([str(each.version) for each in self.exports.values()], 5)}."


class _Export(NamedTuple):
    """A live version, and its rules as a bare `RuleSet` element."""

    content: VersionContent
    xml: str

    @property
    def version(self) -> Version:
        return self.content.version


class Toolkit:
    """The toolkit's table at an SQLAlchemy URL or in an SQLite file, and the repository that feeds it."""

    def __init__(self, repository: Repository, url: str, *, password: str = "") -> None:
        self._repository, self._location = repository, toolkit_location(url, password)

    @property
    def label(self) -> str:
        """The address, without any password."""
        return self._location.label

    def pull(self, *, why: str = "") -> PullResult:
        """Adds each row that is new as a draft, under its own number if that is free. The table is only read."""
        return self.prepare_pull()(why)

    def prepare_pull(self, progress: Progress | None = None) -> Callable[[str], PullResult]:
        """Does the slow part of a pull, which changes nothing. What it gives adds the drafts, for a reason."""
        with toolkit_table(self._location) as table:
            rows = table.rows()
        with self._repository.transaction() as db:
            known = _known(db, rows)
        drafts, unread = dict[ToolkitRow, NewDraft](), list[str]()
        new = [each for each in rows if each not in known]
        for done, row in enumerate(paced(new)):
            if progress:
                progress("Reading", done, len(new))
            try:
                drafts[row] = _draft_of(row)
            except RuleError as error:
                unread.append(f"The row {row} cannot be read, and stays in the table. {error}")
        return partial(self._add_all, drafts, unread, known)

    def _add_all(
        self, drafts: dict[ToolkitRow, NewDraft], unread: list[str], known: set[ToolkitRow], why: str
    ) -> PullResult:
        if not drafts:
            return PullResult((), tuple(unread), len(known))
        with self._repository.transaction(writes=True) as db:
            meanwhile = _known(db, drafts)  # someone else may have pulled
            # Rows whose numbers are free go first, so that a row that must move takes the number of none of them.
            waiting = sorted(drafts.keys() - meanwhile, key=lambda row: (not _is_free(db, row), row[:3]))
            pulled = [self._add(db, row, drafts[row], why) for row in waiting]
        return PullResult(tuple(pulled), tuple(unread), len(known | meanwhile))

    def _add(self, db: Transaction, row: ToolkitRow, draft: NewDraft, why: str) -> str:
        entry = db.entry_row(Address(draft.name, None, "ruleset"))
        rivals = (each for each in (db.versions(entry.id) if entry else ()) if each.version.number == draft.number)
        stored = next((each for each in rivals if is_same(draft.section, db.content(each).section)), None)
        if stored:
            said = f"The row {row} has the same rules as {stored.version}."
        else:
            version = add_draft(db, draft, "", why, as_next=True)
            assert version is not None
            stored = db.find(version.address)
            moved = "" if version.number == row.number else ", since its own number is not free"
            said = f"The row {row} is now the draft {version}{moved}."
        detail = f"from the row {row} of {self.label}, fingerprint {row.fingerprint}"
        db.record(stored.entry, "pulled", why, detail, version=stored.id)
        return said

    def plan(self, names: Collection[str] = (), *, create: bool = False) -> PushPlan:
        """What pushing the named rulesets, or all that are live, would do. Refuses if one does not export."""
        exports, faults = dict[str, _Export](), list[str]()
        for name in paced(self._live(names)):
            content = self._repository.open(Address(name, None, "ruleset"))
            try:
                exports[name] = _Export(content, _bare_xml(content))
            except RuleError as error:
                faults.append(f"{content.version} cannot be given to WF:\n{error}")
        if faults:
            advice = "Nothing was pushed. Mend that in a new version, or push other rulesets by name."
            raise RepositoryError("\n".join((*faults, advice)))
        with toolkit_table(self._location, create=create) as table:
            return self._planned(table, PushPlan(tuple(names), create, exports))

    def push(self, plan: PushPlan | None = None, *, why: str = "") -> PushPlan:
        """Does all that a plan says, in one transaction, or nothing if it no longer holds. By default, plans first."""
        plan = plan or self.plan()
        with toolkit_table(self._location, writes=True, create=plan.create) as table:
            # Pushes take turns from here, so a slow one cannot put back what a later deployment has replaced.
            if self._live(plan.names) != {name: each.version.number for name, each in plan.exports.items()}:
                raise RepositoryError("What is live has changed meanwhile. Nothing was pushed. Try again.")
            done = self._planned(table, PushPlan(plan.names, plan.create, plan.exports))
            if ([each[1:] for each in done.changes], done.obstacles) != ([e[1:] for e in plan.changes], plan.obstacles):
                raise RepositoryError("Someone has changed the table meanwhile. Nothing was pushed. Try again.")
            for each in done.changes:
                table.change(each.old, each.new)
        try:
            self._record(done, why)
        except RepositoryError as error:
            done.notices.append(f"The push is done, but the history does not show it. {error}")
        return done

    def _record(self, plan: PushPlan, why: str) -> None:
        if plan.changes:
            with self._repository.transaction(writes=True) as db:
                for stored in map(db.find, dict.fromkeys(each.version.address for each in plan.changes)):
                    db.record(stored.entry, "pushed", why, f"to {self.label}", version=stored.id)

    def _live(self, names: Collection[str]) -> dict[str, VersionNumber]:
        with self._repository.transaction(may_create=False) as db:
            live = {each.name: each.deployed for each in db.entries() if each.kind == "ruleset" and each.deployed}
            chosen = [db.find(Address(name, None, "ruleset")).version.name for name in names] or [*live]
        if not chosen:
            raise NotFoundError("No ruleset is live, so there is nothing to push. Publish and deploy one first.")
        spellings = Counter(map(str.casefold, live))
        if alike := [each for each in chosen if spellings[each.casefold()] > 1]:
            raise RepositoryError(f'To SQL Server, "{alike[0]}" and another live ruleset have one name. Rename one.')
        return {name: live[name] for name in chosen}

    def _planned(self, table: ToolkitTable, plan: PushPlan) -> PushPlan:
        rows = {name: table.rows(name) for name in plan.exports}
        others = set() if plan.names else set(table.rows()).difference(*rows.values())
        with self._repository.transaction() as db:
            known = _known(db, others.union(*rows.values()))
        for name, export in plan.exports.items():
            _plan_ruleset(plan, export, rows[name], known)
        for name in sorted({each.name for each in others & known}):
            plan.notices.append(f'No version of "{name}" is live. Its rows stay, and hosts go on running them.')
        for each in self._repository.versions():
            if each.scheduled and each.kind == "ruleset" and (each.name in plan.exports or not plan.names):
                moment = moment_text(each.scheduled)
                plan.notices.append(f"{each} goes live at {moment}. These hosts get it only by a push after that.")
        return plan


def _plan_ruleset(plan: PushPlan, export: _Export, rows: list[ToolkitRow], known: set[ToolkitRow]) -> None:
    version, live = export.version, export.version.number
    if odd := [each for each in rows if not _has_number(each)]:
        raise RepositoryError(f"The row {odd[0]} has no version number. Nothing was pushed. Mend or remove it.")
    by_number = {each.number: each for each in sorted(rows, key=lambda row: row not in known)}
    foreign = {number for number, row in by_number.items() if row not in known}
    tops = {number for number in by_number.keys() - foreign if number.minor >= TOP_MINOR}
    highest = max([live, *by_number])

    def put(number: VersionNumber) -> None:
        old = by_number.get(number)
        if old is None or not _has_rules_of(old, export):
            model = old or by_number.get(max(by_number, default=live))
            plan.changes.append(RowChange(version, old, _sealed(export, number, model, old)))

    if live not in foreign:
        put(live)
    if max([live, *by_number.keys() - tops]) != live or live in foreign:
        # No top row is put above someone else's row that hosts run now. One that is there is kept up to date.
        is_there = highest in foreign or highest in tops
        if top := max(tops, default=None) if is_there else VersionNumber(highest.major, TOP_MINOR):
            tops.discard(top)
            put(top)
    plan.changes += (RowChange(version, by_number[each], None) for each in sorted(tops))
    for number in sorted(each for each in foreign if each >= live):
        whose = f"The row {by_number[number]} was written or changed by someone else, and is left alone."
        if number == highest:
            plan.obstacles.append(f"{whose} It wins: hosts run it, and not {version}. Pull it, and push again.")
        elif number == live:
            plan.obstacles.append(f"{whose} Hosts that name {live} run it, and not {version}. Pull, and push again.")
        else:
            plan.notices.append(f"{whose} Only hosts that name {number} run it. A pull would bring it in.")


def _known(db: Transaction, rows: Collection[ToolkitRow]) -> set[ToolkitRow]:
    """The rows that are still as this repository pulled or wrote them."""
    sources = db.where(versions.c.id.in_(select(events.c.version).where(events.c.action == "pulled")))
    history = (event for entry in {each.entry for each in sources} for event in db.history(entry))
    pulled = {found[1] for each in history if each.action == "pulled" and (found := _PULLED.search(each.detail))}
    return {row for row in rows if row.fingerprint in pulled or _is_ours(db, row)}


def _is_ours(db: Transaction, row: ToolkitRow) -> bool:
    """Whether the row's seal is whole, and names rules that are kept here and not only in another repository."""
    seal = _SEAL_PATTERN.search(row.text) if isinstance(row.text, str) else None
    if seal is None or row._replace(text=seal.string[: seal.start(3)]).fingerprint != seal[3]:
        return False
    return bool(db.where(versions.c.revision.in_(select(revisions.c.id).where(revisions.c.text == seal[2]))))


def _sealed(export: _Export, number: VersionNumber, model: ToolkitRow | None, old: ToolkitRow | None) -> ToolkitRow:
    """A row for the rules. It has no null, on which hosts fail, and keeps the class that the toolkit's editor needs."""
    row = ToolkitRow(old.name if old else export.version.name, *number, "")
    if model:
        row = row._replace(status=model.status or 0, assembly=model.assembly or "", activity=model.activity or "")
    source = hashlib.sha256(export.content.packed.text).hexdigest()
    start = export.xml + _SEAL.format(export.version.number, source, "").removesuffix("-->")
    return row._replace(text=f"{start}{row._replace(text=start).fingerprint}-->")


def _has_rules_of(row: ToolkitRow, export: _Export) -> bool:
    if None in row:
        return False
    if seal := _SEAL_PATTERN.search(row.text or ""):
        return seal.string[: seal.start()] == export.xml
    return is_same(_draft_of(row).section, export.content.section)


def _bare_xml(content: VersionContent) -> str:
    if len(content.version.name.encode("utf-16-le")) > 2 * LONGEST_NAME:
        raise RepositoryError(f"The table takes names of up to {LONGEST_NAME} characters.")
    root = parse_xml(decode(content.file_bytes(WF.ending), content.label).text)
    found = [root] if root.name == "RuleSet" else xaml.objects(xaml.properties(root), "RuleSets")
    if not found:
        raise RepositoryError("It has only named conditions, which a row cannot hold.")
    return found[0].standalone()


def _has_number(row: ToolkitRow) -> bool:
    return isinstance(row.major, int) and isinstance(row.minor, int)  # SQLite keeps anything in any column


def _is_free(db: Transaction, row: ToolkitRow) -> bool:
    entry = db.entry_row(Address(row.name.strip(), None, "ruleset"))
    taken = [each.version.number for each in db.versions(entry.id)] if entry else []
    return VersionNumber.of(str(row.number)) is not None and row.number not in taken


def _draft_of(row: ToolkitRow) -> NewDraft:
    if not (isinstance(row.name, str) and row.name.strip() and _has_number(row)):
        raise RepositoryError("It needs a name and two whole numbers.")
    if not isinstance(row.text, str) or not row.text.strip():
        raise RepositoryError("It holds no text.")
    # .NET's StringWriter declares UTF-16, which says nothing of text that is in a database.
    text = re.sub(r"\A\ufeff?\s*(<\?xml\s[^>]*\?>)?", "", _SEAL_PATTERN.sub("", row.text))
    if parse_xml(text).name != "RuleSet":
        raise RepositoryError("It holds no RuleSet element.")
    document = read_bytes(text.encode(errors="surrogateescape"), "")
    ruleset = replace(document.rulesets[0], name=row.name.strip(), version="")
    (draft,) = new_drafts(replace(document, rulesets=(ruleset,)), None, None)
    number = VersionNumber.of(str(row.number)) or VersionNumber.of(str(row.major)) or VersionNumber()
    return draft._replace(number=number, section=replace(ruleset, version=str(number)))
