-- Ends an open remediation for a cause that only the database sees: its job has died, or it is from a backup.
CREATE OR REPLACE FUNCTION pitcrew.abandon_remediation(p_id bigint, p_state text, p_reason text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations;
BEGIN
    PERFORM FROM pitcrew.runs WHERE id = (SELECT run_id FROM pitcrew.remediations WHERE id = p_id) FOR NO KEY UPDATE;
    UPDATE pitcrew.remediations
    SET state = p_state, reason = p_reason, finished_at = now(), card = 'needs_human', card_reason = p_reason, card_until = NULL
    WHERE id = p_id AND state IN ('proposed', 'running') RETURNING * INTO it;
    IF FOUND THEN
        PERFORM pitcrew.tell_of_remediation(it.run_id, format('remediation:%s:%s', p_id, p_state), p_state,
                                            format('Remediation %s: %s.', p_id, p_reason), p_state = 'outcome_unknown')
        WHERE it.job_id IS NOT NULL;
        PERFORM pitcrew.ask_for_review(it.run_id, p_reason);
    END IF;
END $$;
