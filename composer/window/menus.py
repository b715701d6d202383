"""The one table of commands behind the menus, the toolbar, the shortcuts and the palette."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QWidget

from composer.commands.editor import EditorCommands, HistoryCommands
from composer.commands.fact_types import FactTypeCommands
from composer.commands.files import FileCommands
from composer.commands.releases import ReleaseCommands
from composer.commands.repository import RepositoryCommands, ToolkitCommands
from composer.commands.rule_book import BookCommands
from composer.commands.rules import FactSetCommands, RuleCommands, RulesetCommands
from composer.commands.scenario_tables import ScenarioTableCommands
from composer.commands.tables import TableCommands
from composer.commands.terms import TermCommands
from composer.commands.testing import FindingCommands, ScenarioCommands
from composer.commands.vocabularies import SharingCommands
from composer.commands.workbooks import WorkbookCommands
from composer.dialogs.batch import run_on_facts
from composer.dialogs.help import list_keys, show_about
from composer.document.samples import SAMPLES
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.why_questions import AboutRule, ForFacts
from composer.state.workspace import Spot
from composer.window.actions import FLOW_MENU, Command, Handler, Key, Menu, View
from composer.window.scenario_menu import scenario_groups
from composer.window.table_menu import tools_group
from composer.window.view_menu import view_menu
from engine.formats.registry import EXPORT_ORDER, RULE_BOOK, RULESET, WF
from engine.model.documents import Rule

if TYPE_CHECKING:
    from composer.commands.flows import FlowCommands


edit_command = partial(Command, edits=True)
document_command = partial(Command, applies_to=View.DOCUMENT)
global_command = partial(Command, applies_to=View.ANY)
flow_command = partial(Command, applies_to=View.FLOW)

_EXPORT_KEYS = {WF: "Ctrl+E", RULESET: "Ctrl+Shift+E"}

_SUGGEST = "Ctrl+Space; Meta+Space"  # on macOS, Qt calls the Control key Meta


def command_table(context: Context, window: QWidget, files: FileCommands, rules: RuleCommands) -> dict[str, Menu]:
    """The menus by title, in the order of the menu bar."""

    @cache
    def flow() -> FlowCommands:
        from composer.commands.flows import FlowCommands  # on first use, as flows are slow to import

        return FlowCommands(context, window, files)

    return {
        "&File": _file_menu(context, window, files),
        "&Edit": _edit_menu(context, window),
        "R&ule": _rule_menu(context, rules, flow),
        "Ta&ble": _table_menu(context, window, rules),
        "F&acts": _facts_menu(context, window, files),
        "&Terms": _terms_menu(context, window),
        "&Run": _run_menu(context, window, files, flow),
        "Te&st": _test_menu(context, window),
        "Versi&on": _version_menu(context, window, files),
        FLOW_MENU: _flow_menu(context, flow),
        "&View": view_menu(context),
        "&Help": _help_menu(context, window),
    }


def _file_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    book, export_with_classes = BookCommands(context, window), partial(files.saving.export, WF, with_classes=True)

    def on_ruleset() -> bool:
        return bool(context.workspace.document.content.rulesets) and context.workspace.vocabulary is None

    return [
        [
            global_command("new_from_data", "New ruleset…", files.new_from_data, "Ctrl+Shift+N"),
            global_command("new", "New empty ruleset", files.new, Key.New),
            global_command("new_flow", "New flow", files.new_flow),
            global_command("open", "Open…", files.open, Key.Open),
            global_command("open_folder", "Open folder as project…", files.open_folder, "Ctrl+Alt+O"),
        ],
        [
            global_command(each.file, f"Open sample: {each.title}", partial(files.open_sample, each), submenu="Samples")
            for each in SAMPLES
        ],
        [
            document_command("save", "Save", files.saving.save, Key.Save),
            document_command("save_as", "Save as…", files.saving.save_as, "Ctrl+Shift+S"),
            Command("save_as_new_version", "Save as new version…", files.saving.save_as_new_version, "", on_ruleset),
            document_command("save_all", "Save all", files.save_all, "Ctrl+Alt+S"),
        ],
        [
            *(
                Command(
                    f"export_{each.name}",
                    f"Export as {each.export_label}…",
                    partial(files.saving.export, each),
                    _EXPORT_KEYS.get(each, ""),
                    submenu="Export",
                )
                for each in EXPORT_ORDER
            ),
            Command("export_classes", f"Export {WF.ending} with its C# classes…", export_with_classes),
        ],
        [
            Command(
                "export_book_pdf",
                "Export rule book as PDF…",
                partial(book.export, ".pdf"),
                "",
                on_ruleset,
                submenu="Rule book",
            ),
            Command(
                "export_book_html",
                "Export rule book as web page…",
                partial(book.export, RULE_BOOK.ending),
                "",
                on_ruleset,
            ),
            Command("print_book", "Print rule book…", book.print, "Ctrl+Shift+P", on_ruleset),
            Command("book_parts", "Choose the parts of rule books…", book.choose_parts, "", on_ruleset),
            Command(
                "book_with_facts",
                "Include test facts in rule books",
                book.toggle_facts,
                "",
                on_ruleset,
                lambda: book.with_facts,
            ),
        ],
        [
            document_command("close", "Close file", files.close, "Ctrl+W"),
            document_command(
                "close_project", "Close project", files.close_project, "", lambda: context.workspace.project
            ),
            global_command("quit", "Quit", window.close, "Ctrl+Q"),
        ],
    ]


def _edit_menu(context: Context, window: QWidget) -> Menu:
    workspace = context.workspace
    rulesets = RulesetCommands(context, window)
    editors, steps = EditorCommands(context, window), HistoryCommands(context, window)
    find_from_flow = Handler(editors.find_from_flow, lambda: workspace.documents)

    def has_condition() -> bool:
        item = workspace.item
        return item is not None and not (getattr(item, "table", None) or getattr(item, "is_formula", False))

    def is_file() -> bool:
        """A version holds one ruleset, under the repository's name."""
        return workspace.document.version is None

    def is_ruleset_of_file() -> bool:
        return is_file() and bool(workspace.document.content.rulesets) and workspace.vocabulary is None

    def has_several_rulesets() -> bool:
        return len(workspace.document.content.rulesets) > 1

    def history() -> QUndoStack:
        return workspace.in_view.history

    return [
        [
            document_command("undo", "Undo", steps.undo, "Ctrl+Z", lambda: history().canUndo()),
            document_command("redo", "Redo", steps.redo, "Ctrl+Shift+Z; Ctrl+Y", lambda: history().canRedo()),
        ],
        [
            Command("find", "Find and replace…", editors.find, "Ctrl+H; Ctrl+Shift+F", on_flow=find_from_flow),
            Command("find_uses", "Find uses", partial(editors.reveal_symbol, Spot.USES), "Shift+F12"),
            Command("go_to_definition", "Go to definition", editors.go_to_definition, "F12"),
            edit_command(
                "rename_symbol", "Rename everywhere…", partial(editors.reveal_symbol, Spot.RENAME), "Shift+F2"
            ),
        ],
        [
            edit_command("complete", "Suggest what to type", lambda: editors.assistant().complete(), _SUGGEST),
            Command("explain_name", "Explain this name", lambda: editors.assistant().explain(), "Ctrl+I"),
            edit_command("quick_fix", "Quick fix", lambda: editors.assistant().fix(), "Ctrl+.; Alt+Return"),
            edit_command("insert_function", "Insert function…", editors.insert_function, "Shift+F3"),
            edit_command(
                "build_clause", "Build from choices", partial(workspace.reveal, Spot.BUILDER), "Ctrl+B", has_condition
            ),
        ],
        [
            Command("add_ruleset", "Add ruleset…", rulesets.add, "", is_file),
            Command("rename_ruleset", "Rename ruleset…", editors.rename_ruleset, "", is_ruleset_of_file),
            Command("delete_ruleset", "Delete ruleset", rulesets.delete, "", has_several_rulesets),
        ],
    ]


