CREATE OR REPLACE VIEW ops.flaky AS
SELECT provider, repo, job, count(*) AS times, max(finished_at) AS last_at, max(id) AS last_repair_id
FROM pitcrew.repairs, unnest(failed_jobs) job WHERE outcome = 'flaky'
GROUP BY provider, repo, job ORDER BY times DESC, last_at DESC;

CALL pitcrew.describe('flaky', 'CI jobs that failed and then went green on a rerun, the most frequent first.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'job', 'The workflow and the job.',
    'times', 'How often, among the repairs that retention has kept.',
    'last_at', 'The last time.',
    'last_repair_id', 'That repair in ops.repairs.');
