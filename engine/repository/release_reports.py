"""The release report: a few pages that tell a manager what a version changes, who agreed, and what it does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING

from markupsafe import Markup

from engine.analysis.comparison import Change, compare, summary
from engine.analysis.impact import ERROR, FieldImpact, Impact, Replay, amount_words, change_words, rule_words
from engine.analysis.items import ItemPrinter
from engine.analysis.table_changes import TableDifferences, cell_growth, size_of_change, table_changes, trend_of
from engine.background import paced
from engine.batch.recipes import Recipe
from engine.formats.plain_language.book import BookPiece, page_macros, table_grids, web_page
from engine.formats.plain_language.sentences import Paraphraser
from engine.language.display_formats import declared_format
from engine.language.periods import period_words
from engine.model.documents import Rule, RuleSet
from engine.model.errors import RuleError
from engine.model.words import counted, day_words, listing, share, shortened, table_summary
from engine.repository.contents import VersionContent
from engine.repository.errors import RepositoryError
from engine.repository.records import Address, Version
from engine.repository.releases import Release
from engine.scenarios.running import ScenarioReport, ScenarioRunner, coverage_words

if TYPE_CHECKING:
    from engine.batch.inputs import FactsFile
    from engine.facts.hosts import Host
    from engine.repository.records import HistoryEvent
    from engine.repository.repository import Repository
    from engine.repository.store import Target

_MOST_ITEMS, _MOST_ROWS, _MOST_TOTALS, _MOST_EXAMPLES = 30, 12, 3, 5
_LONGEST_TEXT = 600
_CLAUSES = ("if", "then", "else", "for")
_REMARKS = {"submitted": "Asked for review", "commented": "Commented", "approved": "Approved", "rejected": "Sent back"}
_STEPS = ("published", "scheduled", "cancelled", "deployed", "undeployed", "pushed")


class ReleaseReport:
    """The report on one version of a ruleset. It is compared with `against`, or else with the version it replaces."""

    def __init__(
        self, repository: Repository, target: Target, *, against: Target | None = None, host: Host | None = None
    ) -> None:
        self._repository, self._host = repository, host
        self.content = content = repository.open(target)
        version = content.version
        if version.kind != "ruleset":
            raise RepositoryError(f"{version} is a vocabulary. Make the report of a ruleset that uses it.")
        self._events = [each for each in reversed(repository.history(version.address)) if each.action in _STEPS]
        self._sign_off = repository.sign_off(version.address)
        if self._sign_off.version.revision != content.revision:
            raise RepositoryError(f"{version} has been saved meanwhile. Make the report again.")
        earlier = against or _replaced_by(version, repository)
        self.earlier = repository.open(earlier) if earlier else None
        if self.earlier and self.earlier.version.kind != "ruleset":
            raise RepositoryError(f"{self.earlier.version} is a vocabulary. Compare {version} with a ruleset.")
        self.title = f"{version.name} {version.number}"

    def replay(self, facts: Sequence[str | FactsFile]) -> Replay:
        """Runs facts through both versions, for the report's `impact`."""
        if self.earlier is None:
            raise RepositoryError(f"{self.content.version} replaces no version, so it has no impact to measure.")
        return Replay(self._recipe(self.earlier), self._recipe(self.content), facts)

    def html(self, impact: Impact | None = None, *, with_facts: bool = False) -> str:
        return web_page(f"{self.title}: release report", self.pieces(impact, with_facts=with_facts))

    def pieces(self, impact: Impact | None = None, *, with_facts: bool = False) -> Iterator[BookPiece]:
        """The report, for a printer to lay out. No value of any row or scenario is in it, unless `with_facts`."""
        macros, version, now = page_macros(), self.content.version, datetime.now(UTC)
        subtitle = f"Release report · {version.status} · save {self.content.revision} · made on {_moment(now)}"
        yield BookPiece(macros.summary(self.title, subtitle, [*self._at_a_glance(impact)]))
        sections = {
            "What changed": self._changes_shown(),
            "Impact": _impact(impact, self._is_rule_text, with_facts) if impact else iter(()),
            "Scenarios": self._scenarios(with_facts),
            "Who asked and who approved": self._people(),
        }
        for title, pieces in sections.items():
            for number, piece in enumerate(pieces):
                yield BookPiece(piece if number else macros.heading(title, "") + piece)

    def _recipe(self, content: VersionContent) -> Recipe:
        return Recipe(content.runnable, host=self._host, release=Release(content, self._repository))

    @cached_property
    def _changes(self) -> list[Change]:
        return compare(self.earlier.runnable, self.content.runnable) if self.earlier else []

    @cached_property
    def _tested(self) -> ScenarioReport | RuleError:
        source, ruleset = self._recipe(self.content).rule_source, _ruleset(self.content)
        checked = source.check(ruleset)
        if checked.errors:
            return RuleError(f"The rules have {counted(len(checked.errors), 'error')}, so no scenario was run.")
        return ScenarioRunner(checked, source).run(ruleset.scenarios)

    @cached_property
    def _rule_text(self) -> str:
        sides = [_ruleset(each) for each in (self.earlier, self.content) if each]
        return "".join(ItemPrinter(each).text(item) for each in sides for item in (*each.rules, *each.terms))

    def _is_rule_text(self, value: str) -> bool:
        """Whether a value is spelled out in the rules, and so is nobody's data."""
        return value in ("yes", "no", "not set") or (value.startswith('"') and value in self._rule_text)

    @cached_property
    def _described(self) -> list[_ItemChange]:
        if self.earlier is None:
            return []
        groups: dict[tuple[str, str, str], list[Change]] = {}
        for each in self._changes:
            if each.item != "scenario":
                groups.setdefault((each.ruleset, each.item, each.name), []).append(each)
        sides = _Side(_ruleset(self.earlier)), _Side(_ruleset(self.content))
        ordered = sorted(groups.values(), key=lambda group: not any(each.bears_on_runs for each in group))
        return [_ItemChange(each, *sides) for each in ordered]

    def _at_a_glance(self, impact: Impact | None) -> Iterator[tuple[str, str, bool]]:
        sign_off, tested = self._sign_off, self._tested
        published = next((each for each in reversed(self._events) if each.action == "published"), None)
        # The first request says what the change is for. A later one tends only to answer the reviewer.
        asked_for = next((each.text for each in sign_off.remarks if each.action == "submitted" and each.text), "")
        if why := asked_for or (published and published.why):
            yield "Why", shortened(why, _LONGEST_TEXT), False
        if self.earlier:
            counts = summary([each for each in self._changes if each.item != "scenario"]).lower()
            if names := listing([each.name for each in self._described], 5):
                counts += f" ({shortened(names, _LONGEST_TEXT)})"
            trends = (f"{e.name}: {one}" for e in self._described[:_MOST_ITEMS] for one in e.trend_sentences)
            yield "Changes", "\n".join((f"Since {self.earlier.version.number}: {counts}.", *islice(trends, 3))), False
        else:
            yield "Changes", "This is the first version. Its rule book sets out all its rules.", False
        if impact:
            totals = [f"Total {name}: {_total_words(each)}" for name, each in impact.last_totals(_MOST_TOTALS)]
            yield "Impact", "\n".join((impact.headline, *totals)), False
            if errors := impact.fields.get(ERROR):
                yield (
                    "",
                    f"In {counted(errors.changed, 'row')}, one version fails, or fails otherwise.",
                    True,
                )
        elif self.earlier:
            yield "Impact", "Not measured, as no facts were replayed.", False
        if isinstance(tested, RuleError) or not tested.verdicts:
            yield "Scenarios", str(tested) if isinstance(tested, RuleError) else "There are none.", True
        else:
            yield "Scenarios", f"{tested.summary}.", tested.passed < len(tested.verdicts)
        asked = f"Asked for by {sign_off.request.author}. " if sign_off.request and sign_off.stage != "waiting" else ""
        yield (
            "Review",
            asked + sign_off.summary,
            bool(sign_off.rejection) or (not sign_off.allows_publishing and not published),
        )
        for each in (each for each in self._events if "although" in each.detail):
            yield "Overridden", shortened(f"{each.author} {each.action} it {each.detail}", _LONGEST_TEXT), True
        if moment := self.content.version.scheduled:
            yield "Goes live", _moment(moment), False

    def _changes_shown(self) -> Iterator[str]:
        macros, described = page_macros(), self._described
        for each in paced(described[:_MOST_ITEMS]):
            yield each.html()
        if rest := [each.name for each in described[_MOST_ITEMS:]]:
            yield macros.paragraph(f"Also changed, which Compare shows in full: {listing(rest, 60)}.")
        if scenarios := [each for each in self._changes if each.item == "scenario"]:
            yield macros.item("Scenarios", [summary(scenarios)], "", [])
        if self.earlier and self.earlier.packed.types != self.content.packed.types:
            yield macros.paragraph("The types that come from a schema have changed.")

    def _scenarios(self, with_facts: bool) -> Iterator[str]:
        macros, tested = page_macros(), self._tested
        if isinstance(tested, RuleError) or not tested.verdicts:
            return
        covered = tested.coverage.values()
        whole = share(sum(each.reached for each in covered), sum(each.count for each in covered))
        reach = f"{whole} of all branches and rows: {coverage_words(covered)}" if covered else "no rule"
        yield macros.paragraph(f"{tested.summary} ({share(tested.passed, len(tested.verdicts))}). They reach {reach}.")
        if unmet := [each for each in tested.verdicts if each.status != "passed"]:
            rows = [
                (
                    each.scenario.name,
                    " ".join(each.complaints)
                    if with_facts
                    else "Fails"
                    if each.status == "failed"
                    else "Cannot be checked",
                )
                for each in unmet
            ]
            yield _grid(("Scenario that does not pass", "Result"), rows)
        changed = {each.name for each in self._changes if each.bears_on_runs}
        gaps = sorted(
            (each for each in tested.coverage.values() if each.missed), key=lambda e: e.rule.name not in changed
        )
        if gaps:
            names = (each.rule.name + " (changed)" * (each.rule.name in changed) for each in gaps)
            yield _grid(("Rule", "What no scenario reaches"), [*zip(names, (each.gap for each in gaps), strict=True)])

    def _people(self) -> Iterator[str]:
        macros, sign_off = page_macros(), self._sign_off
        steps = [
            (
                each.time,
                each.author,
                f"{_REMARKS[each.action]}{each.place and f' on {each.place}'}"
                + ", which no longer counts" * (each.action == "approved" and each not in sign_off.approvals),
                each.text,
            )
            for each in sign_off.remarks
        ]
        steps += ((e.time, e.author, _step_words(e), e.why) for e in self._events)
        rows = [(_moment(time), *rest) for time, *rest in sorted(steps, key=lambda each: each[0])]
        earlier = f" Its history has {counted(len(rows) - _MOST_ITEMS, 'earlier step')}." * (len(rows) > _MOST_ITEMS)
        grid = _grid(("When", "Who", "What", "Note"), rows[-_MOST_ITEMS:], most=_MOST_ITEMS, widths=(30, 14, 24, 32))
        yield macros.paragraph(f"Edited by {listing(sign_off.editors)}. {sign_off.summary}{earlier}") + grid


