// Runs the benchmark's scenarios on pg-boss.

import PgBoss from "pg-boss";
import { fail, main } from "./scenarios.mjs";

const QUEUE = "empty";

// pg-boss 10 only polls, and half a second is the shortest interval it accepts; `notifyWorker` is
// its documented way to skip one wait. Its fetch sorts the waiting jobs each time, so batches are
// large and priorities are off. Batches of 2,500 or 25,000 were slower; two workers were no faster.
const THROUGHPUT = { batchSize: 10_000, pollingIntervalSeconds: 0.5, priority: false };
const LATENCY = { ...THROUGHPUT, batchSize: 1 };

/** @param {number} connections */
async function startBoss(connections) {
  // Maintenance and cron would only take time from the jobs.
  const boss = new PgBoss({ max: connections, supervise: false, schedule: false });
  boss.on("error", fail);
  return boss.start();
}

/** @returns {Promise<import("./scenarios.mjs").Producer>} */
async function connect() {
  const boss = await startBoss(1);
  return {
    addOne: () => boss.send(QUEUE, {}),
    addMany: (jobs) => boss.insert(Array.from({ length: jobs }, () => ({ name: QUEUE, data: {} }))),
  };
}

await main({
  async install() {
    const boss = await startBoss(1);
    await boss.createQueue(QUEUE);
    await boss.stop({ graceful: false });
  },
  connect,
  async startThroughputWorker(onStart) {
    const boss = await startBoss(10);
    const worker = await boss.work(QUEUE, THROUGHPUT, async (jobs) => {
      onStart(jobs.length);
      // Otherwise it sleeps out the polling interval with a backlog waiting.
      if (jobs.length === THROUGHPUT.batchSize) boss.notifyWorker(worker);
    });
  },
  async startLatencyWorker(onStart) {
    const boss = await startBoss(10);
    const worker = await boss.work(QUEUE, LATENCY, async (jobs) => onStart(jobs.length));
    const producer = await connect();
    // This is pg-boss's best case: `notifyWorker` reaches only a worker in the producer's own
    // process. Any other waits for its next poll, up to half a second away.
    return async () => {
      await producer.addOne();
      boss.notifyWorker(worker);
    };
  },
  unfinishedSql: "SELECT count(*) FROM pgboss.job WHERE state <> 'completed'",
});
