-- Writes the runs that a rule has changed, all or none, and returns the id, key and newest turn of each.
-- p_topics has the version at which each topic of a delivery was read. A job passes its lease.
CREATE OR REPLACE FUNCTION pitcrew.save_runs(p_runs jsonb, p_topics jsonb, p_ended_unseen jsonb, p_job bigint, p_lease bigint)
RETURNS TABLE (id bigint, session_key text, last_turn bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    topic record;
    record jsonb;
    run pitcrew.runs;
BEGIN
    PERFORM pitcrew.hold_lease(p_job, p_lease) WHERE p_job IS NOT NULL;
    FOR topic IN SELECT key, value::bigint AS version FROM jsonb_each_text(p_topics) ORDER BY key LOOP
        INSERT INTO pitcrew.alert_topics AS t VALUES (topic.key, topic.version + 1)
        ON CONFLICT ON CONSTRAINT alert_topics_pkey DO UPDATE SET version = excluded.version, updated_at = now()
        WHERE t.version = excluded.version - 1;
        IF NOT FOUND THEN
            RAISE 'the alert has changed since it was read' USING ERRCODE = 'PC002';
        END IF;
    END LOOP;
    PERFORM pitcrew.save_episodes(p_ended_unseen, NULL);
    FOR record IN SELECT jsonb_array_elements(p_runs) LOOP
        run := pitcrew.save_run(record, p_job);
        RETURN QUERY SELECT run.id, run.session_key COLLATE "default", run.last_turn;
    END LOOP;
END $$;
