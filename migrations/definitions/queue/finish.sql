-- Moves the jobs that are still held under one lease to history.
CREATE OR REPLACE FUNCTION pitcrew.finish(p_ids bigint[], p_lease bigint, p_state pitcrew.job_end, p_error text)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    WITH ended AS (
        DELETE FROM pitcrew.running_jobs WHERE id = ANY (p_ids) AND lease = p_lease RETURNING *
    ), freed AS (
        DELETE FROM pitcrew.unique_keys u USING ended
        WHERE ended.unique_key IS NOT NULL AND u.kind = ended.kind AND u.unique_key = ended.unique_key
    )
    INSERT INTO pitcrew.finished_jobs
        (id, run_at, created_at, started_at, state, attempt, key_limit, priority, max_failures,
         worker, kind, key, unique_key, payload, last_error)
    SELECT id, run_at, created_at, started_at, p_state, attempt, key_limit, priority, max_failures,
           worker, kind, key, unique_key, payload, p_error
    FROM ended;
END $$;
