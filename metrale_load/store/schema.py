from typing import Any

from msgspec import Struct

FILE = "run.db"
FORMAT = 1  # SQLite's user_version
APPLICATION = 0x4D54524C  # SQLite's application_id: "MTRL"

TABLES = """
CREATE TABLE run (header TEXT NOT NULL);
CREATE TABLE legs (id INTEGER PRIMARY KEY, gate TEXT NOT NULL, heading TEXT NOT NULL, efforts TEXT);
CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE exchanges (
    leg INTEGER NOT NULL, position INTEGER NOT NULL, request TEXT NOT NULL, result TEXT, figures TEXT,
    PRIMARY KEY (leg, position)
);
CREATE TABLE figures (leg INTEGER NOT NULL, rows TEXT NOT NULL);
CREATE INDEX figures_by_leg ON figures (leg);
CREATE TABLE notes (gate TEXT NOT NULL, note TEXT NOT NULL);
CREATE TABLE endings (gate TEXT PRIMARY KEY, ending TEXT NOT NULL);
"""


class Header(Struct, frozen=True):
    plan: dict[str, Any]  # without secrets
    nonce: str
    started: str  # ISO 8601, UTC
    version: str  # of metrale-load
