-- Ends a running remediation. Only a result that comes late may change an ending, and only an unknown one.
CREATE OR REPLACE FUNCTION pitcrew.end_remediation(p_id bigint, p_state text, p_reason text, p_is_late boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
    run pitcrew.runs;
BEGIN
    IF it.state IS DISTINCT FROM (CASE WHEN p_is_late THEN 'outcome_unknown' ELSE 'running' END) THEN
        RETURN;
    END IF;
    UPDATE pitcrew.remediations SET state = p_state, reason = p_reason, finished_at = now() WHERE id = p_id;
    UPDATE pitcrew.runs SET updated_at = now() WHERE id = it.run_id RETURNING * INTO run;
    IF p_state = 'executed' AND run.subject IS NOT NULL AND it.watch > interval '0' THEN
        UPDATE pitcrew.remediations SET outcome = 'verifying', watch_job = pitcrew.enqueue(
            'watch', jsonb_build_object('remediation', p_id), 2::smallint, now() + it.watch, 10::smallint, NULL, NULL, NULL)
        WHERE id = p_id;
        IF run.recovered_at >= it.decided_at THEN
            PERFORM pitcrew.settle_watch(p_id, 'held', 'its alert recovered');
        END IF;
    ELSE
        PERFORM pitcrew.send_report(it.run_id, format('remediation:%s:%s', p_id, p_state), NULL, p_state,
                                    format('Remediation %s: %s.', p_id, p_reason), NULL);
    END IF;
    IF p_state = 'outcome_unknown' THEN
        PERFORM pitcrew.raise_alarm('remediation:' || p_id, format('Remediation %s needs a person: %s', p_id, p_reason));
    END IF;
END $$;
