CREATE OR REPLACE VIEW ops.flakes AS
SELECT (finished_at AT TIME ZONE 'UTC')::date AS day, provider, repo, kind, name, count(*) AS times
FROM pitcrew.repairs,
LATERAL (SELECT 'job' AS kind, unnest(failed_jobs) AS name UNION SELECT 'test', unnest(failed_tests)) failed
WHERE outcome = 'flaky' GROUP BY 1, 2, 3, 4, 5;

CALL pitcrew.describe('flakes', 'Tests and jobs that failed and then passed on a rerun, by day and repository.',
    'day', 'In UTC.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'kind', 'test or job.',
    'name', 'The test as its log names it, or the workflow and the job.',
    'times', 'How often.');
