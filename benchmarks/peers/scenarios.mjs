// The benchmark's scenarios for the Node peers. A driver describes its queue as a `Peer` and calls
// `main`, which prints one JSON line. pgqueuer_driver.py mirrors this file: change them together.

import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import pg from "pg";

/**
 * One database connection that adds empty jobs, a transaction for each call.
 * @typedef {object} Producer
 * @property {() => Promise<unknown>} addOne
 * @property {(jobs: number) => Promise<unknown>} addMany
 */

/**
 * A worker's handler calls this as it starts, with the number of jobs it was given.
 * @typedef {(jobs: number) => void} OnStart
 */

/**
 * @typedef {object} Peer
 * @property {() => Promise<unknown>} install Creates the schema.
 * @property {() => Promise<Producer>} connect
 * @property {(onStart: OnStart) => Promise<unknown>} startThroughputWorker
 * @property {(onStart: OnStart) => Promise<Producer["addOne"]>} startLatencyWorker
 *   Resolves to the call that enqueues a job for that worker.
 * @property {string} unfinishedSql Counts the jobs whose completion is not committed.
 */

const DRAIN_LIMIT_MS = 30_000;
const ENQUEUE_LIMIT_MS = 10_000;
const LATENCY_LIMIT_MS = 15_000;
/** What a run may take beyond its scenario's own limit, loading included. */
const OVERRUN_LIMIT_MS = 120_000;

const SINGLE_CONNECTIONS = 32;
const BATCH_JOBS = 1_000;
/** The largest batch that loads a backlog or catches up with a schedule. */
const BULK_JOBS = 5_000;
const WARM_UP_JOBS = 3;
const LATENCY_PAUSE_MS = 20;
const STEADY_TICK_MS = 50;
const DRAIN_POLL_MS = 2;

const USAGE =
  "usage: drain JOBS | enqueue-single JOBS | enqueue-batch JOBS | latency SAMPLES" +
  " | steady RATE SECONDS (each a positive integer)";

/**
 * Ends the run: a figure measured through an error would mean nothing.
 * @param {unknown} cause
 * @returns {never}
 */
export function fail(cause) {
  console.error(typeof cause === "string" ? cause : inspect(cause));
  process.exit(1);
}

/**
 * @param {number} jobs
 * @param {number} elapsedMs
 */
function rate(jobs, elapsedMs) {
  return { rate: (jobs * 1000) / elapsedMs };
}

async function openObserver() {
  const observer = new pg.Client();
  await observer.connect();
  return observer;
}

/**
 * @param {Peer} peer
 * @param {pg.Client} observer
 */
async function countUnfinished(peer, observer) {
  const { rows } = await observer.query(peer.unfinishedSql);
  return Number(rows[0].count);
}

/**
 * @param {Peer} peer
 * @param {pg.Client} observer
 * @param {number} added
 */
async function expectStored(peer, observer, added) {
  const stored = await countUnfinished(peer, observer);
  if (stored !== added) throw new Error(`added ${added} jobs, but the queue holds ${stored}`);
}

/**
 * @param {Peer} peer
 * @param {number} jobs
 */
async function drain(peer, jobs) {
  const producer = await peer.connect();
  for (let loaded = 0; loaded < jobs; loaded += BULK_JOBS) {
    await producer.addMany(Math.min(BULK_JOBS, jobs - loaded));
  }
  const observer = await openObserver();
  await expectStored(peer, observer, jobs);
  await observer.query("VACUUM ANALYZE");
  await observer.query("CHECKPOINT");

  let handled = 0;
  const start = performance.now();
  await peer.startThroughputWorker((started) => {
    handled += started;
  });
  while (handled < jobs && performance.now() - start < DRAIN_LIMIT_MS) await sleep(DRAIN_POLL_MS);
  for (;;) {
    // The count sees the database as of its start, so its own duration is not the peer's.
    const elapsed = performance.now() - start;
    const unfinished = await countUnfinished(peer, observer);
    if (unfinished === 0 || elapsed >= DRAIN_LIMIT_MS) return rate(jobs - unfinished, elapsed);
    await sleep(DRAIN_POLL_MS);
  }
}

/**
 * @param {Peer} peer
 * @param {number} jobs
 * @param {number} connections
 * @param {number} jobsPerCall
 */
