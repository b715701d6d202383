"""The rows that the deeper checks add to the list of problems."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from composer.state.findings import Findings
from composer.widgets.rows import Cell, Row

if TYPE_CHECKING:
    from engine.analysis.checks.findings import Finding

# The command behind each link.
LINKS = {
    "Debug example": "debug_finding",
    "Waive…": "waive_finding",
    "Unwaive": "waive_finding",
    "Cancel": "cancel_checks",
    "Check now": "check_rules",
}


def finding_rows(findings: Findings, *, has_errors: bool, can_edit: bool) -> Iterator[Row]:
    """With errors in the rules, it goes without saying that little else was checked."""
    report, tone = findings.report, "text" if findings.is_fresh else "muted"
    for each in report.findings if report else ():
        kind = Cell("⚠ Finding", "warning" if findings.is_fresh else "muted")
        yield _row(kind, Cell(each.message, tone), each, "Waive…" * (can_edit and each.can_be_waived))
    if findings.job.is_busy:
        yield _note("… Checking", "Looking for loops, gaps, hidden rules and other faults.", "Cancel")
    elif findings.is_cancelled:
        yield _note("? Not checked", "The search for loops, gaps and other faults was cancelled.", "Check now")
    for each, reason in report.waived if report else ():
        yield _row(Cell("✓ Waived", "muted"), Cell(f"“{reason}” · {each.message}", "muted"), each, "Unwaive" * can_edit)
    if report and report.doubts and not has_errors:
        yield _note("? Not checked", " ".join(map(str, report.doubts)))
    for assumption in report.assumed if report else ():
        yield _note("? Assumed", str(assumption))


def _row(kind: Cell, message: Cell, finding: Finding, link: str) -> Row:
    place = ", ".join(finding.rules) or "Terms"
    place += "" if finding.row is None else f" · Row {finding.row + 1:,}"
    can_debug = finding.example is not None and finding.items[0][0] == "rule"
    links = Cell("Debug example" * can_debug, "accent"), Cell(link, "accent")
    return Row((kind, Cell(place, message.tone), message, *links), subject=finding)


def _note(kind: str, words: str, link: str = "") -> Row:
    return Row((Cell(kind, "muted"), Cell(), Cell(words, "muted"), Cell(), Cell(link, "accent")))
