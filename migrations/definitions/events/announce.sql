-- Adds an event of the queue's own. The caller is moving the job's row, which nobody else can do meanwhile.
CREATE OR REPLACE FUNCTION pitcrew.announce(
    p_job bigint, p_type text, p_data json, p_attempt integer DEFAULT NULL, p_lease bigint DEFAULT NULL
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO pitcrew.job_events (job_id, lease, number, attempt, type, data)
    SELECT p_job, p_lease, coalesce(latest.number, 0) + 1, coalesce(p_attempt, latest.attempt, 0), p_type,
           json_strip_nulls(p_data)
    FROM pitcrew.last_event(p_job) latest
$$;
