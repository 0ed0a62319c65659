"""Does what each line of its input says, for the tests that all the language packages share."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import idlease


def join(ids):
    return " ".join(map(str, ids))


def kind_of_error(call):
    try:
        call()
    except (TypeError, ValueError):
        return "refused"
    return "accepted"


def on_threads(threads, count):
    with ThreadPoolExecutor(threads) as pool:
        return "|".join(pool.map(lambda _: join([sequence.next() for _ in range(count)]), range(threads)))


def across_fork(count):
    """The child's IDs, then the parent's."""
    reader, writer = os.pipe()
    child = os.fork()
    ids = join(sequence.take(count) + sequence.take_text(count))
    if child == 0:
        with os.fdopen(writer, "w") as pipe:
            pipe.write(ids)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        return pipe.read() + " " + ids


def misuse():
    calls = [
        lambda: idlease.Sequence(None),
        lambda: idlease.Sequence("orders", timeout=0),
        lambda: idlease.Sequence("orders", timeout=float("nan")),
        lambda: idlease.Sequence("or\0ders"),
        lambda: sequence.next(3),
        lambda: sequence.take(-1),
        lambda: sequence.take(1.5),
        lambda: sequence.take_text("3"),
        lambda: sequence.take(100_000_001),
    ]
    return join({kind_of_error(call) for call in calls})


def run(command, *words):
    global sequence
    if command == "open":
        sequence = idlease.Sequence(words[0], timeout=int(words[1]) / 1000)
        return "ok"
    return {
        "next": lambda: sequence.next(),
        "text": lambda: sequence.next_text(),
        "take": lambda count: join(sequence.take(count)),
        "take_text": lambda count: join(sequence.take_text(count)),
        "threads": on_threads,
        "fork": across_fork,
        "misuse": misuse,
    }[command](*map(int, words))


for line in sys.stdin:
    try:
        print(run(*line.split()), flush=True)
    except idlease.Error as error:
        print("error", error.code, error, flush=True)
