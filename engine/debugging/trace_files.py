"""Saves the record of a run, and opens it again without the facts or the host.

A trace is two lines of JSON: a heading with the format's version, a fingerprint of the rules and a checksum of the
second line, which is the record.
"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from engine.debugging.event_traces import timeline_of_events
from engine.debugging.fingerprints import fingerprint, first_difference
from engine.debugging.packing import packed, unpacked
from engine.debugging.recorded_run import Timeline
from engine.debugging.steps import Probe, RuleProbes
from engine.debugging.timeline import recorder_for
from engine.execution.rules import Result, Rules
from engine.facts.input_files import MAX_BYTES, check_size, file_bytes
from engine.formats.atomic import write_atomically
from engine.language.checking.rulesets import Checked
from engine.language.syntax.printer import Printer
from engine.library.members import output
from engine.model.documents import Clause, Rule
from engine.model.errors import FileError, Place, RunError
from engine.model.process import collector_paused
from engine.model.syntax import Span, walk
from engine.runtime.budget import Cancel
from engine.runtime.traces import TRACE_FORMAT as EVENTS_FORMAT

RECORD_FORMAT = 2

_KEPT = ("start", "entries", "presences", "calls", "events", "root_document", "halted", "was_cancelled", "warnings")


def save_trace(rules: Rules, facts: Any, path: str | PathLike[str], *, cancel: Cancel | None = None) -> Result:
    """Runs the rules as `rules.run(facts, trace=True)` does, and saves the run for the debugger, even if it fails."""
    recorder = recorder_for(rules, facts, cancel)
    timeline = recorder.record(facts)
    if printed := "".join(each.output for each in timeline.steps):
        output.write(printed)
    if timeline.steps or timeline.error is None or timeline.error.rule is not None:
        write_trace(timeline, path)
    if recorder.result is None:
        raise timeline.error or RunError("Cancelled", "The run was cancelled.")
    return replace(recorder.result, evaluations=[(each.name, bool(each.result)) for each in timeline.steps])


@collector_paused()
def write_trace(timeline: Timeline, path: str | PathLike[str]) -> None:
    if not timeline.has_facts:
        raise FileError("This run came from tracking events, which hold too little for a trace.", Place(str(path)))
    ruleset, error = timeline.checked.ruleset, timeline.error
    numbers = {id(entry): number for number, entry in enumerate(timeline.entries)}
    printer = Printer(ruleset)
    record = {name: getattr(timeline, name) for name in _KEPT} | {
        "rules": [each.name for each in ruleset.rules],
        "steps": [replace(each, entry=numbers[id(each.entry)]) for each in timeline.steps],  # type: ignore[arg-type]
        "probes": {
            index: _respanned(probes, printer, ruleset.rules[index], to_printed=True)
            for index, probes in _probes_used(timeline).items()
        },
        "error": error and (error.kind, error.message, error.place),
    }
    body = json.dumps({name: packed(value) for name, value in record.items()}, separators=(",", ":")).encode()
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
    """Without those that took no sample, which in a large ruleset are most."""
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
    """Raises FileError if the trace is damaged, or if it was made with other rules than these."""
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
        return timeline_of_events(body, checked)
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
    record = {name: unpacked(value) for name, value in json.loads(body).items()}
    timeline, printer = Timeline(checked), Printer(checked.ruleset)
    for name in (*_KEPT, "steps"):
        setattr(timeline, name, record[name])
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
        timeline.probes[indexes[index]] = _respanned(probes, printer, rule, to_printed=False)
    return timeline


def _respanned(probes: RuleProbes, printer: Printer, rule: Rule, *, to_printed: bool) -> RuleProbes:
    """A file holds the spans of the printed text, which stay right however the rule is laid out later."""

    def spans_of(clause: Clause) -> dict[Span | None, Span | None]:
        nodes = [*walk(*clause.nodes)]
        own, printed = ([printer.span(each, node) for node in nodes] for each in (clause, Clause(clause.nodes)))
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
