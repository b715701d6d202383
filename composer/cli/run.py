"""The `run` command: reports each outcome of a batch."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from composer.cli.console import ExitStatus, printing_to_stderr, progress_bar, tell, warn
from composer.cli.options import RulesOptions, RunOutput
from composer.cli.sources import options_for_rules, recipe_for
from engine.batch.batches import Batch, BatchOutcome, Form, Tally, check_output
from engine.batch.inputs import FactsFile, facts_file
from engine.batch.workers import ALONE, Workers
from engine.facts.files import STANDARD_INPUT
from engine.facts.input_files import WORKBOOK_ENDINGS
from engine.formats.registry import EDITABLE
from engine.language.suggestions import suggestion
from engine.model.errors import FileError, Place

_STATUSES = {"fine": ExitStatus.FINE, "failed": ExitStatus.FAILED, "refused": ExitStatus.REFUSED}
_RULES_ENDINGS = [each.ending for each in EDITABLE if not each.shares_ending]
_NOT_TRACES = (".csv", ".tsv", *WORKBOOK_ENDINGS, ".xsd", ".py", ".db", *_RULES_ENDINGS)


def batch_for(
    given: str,
    facts: Sequence[FactsFile],
    options: RulesOptions,
    *,
    trace: bool = False,
    with_scenarios: bool = False,
    stand_ins: str | None = None,
) -> Batch:
    recipe = recipe_for(given, options_for_rules(options, facts), with_scenarios=with_scenarios or bool(stand_ins))
    if stand_ins:
        answers = {each.name: each.answers for each in recipe.rule_source.ruleset(options.name).scenarios}
        if stand_ins not in answers:
            raise FileError(f'There is no scenario named "{stand_ins}".{suggestion(stand_ins, answers)}')
        recipe = replace(recipe, answers=answers[stand_ins])
    with printing_to_stderr():
        return Batch(recipe, facts, trace=trace, dialect=options.dialect)


def run(given: str, facts: Sequence[str], options: RulesOptions, output: RunOutput, workers: Workers) -> ExitStatus:
    arguments = [*map(facts_file, facts)]
    inputs = [given, options.schema, options.host, options.repository, *(each.file for each in arguments)]
    _check_outputs(output, inputs)
    batch = batch_for(
        given,
        arguments,
        options,
        trace=output.trace,
        with_scenarios=bool(output.trace_file),
        stand_ins=output.stand_ins,
    )
    if release := batch.feed.recipe.release:
        tell(f"Running {release}.")
    batch.feed.listen(warn)
    if output.trace_file:
        if batch.runner.conditions:
            raise FileError("Only a run of rules has a trace to save, and this tests named conditions.")
        _require_one_run(batch, FileError("There are several runs, and a trace holds one. Give the facts of that one."))
        batch.runner, workers = replace(batch.runner, trace_file=output.trace_file), ALONE
    is_piped = any(each.file == STANDARD_INPUT for each in arguments)
    # Whoever feeds standard input may wait for each answer.
    write = partial(print, end="", flush=True) if is_piped else sys.stdout.write
    form: Form = "json" if output.writes_json else "summary"
    report = _Report(output.writes_json, write)
    if output.file and output.wants_document:
        cause = "There are several runs, and an .xml file holds one document. Give a name that ends in .jsonl."
        _require_one_run(batch, FileError(cause, Place(str(output.file))))
        batch.runner = replace(batch.runner, wants_document=True)
        (outcome,) = batch.outcomes(form=form)
        if outcome.document:
            from engine.overwriting import write_result_document

            write_result_document(output.file, outcome.document, force=output.force)
        return _conclusion(report.all([outcome]))
    # Results that scroll past show progress themselves, and would tear the bar.
    with progress_bar(is_wanted=output.file is not None or not sys.stdout.isatty()) as progress:
        if output.file:
            from engine.overwriting import note_results

            tally = batch.write(output.file, workers, progress, report.beside)
            note_results(output.file)
        else:
            with closing(batch.outcomes(workers, progress, form)) as outcomes:
                tally = report.all(outcomes)
    return _conclusion(tally)


def _check_outputs(output: RunOutput, inputs: list[str | None]) -> None:
    """Refuses to write over an input or, unless it is forced, over anything but an earlier output."""
    file, trace = output.file, output.trace_file
    for each in filter(None, (file, trace)):
        check_output(each, inputs)
    if trace and trace.suffix.lower() in _NOT_TRACES:
        raise FileError("--save-trace writes a trace. End its name with .trace.", Place(str(trace)))
    if trace and file and file.resolve() == trace.resolve():
        raise FileError("The output and the trace need a file each.", Place(str(file)))
    if (file or trace) and not output.force:
        from engine.overwriting import check_results

        if file and not output.wants_document:
            check_results(file, "results")
        if trace:
            check_results(trace, "trace")


def _require_one_run(batch: Batch, refusal: FileError) -> None:
    if len(batch.feed.peek(2)) > 1:
        raise refusal


class _Report:
    def __init__(self, as_json: bool, write: Callable[[str], object]) -> None:
        self._as_json, self._write = as_json, write
        self._warned: set[str] = set()

    def all(self, outcomes: Iterable[BatchOutcome]) -> Tally:
        tally = Tally()
        for outcome in outcomes:
            tally.add(outcome)
            self.beside(outcome, outcome.value)
        return tally

    def beside(self, outcome: BatchOutcome, text: str = "") -> None:
        """Writes an outcome's text, with what the run printed, its warnings and its error."""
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


def _conclusion(tally: Tally) -> ExitStatus:
    failed, fine = tally.count("failed", "refused"), tally.count("fine")
    if failed and failed + fine > 1:
        tell(f"{failed:,} of {failed + fine:,} runs failed.")
    return _STATUSES[tally.ending]
