-- These repairs' steps, each tool call with its result. Whether a call failed is the one fact that
-- ops does not show.
SELECT name, took_ms, CASE WHEN name ~ '^turn \d+\.' THEN result END
FROM pitcrew.job_steps WHERE job_id = ANY ($1) ORDER BY job_id, finished_at
