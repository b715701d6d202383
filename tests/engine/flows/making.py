"""Short ways to write flows."""

import json

from engine.flows.flow import Flow


def flow(actions, kind="Stateful", file="test.json", **more):
    return Flow(json.dumps({"definition": {"actions": actions, **more}, "kind": kind}, indent=1), str(file))


def act(type_, inputs=None, after=None, **more):
    """`after` is a name, or names with their statuses."""
    after = {after: "Succeeded"} if isinstance(after, str) else after or {}
    run_after = {name: statuses.split() for name, statuses in after.items()}
    return {"type": type_, "inputs": inputs, "runAfter": run_after, **more}


def ok(after=None):
    return act("Compose", 1, after)


def bad(after=None):
    return act("Compose", "@div(1, 0)", after)


def http(uri, after=None, more=(), **inputs):
    return act("Http", {"method": "GET", "uri": uri, **inputs}, after, **dict(more))


def wait(seconds, after=None, **more):
    return act("Wait", {"interval": {"count": seconds, "unit": "Second"}}, after, **more)


def variable(name, type_, value=None):
    return act("InitializeVariable", {"variables": [{"name": name, "type": type_, "value": value}]})


def statuses(run):
    return {name: each.status for name, each in run.actions.items()}


def seconds(record):
    return round((record.ended - record.started).total_seconds())
