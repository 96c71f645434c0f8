CREATE OR REPLACE FUNCTION ops.retry(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF EXISTS (SELECT FROM pitcrew.remediations m WHERE m.job_id = retry.id AND m.state <> 'running') THEN
        RAISE 'job % belongs to a remediation that has ended. Ask its run for a new proposal, and approve that', id;
    ELSIF EXISTS (SELECT FROM pitcrew.run_turns t JOIN pitcrew.runs r ON r.id = t.run_id
                  WHERE t.job_id = retry.id AND t.finished_at IS NOT NULL AND r.last_turn <> t.job_id) THEN
        RAISE 'job % is a turn that a later one has overtaken. Follow up on its run instead', id;
    ELSIF NOT pitcrew.retry(id) THEN
        RETURN false;
    END IF;
    PERFORM pitcrew.append_job_audit(id, pitcrew.operator_name(), 'retry');
    RETURN true;
END $$;

COMMENT ON FUNCTION ops.retry IS
    'Runs a dead, cancelled or scheduled job now, from its last finished step. False for any other job.';

REVOKE ALL ON FUNCTION ops.retry FROM PUBLIC;