def _rule_menu(context: Context, rules: RuleCommands, flow: Callable[[], FlowCommands]) -> Menu:
    workspace, folders, on_folders = context.workspace, context.folders, rules.on_folders
    on_action = Handler(lambda: flow().rename_action(), lambda: context.flows.editable)

    def has_item() -> bool:
        return workspace.item is not None or bool(folders.selected)

    def has_rule() -> bool:
        return isinstance(workspace.item, Rule) or any(folders.outline.sizes[each] for each in folders.selected)

    def can_rename() -> bool:
        return workspace.item is not None or len(folders.selected) == 1

    def can_refile() -> bool:
        return has_rule() or bool(folders.selected)

    def can_repeat() -> bool:
        return has_rule() and not workspace.is_inference

    def can_copy() -> bool:
        return workspace.item is not None or has_rule()

    def has_folders() -> bool:
        return bool(folders.outline.folders)

    def has_dates() -> bool:
        return bool(workspace.ruleset.dated_by)

    def can_paste() -> bool:
        return workspace.vocabulary is None

    def can_move(step: int) -> bool:
        if not has_rule() or folders.selected:  # that would look like tidying, and yet change priorities
            return False
        edge = workspace.listed_items()[0 if step < 0 else len(workspace.ruleset.rules) - 1]
        return edge != workspace.selection.item and edge not in workspace.selection.also

    return [
        [
            edit_command("add_rule", "Add rule", rules.add_rule, "Ctrl+R"),
            edit_command("add_formula", "Add formula", rules.add_formula, "Ctrl+="),
            edit_command("add_condition", "Add named condition", rules.add_condition, "Ctrl+Shift+R"),
            edit_command("duplicate", "Duplicate", rules.duplicate, "Ctrl+D", has_item),
            edit_command("rename", "Rename", rules.rename, "F2", can_rename, on_flow=on_action),
            edit_command("delete", "Delete", rules.delete, "Del", has_item),
        ],
        [
            edit_command("cut_rules", "Cut rules", rules.cut, "Ctrl+X", can_copy),
            Command("copy_rules", "Copy rules", rules.copy, "Ctrl+C", can_copy),
            edit_command("paste_rules", "Paste rules", rules.paste, "Ctrl+V", can_paste),
        ],
        [
            edit_command("switch", "Switch on or off", rules.switch, "Ctrl+/", has_rule),
            edit_command("switch_once", "Fire at most once, or again", rules.switch_once, "", can_repeat),
            edit_command("set_priority", "Set priority", rules.set_priority, "Ctrl+P", has_rule),
            edit_command("shift_priority", "Raise or lower priority…", rules.shift_priority, "", has_rule),
            edit_command("move_up", "Move up", partial(rules.move_by, -1), "Alt+Up", partial(can_move, -1)),
            edit_command("move_down", "Move down", partial(rules.move_by, 1), "Alt+Down", partial(can_move, 1)),
            edit_command(
                "order_by_dependencies",
                "Order by dependencies…",
                rules.order_by_dependencies,
                "",
                lambda: len(workspace.ruleset.rules) > 1,
            ),
        ],
        [
            edit_command("set_period", "Effective dates…", rules.on_periods.set_period, "", has_rule, submenu="Dates"),
            edit_command("new_period", "New period…", rules.on_periods.add, "", has_rule),
            Command("show_day", "Show what is in effect on a day…", partial(workspace.reveal, Spot.DAY), "", has_dates),
        ],
        [
            edit_command("add_folder", "Add folder…", on_folders.add, "Ctrl+G", can_paste, submenu="Folders"),
            edit_command("move_to_folder", "Move to folder…", on_folders.move, "Ctrl+Shift+M", can_refile),
            Command("open_folders", "Expand all folders", partial(folders.set_closed, ()), "", has_folders),
            Command("close_folders", "Collapse all folders", on_folders.close_all, "", has_folders),
        ],
        [Command("list_options", "Show and sort rules…", partial(workspace.reveal, Spot.LIST_OPTIONS))],
    ]


