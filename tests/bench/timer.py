"""For each line of its input, which names a way to make IDs, prints how many a second it made in one round."""

import sys
import time
import timeit
import uuid

import idlease
import uuid_utils

ROUND_SECONDS = 0.1
SCOPE = {"uuid": uuid, "uuid_utils": uuid_utils}
SCOPE |= {name: idlease.Sequence(name) for name in ("orders", "events", "links")}

for line in sys.stdin:
    call = line.strip()
    if len({eval(call, SCOPE) for _ in range(1000)}) != 1000:
        sys.exit(f"{call} repeats")
    timer = timeit.Timer(";".join([call] * 10), globals=SCOPE)
    count, began = 0, time.perf_counter()
    while time.perf_counter() - began < ROUND_SECONDS:
        timer.timeit(1000)
        count += 10_000
    print(count / (time.perf_counter() - began), flush=True)
