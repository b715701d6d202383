"""Facts and their types: from schemas, samples and classes, and from and to JSON, tables, XML and SQL."""
