"""The tables as they are today. A change here needs a migration, and a new `FORMAT`."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text, UniqueConstraint, true

FORMAT = "3"  # the last migration
FIRST_FORMAT = "1"
READABLE_FORMATS = FIRST_FORMAT, "2", FORMAT  # are read as they are, since a host may have no right to write
FORMAT_TABLE = "rule_format"

metadata = MetaData()

# Compressed and never changed. Equal content is kept once.
blobs = Table(
    "rule_blobs",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# One for each save, and never changed. `contents.PackedVersion` explains the columns.
revisions = Table(
    "rule_revisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("text", ForeignKey(blobs.c.digest), nullable=False),
    Column("types", ForeignKey(blobs.c.digest)),
    Column("givens", ForeignKey(blobs.c.digest)),
    Column("original", ForeignKey(blobs.c.digest)),
    Column("position", Integer, nullable=False),
    Column("is_text", Boolean, nullable=False),
    Column("is_format_1", Boolean, nullable=False, server_default=true()),
)

entries = Table(
    "rule_entries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    # Kept in step with the versions, so that listing names reads none of those. Null if there is none.
    Column("latest", Text),
    UniqueConstraint("name", "kind"),
)

versions = Table(
    "rule_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("entry", ForeignKey(entries.c.id), nullable=False),
    Column("major", Integer, nullable=False),
    Column("minor", Integer, nullable=False),
    Column("state", Text, nullable=False),  # draft, published or deleted. Which is live follows from `deployments`
    Column("revision", ForeignKey(revisions.c.id), nullable=False),
    Column("vocabularies", ForeignKey(blobs.c.digest)),  # those that it used when it was published
    Column("author", Text, nullable=False),
    Column("time", Text, nullable=False),  # ISO 8601, since SQLite drops time zones
    UniqueConstraint("entry", "major", "minor"),
)

events = Table(
    "rule_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("entry", ForeignKey(entries.c.id), nullable=False, index=True),
    Column("version", ForeignKey(versions.c.id), index=True),
    Column("action", Text, nullable=False),
    Column("revision", ForeignKey(revisions.c.id)),
    Column("author", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("detail", Text, nullable=False),
)

# The last row is in force.
policies = Table(
    "rule_policies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("approvals", Integer, nullable=False),
    Column("author", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("why", Text, nullable=False),
)

# What an event of a review is about. Verdicts are apart from requests and comments so that they can be granted apart.
remarks, verdicts = (
    Table(
        name,
        metadata,
        Column("event", ForeignKey(events.c.id), primary_key=True),
        Column("name", Text, nullable=False),
        Column("revision", ForeignKey(revisions.c.id), nullable=False),
        Column("vocabularies", Text),
        Column("rule", Text, nullable=False),
        Column("row", Integer),
    )
    for name in ("rule_remarks", "rule_verdicts")
)

# The events that decide what is live. `schedules.DeploymentEvent` explains the columns.
deployments = Table(
    "rule_deployments",
    metadata,
    Column("event", ForeignKey(events.c.id), primary_key=True),
    Column("moment", Text),
    Column("by_number", Boolean, nullable=False),
)

# Each text in one letter case, which the two databases would otherwise fold differently.
search_texts = Table(
    "rule_search_texts",
    metadata,
    Column("version", ForeignKey(versions.c.id), primary_key=True),
    Column("folded", Text, nullable=False),
)
