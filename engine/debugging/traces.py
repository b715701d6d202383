"""Trace files: saves the record of a run, and opens it again without the facts or the host.

A trace is two lines of JSON: a heading with the format's version, a fingerprint of the rules and a checksum of the
second line, which is the record. What `engine.Trace` saves can be opened too, but its events hold no facts.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict, deque
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from engine.debugging.changes import FactChange, SampledSize
from engine.debugging.timeline import (
    PAST,
    AgendaEntry,
    FactLifetime,
    Probe,
    RecordedCall,
    RecordedStep,
    RuleProbes,
    Timeline,
)
from engine.execution.rules import Result, Rules
from engine.facts.input_files import MAX_BYTES, check_size, file_bytes
from engine.facts.json_codec import parse_json
from engine.facts.values import ABSENT
from engine.formats.atomic import write_atomically
from engine.language.canonical import FieldNames, canonical_form
from engine.language.checking.rulesets import Checked
from engine.language.syntax.cells import CellTest, parse_result, parse_test
from engine.language.syntax.printer import Printer, ShownPrinter, slots_text, type_text
from engine.library.members import output
from engine.model.documents import Clause, EnumDeclaration, FactDeclaration, Item, MemberDeclaration, Rule, RuleSet
from engine.model.errors import FileError, Place, RunError
from engine.model.process import collector_paused
from engine.model.syntax import Expression, Span, walk
from engine.model.tables import Column, DecisionTable
from engine.runtime.budget import Cancel, cancelled
from engine.runtime.tracking import TRACE_FORMAT as EVENTS_FORMAT
from engine.runtime.tracking import AgendaUpdate, ConditionTest, FactActivity, RuleFired, TrackingEvent

_EVENTS = (AgendaUpdate, ConditionTest, FactActivity, RuleFired)

# By the names that trace files give them.
_CLASSES: dict[str, type] = {
    "Call": RecordedCall,
    "Change": FactChange,
    "Presence": FactLifetime,
    "Size": SampledSize,
    "Step": RecordedStep,
    "Waiting": AgendaEntry,
    **{each.__name__: each for each in (Place, Probe, RuleProbes, *_EVENTS)},
}
_STORED_NAMES = {kind: name for name, kind in _CLASSES.items()}
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})

_ONLY_EVENTS = "This trace holds tracking events only, so it cannot show the facts or their values."

_ORDER = "the order of the rules"
_SETTINGS = "the arithmetic or the time zone"  # the first traces do not state these
# Traces store the digests, so how these fields count, or do not, is fixed. Any other counts by its canonical form.
_FIXED: FieldNames = {
    Item: "name",
    Rule: "condition then otherwise priority active once slots",
    DecisionTable: "rows hit",
    Column: "part text",
    RuleSet: "rules conditions unread mode this limit ties_newest retriever "
    "terms value_sets uses arithmetic timezone shared",
    FactDeclaration: "base clr is_external document selector table instances selectivity",
    MemberDeclaration: "path type default binding source side_effects spaces when_empty form",
    EnumDeclaration: "values clr",
}

RECORD_FORMAT = 2

_ATTRIBUTES = {"presences": "lifetimes"}  # of a timeline, where a file has another name
_KEPT = ("start", "entries", "presences", "calls", "events", "root_document", "halted", "was_cancelled", "warnings")


def save_trace(rules: Rules, facts: Any, path: str | PathLike[str], *, cancel: Cancel | None = None) -> Result:
    """Runs the rules as `rules.run(facts, trace=True)` does, and saves the run for the debugger, even if it fails."""
    from engine.debugging.recording.recorders import recorder_for  # not for `is_trace`, which each opening asks

    recorder = recorder_for(rules, facts, cancel)
    timeline = recorder.record(facts)
    if printed := "".join(each.output for each in timeline.steps):
        output.write(printed)
    if timeline.steps or timeline.error is None or timeline.error.rule is not None:
        write_trace(timeline, path)
    if recorder.result is None:
        raise timeline.error or cancelled()
    return replace(recorder.result, evaluations=[(each.name, bool(each.result)) for each in timeline.steps])


@collector_paused()
def write_trace(timeline: Timeline, path: str | PathLike[str]) -> None:
    if not timeline.has_facts:
        raise FileError("This run came from tracking events, which hold too little for a trace.", Place(str(path)))
    ruleset, error = timeline.checked.ruleset, timeline.error
    numbers = {id(entry): number for number, entry in enumerate(timeline.entries)}
    printers = ShownPrinter(ruleset), Printer(ruleset)
    record = {name: getattr(timeline, _ATTRIBUTES.get(name, name)) for name in _KEPT} | {
        "rules": [each.name for each in ruleset.rules],
        "steps": [replace(each, entry=numbers[id(each.entry)]) for each in timeline.steps],  # type: ignore[arg-type]
        "probes": {
            index: _respanned(probes, printers, ruleset.rules[index], to_printed=True)
            for index, probes in _probes_used(timeline).items()
        },
        "error": error and (error.kind, error.message, error.place),
    }
    body = json.dumps({name: _packed(value) for name, value in record.items()}, separators=(",", ":")).encode()
    heading = {
        "trace": RECORD_FORMAT,
        "ruleset": ruleset.name,
        "version": ruleset.version,
        "checksum": sha256(body).hexdigest(),
        "fingerprint": fingerprint(timeline.checked),
    }
    data = b"%s\n%s\n" % (json.dumps(heading).encode(), body)
    check_size(len(data), str(path), "It could not be opened again, so it was not written.")
    write_atomically(Path(path), data)


def _probes_used(timeline: Timeline) -> dict[int, RuleProbes]:
    """The probes less those that took no sample, which in a large ruleset are most."""
    taken, sampled = {(each.rule, each.result) for each in timeline.steps}, defaultdict[int, set[int]](set)
    for step in timeline.steps:
        sampled[step.rule].update(step.samples)

    def trimmed(probe: Probe, numbers: set[int]) -> Probe:
        values = tuple(each for each in probe.values if each.number in numbers)
        return replace(probe, values=values, parts=tuple(trimmed(each, numbers) for each in probe.parts))

    used = {}
    for rule in dict.fromkeys(each.rule for each in timeline.entries):
        probes = timeline.probes[rule]
        then, otherwise = probes.then * ((rule, True) in taken), probes.otherwise * ((rule, False) in taken)
        condition = probes.condition and trimmed(probes.condition, sampled[rule])
        used[rule] = RuleProbes(condition, then, otherwise, probes.slots)
    return used


def traced_ruleset(path: str | PathLike[str]) -> str | None:
    """The name in a trace's heading, if it has one. What is wrong with the file is left to `read_trace` to tell."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return str(json.loads(file.readline(MAX_BYTES))["ruleset"])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def is_trace(path: str | PathLike[str]) -> bool:
    try:
        with Path(path).open("rb") as file:
            return file.read(32).decode("utf-8-sig", "replace").startswith(('{"trace": 1}', '{"trace": 2, "ruleset"'))
    except OSError:
        return False


