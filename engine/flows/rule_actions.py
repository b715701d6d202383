"""The actions that run a ruleset or a host's function."""

from __future__ import annotations

import asyncio
import inspect
from threading import Event
from typing import Any

from engine.flows.actions.calls import call_inputs, conclude, simulated_answer
from engine.flows.rulebook import Edition, Wanted, as_given, document_types, facts_for
from engine.flows.running.records import RulesCall
from engine.flows.running.runner import Step
from engine.flows.values import Failure, expect, from_python, text_of
from engine.language.spelling import suggestion

_OF_THE_CALL = ("ruleSetName", "ruleSetVersion", "documentType", "inputXml")


async def _rules(step: Step) -> None:
    inputs = step.inputs(dict)
    edition = await _find(step, Wanted.of(inputs))
    step.succeed(await _run(step, edition, inputs["facts"]), "OK")


async def _find(step: Step, wanted: Wanted) -> Edition:
    return await step.runner.clock.on_thread(lambda _: step.runner.rulebook.find(wanted))


async def _run(step: Step, edition: Edition, facts: Any) -> dict[str, Any]:
    rules = edition.rules
    step.record.rules_call = RulesCall(rules, edition.source.document, edition.label, as_given(facts))

    def run(cancel: Event) -> dict[str, Any]:
        result = rules.run(facts_for(rules, facts), cancel=cancel)
        outputs = {"ruleSet": rules.name, "version": rules.version, "halted": result.halted}
        warnings = {"warnings": list(result.warnings)} if result.warnings else {}
        return {"body": from_python(rules.plain(result.facts)), **outputs, **warnings}

    return await step.runner.clock.on_thread(run)


async def _function(step: Step) -> None:
    if step.definition.runs_rules:
        return await _rules_function(step)
    inputs = call_inputs(step)
    if (answer := await simulated_answer(step)) is not None:
        return conclude(step, answer)
    name = expect(inputs["functionName"], "functionName", str)
    parameters = from_python(expect(inputs.get("parameters") or {}, "parameters", dict))
    functions = {each.__name__: each for each in step.runner.rulebook.host if not isinstance(each, type)}
    if name not in functions:
        hint = suggestion(name, functions) or " Name a host module that has it, or give a simulated result."
        raise Failure(f'There is no function named "{name}".{hint}', "FunctionNotFound", "NotFound")

    def call(_: Event) -> Any:
        try:
            result = functions[name](**parameters)
            return from_python(asyncio.run(result) if inspect.iscoroutine(result) else result)
        except (Exception, SystemExit) as error:
            cause = f"{name} raised {type(error).__name__}: {error}"
            raise Failure(cause, "FunctionFailed", "InternalServerError") from None

    body = await step.runner.clock.on_thread(call)
    step.runner.secrets.learn_data(body)
    return step.succeed({"body": body}, "OK")


async def _rules_function(step: Step) -> None:
    """As Microsoft's starter function: the other parameters are facts, and the changed XML comes back as XmlDoc."""
    parameters = step.inputs(dict)["parameters"]
    name = expect(parameters["ruleSetName"], "ruleSetName", str)
    edition = await _find(step, Wanted.of({"ruleSet": name, "version": parameters.get("ruleSetVersion")}))
    facts: Any = {key: each for key, each in parameters.items() if key not in _OF_THE_CALL}
    type_name = None
    if "inputXml" in parameters:
        xml = text_of(expect(parameters["inputXml"], "inputXml", str, dict))
        if edition.rules.checked.ruleset.mode == "inference":
            type_name = _document_type(edition, text_of(parameters.get("documentType")))
        elif facts:
            raise Failure(f'"{name}" runs on the document alone, so it cannot use {", ".join(facts)}.', "InvalidFact")
        facts = facts | {type_name: xml} if type_name else xml
    outputs = await _run(step, edition, facts)
    if type_name:
        outputs["body"]["XmlDoc"] = next(iter(outputs["body"].pop(type_name, ())), None)
    elif "inputXml" in parameters:
        outputs["body"] = {"XmlDoc": outputs["body"]}
    step.succeed(outputs, "OK")


def _document_type(edition: Edition, given: str) -> str:
    types = document_types(edition.rules)
    known = sorted(set(types.values()))
    if given in types or (not given and len(known) == 1):
        return types.get(given, known[0])
    raise Failure(
        f'The rules have no document of type "{given}". They have {", ".join(known) or "none"}.', "InvalidFact"
    )


PERFORMERS = {"Rules": _rules, "InvokeFunction": _function}
