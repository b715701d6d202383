"""Runs Workflow Foundation rules, with WF's results: `engine.load("pricing.rules").run(order)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.analysis.replay import Replay
    from engine.batch.batches import Batch
    from engine.batch.recipes import Recipe
    from engine.batch.workers import Workers
    from engine.debugging.trace_files import save_trace
    from engine.execution.loading import load
    from engine.execution.rules import Result, Rules
    from engine.execution.sessions import Session
    from engine.facts.dialect import AmbiguityError, Dialect
    from engine.facts.host_attributes import invokes, reads, writes
    from engine.facts.rows import CsvTable, SqlTable
    from engine.flows.flow import load_flow
    from engine.model.errors import CheckError, FactError, FileError, RuleError, RunError
    from engine.model.process import allow_collector_pauses
    from engine.model.types import Ref
    from engine.repository.errors import RepositoryError
    from engine.repository.repository import Repository
    from engine.runtime.traces import Trace

__all__ = [
    "AmbiguityError",
    "Batch",
    "CheckError",
    "CsvTable",
    "Dialect",
    "FactError",
    "FileError",
    "Recipe",
    "Ref",
    "Replay",
    "Repository",
    "RepositoryError",
    "Result",
    "RuleError",
    "Rules",
    "RunError",
    "Session",
    "SqlTable",
    "Trace",
    "Workers",
    "allow_collector_pauses",
    "invokes",
    "load",
    "load_flow",
    "reads",
    "save_trace",
    "writes",
]

# Searched in order, and imported only as far as the name asked for, so that `import engine` costs nothing.
_HOMES = (
    "model.errors",
    "model.process",
    "model.types",
    "facts.host_attributes",
    "facts.dialect",
    "execution.rules",
    "execution.loading",
    "execution.sessions",
    "facts.rows",
    "runtime.traces",
    "debugging.trace_files",
    "batch.batches",
    "analysis.replay",
    "repository.errors",
    "repository.repository",
    "flows.flow",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"engine.{home}") for home in _HOMES)
        globals()[name] = found = next(getattr(module, name) for module in modules if hasattr(module, name))
        return found
    raise AttributeError(f"module 'engine' has no attribute {name!r}")