@collector_paused()
def read_trace(path: str | PathLike[str], checked: Checked) -> Timeline:
    """Opens a trace. Raises FileError if it is damaged, or if it was made with other rules than these."""
    try:
        heading, _, body = file_bytes(path).decode("utf-8-sig").partition("\n")
        timeline = _timeline(_heading(heading), body.strip(), checked)
        timeline.close()
    except FileError as error:
        raise FileError(error.message, replace(error.place, file=str(path))) from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise FileError("This trace is damaged: it does not hold what a trace should.", Place(str(path))) from None
    return timeline


def _heading(line: str) -> dict[str, Any]:
    try:
        heading: dict[str, Any] = json.loads(line)
        version = heading["trace"]
    except (ValueError, KeyError, TypeError):
        if line.startswith('{"trace"'):
            raise FileError("This trace is damaged: its first line is cut off or changed.") from None
        raise FileError(
            'This is not a trace, whose first line starts with {"trace". Save one with --save-trace.'
        ) from None
    if version not in (EVENTS_FORMAT, RECORD_FORMAT):
        raise FileError(f"This trace has format {version}, which only a later Rule Composer can open.")
    return heading


def _timeline(heading: dict[str, Any], body: str, checked: Checked) -> Timeline:
    if heading["trace"] == EVENTS_FORMAT:
        return _timeline_of_events(body, checked)
    if sha256(body.encode()).hexdigest() != heading["checksum"]:
        raise FileError("This trace is damaged: it was cut off or changed after it was saved.")
    if difference := first_difference(heading["fingerprint"], fingerprint(checked)):
        made_by = f"“{heading['ruleset']}” {heading['version']}".rstrip()
        cause = (
            f"not “{checked.ruleset.name}”"
            if heading["ruleset"] != checked.ruleset.name
            else f"and since then {difference}"
        )
        raise FileError(f"This trace is from other rules. It was made with {made_by}, {cause}.")
    record = {name: _unpacked(value) for name, value in json.loads(body).items()}
    timeline, printers = Timeline(checked), (ShownPrinter(checked.ruleset), Printer(checked.ruleset))
    for name in (*_KEPT, "steps"):
        setattr(timeline, _ATTRIBUTES.get(name, name), record[name])
    timeline.error = record["error"] and RunError(*record["error"])
    # The same rules may stand in another order.
    now = {each.rule.name: each.index for each in checked.agenda}
    indexes = {index: now[name] for index, name in enumerate(record["rules"]) if name in now}
    for entry in timeline.entries:
        entry.rule = indexes[entry.rule]
    for step in timeline.steps:
        step.entry = record["entries"][step.entry]
        step.rule, step.woke = indexes[step.rule], tuple(indexes[each] for each in step.woke)
    for index, probes in record["probes"].items():
        rule = checked.ruleset.rules[indexes[index]]
        timeline.probes[indexes[index]] = _respanned(probes, printers, rule, to_printed=False)
    return timeline


