CREATE OR REPLACE VIEW ops.queues AS
SELECT kind,
       count(*) FILTER (WHERE state = 'ready') AS ready,
       count(*) FILTER (WHERE state = 'scheduled') AS scheduled,
       count(*) FILTER (WHERE state = 'running') AS running,
       count(*) FILTER (WHERE state = 'dead') AS dead,
       now() - min(run_at) FILTER (WHERE state = 'ready') AS longest_wait,
       bool_or(state = 'paused') AS paused,
       count(*) FILTER (WHERE state = 'worker') AS workers
FROM (
    SELECT kind, CASE WHEN run_at > now() THEN 'scheduled' ELSE 'ready' END AS state, run_at FROM pitcrew.waiting_jobs
    UNION ALL SELECT kind, 'running', NULL FROM pitcrew.running_jobs
    UNION ALL SELECT kind, 'dead', NULL FROM pitcrew.finished_jobs WHERE state = 'dead'
    UNION ALL SELECT kind, 'paused', NULL FROM pitcrew.paused_kinds
    UNION ALL SELECT unnest(kinds), 'worker', NULL FROM pitcrew.workers w WHERE NOT pitcrew.is_gone(w)
) facts
GROUP BY kind;

CALL pitcrew.describe('queues', 'One row for each kind that has unfinished or dead jobs, a worker or a pause.',
    'kind', 'The job kind.',
    'ready', 'Jobs that are due, those held by a full concurrency key included.',
    'scheduled', 'Jobs that are not due yet.',
    'running', 'Jobs that a worker has.',
    'dead', 'Jobs that wait for an operator.',
    'longest_wait', 'How long the oldest ready job has been due.',
    'paused', 'No worker starts jobs of this kind.',
    'workers', 'Live workers that take this kind.');
