-- Has a worker apply the rules to a run that SQL has changed. Until then, the run needs a person.
CREATE OR REPLACE FUNCTION pitcrew.ask_for_review(p_run bigint, p_reason text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pitcrew.runs
    SET version = version + 1, updated_at = now(), card = 'needs_human', card_reason = p_reason, verified_by = NULL, card_until = NULL
    WHERE id = p_run;
    PERFORM pitcrew.enqueue('watch', jsonb_build_object('run', p_run), 1::smallint, NULL, 10::smallint, NULL, NULL, NULL);
    PERFORM pg_notify('pitcrew_jobs', '');
END $$;
