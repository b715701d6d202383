"""The `run` command: reports each outcome of a batch."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from composer.cli.endings import Status, tell, warn
from composer.cli.progress import progress_bar
from composer.cli.runner import Request, batch_for
from engine.batch.batches import Batch, Tally, check_output
from engine.batch.runner import Form, Outcome
from engine.batch.workers import ALONE, Workers
from engine.facts.files import STANDARD_INPUT
from engine.formats.registry import EDITABLE
from engine.model.diagnostics import Place
from engine.model.errors import FileError

_STATUSES = {"fine": Status.FINE, "failed": Status.FAILED, "refused": Status.REFUSED}
_RULES_ENDINGS = [each.ending for each in EDITABLE if not each.shares_ending]
_NOT_TRACES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xsd", ".py", ".db", *_RULES_ENDINGS)


def run(request: Request, output: Path | None, jobs: int, scheduler: str | None = None, force: bool = False) -> Status:
    _check_outputs(request, output)
    if not force:
        _check_replaced(request, output)
    batch, workers = batch_for(request, names_version=True), Workers(jobs, scheduler)
    if request.trace_file:
        if batch.runner.conditions:
            raise FileError("Only a run of rules has a trace to save, and this tests named conditions.")
        _require_one_run(batch, FileError("There are several runs, and a trace holds one. Give the facts of that one."))
        batch.runner, workers = replace(batch.runner, trace_file=request.trace_file), ALONE
    is_piped = any(each.file == STANDARD_INPUT for each in request.facts)
    # Whoever feeds standard input may wait for each answer.
    write = partial(print, end="", flush=True) if is_piped else sys.stdout.write
    form: Form = "json" if request.as_json else "account"
    report = _Report(request.as_json, write)
    if output and request.wants_document:
        cause = "There are several runs, and an .xml file holds one document. Give a name that ends in .jsonl."
        _require_one_run(batch, FileError(cause, Place(str(output))))
        batch.runner = replace(batch.runner, wants_document=True)
        (outcome,) = batch.outcomes(form=form)
        if outcome.document:
            from engine.overwriting.guards import write_result_document

            write_result_document(output, outcome.document, force=force)
        return _conclusion(report.all([outcome]))
    # Results that scroll past show progress themselves, and would tear the bar.
    with progress_bar(is_wanted=output is not None or not sys.stdout.isatty()) as progress:
        if output:
            from engine.overwriting.provenance import note_results

            tally = batch.write(output, workers, progress, report.beside)
            note_results(output)
        else:
            with closing(batch.outcomes(workers, progress, form)) as outcomes:
                tally = report.all(outcomes)
    return _conclusion(tally)


def _check_outputs(request: Request, output: Path | None) -> None:
    inputs = [request.rules, request.schema, request.host, request.repository, *(each.file for each in request.facts)]
    for each in filter(None, (output, request.trace_file)):
        check_output(each, inputs)
    if (trace := request.trace_file) and trace.suffix.lower() in _NOT_TRACES:
        raise FileError("--save-trace writes a trace. End its name with .trace.", Place(str(trace)))
    if trace and output and output.resolve() == trace.resolve():
        raise FileError("The output and the trace need a file each.", Place(str(output)))


def _check_replaced(request: Request, output: Path | None) -> None:
    if output or request.trace_file:
        from engine.overwriting.guards import check_results

        if output and not request.wants_document:
            check_results(output, "results")
        if request.trace_file:
            check_results(request.trace_file, "trace")


def _require_one_run(batch: Batch, refusal: FileError) -> None:
    if len(batch.feed.peek(2)) > 1:
        raise refusal


class _Report:
    def __init__(self, as_json: bool, write: Callable[[str], object]) -> None:
        self._as_json, self._write = as_json, write
        self._warned: set[str] = set()

    def all(self, outcomes: Iterable[Outcome]) -> Tally:
        tally = Tally()
        for outcome in outcomes:
            tally.add(outcome)
            self.beside(outcome, outcome.value)
        return tally

    def beside(self, outcome: Outcome, text: str = "") -> None:
        """All that goes with an outcome's text."""
        if printed := outcome.printed:
            (sys.stderr.write if self._as_json else self._write)(printed.removesuffix("\n") + "\n")
        if text:
            self._write(text)
        for warning in outcome.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                warn(warning)
        if outcome.error:
            tell(outcome.error)


def _conclusion(tally: Tally) -> Status:
    failed, fine = tally.count("failed", "refused"), tally.count("fine")
    if failed and failed + fine > 1:
        tell(f"{failed:,} of {failed + fine:,} runs failed.")
    return _STATUSES[tally.ending]
