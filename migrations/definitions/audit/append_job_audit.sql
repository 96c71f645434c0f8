-- Records what an operator did to a job.
CREATE OR REPLACE FUNCTION pitcrew.append_job_audit(p_job bigint, p_actor text, p_action text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.append_audit(p_job, pitcrew.audit_session(p_job), p_actor, 'operation', p_action, 'ok', 'Job ' || p_job)
$$;
