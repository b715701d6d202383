"""Where a repository is, and how to name it without giving its password away."""

from __future__ import annotations

import getpass
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from engine.repository.errors import DatabaseError

if TYPE_CHECKING:
    from sqlalchemy import URL

_FORMS = "Give a file's path, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
# A mistyped URL, or libpq's `key=value` form, must not become the name of a file.
_NOT_A_PATH = re.compile(r"^\s*[\w+]{2,}:|://|(?<!^\w):[^/\\]*@|\b(password|pwd|dbname)\s*=", re.IGNORECASE)
_SECRET = r"pass(?!file)|pwd|secret|_key\b|odbc_connect"
_ODBC_PASSWORD = re.compile(r"\b(?:pwd|password)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))", re.IGNORECASE)
# What libpq's options are called.
_OPTION = re.compile(
    r"(host|hostaddr|port|dbname|user|password|passfile|options|service|replication|channel_binding|client_encoding"
    r"|\w*(_name|_timeout)|(ssl|gss|krb|keepalives|require|target_|load_|scram_|oauth_|m[ai][xn]_protocol)\w*)="
)
_SERVER_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg", "postgresql+psycopg2")


def data_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("RULE_COMPOSER_DATA") or user_data_path("rule-composer", appauthor=False))


def default_file() -> Path:
    return data_folder().absolute() / "repository.db"


def default_author() -> str:
    try:
        return os.environ.get("RULE_COMPOSER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


@dataclass(frozen=True, slots=True)
class Location:
    """An SQLite file or a server's URL. `label` has no password, so it can be shown, and kept in settings."""

    label: str
    file: Path | None = None
    url: URL | None = field(default=None, repr=False)

    def scrubbed(self, text: str) -> str:
        """The text with each password masked."""
        for secret in _secrets(self.url) if self.url else ():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return text


def location_of(given: str | os.PathLike[str] | None) -> Location:
    """Reads a path or a URL, or else takes the default. An error never repeats what was given."""
    text = os.fspath(given or os.environ.get("RULE_COMPOSER_REPOSITORY") or default_file())
    if not _NOT_A_PATH.search(text):
        return _file_location(text)
    url = _parsed(text.strip())
    if url is None or _is_split_wrongly(url) or _has_cut_password(text, url) or _has_stray_password(url):
        signs = "In a password, write @ as %40 and & as %26."
        raise DatabaseError(f"The repository's address cannot be read. {_FORMS} {signs}")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:") and not url.username:
        return _file_location(str(url.database))
    if url.drivername not in _SERVER_SCHEMES:
        raise DatabaseError(f"A repository is kept in an SQLite file or in PostgreSQL. {_FORMS}")
    shown = url._replace(drivername="postgresql", password=None).difference_update_query(_secret_keys(url))
    return Location(shown.render_as_string(), url=url.set(drivername="postgresql+psycopg"))


def toolkit_location(text: str, password: str = "") -> Location:
    """Reads the address of the toolkit's database, which may also be on SQL Server. An error never repeats it."""
    text = text.strip()
    if text and not _NOT_A_PATH.search(text):
        return _file_location(text)
    url = _parsed(text)
    backend = url and url.get_backend_name()
    if url and backend == "sqlite" and url.database and not url.username:
        return _file_location(url.database)
    is_postgresql = url is not None and url.drivername in _SERVER_SCHEMES
    if (
        url is None
        or not (is_postgresql or backend == "mssql")
        or (url.host and text.count("@") > 1)
        or re.search("[@?=;]", f"{url.host}{url.database}")
        or re.search("[?=;]", url.username or "")
        or _has_cut_password(text, url)
        or _has_stray_password(url)
    ):
        raise DatabaseError(
            "The toolkit's address cannot be read. Give an SQLite file's path, postgresql://USER@HOST/DATABASE or "
            "mssql+pyodbc://USER@HOST/DATABASE?driver=NAME. In a user's name or a password, write @ as %40."
        )
    shown = url._replace(password=None).difference_update_query(url.query if _secret_keys(url) else ())
    url = url.set(drivername="postgresql+psycopg" if is_postgresql else None, password=password or None)
    return Location(shown.render_as_string(), url=url)


def _file_location(text: str) -> Location:
    file = Path(text).expanduser().absolute()
    return Location(str(file), file)


def _parsed(text: str) -> URL | None:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        return make_url(text)
    except (ArgumentError, ValueError):
        return None


def _is_split_wrongly(url: URL) -> bool:
    """Whether an @ in a password has left the rest of it in the parts that follow, which are shown."""
    shown = url.difference_update_query(["user", *_secret_keys(url)])
    return url.get_backend_name() != "sqlite" and "@" in f"{shown.host}{shown.database}{dict(shown.query)}"


def _has_cut_password(text: str, url: URL) -> bool:
    """Whether a password in the query was cut at a & or @, so that its rest would be shown."""
    found = re.search(rf"[?&][^&=?@]*(?:{_SECRET})[^&=?@]*=[^&]*(.*)", text, re.IGNORECASE)
    if found is None or url.get_backend_name() == "sqlite":
        return False
    rest = () if url.get_backend_name() == "mssql" else found[1].split("&")[1:]  # none of its query is shown then
    return not _secret_keys(url) or not all(map(_OPTION.match, rest))


def _has_stray_password(url: URL) -> bool:
    """Whether one follows a ; or a blank, as in other programs' addresses, and so is in a part that is shown."""
    shown = url.difference_update_query(_secret_keys(url))
    return bool(_ODBC_PASSWORD.search(f"{shown.username} {shown.host} {shown.database} {dict(shown.query)}"))


def _secret_keys(url: URL) -> list[str]:
    return [key for key in url.query if re.search(_SECRET, key, re.IGNORECASE)]


def _secrets(url: URL) -> list[str]:
    in_query = [value for key in _secret_keys(url) for value in url.normalized_query[key]]
    in_odbc = (braced or bare for value in in_query for braced, bare in _ODBC_PASSWORD.findall(value))
    return [each for each in (url.password, *in_query, *in_odbc) if each]
