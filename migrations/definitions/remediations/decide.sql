-- Approves or rejects a proposal. p_denial is what the allowlists have against it. A refusal is unknown,
-- not_proposed, superseded, expired, not_allowed or cooling, and leaves the proposal as it was.
CREATE OR REPLACE FUNCTION pitcrew.decide(
    p_id bigint, p_approve boolean, p_by text, p_note text, p_denial text, p_cooldown interval, p_watch interval,
    OUT refusal text, OUT reason text
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    it pitcrew.remediations;
    hold record;
BEGIN
    -- Approvals take turns, so that two on one target cannot both find it cool.
    PERFORM pg_advisory_xact_lock(1885959267, 4);
    PERFORM pitcrew.notice_restore();
    it := pitcrew.lock_remediation(p_id);
    SELECT * INTO hold FROM pitcrew.cooling(it.cooldown_keys);
    IF it.id IS NULL THEN
        SELECT 'unknown', 'there is no such proposal' INTO refusal, reason;
    ELSIF it.state = 'superseded' THEN
        SELECT 'superseded', format('the proposal is superseded: %s. Ask the run for a new one', it.reason) INTO refusal, reason;
    ELSIF it.state <> 'proposed' THEN
        SELECT 'not_proposed', format('the proposal was already %s by %s', CASE it.state WHEN 'rejected' THEN 'rejected' ELSE 'approved' END, it.decided_by)
        INTO refusal, reason;
    ELSIF NOT p_approve THEN
        UPDATE pitcrew.remediations SET state = 'rejected', reason = 'rejected by ' || p_by, finished_at = now(),
            decided_by = p_by, decided_at = now(), note = p_note
        WHERE id = p_id;
    ELSIF it.expires_at < now() THEN
        SELECT 'expired', 'the proposal expired after 24 hours. Ask the run for a new one' INTO refusal, reason;
    ELSIF p_denial IS NOT NULL THEN
        SELECT 'not_allowed', p_denial INTO refusal, reason;
    ELSIF hold.id IS NOT NULL AND p_cooldown > interval '0' THEN
        SELECT 'cooling', format('remediation %s has the same target or command, and its cooldown lasts until at least %s UTC. Approve this one again then',
                                 hold.id, to_char(hold.until AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'))
        INTO refusal, reason;
    ELSE
        UPDATE pitcrew.remediations SET state = 'running', cooldown = p_cooldown, watch = p_watch,
            decided_by = p_by, decided_at = now(), note = p_note,
            job_id = pitcrew.enqueue('remediation', jsonb_build_object('remediation', p_id), 1::smallint, NULL, 10::smallint, NULL, NULL, NULL)
        WHERE id = p_id;
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    UPDATE pitcrew.runs SET attended = true, updated_at = now() WHERE id = it.run_id AND refusal IS NULL;
    PERFORM pitcrew.append_remediation_audit(
        p_id, NULL, p_by, 'refusal', CASE WHEN p_approve THEN 'approve' ELSE 'reject' END, refusal, reason)
    WHERE refusal IS NOT NULL;
END $$;
