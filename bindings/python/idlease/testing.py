"""Stand-ins for unit tests. They need no agent and no native code."""

import contextlib
import itertools
import uuid
from collections.abc import Iterator
from typing import Any
from unittest import mock

from idlease._sequence import Draw
from idlease._source import check_count


class FakeSequence:
    """Counts up from `start`, in memory. Another fake gives the same IDs, so keep them out of real data."""

    def __init__(self, name: str = "fake", *, start: int = 1) -> None:
        if not isinstance(name, str):
            raise TypeError("the name must be a str; for the first ID, write FakeSequence(start=100)")
        self.name = name
        self._ids = itertools.count(start)

    def next(self) -> int:
        return next(self._ids)

    def next_text(self) -> str:
        number = self.next()
        return str(uuid.UUID(int=number) if self.name in ("uuid4", "uuid7") else number)

    def take(self, count: int) -> list[int]:
        return [self.next() for _ in range(check_count(count))]

    def take_text(self, count: int) -> list[str]:
        return [self.next_text() for _ in range(check_count(count))]

    def __call__(self) -> int | str:
        return self.next_text() if self.name in ("uuid4", "uuid7") else self.next()


@contextlib.contextmanager
def fake_sequences(*, start: int = 1) -> Iterator[None]:
    """While it lasts, every `Sequence` in the process gives the IDs of a `FakeSequence` of its name."""
    fakes: dict[str, FakeSequence] = {}

    def draw(self: Draw[Any]) -> int | str:
        fake = fakes.setdefault(self.name, FakeSequence(self.name, start=start))
        return fake.next_text() if self._options.get("text") else fake()

    def take(self: Draw[Any], count: int) -> list[int | str]:
        return [draw(self) for _ in range(count)]

    with mock.patch.multiple(Draw, __call__=draw, take=take):
        yield
