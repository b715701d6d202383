"""Runs Workflow Foundation rules, with WF's results: `engine.load("pricing.rules").run(order)`.

The imports below are the public API, and its only list. Type checkers read them as they stand. At run time each is made
when its name is first asked for, so that `import engine` costs nothing.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.analysis.behaviour import compare_behaviour as compare_behaviour
    from engine.analysis.checks.findings import Assumption as Assumption
    from engine.analysis.checks.findings import CheckReport as CheckReport
    from engine.analysis.checks.findings import Finding as Finding
    from engine.analysis.checks.findings import Inconclusive as Inconclusive
    from engine.analysis.checks.running import find_faults as find_faults
    from engine.analysis.comparison import Change as Change
    from engine.analysis.comparison import compare as compare
    from engine.analysis.equivalence import Behaviour as Behaviour
    from engine.analysis.impact import ChangedRow as ChangedRow
    from engine.analysis.impact import FieldDifference as FieldDifference
    from engine.analysis.impact import FieldImpact as FieldImpact
    from engine.analysis.impact import Impact as Impact
    from engine.analysis.impact import Replay as Replay
    from engine.analysis.merging import Clash as Clash
    from engine.analysis.merging import Merge as Merge
    from engine.analysis.merging import merge as merge
    from engine.batch.batches import Batch as Batch
    from engine.batch.batches import BatchOutcome as BatchOutcome
    from engine.batch.batches import Tally as Tally
    from engine.batch.recipes import Recipe as Recipe
    from engine.batch.workers import Progress as Progress
    from engine.batch.workers import Workers as Workers
    from engine.debugging.traces import save_trace as save_trace
    from engine.execution.fact_loading import LongTermFacts as LongTermFacts
    from engine.execution.loading import Resolver as Resolver
    from engine.execution.loading import SchemaSource as SchemaSource
    from engine.execution.loading import load as load
    from engine.execution.rules import Result as Result
    from engine.execution.rules import Rules as Rules
    from engine.execution.sessions import Session as Session
    from engine.facts.hosts import Host as Host
    from engine.facts.hosts import invokes as invokes
    from engine.facts.hosts import reads as reads
    from engine.facts.hosts import writes as writes
    from engine.facts.row_sources import CsvTable as CsvTable
    from engine.facts.sql import SqlTable as SqlTable
    from engine.facts.tabular.dialect import AmbiguityError as AmbiguityError
    from engine.facts.tabular.dialect import Dialect as Dialect
    from engine.facts.xml.documents import XmlDocument as XmlDocument
    from engine.flows.flow import Flow as Flow
    from engine.flows.flow import load_flow as load_flow
    from engine.flows.running.records import ActionRecord as ActionRecord
    from engine.flows.running.records import Attempt as Attempt
    from engine.flows.running.records import FlowRun as FlowRun
    from engine.formats.files import read_document as read_document
    from engine.language.checking.rulesets import Checked as Checked
    from engine.model.documents import Document as Document
    from engine.model.documents import RuleSet as RuleSet
    from engine.model.documents import Vocabulary as Vocabulary
    from engine.model.documents import VocabularyUse as VocabularyUse
    from engine.model.errors import CheckError as CheckError
    from engine.model.errors import Diagnostic as Diagnostic
    from engine.model.errors import FactError as FactError
    from engine.model.errors import FileError as FileError
    from engine.model.errors import Place as Place
    from engine.model.errors import RuleError as RuleError
    from engine.model.errors import RunError as RunError
    from engine.model.process import allow_collector_pauses as allow_collector_pauses
    from engine.model.types import Ref as Ref
    from engine.model.types import Schema as Schema
    from engine.repository.contents import VersionContent as VersionContent
    from engine.repository.errors import RepositoryError as RepositoryError
    from engine.repository.errors import StaleError as StaleError
    from engine.repository.records import Address as Address
    from engine.repository.records import HistoryEvent as HistoryEvent
    from engine.repository.records import RepositoryEntry as RepositoryEntry
    from engine.repository.records import SearchMatch as SearchMatch
    from engine.repository.records import Version as Version
    from engine.repository.records import VersionNumber as VersionNumber
    from engine.repository.releases import Deployed as Deployed
    from engine.repository.repository import Repository as Repository
    from engine.repository.reviews import DeploymentReview as DeploymentReview
    from engine.repository.reviews import Review as Review
    from engine.runtime.budget import Cancel as Cancel
    from engine.runtime.tracking import AgendaUpdate as AgendaUpdate
    from engine.runtime.tracking import ConditionTest as ConditionTest
    from engine.runtime.tracking import FactActivity as FactActivity
    from engine.runtime.tracking import RuleFired as RuleFired
    from engine.runtime.tracking import Trace as Trace
    from engine.runtime.tracking import TrackingEvent as TrackingEvent

else:
    from functools import cache
    from importlib import import_module

    @cache
    def _homes() -> dict[str, str]:
        import ast

        nodes = ast.walk(ast.parse(__spec__.loader.get_source(__name__)))
        imports = (each for each in nodes if isinstance(each, ast.ImportFrom) and each.module.startswith("engine."))
        return {alias.name: each.module for each in imports for alias in each.names}

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return sorted(_homes())
        if name not in _homes():
            raise AttributeError(f"module 'engine' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(_homes()[name]), name)
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *_homes()})