def _table_menu(context: Context, window: QWidget, rules: RuleCommands) -> Menu:
    """The Table menu. The grid gives most of these commands keys of its own."""
    grid, table, workbooks = context.grid, TableCommands(context, window), WorkbookCommands(context, window)

    def has_columns() -> bool:
        return bool(grid.table and grid.table.columns)

    def has_rows() -> bool:
        return bool(grid.rows)

    def can_fill() -> bool:
        return has_columns() and grid.area.rows.stop > 1

    def edit(
        name: str,
        text: str,
        run: Callable[[], object],
        is_possible: Callable[[], bool] = lambda: True,
        submenu: str = "",
    ) -> Command:
        return edit_command(name, text, run, "", lambda: grid.table and is_possible(), submenu=submenu)

    def move_rows(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_rows, by), partial(table.can_move_rows, by))

    def move_columns(name: str, text: str, by: int) -> Command:
        return edit(name, text, partial(table.move_columns, by), partial(table.can_move_columns, by))

    return [
        [
            edit_command("add_table", "Add table", rules.add_table, "Ctrl+Shift+T"),
            edit_command("import_tables", "Import tables from Excel…", workbooks.import_tables),
            edit_command("import_wizard", "Pick tables in a workbook…", workbooks.import_with_wizard),
            edit_command("refresh_tables", "Refresh tables from a newer workbook…", workbooks.refresh),
        ],
        [
            edit("add_if_column", "Add If column…", partial(table.add_column, "if"), submenu="Columns"),
            edit("add_then_column", "Add Then column…", partial(table.add_column, "then")),
            edit("change_column", "Change column…", table.change_column, has_columns),
            move_columns("columns_left", "Move column left", -1),
            move_columns("columns_right", "Move column right", 1),
            edit("delete_columns", "Delete column", table.delete_columns, has_columns),
        ],
        [
            edit("insert_rows", "Insert rows above", table.insert_rows, has_columns, submenu="Rows"),
            move_rows("rows_up", "Move rows up", -1),
            move_rows("rows_down", "Move rows down", 1),
            edit("delete_rows", "Delete rows", table.delete_rows, has_rows),
        ],
        [
            edit("cut_cells", "Cut cells", table.cut, has_rows),
            Command("copy_cells", "Copy cells", table.copy, "", has_rows),
            Command("copy_table", "Copy table with headings", table.copy_all, "", has_columns),
            edit("paste_cells", "Paste cells", table.paste),
            edit("clear_cells", "Clear cells", table.clear, has_rows),
            edit("fill_down", "Fill down", table.fill_down, can_fill),
        ],
        tools_group(context, window),
    ]


