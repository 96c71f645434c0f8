-- The session under which a job's entries are filed.
CREATE OR REPLACE FUNCTION pitcrew.audit_session(p_job bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'repair:' || id FROM pitcrew.repairs WHERE id = p_job
    UNION ALL
    SELECT session_key FROM pitcrew.run_turns t JOIN pitcrew.runs r ON r.id = t.run_id WHERE job_id = p_job
$$;
