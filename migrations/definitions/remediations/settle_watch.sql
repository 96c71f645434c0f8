-- Says once whether a fix held. The first word stands.
CREATE OR REPLACE FUNCTION pitcrew.settle_watch(p_id bigint, p_outcome text, p_reason text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
BEGIN
    IF it.outcome = 'verifying' THEN
        UPDATE pitcrew.remediations SET outcome = p_outcome, outcome_reason = p_reason WHERE id = p_id;
        UPDATE pitcrew.runs SET updated_at = now() WHERE id = it.run_id;
        PERFORM pitcrew.send_report(it.run_id, 'outcome:' || p_id, NULL, p_outcome,
            format('Remediation %s %s: %s.', p_id, replace(p_outcome, '_', ' '), p_reason), NULL);
        PERFORM pitcrew.wake(ARRAY[it.watch_job]);
    END IF;
END $$;
