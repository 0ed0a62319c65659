import operator
from typing import Protocol

MOST_AT_ONCE = 100_000_000


class IdSource(Protocol):
    """What `Sequence` and `idlease.testing.FakeSequence` have in common."""

    def next(self) -> int: ...
    def next_text(self) -> str: ...
    def take(self, count: int) -> list[int]: ...
    def take_text(self, count: int) -> list[str]: ...
    def __call__(self) -> int | str: ...


def check_count(count: int) -> int:
    if not 0 <= operator.index(count) <= MOST_AT_ONCE:
        raise ValueError(f"the count must be from 0 to {MOST_AT_ONCE:,}, not {count}")
    return count