def _replaced_by(version: Version, repository: Repository) -> Address | None:
    """The version that was live before this one, or is live now, or else the last published one below it."""
    name = replace(version.address, number=None)
    schedule = repository.schedule(name, version.scheduled)
    before = schedule.replaced.get(version.number, schedule.live)
    lower = (each.number for each in repository.versions(name) if each.is_frozen and each.number < version.number)
    number = before if before not in (None, version.number) else max(lower, default=None)
    return replace(name, number=number) if number else None


class _Side:
    """One of the two rulesets, with its rules by name."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.reader = ruleset, Paraphraser(ruleset)
        self.rules = {each.name: each for each in ruleset.rules}

    def words(self, rule: Rule) -> str:
        sentences = (f"{each.opening.capitalize()} {' '.join(each.lines)}" for each in self.reader.sentences(rule))
        return table_summary(rule.table) if rule.table else "\n".join(sentences)


@dataclass
class _ItemChange:
    """All that happened to one rule, table or other item."""

    changes: Sequence[Change]
    before: _Side
    after: _Side

    @property
    def name(self) -> str:
        return self.changes[0].name

    @cached_property
    def _rules(self) -> tuple[Rule | None, Rule | None]:
        if self.changes[0].item not in ("rule", "formula", "table") or all(each.is_refiling for each in self.changes):
            return None, None
        former = next((each.old for each in self.changes if each.kind == "renamed"), self.name)
        fate = "" if self.changes[0].part else self.changes[0].kind
        old, new = self.before.rules.get(former), self.after.rules.get(self.name)
        return None if fate == "added" else old, None if fate == "removed" else new

    @cached_property
    def _forerunner(self) -> Rule | None:
        """The table that a new one follows: the one like it whose period was closed for it."""
        old, new = self._rules
        if old or not (new and new.table and new.effective):
            return None
        alike = [e for e in self.before.ruleset.rules if e.table and e.table.columns == new.table.columns]
        closed = [e for e in alike if (now := self.after.rules.get(e.name)) and now.effective != e.effective]
        return closed[0] if len(closed) == 1 else None

    @cached_property
    def _table(self) -> TableDifferences | None:
        old, new = self._rules[0] or self._forerunner, self._rules[1]
        return table_changes(old.table, new.table) if old and new and old.table and new.table else None

    @cached_property
    def _summed_up(self) -> tuple[list[str], list[tuple[str, ...]]]:
        """A sentence for each column with a trend, and a row for each other change of the table, the largest first."""
        rule, found = self._rules[1], self._table
        if not (rule and rule.table and found):
            return [], []
        reader, columns = self.after.reader, rule.table.columns
        subjects, readers = [*map(reader.column, columns)], reader.cell_readers(rule)
        tests, results = ([at for at, each in enumerate(columns) if each.part == part] for part in ("if", "then"))

        def words(places: Sequence[int], cells: Sequence[str]) -> str:
            return ", ".join(f"{subjects[at]} {readers[at](cell)}" for at, cell in zip(places, cells, strict=True))

        sentences, others = [], []
        for at in results:
            cells = [each for each in found.cells if each.column == at]
            if trend := trend_of(cells, declared_format(self.after.ruleset, columns[at].text, rule.slots)):
                count, ends = len(trend.cells), sorted(trend.cells, key=lambda each: each.numbers or ())
                some = f"all {count:,}" if count == found.shared else f"{count:,} of the {found.shared:,}"
                low, high = (f"{readers[at](each.old)} → {readers[at](each.new)}" for each in (ends[0], ends[-1]))
                sentences.append(f"{some} values of {subjects[at]} {trend.words} (lowest {low}, highest {high}).")
                in_trend = {*trend.cells}
                cells = [each for each in cells if each not in in_trend]
            others += cells
        if len(others) > _MOST_ROWS:
            others.sort(key=size_of_change, reverse=True)
        rows: list[tuple[str, ...]] = []
        for whole, fate in ((found.removed, "removed"), (found.added, "added")):
            for row in whole:
                given, sets = (words(each, [row[at] for at in each]) for each in (tests, results))
                rows.append((given, *((sets, "") if fate == "removed" else ("", sets)), fate))
        for cell in others:
            values = (readers[cell.column](each) for each in (cell.old, cell.new))
            place = " for ".join(filter(None, (subjects[cell.column], words(tests, cell.tests))))
            rows.append((place, *values, cell_growth(cell)))
        return sentences, rows

    @property
    def trend_sentences(self) -> list[str]:
        sentences, others = self._summed_up
        return (
            [*sentences[:-1], f"{sentences[-1]} It has {counted(len(others), 'other change')}."]
            if sentences and others
            else sentences
        )

    def html(self) -> str:
        macros, (old, new), first = page_macros(), self._rules, self.changes[0]
        notes, rows, body = [first.item.capitalize()], list[tuple[str, ...]](), Markup()
        if self._forerunner and self._table:
            notes.append(f"follows “{self._forerunner.name}”, and is compared with it")
        for each in self.changes:
            if (old and new and each.part in _CLAUSES) or (self._table and each.part.startswith("row ")):
                continue
            if each.kind in ("changed", "reprioritised") or each.part.startswith("row "):
                values = each.displayed or (each.old, each.new)
                texts = ((period_words(e) if e else "always") if each.part == "effective" else e for e in values)
                rows.append((each.part.capitalize(), *texts))
            else:
                notes.append(each.detail)
        if new and new.effective:
            notes.append(f"in effect {period_words(new.effective)}")
        if not any(each.bears_on_runs for each in self.changes):
            notes.append("changes no result")
        if found := self._table:
            sentences, cells = self._summed_up
            sentences = [each[0].upper() + each[1:] for each in sentences]
            sentences += ["Its rows are in another order."] * found.is_reordered
            body = Markup().join(map(macros.paragraph, sentences))
            body += _grid(("Other changes" if sentences else "Row", "Before", "After", "Change"), cells, figures=1)
        if (old or new) and not found and (not (old and new) or any(e.part in _CLAUSES for e in self.changes)):
            rows.insert(0, ("Rule", self.before.words(old) if old else "", self.after.words(new) if new else ""))
        elif not (old or new) and first.kind in ("added", "removed") and first.item in ("term", "condition"):
            rows.append(("Text", *first.texts()))
        if new and new.table and len(new.table.rows) <= 4 * _MOST_ROWS and (not old or self._summed_up[0]):
            grid = next(table_grids(self.after.reader, new))
            body += macros.paragraph("As it is now:") + grid
        changed = _grid(("", "Before", "After"), rows, widths=(16, 42, 42))
        return Markup(macros.item(self.name, notes, "", []) + changed + body)


def _impact(impact: Impact, is_public: Callable[[str], bool], with_facts: bool) -> Iterator[str]:
    macros, ran = page_macros(), impact.rows - impact.failed
    left_out = f" {counted(impact.failed, 'row')} failed in both versions, and could not be compared." * bool(
        impact.failed
    )
    opening = macros.paragraph(f"Both versions were run on {counted(impact.rows, 'row')}. {impact.headline}{left_out}")

    def counts(count: int) -> str:
        return f"{count:,} ({share(count, ran)})"

    totalled = dict(impact.changed_totals())
    totals = [
        (
            name,
            counts(each.changed),
            *(amount_words(one, each.shown) for one in each.totals),
            *change_words(*each.totals, each.shown),
        )
        for name, each in totalled.items()
        if each.totals
    ]
    yield opening + _grid(("Member", "Rows changed", "Total before", "Total after", "Change", "%"), totals, figures=1)
    others = []
    for name, each in impact.changed_fields():
        if name not in totalled:
            moves = [e for e in each.moves.most_common(3) if with_facts or name == ERROR or all(map(is_public, e[0]))]
            others.append((name, counts(each.changed), "\n".join(f"{a} → {b} ({n:,})" for (a, b), n in moves)))
    if others:
        yield _grid(("Member", "Rows changed", "Commonest changes"), others)
    if impact.breakdown:
        headings, *groups = impact.group_table(_MOST_TOTALS)
        yield macros.item(f"By {headings[0]}", [], "", []) + _grid(headings, groups, figures=1, most=_MOST_ITEMS)
    if rules := [
        (name + " (edited)" * (name in impact.edited), rule_words(roles)) for name, roles in impact.involved_rules()
    ]:
        yield macros.item("By rule", [], "", []) + _grid(("Rule", "Its part in the changed rows"), rules)
    if with_facts and impact.sample:
        rows = [(PurePath(e.place).name, "\n".join(map(str, e.differences))) for e in impact.sample[:_MOST_EXAMPLES]]
        yield macros.item("For example", [], "", []) + _grid(("Row", "What changes"), rows)


def _total_words(impact: FieldImpact) -> str:
    assert impact.totals is not None
    amount, per_cent = change_words(*impact.totals, impact.shown)
    return f"{per_cent} ({amount})" if per_cent else amount


def _grid(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    figures: int = 99,
    most: int = _MOST_ROWS,
    widths: Sequence[int] = (),
) -> Markup:
    """The first rows, and a count of the rest. The columns from `figures` on hold numbers."""
    macros, shown = page_macros(), [[shortened(each, _LONGEST_TEXT) for each in row] for row in rows[:most]]
    more = macros.paragraph(f"… and {len(rows) - most:,} more.", "note") if len(rows) > most else ""
    return Markup(macros.full_grid(headings, shown, figures, widths) + more if rows else "")


def _ruleset(content: VersionContent) -> RuleSet:
    assert isinstance(content.section, RuleSet)
    return content.section


def _step_words(event: HistoryEvent) -> str:
    is_rollback = event.action == "undeployed" and event.detail.startswith("back to ")
    return f"{'Rolled' if is_rollback else event.action.capitalize()} {event.detail}".strip()


def _moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{day_words(datetime(time.year, time.month, time.day))}, {time:%H:%M} UTC"
