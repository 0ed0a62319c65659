from typing import Literal

Code = Literal[
    "INVALID", "UNREACHABLE", "UNAVAILABLE", "NOSEQ", "WIDE", "EXHAUSTED", "PAUSED", "THROTTLED", "NOPERM"
]


class Error(Exception):
    """No ID was given. `code` says why."""

    __module__ = "idlease"

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code: Code = code

    def __str__(self) -> str:
        return str(self.args[1])
