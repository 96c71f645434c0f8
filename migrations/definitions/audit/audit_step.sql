-- Adds the entries that a worker hands in with a step. If the step is a tool call, that call is no longer open.
CREATE OR REPLACE FUNCTION pitcrew.audit_step(p_job bigint, p_lease bigint, p_step text, p_worker text, p_facts jsonb)
RETURNS void LANGUAGE plpgsql STRICT
SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    DELETE FROM pitcrew.open_calls WHERE (job_id, lease, step) = (p_job, p_lease, p_step);
    PERFORM pitcrew.append_audit(p_job, pitcrew.audit_session(p_job), p_worker, kind, action, outcome, detail)
    FROM jsonb_to_recordset(p_facts) fact (kind text, action text, outcome text, detail text);
END $$;
