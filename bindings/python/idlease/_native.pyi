from typing import Any

from typing_extensions import Self


class Cursor:
    """Gives one sequence's IDs, as numbers or as text, over a connection of its own."""

    def __new__(cls, name: str, socket_dir: bytes, timeout_ms: int, gives_text: bool, /) -> Self: ...
    def __call__(self) -> Any: ...
    def take(self, count: int, /) -> list[Any]: ...
