"""Tables that grow with the number of files. They spill to disk, so memory does not grow with them."""

import sqlite3


def scratch_database(schema: str) -> sqlite3.Connection:
    """A private database that is gone once it is closed, or the process is."""
    database = sqlite3.connect("", isolation_level=None)
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}; BEGIN")
    return database


def key(name: str) -> bytes:
    """A file's name as SQLite can hold it. Names need not be valid Unicode."""
    return name.encode("utf-8", "surrogatepass")
