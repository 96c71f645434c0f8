"""Runs the benchmark's scenarios on pgqueuer, and prints one JSON line.

The scenarios mirror those in scenarios.mjs: change them together.
"""

from __future__ import annotations

import asyncio
import faulthandler
import json
import logging
import math
import os
import re
import sys
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from time import perf_counter
from typing import NoReturn

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager

# From pgqueuer's "Performance Tuning" guide: large batches for short jobs, a pool of 5 to 20
# connections, no concurrency limit, its autovacuum settings, and the default durable tables.
# Batches of 100 or 200, and a single connection, drained no faster. An idle worker started a job
# soonest on a single connection with the default batch.
THROUGHPUT_BATCH = 1_000
LATENCY_BATCH = 10

ENTRYPOINT = "empty"
PAYLOAD = b"{}"

DRAIN_LIMIT_S = 30
ENQUEUE_LIMIT_S = 10
LATENCY_LIMIT_S = 15
# What a run may take beyond its scenario's own limit, loading included.
OVERRUN_LIMIT_S = 120

SINGLE_CONNECTIONS = 32
BATCH_JOBS = 1_000
# The largest batch that loads a backlog or catches up with a schedule.
BULK_JOBS = 5_000
WARM_UP_JOBS = 3
LATENCY_PAUSE_S = 0.020
STEADY_TICKS_PER_S = 20
DRAIN_POLL_S = 0.002

USAGE = (
    "usage: drain JOBS | enqueue-single JOBS | enqueue-batch JOBS | latency SAMPLES"
    " | steady RATE SECONDS (each a positive integer)"
)

Result = Mapping[str, object]

# The event loop holds its tasks only weakly.
background: list[asyncio.Task[None]] = []


def fail(cause: str) -> NoReturn:
    """End the run: a figure measured through an error would mean nothing."""
    print(cause, file=sys.stderr, flush=True)
    os._exit(1)


class FailOnError(logging.Handler):
    """pgqueuer logs a failed completion and carries on."""

    def emit(self, record: logging.LogRecord) -> None:
        fail(self.format(record))


def spawn(work: Coroutine[None, None, None]) -> None:
    async def supervise() -> None:
        try:
            await work
        except Exception:
            fail(traceback.format_exc())

    background.append(asyncio.create_task(supervise()))


async def connect() -> Queries:
    return Queries(AsyncpgDriver(await asyncpg.connect()))


async def install() -> None:
    connection = await asyncpg.connect()
    queries = Queries(AsyncpgDriver(connection))
    await queries.install()
    await queries.optimize_autovacuum()
    await connection.close()


async def add_one(producer: Queries) -> None:
    await producer.enqueue(ENTRYPOINT, PAYLOAD)


async def add_many(producer: Queries, jobs: int) -> None:
    await producer.enqueue([ENTRYPOINT] * jobs, [PAYLOAD] * jobs, [0] * jobs)


def start_worker(queries: Queries, batch_size: int, on_start: Callable[[], None]) -> None:
    manager = QueueManager(queries)

    @manager.entrypoint(ENTRYPOINT)
    async def handle(_job: Job) -> None:
        on_start()

    spawn(manager.run(batch_size=batch_size))


async def start_throughput_worker(on_start: Callable[[], None]) -> None:
    pool = await asyncpg.create_pool(min_size=5, max_size=20)
    start_worker(Queries(AsyncpgPoolDriver(pool)), THROUGHPUT_BATCH, on_start)


async def count_unfinished(observer: asyncpg.Connection[asyncpg.Record]) -> int:
    return int(await observer.fetchval("SELECT count(*) FROM pgqueuer"))


async def expect_stored(observer: asyncpg.Connection[asyncpg.Record], added: int) -> None:
    stored = await count_unfinished(observer)
    if stored != added:
        fail(f"added {added} jobs, but the queue holds {stored}")


async def drain(jobs: int) -> Result:
    producer = await connect()
    for loaded in range(0, jobs, BULK_JOBS):
        await add_many(producer, min(BULK_JOBS, jobs - loaded))
    observer = await asyncpg.connect()
    await expect_stored(observer, jobs)
    await observer.execute("VACUUM ANALYZE")
    await observer.execute("CHECKPOINT")

    handled = 0

    def on_start() -> None:
        nonlocal handled
        handled += 1

    start = perf_counter()
    await start_throughput_worker(on_start)
    while handled < jobs and perf_counter() - start < DRAIN_LIMIT_S:
        await asyncio.sleep(DRAIN_POLL_S)
    while True:
        # The count sees the database as of its start, so its own duration is not the peer's.
        elapsed = perf_counter() - start
        unfinished = await count_unfinished(observer)
        if unfinished == 0 or elapsed >= DRAIN_LIMIT_S:
            return {"rate": (jobs - unfinished) / elapsed}
        await asyncio.sleep(DRAIN_POLL_S)


