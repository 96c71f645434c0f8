-- Cancels an unfinished job, or dismisses a dead one. ops.cancel adds the audit entry.
CREATE OR REPLACE FUNCTION pitcrew.cancel(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    job pitcrew.waiting_jobs;
BEGIN
    -- A job may change tables between the two looks, so look again while it is unfinished.
    FOR look IN 1 .. 10 LOOP
        DELETE FROM pitcrew.waiting_jobs w WHERE w.id = cancel.id RETURNING * INTO job;
        IF FOUND THEN
            DELETE FROM pitcrew.unique_keys WHERE kind = job.kind AND unique_key = job.unique_key;
            INSERT INTO pitcrew.finished_jobs
                (id, run_at, created_at, state, attempt, key_limit, priority, max_failures, kind, key,
                 unique_key, payload, last_error)
            VALUES
                (job.id, job.run_at, job.created_at, 'cancelled', job.attempt, job.key_limit, job.priority,
                 job.max_failures, job.kind, job.key, job.unique_key, job.payload, 'cancelled by an operator');
            RETURN true;
        END IF;
        UPDATE pitcrew.running_jobs r SET cancelled = true WHERE r.id = cancel.id;
        IF FOUND THEN
            RETURN true;
        END IF;
        EXIT WHEN NOT EXISTS (SELECT FROM ops.jobs j WHERE j.id = cancel.id AND finished_at IS NULL);
    END LOOP;
    UPDATE pitcrew.finished_jobs f SET state = 'cancelled' WHERE f.id = cancel.id AND state = 'dead';
    RETURN FOUND;
END $$;

REVOKE ALL ON FUNCTION pitcrew.cancel FROM PUBLIC;
