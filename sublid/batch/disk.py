"""A dictionary in a temporary file, so that memory does not grow with the number of inputs."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import TypeVar

from sublid.errors import SublidError
from sublid.io.text import ANY_BYTES

V = TypeVar("V")
_CACHE_KILOBYTES = 500


class DiskDict(MutableMapping[str, V]):
    """Keeps the order in which keys were added. Its file has no name, so even a killed process leaves none."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KILOBYTES};"
            "CREATE TABLE items (key BLOB UNIQUE, value BLOB)"
        )

    def __setitem__(self, key: str, value: V) -> None:
        self._database.execute(
            "INSERT INTO items VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            (key.encode(errors=ANY_BYTES), pickle.dumps(value)),
        )

    def __getitem__(self, key: str) -> V:
        row = self._about(key, "SELECT value").fetchone()
        if row is None:
            raise KeyError(key)
        return pickle.loads(row[0])

    def __delitem__(self, key: str) -> None:
        if not self._about(key, "DELETE").rowcount:
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        keys = self._database.execute("SELECT key FROM items ORDER BY rowid")
        return (key.decode(errors=ANY_BYTES) for (key,) in keys)

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM items").fetchone()[0]

    def sorted_items(self) -> Iterator[tuple[str, V]]:
        """In the byte order of the keys."""
        for key, value in self._database.execute("SELECT key, value FROM items ORDER BY key"):
            yield key.decode(errors=ANY_BYTES), pickle.loads(value)

    def _about(self, key: str, action: str) -> sqlite3.Cursor:
        return self._database.execute(f"{action} FROM items WHERE key = ?", (key.encode(errors=ANY_BYTES),))


@contextmanager
def room_on_disk() -> Iterator[None]:
    """Turns the failure of a `DiskDict` into a message."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise SublidError(
            f"cannot keep the batch's temporary files ({error}); set TMPDIR to a folder with more room"
        ) from None
