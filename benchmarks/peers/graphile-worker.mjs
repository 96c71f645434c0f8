// Runs the benchmark's scenarios on graphile-worker.

import { Logger, makeWorkerUtils, run, runMigrations } from "graphile-worker";
import { fail, main } from "./scenarios.mjs";

const TASK = "empty";

// The configuration behind the throughput and latency figures on graphile-worker's "Performance"
// page, but for the local queue: 5,000 drained faster than 2,000, and both faster than the page's
// 500. A batch delay of 25 ms drained no faster, and a concurrency of 1, with or without batching,
// started a job no sooner.
const WORKER = {
  concurrentJobs: 24,
  maxPoolSize: 25,
  localQueue: { size: 5_000 },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
};

// Logging is off, but the worker reports its errors nowhere else.
const logger = new Logger(() => (level, message) => {
  if (level === "error") fail(message);
});

/** @returns {Promise<import("./scenarios.mjs").Producer>} */
async function connect() {
  const utils = await makeWorkerUtils({ logger, maxPoolSize: 1 });
  return {
    addOne: () => utils.addJob(TASK, {}),
    addMany: (jobs) =>
      utils.addJobs(Array.from({ length: jobs }, () => ({ identifier: TASK, payload: {} }))),
  };
}

/** @param {import("./scenarios.mjs").OnStart} onStart */
async function startWorker(onStart) {
  const runner = await run({
    logger,
    noHandleSignals: true,
    parsedCronItems: [],
    preset: { worker: WORKER },
    taskList: { [TASK]: () => onStart(1) },
  });
  runner.promise.then(() => fail("the worker stopped"), fail);
}

await main({
  install: () => runMigrations({ logger }),
  connect,
  startThroughputWorker: startWorker,
  async startLatencyWorker(onStart) {
    await startWorker(onStart);
    return (await connect()).addOne;
  },
  unfinishedSql: "SELECT count(*) FROM graphile_worker._private_jobs",
});
