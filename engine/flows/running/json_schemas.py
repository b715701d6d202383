"""Validates content against a JSON Schema. A `$ref` is followed only within the schema."""

from __future__ import annotations

from typing import Any

from jsonschema import Draft7Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from engine.flows.values import ActionError, expect


def validate(content: Any, schema: Any) -> None:
    try:
        kind = validators.validator_for(expect(schema, "schema", dict), Draft7Validator)
        kind.check_schema(schema := _with_plain_types(schema))
        fault = best_match(kind(schema, registry=Registry()).iter_errors(content))
    except SchemaError as error:
        raise ActionError(f"The schema is not valid at {error.json_path}: {error.message}.", "InvalidSchema") from None
    except (Unresolvable, RecursionError):
        raise ActionError("The schema has a $ref that leads outside it, or in a circle.", "InvalidSchema") from None
    except (TypeError, AttributeError, ArithmeticError) as error:
        raise ActionError(f"The schema cannot be applied: {error}.", "InvalidSchema") from None
    if fault is not None:
        # The value is not quoted: it may be large, or private.
        asked = (
            fault.message if fault.validator == "required" else f"it needs {fault.validator} {fault.validator_value}"
        )
        raise ActionError(f"The content does not fit the schema at {fault.json_path}: {asked}.", "ValidationFailed")


def _with_plain_types(part: Any, key: str = "") -> Any:
    """The schema with its types in lower case, as people write "String" too."""
    if key in ("enum", "const"):
        return part
    if isinstance(part, dict):
        return {name: _with_plain_types(each, "" if key == "properties" else name) for name, each in part.items()}
    if isinstance(part, list):
        return [_with_plain_types(each, key) for each in part]
    return part.lower() if key == "type" and isinstance(part, str) else part
