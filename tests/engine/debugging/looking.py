"""Short ways to record a run and to read what is said of it."""

from engine.debugging.explaining.inspection import actions_in, condition_in
from engine.debugging.explaining.why import outline
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record
from engine.facts.json_codec import parse_facts
from tests.support import checked

INFERENCE = "mode inference"


def run(body, facts="{}", header="", **options):
    return record(checked(body, header), parse_facts(facts), **options)


def why(timeline, name, step=None, depth=4):
    index = [each.name for each in timeline.checked.ruleset.rules].index(name)
    return [*outline(why_rule(timeline, index, step), depth)]


def verdicts(timeline, step):
    clauses = condition_in(timeline, step).clauses()
    return [(each.text, each.verdict, {value.text: value.words for value in each.values}) for each in clauses]


def state(timeline, step):
    """All that the debugger shows at a step."""
    agenda = [(each.name, each.facts, each.reason) for each in timeline.agenda_at(step)]
    inside = (condition_in(timeline, step), actions_in(timeline, step)) if step else ()
    return repr((dict(timeline.facts_at(step)), agenda, inside))
