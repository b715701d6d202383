"""What the commands do while a flow is in view. Backing out of any question raises `Cancelled`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from composer.commands.base import Commands
from composer.commands.files import FileCommands
from composer.dialogs import flow_forms
from composer.document import flow_edits
from composer.document.flow_document import Keys
from composer.document.flow_edits import FlowOutline, an_object
from composer.document.flow_wording import host_of, new_action, title_of
from composer.document.rules_document import RulesDocument, load_types
from composer.document.samples import samples_folder
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import prompts
from composer.widgets.prompts import Cancelled, wait_for
from engine.flows.definitions import CONNECTOR, FlowAction
from engine.flows.running.records import ActionRecord, RulesCall
from engine.flows.running.rule_loading import facts_for
from engine.flows.values import ActionError
from engine.formats.atomic import write_atomically
from engine.model.errors import RuleError
from engine.model.words import listing
from engine.repository.records import Address

_REPOSITORY = "repo:"


class FlowCommands(Commands):
    """Runs and edits the flow in view."""

    def __init__(self, context: Context, window: QWidget, files: FileCommands) -> None:
        super().__init__(context, window)
        self._files, self._flows = files, context.flows

    def run(self) -> None:
        outline, session = self._outline(), self._flows.session
        if outline.flow.errors:
            self._workspace.reveal(Spot.FLOW_PROBLEMS)
            return
        if {*outline.flow.needed_parameters} - {*session.given.get("parameters", {})}:
            self.set_input()
            self._outline()
        self._flows.start()
        if edited := [each.name for each in self._workspace.documents if each.is_modified]:
            self._announce(f"A flow runs rules as they were saved, without the edits to {listing(edited)}.")

    def switch_live(self) -> None:
        session = self._flows.session
        try:
            if not session.is_live:
                self._confirm_live(self._outline())
            session.is_live = not session.is_live
        finally:
            self._flows.refresh()

    def _confirm_live(self, outline: FlowOutline) -> None:
        actions = outline.actions.values()
        hosts = sorted({host_of(each) or "addresses that it works out" for each in actions if each.kind == "Http"})
        words = f"Run will really call {listing(hosts) or 'what its actions name'}, and really wait."
        if any(each.kind == CONNECTOR for each in actions):
            words += " Connectors still give their simulated answers."
        prompts.confirm_loss(self._window, "Make live calls until this flow is closed?", words, "Make live calls")

    def add_action(self) -> None:
        outline = self._outline()
        path, kind, after = flow_forms.ask_new_action(self._window, outline, self._flows.selected)
        settings = new_action(outline, kind, str(path[-1]))
        if kind == "Rules":
            settings["inputs"] = flow_forms.ask_ruleset(self._window, settings["inputs"], self._flows.document.folder)
        text = flow_edits.with_action(outline, path, settings, after)
        self._flows.edit(f"adding of {title_of(str(path[-1]))}", text, path)
        self._workspace.reveal(Spot.DIAGRAM)

    def rename_action(self) -> None:
        outline, action = self._selected()
        name = flow_forms.ask_name(self._window, outline, action)
        text = flow_edits.with_name(outline, action, name)
        self._flows.edit(f"renaming of {title_of(action.name)}", text, (*action.path[:-1], name))

    def remove_action(self) -> None:
        outline, action = self._selected()
        before = [each.path for each in outline.within(action.path) if each.name in action.run_after]
        nearest = [*(each.path for each in outline.holders(action.path)), *before]
        text = flow_edits.without_action(outline, action)
        self._flows.edit(f"removal of {title_of(action.name)}", text, nearest[-1] if nearest else ())

    def set_run_after(self) -> None:
        outline, action = self._selected()
        wanted = flow_forms.ask_run_after(self._window, outline, action)
        self._flows.edit("change of run-after", flow_edits.with_run_after(outline, action, wanted))

    def set_retries(self) -> None:
        outline, action = self._selected()
        policy = flow_forms.ask_retries(self._window, outline, action)
        self._set("change of retries", outline, (*action.path, "inputs", "retryPolicy"), policy)

    def set_layout(self) -> None:
        outline, action = self._selected()
        self._set("change of layout", outline, (*action.path, "inputs"), flow_forms.ask_layout(self._window, action))

    def set_ruleset(self) -> None:
        outline, action = self._selected()
        inputs = flow_forms.ask_ruleset(self._window, an_object(action.inputs), self._flows.document.folder)
        self._set("change of ruleset", outline, (*action.path, "inputs"), inputs)

    def set_answers(self) -> None:
        outline, action = self._selected()
        answers = flow_forms.ask_answers(self._window, action) or None
        self._set("change of answers", outline, (*action.path, "metadata", "answers"), answers)

    def set_input(self) -> None:
        outline, session = self._outline(), self._flows.session
        body, session.given = flow_forms.ask_input(self._window, outline.flow, session.given)
        if outline.flow.has_secure_trigger or not outline.triggers:
            session.given["body"] = body
        else:
            self._set("change of input", outline, (*outline.triggers[0].path, "metadata", "sampleBody"), body)
        self._flows.refresh()

    def step_into(self) -> None:
        run, record = self._flows.session.run, self._flows.record
        if run and record:
            self._step_into(run.outline, record)

    def save_log(self) -> None:
        if run := self._flows.session.run:
            suggestion = self._suggestion(" log.jsonl")
            path = prompts.ask_target(self._window, "Save the run log", suggestion, [("JSON lines", ".jsonl")])
            with self._reporting("The log was not saved."):
                write = partial(write_atomically, path, run.log.getvalue().encode())
                wait_for(self._window, "Saving", write, can_cancel=False)
            self._announce(f"Saved the run log as {path}")

    def save_picture(self) -> None:
        self._workspace.reveal(Spot.FLOW_PICTURE, self._suggestion(""))

    def _set(self, label: str, outline: FlowOutline, path: Keys, value: object) -> None:
        self._flows.edit(label, flow_edits.with_setting(outline, path, value))

    def _suggestion(self, ending: str) -> Path:
        return self._start_folder() / f"{Path(self._workspace.in_view.name).stem}{ending}"

    def _outline(self) -> FlowOutline:
        """The outline of the text as it is now. If that cannot be read, shows why and ends the command."""
        if not self._flows.is_read:
            work, accept = self._flows.reading()
            accept(self._wait("Reading the flow", work))
        if self._flows.session.read_error:
            self._workspace.reveal(Spot.FLOW_PROBLEMS)
            raise Cancelled
        return self._flows.session.outline

    def _selected(self) -> tuple[FlowOutline, FlowAction]:
        outline, action = self._outline(), self._flows.selected
        if action is None:
            raise Cancelled
        return outline, action

    def _step_into(self, outline: FlowOutline, record: ActionRecord) -> None:
        """Opens the rules that an action ran, in the debugger, on the facts that it gave them."""
        workspace, call = self._workspace, record.rules_call
        assert call is not None
        host, schema = workspace.in_view.types.host_name, an_object(record.raw_inputs).get("schema")
        with self._reporting(f"The rules of “{title_of(record.name)}” cannot be stepped into."):
            if record.is_secure or record.secrets.hidden(call.facts) != call.facts:
                raise RuleError("Their facts hold secured values, which the debugger would show.")
            facts, document = _facts(call), self._opened(call)
            ran = call.rules.checked.ruleset
            names = [(each.name, each.version) for each in document.content.rulesets]
            if ran.name not in dict(names):
                raise RuleError(f"{document.name} no longer has a ruleset of the name that was run.")
            number = names.index((ran.name, ran.version if (ran.name, ran.version) in names else dict(names)[ran.name]))
            if (schema or host) and not document.types.names:
                schema = schema and str(Path(outline.file).parent / schema)
                document.use_types(self._wait("Loading types", load_types, schema, host))
        self._flows.stepped_into = document
        workspace.switch_to(document, number)
        self._player.debug(facts, title_of(record.name), at_start=True)
        if document.content.rulesets[number].rules != ran.rules:
            self._announce("These rules have changed since the flow ran them.")

    def _opened(self, call: RulesCall) -> RulesDocument:
        if call.source.startswith(_REPOSITORY):
            return self._files.saving.drafts.open(Address.of(call.source.removeprefix(_REPOSITORY), "ruleset"))
        path = Path(call.source).resolve()
        if path.parent == samples_folder().resolve():  # Save must not replace a sample
            same = (each for each in self._workspace.documents if (each.name, each.file) == (path.name, None))
            if not (document := next(same, None)):
                self._workspace.add(document := RulesDocument(call.document, path.name, None))
            return document
        self._files.open_paths([path])
        if self._workspace.flow:  # the user has been told why
            raise Cancelled
        return self._document


def _facts(call: RulesCall) -> dict[str, Any]:
    if isinstance(call.facts, dict):
        return call.facts
    if call.rules.checked.ruleset.mode != "inference":
        raise RuleError("The debugger takes an XML document only in inference mode.")
    try:
        return dict.fromkeys(facts_for(call.rules, call.facts), call.facts)
    except ActionError as failure:
        raise RuleError(failure.message) from None
