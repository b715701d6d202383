"""Facts as JSON text, in and out, with every digit of a decimal kept."""

from engine.facts.json_reading import parse_facts
from engine.facts.json_writing import json_text
from engine.facts.spelling import plain

__all__ = ["json_text", "parse_facts", "plain"]
