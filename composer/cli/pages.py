"""Writes the rule book and the release report, as a PDF or a web page, with no need of a display."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from composer.cli.options import ComparisonOutput, RulesOptions
from engine.batch.workers import Workers
from engine.formats.plain_language.book import BOOK_PARTS, PAGE_ENDINGS, BookPiece, book_pieces, web_page
from engine.model.documents import Document
from engine.model.errors import FileError, Place, RuleError
from engine.model.words import one_of
from engine.overwriting import write_export


def write_book(document: Document, state: str, target: Path, force: bool, with_facts: bool, parts: str) -> None:
    wanted = [each.strip().lower() for each in parts.split(",")] if parts else [*BOOK_PARTS]
    for each in wanted:
        if each not in BOOK_PARTS:
            raise RuleError(f'A rule book has no part "{each}". Choose among {", ".join(BOOK_PARTS)}.')
    if not document.rulesets:
        raise RuleError("A rule book sets out a ruleset, and there is none here.", Place(document.file))
    title = ", ".join(f"{each.name} {each.version}".strip() for each in document.rulesets)
    pieces = book_pieces(document.rulesets, state, with_facts=with_facts, parts=wanted)
    _write(pieces, f"{title}: rule book", target, force)


def write_report(
    version: str,
    target: Path,
    facts: Sequence[str],
    options: RulesOptions,
    workers: Workers,
    *,
    against: str,
    by: str,
    with_facts: bool,
    force: bool,
) -> None:
    from composer.cli.compare import measured
    from composer.cli.console import printing_to_stderr
    from engine.batch.inputs import facts_file
    from engine.repository.records import PREFIX, Address, VersionNumber
    from engine.repository.release_reports import ReleaseReport
    from engine.repository.repository import Repository

    if target.suffix.lower() not in PAGE_ENDINGS:
        raise FileError(f"End a report's name with {one_of([*PAGE_ENDINGS])}.", Place(str(target)))
    if by and not facts:
        raise RuleError("--by breaks down the impact on facts. Name a file of facts after the report's.")
    address, number = Address.of(version.removeprefix(PREFIX)), VersionNumber.of(against)
    earlier = Address(address.name, number) if number else against.removeprefix(PREFIX)
    with printing_to_stderr():
        report = ReleaseReport(Repository(options.repository), address, against=earlier, host=options.host)
        replay = report.replay([facts_file(each, options.dialect) for each in facts]) if facts else None
        impact = measured(replay, workers, ComparisonOutput(by=by)) if replay else None
        _write(report.pieces(impact, with_facts=with_facts), f"{report.title}: release report", target, force)
    print(f"Wrote the report on {report.content.version} to {target}.")


def _write(pieces: Iterable[BookPiece], title: str, target: Path, force: bool) -> None:
    if target.suffix.lower() == ".pdf":
        from composer.document.book_pages import pdf_bytes

        _application()
        data = pdf_bytes(pieces, title)
    else:
        data = web_page(title, pieces).encode("utf-8", "backslashreplace")
    write_export(target, data, force=force)


@cache
def _application() -> object:
    """Qt needs one for its fonts. On Windows and macOS only the usual platform finds them, and it needs no window."""
    from PySide6.QtWidgets import QApplication

    platform = [] if sys.platform in ("win32", "darwin") else ["-platform", "offscreen"]
    return QApplication.instance() or QApplication(["rule-composer", *platform])
