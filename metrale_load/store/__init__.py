"""The run file: one SQLite database that only the master writes. docs/store.md describes it."""