def _facts_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    workspace, sets = context.workspace, context.fact_sets
    facts, fact_types = FactSetCommands(context, window), FactTypeCommands(context, window)

    def reload_types() -> None:
        from composer.dialogs.type_update import reload_types  # its readers are slow to import

        reload_types(context, window)

    return [
        [
            Command("choose_facts", "Choose test facts", partial(workspace.reveal, Spot.FACT_SETS), "Ctrl+L"),
            Command("new_facts", "New test facts…", facts.add),
            Command("copy_facts", "Duplicate test facts…", facts.duplicate),
            Command("load_facts", "Load test facts from JSON…", files.load_facts),
            Command(
                "load_document", "Load an XML test document…", files.load_document, "", lambda: workspace.is_inference
            ),
            Command("rename_facts", "Rename test facts…", facts.rename),
            Command("delete_facts", "Delete test facts", sets.delete, "", lambda: sets.stored),
        ],
        [
            edit_command("add_member", "Add member…", fact_types.add_member, "Ctrl+M"),
            edit_command("add_fact_type", "Add fact type…", fact_types.add_type),
            edit_command("add_enum", "Add list of choices (enum)…", fact_types.add_enum),
            edit_command("display_format", "Display format of a member…", fact_types.set_format),
            edit_command("reload_types", "Update types from a sample, schema or assembly…", reload_types),
        ],
        [
            Command("choose_schema", "Use a JSON Schema, XSD or sample XML…", files.choose_schema),
            document_command("choose_host", "Use a host module or run an assembly…", files.choose_host),
            Command(
                "forget_types", "Use no schema or host", files.forget_types, "", lambda: workspace.document.types.names
            ),
        ],
    ]


