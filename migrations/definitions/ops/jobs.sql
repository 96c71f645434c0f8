-- Every job. Each ending is a branch with a constant state, so that asking for any other state skips history.
CREATE OR REPLACE VIEW ops.jobs AS
SELECT id, kind, CASE WHEN run_at > now() THEN 'scheduled' ELSE 'ready' END AS state, run_at, attempt,
       NULL::text AS worker, last_error, (ARRAY['high', 'normal', 'low'])[priority] AS priority,
       key AS concurrency_key, key_limit AS concurrency_limit, unique_key, created_at,
       NULL::timestamptz AS started_at, NULL::timestamptz AS finished_at
FROM pitcrew.waiting_jobs
UNION ALL
SELECT id, kind, 'running', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, NULL
FROM pitcrew.running_jobs
UNION ALL
SELECT id, kind, 'done', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'done'
UNION ALL
SELECT id, kind, 'cancelled', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'cancelled'
UNION ALL
SELECT id, kind, 'dead', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'dead';

CALL pitcrew.describe('jobs', 'Every job, waiting, running or finished.',
    'id', 'The job. A repair has the id of its job.',
    'kind', 'What it does, such as repair.',
    'state', 'ready, scheduled, running, done, dead or cancelled.',
    'run_at', 'The earliest start of its next or latest attempt.',
    'attempt', 'Attempts begun. Snoozes, shutdowns and database outages are not counted.',
    'worker', 'The worker that has it, or that ended it.',
    'last_error', 'Why it is waiting again, dead or cancelled.',
    'priority', 'high, normal or low.',
    'concurrency_key', 'Jobs with one key share its limit. For a repair, the forge and the repository.',
    'concurrency_limit', 'How many jobs with that key may run at once across the fleet.',
    'unique_key', 'No other unfinished job of this kind has it.',
    'created_at', 'When it was added.',
    'started_at', 'When the running or last attempt began.',
    'finished_at', 'When it ended.');
