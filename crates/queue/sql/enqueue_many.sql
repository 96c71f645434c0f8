-- Adds a batch of jobs, and counts those that no unique key held back.
WITH input AS (
    SELECT nextval('pitcrew.job_ids') AS id, *
    FROM unnest($1::text[], $2::text[], $3::smallint[], $4::timestamptz[], $5::smallint[],
                $6::text[], $7::integer[], $8::text[])
        AS job (kind, payload, priority, run_at, max_failures, key, key_limit, unique_key)
), reserved AS (
    -- In key order, so that two batches cannot deadlock.
    INSERT INTO pitcrew.unique_keys
    SELECT kind, unique_key, id FROM input WHERE unique_key IS NOT NULL ORDER BY kind, unique_key
    ON CONFLICT DO NOTHING
    RETURNING job_id
)
INSERT INTO pitcrew.waiting_jobs
    (id, place, run_at, key_limit, priority, lane, max_failures, kind, key, unique_key, payload)
SELECT id, CASE WHEN run_at IS NULL OR run_at <= now() THEN id END, coalesce(run_at, now()),
       key_limit, priority, priority, max_failures, kind, key, unique_key, payload::jsonb
FROM input
WHERE unique_key IS NULL OR id IN (SELECT job_id FROM reserved)