def _terms_menu(context: Context, window: QWidget) -> Menu:
    workspace, terms, sharing = context.workspace, TermCommands(context, window), SharingCommands(context, window)

    def on_ruleset() -> bool:
        return workspace.vocabulary is None

    def on_vocabulary() -> bool:
        """The repository names and deletes its own."""
        return workspace.vocabulary is not None and not workspace.document.stored

    def has_terms() -> bool:
        return on_ruleset() and bool(workspace.ruleset.terms or workspace.ruleset.value_sets)

    def has_shared() -> bool:
        return on_ruleset() and bool(workspace.ruleset.shared)

    def takes_values() -> bool:
        return not terms.holds_definitions

    return [
        [
            edit_command("add_term", "Add term…", terms.add_term, "Ctrl+J"),
            edit_command(
                "extract_term",
                "Make a term from the selected text…",
                terms.term_from_selection,
                "Ctrl+Shift+J",
                lambda: on_ruleset() and workspace.item,
            ),
            edit_command("term_from_call", "Make a term from a repeated call…", terms.term_from_call, "", on_ruleset),
            edit_command("add_values", "Add range or set…", terms.add_values, "", takes_values),
        ],
        [
            edit_command("choose_vocabularies", "Choose vocabularies…", sharing.choose, "", on_ruleset),
            edit_command("newer_vocabulary", "Move to a newer vocabulary…", sharing.move_to_newer, "", has_shared),
            edit_command("share_terms", "Move terms to a shared vocabulary…", sharing.share_terms, "", has_terms),
        ],
        [
            global_command("new_vocabulary", "New vocabulary…", sharing.new_vocabulary),
            Command("describe_vocabulary", "Vocabulary name and version…", sharing.describe, "", on_vocabulary),
            Command("delete_vocabulary", "Delete vocabulary", sharing.delete, "", on_vocabulary),
        ],
    ]