async function enqueue(peer, jobs, connections, jobsPerCall) {
  /** @type {(producer: Producer, size: number) => Promise<unknown>} */
  const add = (producer, size) => (jobsPerCall === 1 ? producer.addOne() : producer.addMany(size));
  const producers = await Promise.all(Array.from({ length: connections }, () => peer.connect()));
  await Promise.all(producers.map((producer) => add(producer, 1)));

  let added = 0;
  const start = performance.now();
  await Promise.all(
    producers.map(async (producer) => {
      while (added < jobs && performance.now() - start < ENQUEUE_LIMIT_MS) {
        const size = Math.min(jobsPerCall, jobs - added);
        added += size;
        await add(producer, size);
      }
    }),
  );
  const elapsed = performance.now() - start;
  await expectStored(peer, await openObserver(), added + connections);
  return rate(added, elapsed);
}

/**
 * @param {number[]} sorted
 * @param {number} percent
 */
function nearestRank(sorted, percent) {
  return sorted[Math.ceil((sorted.length * percent) / 100) - 1];
}

/**
 * @param {Peer} peer
 * @param {number} samples
 */
async function latency(peer, samples) {
  /** @type {(at: number) => void} */
  let reportStart = () => fail("a job started before any was added");
  const addOne = await peer.startLatencyWorker(() => reportStart(performance.now()));

  async function measure() {
    /** @type {Promise<number>} */
    const started = new Promise((resolve) => {
      reportStart = resolve;
    });
    const lost = setTimeout(fail, LATENCY_LIMIT_MS, "a job never started");
    const before = performance.now();
    await addOne();
    const waited = (await started) - before;
    clearTimeout(lost);
    await sleep(LATENCY_PAUSE_MS);
    return waited;
  }

  for (let job = 0; job < WARM_UP_JOBS; job++) await measure();
  const waits = [];
  const deadline = performance.now() + LATENCY_LIMIT_MS;
  while (waits.length < samples && performance.now() < deadline) waits.push(await measure());
  waits.sort((a, b) => a - b);
  return { p50_ms: nearestRank(waits, 50), p99_ms: nearestRank(waits, 99), samples: waits.length };
}

/**
 * @param {Peer} peer
 * @param {number} jobsPerSecond
 * @param {number} seconds
 */
async function steady(peer, jobsPerSecond, seconds) {
  const producer = await peer.connect();
  const perSecond = Array.from({ length: seconds }, () => 0);
  let start = 0;
  const elapsed = () => performance.now() - start;
  await peer.startThroughputWorker((started) => {
    const second = Math.floor(elapsed() / 1000);
    if (second < seconds) perSecond[second] += started;
  });

  async function produce() {
    let added = 0;
    while (elapsed() < seconds * 1000) {
      const ticks = Math.floor(elapsed() / STEADY_TICK_MS) + 1;
      const due = Math.floor((ticks * STEADY_TICK_MS * jobsPerSecond) / 1000);
      const size = Math.min(due - added, BULK_JOBS);
      await (size > 0 ? producer.addMany(size) : sleep(ticks * STEADY_TICK_MS - elapsed()));
      added += size;
    }
  }

  start = performance.now();
  // A slow last batch must not hold up the end.
  await Promise.race([produce(), sleep(seconds * 1000)]);
  return { per_second: perSecond };
}

/**
 * @param {string[]} words
 * @returns {{ run: (peer: Peer) => Promise<object>, limitMs: number }}
 */
function parseScenario([name, ...rest]) {
  if (!rest.every((word) => /^[1-9][0-9]*$/.test(word))) fail(USAGE);
  const [count, seconds] = rest.map(Number);
  switch (`${name}/${rest.length}`) {
    case "drain/1":
      return { run: (peer) => drain(peer, count), limitMs: DRAIN_LIMIT_MS };
    case "enqueue-single/1":
      return {
        run: (peer) => enqueue(peer, count, SINGLE_CONNECTIONS, 1),
        limitMs: ENQUEUE_LIMIT_MS,
      };
    case "enqueue-batch/1":
      return { run: (peer) => enqueue(peer, count, 1, BATCH_JOBS), limitMs: ENQUEUE_LIMIT_MS };
    case "latency/1":
      return { run: (peer) => latency(peer, count), limitMs: LATENCY_LIMIT_MS };
    case "steady/2":
      return { run: (peer) => steady(peer, count, seconds), limitMs: seconds * 1000 };
    default:
      return fail(USAGE);
  }
}

/**
 * Runs the scenario that the command line names, and exits.
 * @param {Peer} peer
 */
export async function main(peer) {
  const { run, limitMs } = parseScenario(process.argv.slice(2));
  if (!process.env.PGDATABASE) fail("set PGDATABASE to the name of an empty database");
  // graphile-worker would prefer it to the PG variables, and install itself in that database.
  delete process.env.DATABASE_URL;
  setTimeout(fail, limitMs + OVERRUN_LIMIT_MS, "the run is stuck: it overran its time limit");

  await peer.install();
  const result = await run(peer);
  // The database is thrown away, so a graceful stop would only cost time.
  process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(0));
}
