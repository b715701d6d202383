"""WF takes rules of equal priority by name, in the order of its host's culture, and cultures differ over signs.

Where that could show, the file gets priorities that leave no tie, and a detail of the rule keeps the author's.
"""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise, zip_longest

from engine.formats.wf.origins import WfOrigin
from engine.model.documents import Rule, RuleSet

_DETAIL = "priority"
_PLAIN = re.compile(r"[a-z0-9 ]*")
_NO_FOREIGN_SIGNS = re.compile(r"[\w\0-\x7f]*")


def with_ties_settled(ruleset: RuleSet) -> RuleSet:
    from engine.language.ordering import firing_order

    # Rules that came from WF, or say that they are WF's, have always been ordered by its common signs.
    is_sure = (_NO_FOREIGN_SIGNS if ruleset.arithmetic == "wf" else _PLAIN).fullmatch
    rules, step = [*ruleset.rules], 0
    order = [at for at in reversed(firing_order(rules)) if rules[at].active]
    for below, at in pairwise(order):
        later, rule = ruleset.rules[below], ruleset.rules[at]
        if later.priority == rule.priority and not (_is_as_read(later) and _is_as_read(rule)):
            letters = zip_longest(later.name.lower(), rule.name.lower(), fillvalue="")
            step += not is_sure(next((a + b for a, b in letters if a != b), "-"))
        if step:
            detail = _DETAIL, f"{rule.priority} as {rule.priority + step}"
            rules[at] = replace(rule, priority=rule.priority + step, details=(*rule.details, detail))
    return replace(ruleset, rules=tuple(rules)) if step else ruleset


def _is_as_read(rule: Rule) -> bool:
    read = WfOrigin.as_read(rule)
    return read is not None and (read.name, read.priority) == (rule.name, rule.priority)


def with_own_priority(rule: Rule) -> Rule:
    """A priority that has been changed in the XML since stands."""
    if _DETAIL not in (details := dict(rule.details)):
        return rule
    own = re.fullmatch(rf"(-?[0-9]{{1,10}}) as {rule.priority}", details[_DETAIL])
    others = tuple(each for each in rule.details if each[0] != _DETAIL)
    return replace(rule, priority=int(own[1]) if own else rule.priority, details=others)
