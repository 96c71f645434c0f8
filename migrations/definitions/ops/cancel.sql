CREATE OR REPLACE FUNCTION ops.cancel(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF NOT pitcrew.cancel(id) THEN
        RETURN false;
    END IF;
    PERFORM pitcrew.append_job_audit(id, pitcrew.operator_name(), 'cancel');
    RETURN true;
END $$;

COMMENT ON FUNCTION ops.cancel IS
    'Cancels an unfinished job, or dismisses a dead one. A running one can write nothing more, and stops at its worker''s next heartbeat. False for any other job.';

REVOKE ALL ON FUNCTION ops.cancel FROM PUBLIC;
