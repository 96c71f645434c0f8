-- Adds an entry to the inbox, from which the sealer takes it into the chain.
CREATE OR REPLACE FUNCTION pitcrew.append_audit(
    p_job bigint, p_session text, p_actor text, p_kind text, p_action text, p_outcome text, p_detail text
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO pitcrew.audit_inbox (job_id, session, actor, kind, action, outcome, detail)
    VALUES (p_job, left(p_session, 500), left(p_actor, 200), p_kind, left(p_action, 200), left(p_outcome, 200),
            CASE WHEN length(p_detail) > 8000 THEN left(p_detail, 8000) || ' [cut]' ELSE coalesce(p_detail, '') END)
$$;
