"""Commands that test the rules: they make and run scenarios, start the checks, and debug or waive a finding."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from composer.commands.base import Commands
from composer.state.background import cancel_on_exit, with_ui_priority
from composer.state.playhead import Recording
from composer.state.scenario_grid import is_failure
from composer.state.workspace import Spot
from composer.widgets.prompts import Cancelled, ask_text, wait_for_rows
from engine.language.syntax.calls import expected_calls
from engine.model.documents import Scenario
from engine.model.errors import RuleError
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.analysis.checks.findings import Finding
    from engine.analysis.proposals import ProposedScenarios
    from engine.batch.workers import Progress
    from engine.scenarios.running import ScenarioRunner

T = TypeVar("T")


class ScenarioCommands(Commands):
    """Keeps, accepts, proposes and runs scenarios. Each change is one step to undo."""

    def keep(self) -> None:
        """Keeps the run's outcome as expectations. Others are someone's work, so it then adds a scenario."""
        current, source = self._fact_sets.current, self._player.source
        if source and self._player.recording:
            kept = replace(self._recorded(self._player.recording), name=source.title, answers=current.answers)
            self._fact_sets.extend([replace(kept, given=source.given or kept.given)])
        elif current.expectations in ((), expectations := self._outcome()):
            self._fact_sets.expect(expectations)
        else:
            self._fact_sets.extend([replace(current, expectations=expectations, origin=None, line=None)])
        self._announce_scenario()

    def accept(self) -> None:
        """Puts right what the chosen scenarios expect. Samples become tests only if nothing else is chosen."""
        grid, runs = self._context.scenario_grid, self._context.scenario_runs
        scenarios, chosen = [*grid.scenarios], grid.chosen
        if len(chosen) == 1 and chosen[0] == self._workspace.selection.facts:
            current = scenarios[chosen[0]]
            expected = self._as_shown(current, self._outcome(current.expectations))
            scenarios[chosen[0]] = replace(current, expectations=expected)
            grid.edit("acceptance of the outcome", tuple(scenarios), pins=False)
            self._announce_scenario()
            return
        due = [at for at in chosen if scenarios[at].expectations] or chosen
        if (is_judged := runs.is_fresh) and scenarios[due[0]].expectations:
            due = [at for at in due if is_failure(runs.verdict(scenarios[at]))]
        runner = runs.runner_maker()

        def work(progress: Progress) -> int:
            from engine.scenarios.generating import expectations_from_run

            unmended = 0
            for done, at in enumerate(due):
                progress("Accepting", done, len(due))
                old, expected = scenarios[at], scenarios[at].expectations
                with suppress(RuleError):  # it has no outcome, and stays an error
                    expected = self._as_shown(old, expectations_from_run(runner(), old, cancel, expected))
                if expected == old.expectations:
                    unmended += is_judged or not expected
                else:
                    scenarios[at] = replace(old, expectations=expected)
            return unmended

        with cancel_on_exit() as cancel:
            unmended = wait_for_rows(self._window, "Accepting the actual outcomes", work)
        accepted = sum(new is not old for new, old in zip(scenarios, grid.scenarios, strict=True))
        grid.edit(f"acceptance of {counted(accepted, 'outcome')}", tuple(scenarios), pins=False)
        words = f"Accepted the outcome of {counted(accepted, 'scenario')}." if due else "These scenarios pass already."
        self._announce(words + f" {unmended:,} cannot run or be checked, and must be mended by hand." * bool(unmended))

    def _as_shown(self, scenario: Scenario, expected: tuple[str, ...]) -> tuple[str, ...]:
        """Of a sample's whole outcome, the calls, and what the user has seen under Actual."""
        grid = self._context.scenario_grid
        if scenario.expectations or not (grid.is_shown and (table := grid.table) and not table.is_inference):
            return expected
        stated = table.statements.read(expected).values
        kept = sorted(at for path in table.expected_paths if path in stated for at in stated[path].positions)
        return (*(expected[at] for at in kept), *filter(expected_calls, expected)) if kept else expected

    def propose(self) -> None:
        """Adds scenarios for the branches and rows that none reaches."""
        runner, existing = self._context.scenario_runs.runner_maker(), self._ruleset.scenarios

        def work() -> ProposedScenarios:
            from engine.analysis.proposals import propose_scenarios

            return propose_scenarios(runner(), existing)

        with self._reporting("No scenarios can be proposed."), cancel_on_exit() as cancel:
            proposed = self._wait("Looking for facts", with_ui_priority(work, cancel, is_awaited=True))
        if proposed.scenarios:
            self._fact_sets.extend(proposed.scenarios)
        self._workspace.reveal(Spot.SCENARIOS)
        self._announce(_proposal_words(proposed))

    def run_all(self) -> None:
        self._workspace.reveal(Spot.SCENARIOS)
        self._context.scenario_runs.start()

    def debug(self) -> None:
        self._workspace.reveal(Spot.RULES)
        self._player.run()

    def _outcome(self, expected: tuple[str, ...] = ()) -> tuple[str, ...]:
        from engine.scenarios.generating import expectations_from_run

        recording, scenario = self._player.recording, self._fact_sets.current
        if recording and not self._player.source and self._context.scenario_runs.waits_to_be_asked:
            return self._recorded(recording, expected).expectations
        return self._worked_out(lambda runner, cancel: expectations_from_run(runner, scenario, cancel, expected))

    def _recorded(self, recording: Recording, expected: tuple[str, ...] = ()) -> Scenario:
        from engine.scenarios.generating import scenario_from_recording

        return self._worked_out(lambda runner, _: scenario_from_recording(runner, recording.timeline, expected))

    def _worked_out(self, work: Callable[[ScenarioRunner, Event], T]) -> T:
        runner = self._context.scenario_runs.runner_maker()
        with self._reporting("This run has no outcome to keep."), cancel_on_exit() as cancel:
            return self._wait("Running", lambda: work(runner(), cancel))

    def _announce_scenario(self) -> None:
        name, count = self._fact_sets.current.name, counted(len(self._fact_sets.current.expectations), "expectation")
        self._announce(f"The scenario “{name}” has {count}. It runs again after each edit.")


