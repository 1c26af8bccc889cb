"""Records a run. Calls only queue their rows; `commit` writes them, and may be called from another thread."""

import sqlite3
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from metrale_load import codec
from metrale_load.errors import InputError
from metrale_load.store import schema
from metrale_load.store.folder import refuse_earlier_run
from metrale_load.store.packing import Packed, digest
from scoring.history import Effort, Ending, Heading, Note
from scoring.records import Figures, Result

_RESERVE = 8 * 2**20


def _json(value: object) -> str:
    return codec.encode(value).decode()


class Writer:
    def __init__(self, folder: Path, header: schema.Header) -> None:
        refuse_earlier_run(folder)
        self._reserve = folder / ".reserve"
        self._queued: deque[tuple[str, tuple[object, ...]]] = deque()
        self._blobs: set[str] = set()
        try:
            (folder / "logs").mkdir(parents=True, exist_ok=True)
            # Room for the last rows and the verdict, should the disk fill up.
            self._reserve.write_bytes(bytes(_RESERVE))
            (folder / schema.FILE).touch(exist_ok=False)
            self._db = sqlite3.connect(folder / schema.FILE, check_same_thread=False)
            self._db.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256; BEGIN;"
                f"PRAGMA application_id = {schema.APPLICATION}; PRAGMA user_version = {schema.FORMAT}; {schema.TABLES}"
            )
            self._queue("INSERT INTO run VALUES (?)", _json(header))
            self.commit()
        except (OSError, sqlite3.Error) as error:
            self.release_reserve()
            raise InputError(f"Cannot start a run in {folder}: {error}") from None

    def leg(self, heading: Heading) -> None:
        self._queue("INSERT INTO legs VALUES (?, ?, ?, NULL)", heading.id, heading.gate, _json(heading))

    def request(self, leg: int, position: int, packed: Packed) -> None:
        name = digest(packed.text)
        for key, data in (*packed.media.items(), (name, packed.text)):
            if key not in self._blobs:
                self._blobs.add(key)
                self._queue("INSERT INTO blobs VALUES (?, ?)", key, data.encode())
        self._queue("INSERT INTO exchanges VALUES (?, ?, ?, NULL, NULL)", leg, position, name)

    def result(self, leg: int, result: Result, figures: Figures) -> None:
        statement = "UPDATE exchanges SET result = ?, figures = ? WHERE leg = ? AND position = ?"
        self._queue(statement, _json(result), _json(figures), leg, figures.position)

    def figures(self, leg: int, rows: Sequence[Figures]) -> None:
        self._queue("INSERT INTO figures VALUES (?, ?)", leg, _json(rows))

    def efforts(self, leg: int, efforts: Sequence[Effort]) -> None:
        self._queue("UPDATE legs SET efforts = ? WHERE id = ?", _json(efforts), leg)

    def note(self, gate: str, note: Note) -> None:
        self._queue("INSERT INTO notes VALUES (?, ?)", gate, _json(note))

    def ending(self, gate: str, ending: Ending) -> None:
        self._queue("INSERT INTO endings VALUES (?, ?)", gate, _json(ending))

    def commit(self) -> None:
        """All that is queued, or nothing: after sqlite3.Error the rows are still queued."""
        batch = [self._queued.popleft() for _ in range(len(self._queued))]
        try:
            with self._db:
                for statement, values in batch:
                    self._db.execute(statement, values)
        except sqlite3.Error:
            self._queued.extendleft(reversed(batch))
            raise

    def release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def close(self) -> None:
        """Leaves a single file, which opens on a read-only disk too. If it cannot, the WAL stays and is as good."""
        with suppress(sqlite3.Error):
            self._db.executescript("PRAGMA busy_timeout = 100; PRAGMA journal_mode = DELETE")
        self._db.close()

    def _queue(self, statement: str, *values: object) -> None:
        self._queued.append((statement, values))
