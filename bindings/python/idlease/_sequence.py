import functools
import math
import os
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from idlease._cursor import Cursor
from idlease._error import Error
from idlease._source import check_count

DEFAULT_TIMEOUT = 5.0
LONGEST_TIMEOUT = 86_400.0

Id = TypeVar("Id", int, str)
Directory = str | os.PathLike[str] | None


class _Described:
    """An object that its arguments describe in full. A copy, a pickle or a Django migration has only those,
    so it never has the original's IDs."""

    name: str
    _options: dict[str, Any]

    def deconstruct(self) -> tuple[str, list[str], dict[str, Any]]:
        kind = type(self)
        return f"{kind.__module__}.{kind.__name__}", [self.name], dict(self._options)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), self.name, **self._options), ()

    def __deepcopy__(self, _: object) -> Any:
        return self  # Django copies its fields, and each copy would need a connection.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Described) and self.deconstruct() == other.deconstruct()

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._options.items())
        return f"{self.deconstruct()[0]}({self.name!r}{options})"


class Draw(_Described, Cursor, Generic[Id]):
    """The `next` or the `next_text` of a sequence. Unlike a method, it can be written into a migration."""

    __module__ = "idlease"

    def __new__(
        cls, name: str, *, text: bool = False, socket_dir: Directory = None, timeout: float = DEFAULT_TIMEOUT
    ) -> "Draw[Id]":
        if not isinstance(name, str):
            raise TypeError(f"the sequence's name must be a str, not {type(name).__name__}")
        if not isinstance(timeout, int | float):
            raise TypeError(f"the timeout must be a number of seconds, not {type(timeout).__name__}")
        if not 0 < timeout <= LONGEST_TIMEOUT:
            raise ValueError(f"the timeout must be above 0 and at most {LONGEST_TIMEOUT:,.0f} s, not {timeout}")
        directory = "" if socket_dir is None else os.fsdecode(socket_dir)
        draw = super().__new__(cls, name, os.fsencode(directory), math.ceil(timeout * 1000), text)
        draw.name = name
        given = {"text": text, "socket_dir": directory, "timeout": timeout != DEFAULT_TIMEOUT and timeout}
        draw._options = {key: value for key, value in given.items() if value}
        return draw

    if TYPE_CHECKING:

        def __call__(self) -> Id: ...


class Sequence(_Described):
    """A stream of one sequence's IDs. Any number of threads may share it, and so may forked children.

    It connects at first use, to the agent in `socket_dir`, or else in $IDLEASE_SOCKET_DIR, or else in
    /run/idlease. A call waits up to `timeout` seconds for the agent, and then raises `idlease.Error`.
    """

    __module__ = "idlease"

    next: Draw[int]
    """Gives one ID of a range or Snowflake sequence, as a number."""
    next_text: Draw[str]
    """Gives one ID of any sequence, as text."""

    def __init__(self, name: str, *, socket_dir: Directory = None, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.next = Draw(name, socket_dir=socket_dir, timeout=timeout)
        self.next_text = Draw(name, text=True, socket_dir=socket_dir, timeout=timeout)
        self.name = name
        self._options = self.next._options
        self._has_numbers = True

    def take(self, count: int) -> list[int]:
        """Gives exactly `count` IDs, as numbers."""
        return self.next.take(check_count(count))

    def take_text(self, count: int) -> list[str]:
        """Gives exactly `count` IDs, as text."""
        return self.next_text.take(check_count(count))

    def __call__(self) -> int | str:
        """Gives one ID, for a column's default: a number if the sequence has numbers, or else text."""
        if self._has_numbers:
            try:
                return self.next()
            except Error as error:
                if error.code != "WIDE":
                    raise
                self._has_numbers = False
        return self.next_text()
