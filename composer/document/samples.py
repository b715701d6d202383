"""The samples that ship with the product."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from composer.document.flow_document import FlowContent, read_content
from engine.formats.atomic import write_atomically
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file
from engine.model.documents import Document


def samples_folder() -> Path:
    return Path(str(files("resources") / "samples"))


def copy_samples_named(text: str, folder: Path) -> list[str]:
    """Puts the sample rules that a flow's JSON names beside it, unless a file there has the name. Lists them."""
    names = [each.file for each in SAMPLES if f'"{each.file}"' in text and not (folder / each.file).exists()]
    for name in names:
        write_atomically(folder / name, (samples_folder() / name).read_bytes())
    return names


@dataclass(frozen=True, slots=True)
class Sample:
    """One card of the welcome page. `file` lies among the resources."""

    title: str
    file: str
    summary: str

    def read(self) -> Document | FlowContent:
        path = samples_folder() / self.file
        content = read_content(path.read_bytes(), self.file)
        if isinstance(content, Document) and needs_scenario_file(content):
            return ScenarioFile.beside(path, content).joined(content)
        return content


SAMPLES = (
    Sample("Order pricing", "order-pricing.ruleset", "Start here: discounts in plain words, and a shipping table."),
    Sample("Motor rating", "motor-rating.ruleset", "Excel’s functions, rate tables and a dated change."),
    Sample("Chaining in four rules", "chaining.ruleset", "Watch one rule wake another."),
    Sample("Postal tariff", "postal-tariff.ruleset", "A decision table of 1,200 rows."),
    Sample("Parcel packing", "parcel-packing.ruleset", "Walks a list, one item at a time."),
    Sample("Loan decision", "loan-decision.ruleset", "Approves loans by inference over many facts."),
    Sample("Purchase orders", "purchase-orders.ruleset", "A policy that totals and approves an XML document."),
    Sample("Product returns", "product-returns.xml", "A BizTalk or Logic Apps policy file."),
    Sample("Expense claims", "expense-claims.rules", "A Workflow Foundation file with no types."),
    Sample("Loan flow", "loan-flow.json", "Rules in a workflow, with retries and a fallback."),
)
