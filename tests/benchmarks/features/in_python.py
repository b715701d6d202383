"""Each feature as a host calls it. A function prepares, and gives the work to time, which tells if it succeeded."""

import json
import sys
from pathlib import Path
from time import process_time

import engine
from engine.formats.files import read_document
from engine.formats.saving import write_document
from engine.language.checking.rulesets import check as check_types
from tests.benchmarks.features.inputs import LAST_RULE


def _checked(name="cover.ruleset"):
    return check_types(read_document(name).rulesets[0], None)


def _policy():
    return json.loads(Path("policy.json").read_bytes())


def time_open():
    return lambda: engine.load("cover.ruleset").run(_policy()).facts["Base"]


def time_save():
    from dataclasses import replace

    from composer.document.edits import with_items

    document = read_document("cover.ruleset")
    (ruleset,) = document.rulesets
    edited = replace(document, rulesets=(with_items(ruleset, ("rule", 0), replace(ruleset.rules[0], priority=-2)),))
    return lambda: write_document(edited, "out.ruleset") or b"priority -2" in Path("out.ruleset").read_bytes()


def _converting(source, target):
    return lambda: write_document(read_document(source), target) or Path(target).stat().st_size


def time_import():
    return _converting("cover.rules", "out.ruleset")


def time_export():
    return _converting("cover.ruleset", "out.rules")


def time_complete():
    from engine.assistance.completion import completions
    from engine.assistance.snippets import Snippet

    snippet = Snippet(_checked(), "Amount > 0 and Lo")
    return lambda: "Loading1" in repr(completions(snippet, len(snippet.text)))


def time_rename():
    from engine.assistance.symbols import Symbol
    from tests.engine.assistance.one_ruleset import renamed

    checked = _checked()
    return lambda: "Line" in renamed(checked, Symbol("member", "Amount", "Policy"), "Line").rules[0].condition.text


def time_check():
    from engine.analysis.checks.running import find_faults

    checked = _checked()
    return lambda: find_faults(checked).findings


def time_compare():
    from engine.analysis.behaviour import compare_behaviour
    from engine.analysis.comparison import compare

    def work():
        pair = [read_document(each) for each in ("cover.ruleset", "edited.ruleset")]
        return compare(*pair) and compare_behaviour(*([check_types(each.rulesets[0], None)] for each in pair))

    return work


def time_step():
    from engine.debugging.recording.recorders import record

    checked = _checked()
    return lambda: record(checked, _policy()).steps


def time_why():
    from engine.debugging.explaining.why_not import why_rule
    from engine.debugging.recording.recorders import record

    checked = _checked()
    timeline, rule = record(checked, _policy()), [each.name for each in checked.ruleset.rules].index(LAST_RULE)
    return lambda: why_rule(timeline, rule)


def time_publish():
    repository = engine.Repository("rules.db")
    return lambda: repository.publish("Cover@1.0").state == "published"


def time_batch():
    return lambda: engine.Batch(engine.Recipe("few.ruleset"), ["policies.jsonl"]).write("out.csv").ending == "fine"


def time_flow():
    return lambda: engine.load_flow("flow.json").run(_policy(), simulate=True).status == "Succeeded"


if __name__ == "__main__":
    work, start = globals()[f"time_{sys.argv[1]}"](), process_time()
    assert work()
    print(process_time() - start)
