-- A job's newest event.
CREATE OR REPLACE FUNCTION pitcrew.last_event(p_job bigint) RETURNS pitcrew.job_events LANGUAGE sql
SET enable_seqscan = off SET jit = off
AS $$
    SELECT * FROM pitcrew.job_events WHERE job_id = p_job ORDER BY number DESC LIMIT 1
$$;