def _proposal_words(proposed: ProposedScenarios) -> str:
    added = counted(len(proposed.scenarios), "scenario")
    sentences = (
        proposed.scenarios and f"Added {added}, expecting what the rules do now. See that this is right.",
        any(each.answers for each in proposed.scenarios) and "Their stand-ins are guesses.",
        proposed.unreached and f"No facts were found for {proposed.unreached:,} of the branches and rows.",
        proposed.untried and f"Propose again for the other {proposed.untried:,}.",
    )
    return " ".join(str(each) for each in sentences if each) or "The scenarios already reach every branch and row."


class FindingCommands(Commands):
    """Acts on the finding that is chosen in Problems."""

    def check(self) -> None:
        self._workspace.reveal(Spot.PROBLEMS)
        self._context.findings.start()

    def debug(self) -> None:
        finding = self._chosen()
        if finding.example is None:
            self._announce("This finding holds for all facts, so it has no example.")
        else:
            self._player.debug(finding.example, f"Example for “{finding.rules[0]}”", finding.shown_at)

    def waive(self) -> None:
        """Waives the finding, or takes its waiver back."""
        from engine.analysis.checks.findings import reason_to_waive, unwaived, waived

        finding, workspace = self._chosen(), self._workspace
        if not self._context.findings.is_fresh:  # the rules that it names may have moved
            self._announce("The rules are still being checked. Try again in a moment.")
        elif not finding.can_be_waived:
            self._announce("A finding on a named condition cannot be waived.")
        elif reason_to_waive(workspace.ruleset, finding) is not None:
            workspace.edit_ruleset("removal of waiver", unwaived(workspace.ruleset, finding))
        else:
            question = f"{finding.message}\n\nWhy is this as it should be?"
            reason = ask_text(self._window, "Waive the finding", question, "", _fault_in_reason)
            workspace.edit_ruleset("waiver", waived(workspace.ruleset, finding, reason))

    def fix(self) -> None:
        from engine.analysis.checks.findings import fixed

        finding, workspace = self._chosen(), self._workspace
        if not self._context.findings.is_fresh:
            self._announce("The rules are still being checked. Try again in a moment.")
        elif not finding.fix:
            self._announce("This finding has no quick fix.")
        elif finding.code == "early-read":
            self._context.actions["order_by_dependencies"].trigger()
        else:
            workspace.edit_ruleset("quick fix", fixed(workspace.ruleset, finding))

    def _chosen(self) -> Finding:
        if self._context.findings.chosen is None:
            self._workspace.reveal(Spot.PROBLEMS)
            self._announce("Choose a finding in Problems first.")
            raise Cancelled
        return self._context.findings.chosen


def _fault_in_reason(text: str) -> str:
    return "" if text else "Give a reason. It is kept with the rules, for whoever reads them next."
