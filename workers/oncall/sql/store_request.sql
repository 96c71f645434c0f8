-- Adds a job once for the key $1. If $2 and $3 are given, they must be the channel and the time of a run's thread.
WITH first AS (
    INSERT INTO pitcrew.actions (key, answer) SELECT $1, '{}'
    WHERE $2::text IS NULL OR EXISTS (SELECT FROM pitcrew.slack_threads WHERE (channel, thread_ts) = ($2, $3) AND run_id IS NOT NULL)
    ON CONFLICT DO NOTHING RETURNING key
), added AS MATERIALIZED (
    SELECT pitcrew.enqueue($4, $5::text::jsonb, $6, NULL, $7, $8, 1, NULL), pg_notify('pitcrew_jobs', '') FROM first
)
SELECT FROM added
