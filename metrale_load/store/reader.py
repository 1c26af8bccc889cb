"""Reads a stored run. Nothing here sends, starts or changes anything."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from metrale_load import codec
from metrale_load.errors import InputError
from metrale_load.store import schema
from metrale_load.store.packing import unpack
from scoring.gates import judge_of
from scoring.history import Effort, Ending, Heading, History, Leg, Note
from scoring.records import MISSING, Cause, Exchange, Figures, Request, Result
from scoring.score import score
from scoring.settings import Settings
from scoring.verdict import Outcome, Place, Verdict

_decoder = cache(codec.decoder)


def _read(kind: Any, data: bytes) -> Any:
    try:
        return _decoder(kind)(data)
    except ValueError as error:
        raise sqlite3.DataError(error) from None


@contextmanager
def open_run(folder: Path) -> Iterator["StoredRun"]:
    """`folder` may also be the run file itself."""
    path = folder if folder.is_file() else folder / schema.FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {schema.FILE}.")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = bytes
            db.execute("BEGIN")  # one snapshot, also of a run that is still going
            if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION:
                raise InputError(f"{path} is not a metrale-load run.")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > schema.FORMAT:
                raise InputError(
                    f"{path} has format {found}, and this release reads up to {schema.FORMAT}. Upgrade it."
                )
            yield StoredRun(db, path.parent)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a metrale-load run, or is damaged: {error}.") from None


@dataclass(frozen=True)
class _Rows:
    """A leg's figures, read anew on each pass so that a million of them take no memory."""

    db: sqlite3.Connection
    leg: int

    def __iter__(self) -> Iterator[Figures]:
        for (rows,) in self.db.execute("SELECT rows FROM figures WHERE leg = ? ORDER BY rowid", (self.leg,)):
            yield from _read(list[Figures], rows)


class StoredRun:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.folder = folder
        self._db = db
        self._requests: dict[bytes, Request] = {}
        self.header: schema.Header = _read(schema.Header, self._one("SELECT header FROM run"))
        try:
            gates = self.header.plan["gates"].items()
            self.gates: dict[str, Settings] = {
                name: msgspec.convert(each, judge_of(name).Config) for name, each in gates
            }
        except (LookupError, msgspec.ValidationError) as error:
            raise InputError(f"{folder} was stored by release {self.header.version}: {error}. Upgrade.") from None

    def outcome(self) -> Outcome:
        return Outcome({gate: self.verdict(gate) for gate in self.gates})

    def verdict(self, gate: str) -> Verdict:
        skippable, require = self.header.plan["skippable"], self.header.plan["require"]
        return score(gate, self.gates[gate], self.history(gate), skippable=skippable, require=require)

    def history(self, gate: str) -> History:
        legs = self._db.execute("SELECT id FROM legs WHERE gate = ? ORDER BY id", (gate,)).fetchall()
        notes = self._db.execute("SELECT note FROM notes WHERE gate = ? ORDER BY rowid", (gate,)).fetchall()
        ending = self._db.execute("SELECT ending FROM endings WHERE gate = ?", (gate,)).fetchone()
        return History(
            [self.leg(leg) for (leg,) in legs],
            [_read(Note, note) for (note,) in notes],
            _read(Ending, ending[0]) if ending else None,
            self.header.nonce,
        )

    def headings(self) -> list[Heading]:
        return [_read(Heading, each) for (each,) in self._db.execute("SELECT heading FROM legs ORDER BY id")]

    def leg(self, leg: int) -> Leg:
        heading, efforts = self._db.execute("SELECT heading, efforts FROM legs WHERE id = ?", (leg,)).fetchone()
        rows = self._db.execute("SELECT * FROM exchanges WHERE leg = ? ORDER BY position", (leg,)).fetchall()
        exchanges = [self._exchange(*row) for row in rows]
        return Leg(_read(Heading, heading), exchanges, self.figures(leg), _read(list[Effort], efforts or b"[]"))

    def figures(self, leg: int) -> _Rows:
        return _Rows(self._db, leg)

    def exchange(self, place: Place) -> Exchange | None:
        """None for a request of a load stage that was kept as figures only."""
        query = "SELECT * FROM exchanges WHERE leg = ? AND position = ?"
        row = self._db.execute(query, (place.leg, place.position)).fetchone()
        return self._exchange(*row) if row else None

    def _exchange(self, leg: int, position: int, name: bytes, result: bytes | None, figures: bytes) -> Exchange:
        if name not in self._requests:
            self._requests[name] = unpack(self._blob(name.decode()), self._blob)
        if result is None:
            return Exchange(self._requests[name], MISSING, Figures(position, cause=Cause.MISSING), leg)
        return Exchange(self._requests[name], _read(Result, result), _read(Figures, figures), leg)

    def _blob(self, name: str) -> str:
        return self._one("SELECT data FROM blobs WHERE hash = ?", name).decode()

    def _one(self, query: str, *values: str) -> bytes:
        if (row := self._db.execute(query, values).fetchone()) is None:
            raise sqlite3.DataError("a row is missing")
        return bytes(row[0])
