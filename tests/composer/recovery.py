"""Reads and recovers the unsaved work that the window keeps."""

from pathlib import Path

from composer.document.snapshots import Snapshot
from engine.formats.saving import ruleset_text
from engine.repository.repository import Repository


def kept(analyst, count):
    folder = Path("data/recovery")
    analyst.until(lambda: len(list(folder.glob("*/*/record.json"))) == count)


def recovered():
    """What a crash at this moment would bring back."""
    (record,) = Path("data/recovery").glob("*/*/record.json")
    return ruleset_text(Snapshot.read(record.parent, Repository).content)