def _run_menu(context: Context, window: QWidget, files: FileCommands, flow: Callable[[], FlowCommands]) -> Menu:
    workspace, player, stops = context.workspace, context.player, context.player.stops
    rulesets = RulesetCommands(context, window)
    run_flow = Handler(lambda: flow().run(), lambda: not context.flows.session.is_running)
    stop_flow = Handler(lambda: context.flows.stop(), lambda: context.flows.session.run)
    show_breakpoints = partial(workspace.reveal, Spot.BREAKPOINTS)

    def can_advance() -> bool:
        return not player.is_at_end

    def can_step() -> bool:
        return can_advance() if player.recording else bool(workspace.ruleset.rules)

    def can_go_back() -> bool:
        return bool(player.position)

    def has_facts() -> bool:
        return bool(player.recording and player.recording.timeline.has_facts)

    def has_differences() -> bool:
        return bool(player.recording and player.recording.differing)

    def has_conditions() -> bool:
        return bool(workspace.ruleset.conditions)

    def ask_why() -> None:
        workspace.reveal(Spot.WHY, AboutRule(workspace.rule_name()))

    return [
        [
            Command("run", "Run", player.run, "F5", workspace.listed_items, on_flow=run_flow),
            Command("step", "Step", player.step, "F10", can_step),
            Command("back", "Back", player.back, "F9", can_go_back),
            Command("step_into", "Step one action", player.step_into, "Ctrl+F10", can_step),
            Command("action_back", "Back one action", player.action_back, "Ctrl+F9", can_go_back),
            Command("continue", "Continue", player.go_on, "F8", can_advance),
            Command(
                "continue_back", "Continue backwards", partial(player.go_on, backwards=True), "Shift+F8", can_go_back
            ),
            Command("stop", "Stop", player.stop, "Shift+F5", lambda: player.is_active, on_flow=stop_flow),
        ],
        [
            Command("why_not", "Why did this rule fire, or not?", ask_why, "F6", workspace.rule_name),
            Command("show_why", "Go to the answer", partial(workspace.reveal, Spot.WHY), "Shift+F6", has_facts),
            Command(
                "run_again", "Run again to the same step", player.run_again, "Ctrl+Shift+F5", lambda: player.is_outdated
            ),
            Command(
                "next_difference", "Next step that the edit changed", player.next_difference, "Ctrl+F8", has_differences
            ),
        ],
        [
            Command(
                "break_on_rule",
                "Breakpoint on this rule",
                lambda: stops.switch(on_rule(workspace.rule_name())),
                "F7",
                workspace.rule_name,
                lambda: stops.has(on_rule(workspace.rule_name())),
            ),
            Command(
                "break_when", "Breakpoint on a condition or a change…", partial(show_breakpoints, "stop"), "Shift+F7"
            ),
            Command("watch", "Watch an expression…", partial(show_breakpoints, "watch"), "Ctrl+F7"),
            Command("clear_breakpoints", "Remove all breakpoints", stops.clear, "", lambda: stops.breakpoints),
        ],
        [
            Command("test_conditions", "Test named conditions", player.test_conditions, "Ctrl+T", has_conditions),
            Command("save_trace", "Save the trace…", files.traces.save, "", has_facts),
            Command("open_trace", "Open a trace…", files.traces.open),
        ],
        [
            edit_command(
                "ties",
                "Ties go to the newest fact",
                rulesets.switch_ties,
                is_enabled=lambda: workspace.is_inference,
                is_checked=lambda: workspace.ruleset.ties_newest,
                submenu="O&ptions of the ruleset",
            ),
            edit_command(
                "arithmetic",
                "Whole numbers wrap and truncate, as in WF",
                rulesets.switch_arithmetic,
                is_checked=lambda: bool(workspace.ruleset.arithmetic),
            ),
            edit_command("set_timezone", "Set the time zone…", rulesets.set_timezone),
            edit_command("set_limit", "Set the limit of a run…", rulesets.set_limit),
        ],
    ]