async def enqueue(jobs: int, connections: int, jobs_per_call: int) -> Result:
    def add(producer: Queries, size: int) -> Awaitable[None]:
        return add_one(producer) if jobs_per_call == 1 else add_many(producer, size)

    producers = await asyncio.gather(*(connect() for _ in range(connections)))
    await asyncio.gather(*(add(producer, 1) for producer in producers))

    added = 0
    start = perf_counter()

    async def produce(producer: Queries) -> None:
        nonlocal added
        while added < jobs and perf_counter() - start < ENQUEUE_LIMIT_S:
            size = min(jobs_per_call, jobs - added)
            added += size
            await add(producer, size)

    await asyncio.gather(*map(produce, producers))
    elapsed = perf_counter() - start
    await expect_stored(await asyncpg.connect(), added + connections)
    return {"rate": added / elapsed}


def nearest_rank(ordered: list[float], percent: int) -> float:
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


async def latency(samples: int) -> Result:
    starts: asyncio.Queue[float] = asyncio.Queue()
    start_worker(await connect(), LATENCY_BATCH, lambda: starts.put_nowait(perf_counter()))
    producer = await connect()

    async def measure_ms() -> float:
        try:
            async with asyncio.timeout(LATENCY_LIMIT_S):
                before = perf_counter()
                await add_one(producer)
                waited = await starts.get() - before
        except TimeoutError:
            fail("a job never started")
        await asyncio.sleep(LATENCY_PAUSE_S)
        return waited * 1000

    for _ in range(WARM_UP_JOBS):
        await measure_ms()
    waits: list[float] = []
    deadline = perf_counter() + LATENCY_LIMIT_S
    while len(waits) < samples and perf_counter() < deadline:
        waits.append(await measure_ms())
    waits.sort()
    return {
        "p50_ms": nearest_rank(waits, 50),
        "p99_ms": nearest_rank(waits, 99),
        "samples": len(waits),
    }


async def steady(jobs_per_second: int, seconds: int) -> Result:
    producer = await connect()
    per_second = [0] * seconds

    def elapsed() -> float:
        return perf_counter() - start

    def on_start() -> None:
        if (second := int(elapsed())) < seconds:
            per_second[second] += 1

    async def produce() -> None:
        added = 0
        while elapsed() < seconds:
            ticks = int(elapsed() * STEADY_TICKS_PER_S) + 1
            due = ticks * jobs_per_second // STEADY_TICKS_PER_S
            if size := min(due - added, BULK_JOBS):
                await add_many(producer, size)
                added += size
            else:
                await asyncio.sleep(ticks / STEADY_TICKS_PER_S - elapsed())

    await start_throughput_worker(on_start)
    start = perf_counter()
    # Not awaited: a slow last batch must not hold up the end.
    spawn(produce())
    await asyncio.sleep(seconds)
    return {"per_second": per_second}


def parse_scenario(words: list[str]) -> tuple[Callable[[], Awaitable[Result]], int]:
    """Return the scenario that the words name, and its time limit in seconds."""
    if not words or not all(re.fullmatch("[1-9][0-9]*", word) for word in words[1:]):
        fail(USAGE)
    match words[0], [int(word) for word in words[1:]]:
        case "drain", [jobs]:
            return lambda: drain(jobs), DRAIN_LIMIT_S
        case "enqueue-single", [jobs]:
            return lambda: enqueue(jobs, SINGLE_CONNECTIONS, 1), ENQUEUE_LIMIT_S
        case "enqueue-batch", [jobs]:
            return lambda: enqueue(jobs, 1, BATCH_JOBS), ENQUEUE_LIMIT_S
        case "latency", [samples]:
            return lambda: latency(samples), LATENCY_LIMIT_S
        case "steady", [jobs_per_second, seconds]:
            return lambda: steady(jobs_per_second, seconds), seconds
        case _:
            fail(USAGE)


async def main() -> NoReturn:
    run, limit_s = parse_scenario(sys.argv[1:])
    if not os.environ.get("PGDATABASE"):
        fail("set PGDATABASE to the name of an empty database")
    faulthandler.dump_traceback_later(limit_s + OVERRUN_LIMIT_S, exit=True)
    logging.getLogger("pgqueuer").addHandler(FailOnError(logging.ERROR))

    try:
        await install()
        result = await run()
    except Exception:
        fail(traceback.format_exc())
    print(json.dumps(result), flush=True)
    # The database is thrown away, so a graceful stop would only cost time.
    os._exit(0)


if __name__ == "__main__":
    uvloop.run(main())
