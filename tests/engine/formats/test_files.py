import os
import stat

import pytest

from engine.formats.atomic import atomic_file, write_atomically
from engine.formats.files import read_document
from engine.formats.saving import write_document
from engine.model.errors import CheckError, FileError
from tests.engine.formats.samples import member, opened, rule, rules_file, with_rule

SAMPLE = rules_file(rule("R", member("A")))
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.rules"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


@posix_only
def test_a_save_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "real", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"new", 0o640)


def test_a_read_only_folder_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions would not bind an administrator
    with pytest.raises(FileError, match="folder is read-only"):
        write_atomically(tmp_path / "a.rules", b"")


def test_a_refused_export_writes_nothing(tmp_path):
    with pytest.raises(CheckError):
        write_document(with_rule(opened(SAMPLE), condition="A >"), tmp_path / "a.rules")
    assert list(tmp_path.iterdir()) == []


def test_an_unusual_ending_keeps_the_format_that_was_read_with_it(tmp_path):
    write_document(opened(SAMPLE, "a.xml"), tmp_path / "b.xml")
    assert (tmp_path / "b.xml").read_bytes() == SAMPLE.encode()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.txt", "End it with"), ("none/a.rules", "folder does not exist")],
)
def test_a_target_that_cannot_be_written_is_named(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause) as refusal:
        write_document(opened(SAMPLE), tmp_path / name)
    assert refusal.value.place.file == str(tmp_path / name)


def test_a_source_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(FileError, match="no such file"):
        read_document(tmp_path / "a.rules")
    with pytest.raises(FileError, match="cannot be read"):
        read_document(tmp_path)
    (tmp_path / "a.ruleset").write_bytes('format 1\nruleset "Größe"\n'.encode("cp1252"))
    with pytest.raises(FileError, match=r"a\.ruleset:2:12: This is not UTF-8"):
        read_document(tmp_path / "a.ruleset")
