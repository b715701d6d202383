"""The toolkit's table as its own programs use it, and rows for it."""

import re

from sqlalchemy import NullPool, create_engine, make_url, text

from engine import load
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.engine.repository.stock import parsed

FEE = 'ruleset "{}"\nfact this\n    Fee: int = 0\nrule "Set"\n    if Fee == 0\n    then Fee = {}\n'
_TABLE = """CREATE TABLE RuleSet (Name varchar(128) NOT NULL, MajorVersion int NOT NULL, MinorVersion int NOT NULL,
    RuleSet text, Status smallint, AssemblyPath varchar(256), ActivityName varchar(128), ModifiedDate timestamp,
    PRIMARY KEY (Name, MajorVersion, MinorVersion))"""


def without_comments(xml):
    return re.sub(r"\s*<!--.*?-->", "", xml, flags=re.DOTALL)


def fee_xml(fee):
    """A bare RuleSet element as the toolkit's editor saves it."""
    xml = without_comments(document_bytes(parsed(FEE.format("", fee)), ".rules").decode())
    return '<?xml version="1.0" encoding="utf-16"?>' + xml[xml.index("<RuleSet") :]


class Hosts:
    """Makes the table, and reads and writes it behind our back."""

    def __init__(self, url):
        self.url = url
        address = make_url(url).set(drivername="postgresql+psycopg") if "://" in url else f"sqlite:///{url}"
        self._engine = create_engine(address, poolclass=NullPool)
        self.sql(_TABLE)

    def sql(self, statement, **values):
        with self._engine.begin() as connection:
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else None

    def add(self, major, minor, fee=None, *, name="Fees", xml=None):
        values = ":name, :major, :minor, :xml, 0, 'C:\\Shop.dll', 'Shop.Order', '2009-01-02 03:04:05'"
        xml = xml if fee is None else fee_xml(fee)
        self.sql(f"INSERT INTO RuleSet VALUES ({values})", name=name, major=major, minor=minor, xml=xml)

    def rows(self):
        return self.sql("SELECT * FROM RuleSet ORDER BY 1, 2, 3")

    def numbers(self):
        return [f"{each[1]}.{each[2]}" for each in self.rows()]

    def text(self, name="Fees", major=0, minor=0):
        """What a host reads: the named version, or for 0.0 the highest. It fails on any null."""
        named = f"AND MajorVersion = {major} AND MinorVersion = {minor}" if major or minor else ""
        order = "ORDER BY MajorVersion DESC, MinorVersion DESC"
        row = self.sql(f"SELECT * FROM RuleSet WHERE Name = :name {named} {order}", name=name)[0]
        assert None not in row
        return row[3][row[3].index("<RuleSet") :]

    def fee(self, major=0, minor=0):
        return load(read_bytes(self.text("Fees", major, minor).encode(), "")).run({"Fee": 0}).facts["Fee"]
