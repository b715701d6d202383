"""Opens the rules that an action ran, in the debugger, on the facts that it gave them."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from composer.commands.files import FileCommands
from composer.document.flow_outline import Outline, an_object
from composer.document.flow_wording import title_of
from composer.document.rule_sources import load_types
from composer.document.rules_document import RulesDocument
from composer.document.samples import samples_folder
from composer.state.context import Context
from composer.widgets.progress import wait_for
from composer.widgets.prompts import Cancelled, reporting
from engine.flows.running.records import ActionRecord, RulesCall
from engine.flows.running.rule_loading import facts_for
from engine.flows.values import ActionError
from engine.model.errors import RuleError
from engine.repository.records import Address

_REPOSITORY = "repo:"


def step_into(context: Context, window: QWidget, files: FileCommands, outline: Outline, record: ActionRecord) -> None:
    """Opens the rules that an action ran, in the debugger, on the facts that it gave them."""
    workspace, call = context.workspace, record.rules_call
    assert call is not None
    host, schema = workspace.in_view.types.host_name, an_object(record.raw_inputs).get("schema")
    with reporting(window, f"The rules of “{title_of(record.name)}” cannot be stepped into."):
        if record.is_secure or record.secrets.hidden(call.facts) != call.facts:
            raise RuleError("Their facts hold secured values, which the debugger would show.")
        facts, document = _facts(call), _opened(context, files, call)
        ran = call.rules.checked.ruleset
        names = [(each.name, each.version) for each in document.content.rulesets]
        if ran.name not in dict(names):
            raise RuleError(f"{document.name} no longer has a ruleset of the name that was run.")
        number = names.index((ran.name, ran.version if (ran.name, ran.version) in names else dict(names)[ran.name]))
        if (schema or host) and not document.types.names:
            schema = schema and str(Path(outline.file).parent / schema)
            document.use_types(wait_for(window, "Loading types", partial(load_types, schema, host)))
    workspace.switch_to(document, number)
    context.player.debug(facts, title_of(record.name), at_start=True)
    if document.content.rulesets[number].rules != ran.rules:
        workspace.announced.emit("These rules have changed since the flow ran them.")


def _facts(call: RulesCall) -> dict[str, Any]:
    if isinstance(call.facts, dict):
        return call.facts
    if call.rules.checked.ruleset.mode != "inference":
        raise RuleError("The debugger takes an XML document only in inference mode.")
    try:
        return dict.fromkeys(facts_for(call.rules, call.facts), call.facts)
    except ActionError as failure:
        raise RuleError(failure.message) from None


def _opened(context: Context, files: FileCommands, call: RulesCall) -> RulesDocument:
    if call.source.startswith(_REPOSITORY):
        return files.saving.drafts.open(Address.of(call.source.removeprefix(_REPOSITORY), "ruleset"))
    path = Path(call.source).resolve()
    if path.parent == samples_folder().resolve():  # Save must not replace a sample
        same = (each for each in context.workspace.documents if (each.name, each.file) == (path.name, None))
        if not (document := next(same, None)):
            context.workspace.add(document := RulesDocument(call.document, path.name, None))
        return document
    files.open_paths([path])
    if context.workspace.flow:  # the user has been told why
        raise Cancelled
    return context.workspace.document
