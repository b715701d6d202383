"""Runs every check on a ruleset."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from engine.analysis.checks import hazards, loops, ordering, periods, reachability, tables
from engine.analysis.checks.context import CheckContext
from engine.analysis.checks.findings import CHECKS, FAILING_CALLS, CheckReport, Finding, Inconclusive, reason_to_waive
from engine.analysis.checks.verdicts import Verdicts
from engine.analysis.solver.process import SolverStuckError, with_watchdog
from engine.language.checking.rulesets import Checked, check
from engine.language.syntax.parser import parse_condition
from engine.language.terms import keys_used_by, terms_by_key
from engine.model.documents import NamedCondition, Rule, RuleSet


def find_faults(checked: Checked) -> CheckReport:
    """Runs every check, beyond the checker's own diagnostics. Little can be said of rules with errors."""
    return _report_of(CheckContext(checked))


def find_faults_again(checked: Checked, earlier: Verdicts) -> tuple[CheckReport, Verdicts]:
    """The same, without asking the solver again what an earlier check settled. Gives the verdicts for the next one."""
    context = CheckContext(checked, earlier)
    report = _report_of(context)
    # Most checks wait while there are errors, and will want their verdicts once those are mended.
    return report, (earlier if checked.errors else {}) | context.verdicts.kept


def _report_of(context: CheckContext) -> CheckReport:
    checked, ruleset = context.checked, context.checked.ruleset
    is_complete = not checked.errors
    try:
        with_watchdog(_check, context, zone=ruleset.timezone)
    except SolverStuckError:
        is_complete = False
    found = [*_distinct(context.findings), *_unused_terms(ruleset)]
    reasons = [(each, reason_to_waive(ruleset, each)) for each in found]
    names = tuple(each.rule.name for each in checked.agenda)
    unrun = tuple(Inconclusive(each, names) for each in CHECKS if each != "unused-term" and names)
    return CheckReport(
        tuple(each for each, reason in reasons if reason is None),
        tuple((each, reason) for each, reason in reasons if reason is not None),
        context.doubts if is_complete else unrun,
        context.assumed,
    )


def _check(context: CheckContext) -> None:
    periods.check_periods(context)
    dead = reachability.check_conditions(context)
    tables.check_tables(context)
    if not context.checked.errors:
        hazards.check_hazards(context)
        loops.check_loops(context)
        ordering.check_updates(context)
        ordering.check_ties(context)
        ordering.check_early_reads(context)
        ordering.check_unset_members(context)
        ordering.check_undone_writes(context)
        reachability.check_hidden_rules(context, dead)
        _check_named_conditions(context)


def _check_named_conditions(context: CheckContext) -> None:
    """Searches each as the only rule that is on. The others still have their say in undeclared types."""
    ruleset = context.checked.ruleset
    if not ruleset.conditions:
        return
    spare = max((each.name for each in ruleset.conditions), key=len)
    rules = [Rule(each.name, each.condition) for each in ruleset.conditions]
    rules += (replace(each, name=f"{spare} {at}", active=False) for at, each in enumerate(ruleset.rules))
    checked = check(replace(ruleset, rules=tuple(rules)), context.checked.scope.given_schema)
    for rule, _ in context.within_budget(FAILING_CALLS, ((each, None) for each in checked.agenda)):
        alone = CheckContext(replace(checked, agenda=(rule,)))
        hazards.check_hazards(alone)
        context.findings += (replace(each, items=(("condition", rule.index),)) for each in alone.findings)
        for doubt in alone.doubts:
            context.not_checked(doubt.code, [rule])
        for assumption in alone.assumed:
            context.assume(assumption.code, [rule], assumption.words)


def _distinct(findings: list[Finding]) -> Iterator[Finding]:
    """The findings, less the hidden rules that breaking a tie would mend."""
    tied = {each.items for each in findings if each.code == "order"}
    return (each for each in findings if each.code != "hidden" or each.items not in tied)


def _unused_terms(ruleset: RuleSet) -> Iterator[Finding]:
    """The ruleset's own terms that nothing uses. A vocabulary's are there for other rulesets too."""
    if not ruleset.terms or not ruleset.rules or ruleset.unread:
        return
    texts = (text for each in ruleset.scenarios for text in each.expectations if "[" in text)
    expected = (NamedCondition("", parse_condition(each)) for each in texts)
    used = keys_used_by([*ruleset.rules, *ruleset.conditions, *expected], terms_by_key(ruleset))
    for index, term in enumerate(ruleset.terms):
        if term.key not in used:
            yield Finding("unused-term", f"No rule uses the term [{term.name}].", (("term", index),))
