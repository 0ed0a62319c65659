"""A stand-in for unit tests. It needs no agent and no native code."""

import itertools

from idlease._source import check_count


class FakeSequence:
    """Counts up from `start`, in memory. Another fake gives the same IDs, so keep them out of real data."""

    def __init__(self, name: str = "fake", *, start: int = 1) -> None:
        self.name = name
        self._ids = itertools.count(start)

    def next(self) -> int:
        return next(self._ids)

    def next_text(self) -> str:
        return str(self.next())

    def take(self, count: int) -> list[int]:
        return [self.next() for _ in range(check_count(count))]

    def take_text(self, count: int) -> list[str]:
        return [str(number) for number in self.take(count)]

    def __call__(self) -> int:
        return self.next()