def _respanned(probes: RuleProbes, printers: tuple[Printer, Printer], rule: Rule, *, to_printed: bool) -> RuleProbes:
    """Moves spans to or from the printed text. A file holds those, which stay right however a rule is laid out."""

    def spans_of(clause: Clause) -> dict[Span | None, Span | None]:
        nodes = [*walk(*clause.nodes)]
        pairs = zip(printers, (clause, Clause(clause.nodes)), strict=True)
        own, printed = ([printer.span(each, node) for node in nodes] for printer, each in pairs)
        return dict(zip(own, printed, strict=True) if to_printed else zip(printed, own, strict=True)) | {None: None}

    def moved(probe: Probe, spans: dict[Span | None, Span | None]) -> Probe:
        parts, values = (tuple(moved(each, spans) for each in group) for group in (probe.parts, probe.values))
        target = probe.target and moved(probe.target, spans)
        return replace(probe, span=spans.get(probe.span), parts=parts, values=values, target=target)

    groups = ((rule.condition, probes.condition), (rule.then, probes.then), (rule.otherwise, probes.otherwise))
    condition, then, otherwise = (spans_of(clause) if is_used else {} for clause, is_used in groups)
    return replace(
        probes,
        condition=probes.condition and moved(probes.condition, condition),
        then=tuple(moved(each, then) for each in probes.then),
        otherwise=tuple(moved(each, otherwise) for each in probes.otherwise),
    )


@lru_cache(maxsize=4)
def fingerprint(checked: Checked) -> dict[str, str]:
    """A digest of each part of the rules, under words that name the part in a message.

    Layout, comments, descriptions and rules that are off do not count.
    """
    ruleset = checked.ruleset
    printer = Printer(ruleset)
    rules = (each.rule for each in checked.agenda)
    parts: dict[str, object] = {f"the rule “{each.name}”": _rule(printer, checked, each) for each in rules}
    for fact in ruleset.facts:
        members = [(m.path, type_text(m.type), m.default or "", m.source) for m in fact.members if m.type]
        if members or fact.selector:
            parts[f"the fact {fact.name}"] = fact.base, fact.document, fact.selector, sorted(members)
    parts |= {f"the enum {each.name}": each.values for each in ruleset.enums}
    parts["the mode"] = ruleset.mode, ruleset.ties_newest
    parts[_SETTINGS] = ruleset.arithmetic, ruleset.timezone
    parts |= {f"the setting {' '.join(map(str, path))}": value for path, value in canonical_form(ruleset, _FIXED)}
    parts[_ORDER] = [each.rule.name for each in checked.agenda]
    return {words: sha256(ascii(part).encode()).hexdigest()[:16] for words, part in parts.items()}


def first_difference(old: dict[str, str], new: dict[str, str]) -> str | None:
    for words in sorted(new | old, key=_ORDER.__eq__):  # a rule that is new or gone changes the order too
        if old.get(words) != new.get(words) and (words in old or words != _SETTINGS):
            return f"{words} {'is new' if words not in old else 'has changed' if words in new else 'is gone or off'}"
    return None


