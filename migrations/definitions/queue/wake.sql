-- Ends the waits of these jobs.
CREATE OR REPLACE FUNCTION pitcrew.wake(p_jobs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pitcrew.waiting_jobs SET run_at = now(), place = nextval('pitcrew.job_ids')
    -- The sum keeps the planner off the index of all scheduled jobs.
    WHERE id = ANY (p_jobs) AND place + 0 IS NULL;
    IF FOUND THEN
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
END $$;
