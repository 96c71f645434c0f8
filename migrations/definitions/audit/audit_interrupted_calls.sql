-- Records the tool calls whose lease is gone. Such a call can store no result, though it may have done its work.
CREATE OR REPLACE FUNCTION pitcrew.audit_interrupted_calls() RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    it pitcrew.open_calls;
BEGIN
    FOR it IN
        SELECT * FROM pitcrew.open_calls c
        WHERE NOT EXISTS (SELECT FROM pitcrew.running_jobs WHERE id = c.job_id AND lease = c.lease AND NOT cancelled)
        ORDER BY job_id, lease, step FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM pitcrew.open_calls WHERE (job_id, lease, step) = (it.job_id, it.lease, it.step);
        PERFORM pitcrew.append_audit(it.job_id, it.session, it.worker, 'tool_call', it.tool,
                                     'interrupted', it.about);
    END LOOP;
END $$;