def _rule(printer: Printer, checked: Checked, rule: Rule) -> object:
    """What a rule means, with its terms both as named and as written out, wherever they are defined."""
    forms = [rule] if (expanded := checked.scope.terms.expanded(rule)) is rule else [rule, expanded]
    clauses = [[*map(printer.node, each.nodes)] for form in forms for each in form.clauses.values()]
    terms, slots = checked.scope.terms, [each.name for each in rule.slots]

    def written_out(node: Expression) -> str:
        return printer.node(terms.expression(node, slots))

    @cache
    def cell(part: str, text: str) -> object:
        parsed = parse_test(text) if part == "if" else parse_result(text)
        return parsed.mapped(written_out) if isinstance(parsed, CellTest) else parsed and written_out(parsed)

    table = rule.table and [
        (rule.table.hit, column.part, cell("then", column.text), [cell(column.part, each) for each in cells])
        for column, cells in zip(rule.table.columns, rule.table.cells_by_column, strict=True)
    ]
    return rule.priority, rule.once, slots_text(rule.slots), clauses, table, *canonical_form(rule, _FIXED)


def _packed(value: Any) -> Any:
    """A part of a record as JSON's values. A tuple is an array, and all else that JSON lacks a one-name object."""
    kind: Any = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is tuple:
        return [*map(_packed, value)]
    if kind is list:
        return {"list": [*map(_packed, value)]}
    if kind is dict:
        return {"map": [[key, _packed(each)] for key, each in value.items()]}
    if kind in (Decimal, float, datetime):
        return {kind.__name__.lower(): str(value)}
    if value is ABSENT:
        return {"absent": None}
    return {_STORED_NAMES[kind]: [_packed(getattr(value, name)) for name in kind.__match_args__]}


def _unpacked(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(_unpacked, value))
    if type(value) is not dict:
        return value
    ((kind, content),) = value.items()
    match kind:
        case "list":
            return [*map(_unpacked, content)]
        case "map":
            return {key: _unpacked(each) for key, each in content}
        case "decimal":
            return Decimal(content)
        case "float":
            return float(content)
        case "datetime":
            return datetime.fromisoformat(content)
        case "absent":
            return ABSENT
    return _CLASSES[kind](*map(_unpacked, content))


def _timeline_of_events(lines: str, checked: Checked) -> Timeline:
    timeline = Timeline(checked)
    timeline.warnings, timeline.has_facts = (_ONLY_EVENTS,), False
    timeline.events = [_event(line, number) for number, line in enumerate(lines.split("\n"), 2) if line.strip()]
    steps, positions = timeline.steps, {each.rule.name: at for at, each in enumerate(checked.agenda)}
    waiting: dict[str, deque[AgendaEntry]] = defaultdict(deque)
    turns: Counter[str] = Counter()
    cause = ""
    for event in _without_closing(timeline.events):
        if event.ruleset != checked.ruleset.name or not timeline.is_inference:
            raise FileError(f"This trace is from other rules. It was made with “{event.ruleset}”, in inference mode.")
        if isinstance(event, FactActivity) and steps and event.is_recognized:
            steps[-1].activity += ((PAST[event.operation], f"{event.object_type} (instance {event.instance})"),)
            cause = f"“{steps[-1].name}” {' '.join(steps[-1].activity[-1])}"
        if not isinstance(event, AgendaUpdate | RuleFired):
            continue
        if event.rule not in positions:
            raise FileError(f"This trace is from other rules. Since then the rule “{event.rule}” is gone or off.")
        index, order = checked.agenda[positions[event.rule]].index, (positions[event.rule], len(timeline.entries))
        if isinstance(event, AgendaUpdate) and event.operation == "Add":
            timeline.entries.append(
                AgendaEntry(index, event.rule, event.priority, order, len(steps), cause, branch=True)
            )
            waiting[event.rule].append(timeline.entries[-1])
            continue
        entry = waiting[event.rule].popleft()
        if isinstance(event, RuleFired):
            steps.append(RecordedStep(index, event.rule, turns[event.rule], entry, result=True, acted=True))
            turns[event.rule] += 1
            entry.end, entry.fate = len(steps), "taken"
        else:
            entry.end, entry.fate, entry.withdrawal = len(steps), "withdrawn", cause
    return timeline


def _event(line: str, number: int) -> TrackingEvent:
    try:
        details = parse_json(line)
        kind = next(each for each in _EVENTS if each.heading == details["event"])
        del details["event"]
        return kind(**details | {"time": datetime.fromisoformat(details["time"])})
    except (FileError, StopIteration, KeyError, TypeError, ValueError):
        raise FileError("This trace is damaged: this line is not a tracking event.", Place(line=number)) from None


def _without_closing(events: list[TrackingEvent]) -> list[TrackingEvent]:
    """The events less those with which a run ends by retracting every fact, which no rule did."""
    end = len(events)
    while end and isinstance(last := events[end - 1], FactActivity) and last.operation == "Retract":
        end -= 1
    return events[:end]
