"""The `compare` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from composer.cli.console import ExitStatus, one_line, printing_to_stderr, progress_bar, tell, warn
from composer.cli.options import ComparisonOutput, RulesOptions
from composer.cli.sources import checked_rulesets, options_for_rules, recipe_for
from engine.analysis.comparison import Change, change_lines, compare, summary
from engine.analysis.equivalence import NO_RULES, Behaviour, callees_of
from engine.analysis.impact import Impact, Replay, field_words, rule_words
from engine.batch.batches import check_output
from engine.batch.inputs import facts_file
from engine.batch.recipes import Recipe
from engine.batch.workers import Workers
from engine.facts.json_codec import json_text
from engine.language.checking.rulesets import check
from engine.model.documents import Document
from engine.model.errors import FileError, Place, RuleError
from engine.model.words import counted

_MOST_LINES, _MOST_ROWS, _MOST_TOTALS = 30, 5, 3


def compare_rules(
    old: str, new: str, facts: Sequence[str], options: RulesOptions, workers: Workers, output: ComparisonOutput
) -> ExitStatus:
    if (output.by or output.file) and not facts:
        raise RuleError("--by and --output are for the impact on facts. Name a file of facts after the two versions.")
    if output.key and not output.file:
        raise RuleError("--key names the rows of a workbook. Give --output FILE.xlsx too.")
    if output.file and output.file.suffix.lower() != ".xlsx":
        raise FileError("The impact is written as an Excel workbook. End the name with .xlsx.", Place(str(output.file)))
    of_rules = options_for_rules(options, map(facts_file, facts))
    before, after = recipe_for(old, of_rules), recipe_for(new, of_rules)
    chosen = _chosen(before), _chosen(after)
    changes = compare(*_with_vocabularies(*chosen))
    behaviour, impact = None, None
    if facts:
        with printing_to_stderr():
            replay = Replay(before, after, facts, dialect=options.dialect)
        if output.file:
            check_output(output.file, [*before.files, *after.files, *(each.file for each in replay.feed.arguments)])
        impact = measured(replay, workers, output)
        if impact.sample:
            behaviour = Behaviour("different", "Results differ.", replay.given(impact.sample[0]))
    if behaviour is None:
        with printing_to_stderr():
            behaviour = _behaviour(before, after, changes)
    if output.as_json:
        answer = {"changes": [each.as_json() for each in changes], **behaviour.as_json()}
        print(json_text(answer | {"affected": impact.affected if impact else 0} | (impact.as_json() if impact else {})))
    else:
        print(*_lines(changes, behaviour), *(impact_lines(impact) if impact else ()), sep="\n")
    differs = changes or behaviour.verdict != "same" or (impact and impact.failed)
    return ExitStatus.FAILED if differs else ExitStatus.FINE


def _behaviour(before: Recipe, after: Recipe, changes: list[Change]) -> Behaviour:
    from engine.analysis.behaviour import compare_behaviour  # z3 is slow to import

    old, new = checked_rulesets(before), checked_rulesets(after)
    if not (old or new) and any(each.bears_on_runs for each in changes):
        return NO_RULES
    return compare_behaviour(old, new, callees_of(old, before.rule_source), callees_of(new, after.rule_source))


def _chosen(recipe: Recipe) -> Document:
    """The whole document, or with a name that ruleset and those of its file that it runs."""
    document = recipe.document
    if not recipe.name:
        return document
    chosen = [recipe.rule_source.ruleset(recipe.name)]
    for ruleset in chosen:  # which grows
        called = {*check(ruleset).callees} if ruleset.mode == "inference" else ()
        chosen += [each for each in document.rulesets if each.name in called and each not in chosen]
    return replace(document, rulesets=tuple(chosen))


def _with_vocabularies(*versions: Document) -> Iterator[Document]:
    """Adds the vocabularies that both use from outside their files, since each may have found another."""
    used = [{each.name: each for ruleset in one.rulesets for each in ruleset.shared} for one in versions]
    for document, found in zip(versions, used, strict=True):
        names = used[0].keys() & used[1].keys() - {each.name for each in document.vocabularies}
        yield replace(document, vocabularies=(*document.vocabularies, *(found[each] for each in sorted(names))))


def measured(replay: Replay, workers: Workers, output: ComparisonOutput) -> Impact:
    replay.feed.listen(warn)
    with progress_bar() as progress:
        if output.file:
            from engine.analysis.impact_workbook import impact_workbook
            from engine.overwriting import write_export

            impact, data = impact_workbook(replay, workers, progress, tell, by=output.by, key=output.key)
            write_export(output.file, data, force=output.force)
        else:
            impact = replay.measure(workers, progress, tell, by=output.by)
    if impact.failed:
        tell(f"{impact.failed:,} of {counted(impact.rows, 'row')} failed in both versions.")
    return impact


def _lines(changes: list[Change], behaviour: Behaviour) -> list[str]:
    has_several = len({each.ruleset for each in changes} - {""}) > 1
    lines = change_lines(changes, lambda each: f"{each.ruleset}: {each}" if has_several and each.ruleset else str(each))
    example = [] if behaviour.example is None else [f"Example: {json_text(behaviour.example)}"]
    return [*lines, f"{summary(changes)}. {behaviour.words}", *example]


def impact_lines(impact: Impact) -> Iterator[str]:
    yield f"\n{impact.headline}"
    yield from _table("By member", [(name, each.changed, field_words(each)) for name, each in impact.changed_fields()])
    rules = ((f"{name} (edited)" if name in impact.edited else name, each) for name, each in impact.involved_rules())
    yield from _table("By rule", [(name, roles.total(), rule_words(roles)) for name, roles in rules])
    if impact.breakdown:
        table = impact.group_table(_MOST_TOTALS)
        table = [(one_line(label), *rest) for label, *rest in table]
        first, *widths = (max(map(len, each)) for each in zip(*table, strict=True))
        yield f"By {table[0][0]}"
        yield from ("  ".join(("", label.ljust(first), *map(str.rjust, rest, widths))) for label, *rest in table)
    if impact.sample:
        yield "For example"
        yield from (f"  {each.place}  {', '.join(map(str, each.differences))}" for each in impact.sample[:_MOST_ROWS])


def _table(title: str, rows: list[tuple[str, int, str]]) -> Iterator[str]:
    if shown := rows[:_MOST_LINES]:
        names, counts = max(len(name) for name, _, _ in shown), max(len(f"{count:,}") for _, count, _ in shown)
        yield title
        yield from (f"  {name:{names}}  {count:{counts},}  {words}".rstrip() for name, count, words in shown)
    if len(rows) > _MOST_LINES:
        yield f"  … and {len(rows) - _MOST_LINES:,} more, which --json lists."
