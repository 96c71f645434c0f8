-- The fence. Every statement that writes for a job calls it, and fails if the lease is gone.
-- The row lock makes a rescue wait for that statement, and lasts no longer.
CREATE OR REPLACE FUNCTION pitcrew.hold_lease(p_job bigint, p_lease bigint) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    PERFORM FROM pitcrew.running_jobs WHERE id = p_job AND lease = p_lease AND NOT cancelled FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the lease on job % is no longer held', p_job USING ERRCODE = 'PC001';
    END IF;
    RETURN true;
END $$;