def _test_menu(context: Context, window: QWidget) -> Menu:
    workspace = context.workspace
    scenarios, findings = ScenarioCommands(context, window), FindingCommands(context, window)
    tables = ScenarioTableCommands(context, window)
    run = partial(run_on_facts, context, window)
    has_items = workspace.listed_items

    def has_rules() -> bool:
        return bool(workspace.ruleset.rules)

    def has_scenario() -> bool:
        return has_rules() and bool(workspace.ruleset.scenarios)

    def has_chosen() -> bool:
        return has_rules() and context.scenario_grid.has_chosen

    def mutations(request: str) -> Callable[[], None]:
        return partial(workspace.reveal, Spot.MUTATIONS, request)

    def propose_facts() -> None:
        workspace.reveal(Spot.WHY, ForFacts(workspace.rule_name()))

    return [
        [
            edit_command("keep_scenario", "Keep as scenario", scenarios.keep, "Ctrl+Shift+K", has_rules),
            edit_command("accept_outcome", "Accept actual outcome", scenarios.accept, "", has_chosen),
            Command("debug_scenario", "Debug this scenario", scenarios.debug, "", has_scenario),
            Command("run_scenarios", "Run all scenarios", scenarios.run_all, "Ctrl+F5", has_scenario),
            Command("test_mutations", "How good are my scenarios?", mutations("start"), "", has_rules),
            Command("propose_scenarios", "Propose scenarios for what none reaches", scenarios.propose, "", has_rules),
            edit_command("import_scenarios", "Import scenarios from CSV or Excel…", tables.import_table),
            Command(
                "export_scenarios",
                "Export scenarios to Excel…",
                tables.export,
                "",
                lambda: bool(workspace.ruleset.scenarios),
            ),
        ],
        *scenario_groups(context, window),
        [
            Command(name, text, mutations(request), "", has_rules, edits=True, submenu="Unnoticed &changes")
            for name, text, request in (
                ("add_proposed", "Add scenarios for the selected unnoticed changes", "add"),
                ("add_all_proposed", "Add scenarios for all unnoticed changes", "add all"),
            )
        ],
        [
            Command(
                "propose_facts", "Propose facts that fire this rule", propose_facts, "Ctrl+F6", workspace.rule_name
            ),
            Command("check_rules", "Check for loops, gaps and other faults", findings.check),
            Command("cancel_checks", "Cancel the check", context.findings.cancel),
            Command("debug_finding", "Debug the finding’s example", findings.debug),
            edit_command("fix_finding", "Apply the finding’s quick fix", findings.fix),
            edit_command("waive_finding", "Waive the finding, or unwaive it…", findings.waive),
        ],
        [
            Command("run_on_file", "Run on a file of facts…", run, is_enabled=has_items),
            Command("run_on_folder", "Run on a folder of XML…", partial(run, is_folder=True), is_enabled=has_items),
            Command("impact", "Impact on real data…", partial(workspace.reveal, Spot.IMPACT), "", has_items),
        ],
    ]


def _version_menu(context: Context, window: QWidget, files: FileCommands) -> Menu:
    workspace = context.workspace
    repository = RepositoryCommands(context, window, files)
    toolkit = ToolkitCommands(context, window, files)
    releases = ReleaseCommands(context, window, files, repository)

    def when(*states: str) -> Callable[[], bool]:
        return lambda: workspace.document.version is not None and workspace.document.version.state in states

    def is_outside() -> bool:
        return workspace.document.version is None

    def is_scheduled() -> bool:
        return workspace.document.version is not None and workspace.document.version.scheduled is not None

    is_draft, is_stored = when("draft"), when("draft", "published", "deployed")
    return [
        [
            global_command(
                "search_repository", "Open from or search the repository…", repository.search, "Ctrl+Shift+O"
            ),
            Command("add_to_repository", "Add to the repository", repository.add, "", is_outside),
            global_command("import", "Import files into the repository…", repository.import_files),
        ],
        [
            Command("save_with_note", "Save with a note…", repository.save_with_note, "", is_draft),
            Command("copy_minor", "Edit as new version", repository.copy, "", is_stored),
            Command("copy_major", "Edit as new major version", partial(repository.copy, major=True), "", is_stored),
        ],
        [
            Command("review", "Review…", releases.review),
            global_command("drafts_in_review", "Drafts in review…", releases.choose_review),
            global_command("policy", "Approval policy…", releases.set_policy),
        ],
        [
            Command("publish", "Publish…", releases.publish, "", lambda: is_draft() or is_outside()),
            Command("deploy", "Deploy…", releases.deploy, "", when("published")),
            Command(
                "deploy_later",
                "Deploy later…",
                partial(releases.deploy, is_later=True),
                "",
                when("published", "deployed"),
            ),
            Command("cancel_deployment", "Cancel the scheduled deployment…", releases.cancel, "", is_scheduled),
            Command("roll_back", "Roll back…", releases.roll_back, "", is_stored),
            Command("undeploy", "Undeploy…", releases.undeploy, "", when("deployed")),
        ],
        [
            Command("show_compare", "Compare", partial(workspace.reveal, Spot.COMPARE)),
            Command("release_report", "Release report…", BookCommands(context, window).export_report, "", is_stored),
            Command("show_history", "History", partial(workspace.reveal, Spot.HISTORY)),
        ],
        [
            Command(
                "rename_stored",
                "Rename in the repository…",
                repository.rename,
                "",
                is_stored,
                submenu="Rename or delete",
            ),
            Command("delete_draft", "Delete this draft", repository.delete, "", is_draft),
            Command(
                "reverse",
                "Undo renaming or deletion",
                repository.reverse,
                "",
                lambda: repository.reversals,
                applies_to=View.WELCOME | View.RULES,
            ),
            global_command("bring_back", "Bring back a deleted draft…", repository.bring_back),
        ],
        [
            global_command("toolkit_pull", "Pull from WF hosts…", toolkit.pull, submenu="WF hosts"),
            global_command("toolkit_push", "Push to WF hosts…", toolkit.push),
        ],
        [global_command("choose_repository", "Choose another repository…", repository.choose)],
    ]


def _flow_menu(context: Context, flow: Callable[[], FlowCommands]) -> Menu:
    workspace = context.workspace

    def can_edit() -> bool:
        return context.flows.session.read_error is None

    def has_action() -> bool:
        return context.flows.editable is not None

    def can_retry() -> bool:
        return bool((action := context.flows.editable) and action.can_retry)

    def has_layout() -> bool:
        return bool((action := context.flows.editable) and action.kind in ("Join", "Table"))

    def runs_rules() -> bool:
        return bool((action := context.flows.editable) and action.runs_rules)

    def calls_out() -> bool:
        return bool((action := context.flows.editable) and action.calls_out)

    def has_run_rules() -> bool:
        return bool((record := context.flows.record) and record.rules_call)

    def has_run() -> bool:
        return context.flows.session.run is not None

    def is_live() -> bool:
        return workspace.flow is not None and context.flows.session.is_live

    return [
        [
            flow_command("add_action", "Add an action…", lambda: flow().add_action(), "Ctrl+Shift+A", can_edit),
            flow_command("rename_action", "Rename this action…", lambda: flow().rename_action(), "", has_action),
            flow_command("remove_action", "Remove this action", lambda: flow().remove_action(), "", has_action),
            flow_command("set_run_after", "Set what it runs after…", lambda: flow().set_run_after(), "", has_action),
            flow_command("set_retries", "Set its retry policy…", lambda: flow().set_retries(), "", can_retry),
            flow_command("set_ruleset", "Choose its ruleset…", lambda: flow().set_ruleset(), "", runs_rules),
            flow_command("set_layout", "Lay out its text or table…", lambda: flow().set_layout(), "", has_layout),
        ],
        [
            flow_command("set_input", "Set the trigger’s input…", lambda: flow().set_input()),
            flow_command("set_answers", "Choose its simulated answers…", lambda: flow().set_answers(), "", calls_out),
            flow_command("switch_live", "Make live calls", lambda: flow().switch_live(), is_checked=is_live),
        ],
        [
            flow_command("debug_rules", "Step into its rules", lambda: flow().step_into(), "Ctrl+F11", has_run_rules),
            Command(
                "back_to_flow",
                "Back to the flow",
                lambda: context.flows.go_back(),
                "Shift+F11",
                lambda: workspace.flows,
            ),
            flow_command("save_log", "Save the run log…", lambda: flow().save_log(), "", has_run),
        ],
        [
            flow_command("show_diagram", "Go to the diagram", partial(workspace.reveal, Spot.DIAGRAM)),
            flow_command("save_picture", "Save the diagram as a picture…", lambda: flow().save_picture()),
        ],
    ]


def _help_menu(context: Context, window: QWidget) -> Menu:
    return [
        [
            global_command("list_keys", "Keyboard shortcuts", partial(list_keys, context, window), "F1"),
            global_command("about", "About Rule Composer", partial(show_about, window)),
        ]
    ]
