-- Writes a RunRecord and its changes. It raises PC002, and so writes nothing, if the run is no longer as it was read.
CREATE OR REPLACE FUNCTION pitcrew.save_run(p jsonb, p_job bigint) RETURNS pitcrew.runs
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    changes jsonb := jsonb_strip_nulls(p->'changes');
    opening pitcrew.runs := jsonb_populate_record(NULL::pitcrew.runs, nullif(p->'changes'->'opening', 'null'));
    run pitcrew.runs := jsonb_populate_record(NULL::pitcrew.runs, p);
    turn pitcrew.run_turns := jsonb_populate_record(NULL::pitcrew.run_turns, changes->'new_turn');
    v_last_turn bigint := run.last_turn;
BEGIN
    PERFORM set_config('pitcrew.actor', changes->>'actor', true) WHERE changes ? 'actor';
    IF changes ? 'new_turn' THEN
        turn.job_id := pitcrew.enqueue_turn(run.origin IN ('agent', 'slack') OR turn.cause IN ('continue', 'follow_up', 'retry'));
    END IF;
    IF run.id IS NULL THEN
        run.id := turn.job_id;
        -- Two senders may give their alerts the same fingerprint and start.
        IF run.origin IN ('alertmanager', 'grafana', 'pagerduty') AND EXISTS (SELECT FROM pitcrew.runs WHERE session_key = run.session_key) THEN
            run.session_key := run.session_key || '-' || run.id;
        END IF;
        INSERT INTO pitcrew.runs (id, session_key, origin, source, title, level, work_id, meta, is_alert, last_turn)
        VALUES (run.id, run.session_key, run.origin, opening.source, opening.title, opening.level,
                coalesce(opening.work_id, run.session_key), opening.meta, run.is_alert, run.id)
        ON CONFLICT (session_key) DO NOTHING;
        INSERT INTO pitcrew.slack_threads (id, run_id, channel, thread_ts)
        SELECT id, id, changes->'opening'->>'channel', changes->'opening'->>'thread_ts'
        FROM pitcrew.runs WHERE id = run.id AND changes->'opening' ? 'channel';
    END IF;
    UPDATE pitcrew.runs
    SET version = version + 1, updated_at = now(), last_turn = coalesce(turn.job_id, last_turn),
        topics = ARRAY(SELECT DISTINCT subject->>'topic' FROM jsonb_array_elements(run.subjects) subject),
        (status, answer_turn, answered_at, first_answered_at, asks, attended, subjects, credentials, alerted_at, recovered_at,
         refires, is_truncated, news, ruling, ruled_by, ruled_at, card, card_reason, verified_by, card_until) =
        (run.status, run.answer_turn, run.answered_at, run.first_answered_at, run.asks, run.attended, run.subjects,
         run.credentials, run.alerted_at, run.recovered_at, run.refires, run.is_truncated, run.news, run.ruling, run.ruled_by,
         run.ruled_at, run.card, run.card_reason, run.verified_by, run.card_until)
    WHERE id = run.id AND version = run.version RETURNING * INTO run;
    IF NOT FOUND THEN
        RAISE 'the run has changed since it was read' USING ERRCODE = 'PC002';
    END IF;

    UPDATE pitcrew.run_turns SET message = message || E'\n\n' || (changes->>'added_to_message')
    WHERE job_id = v_last_turn AND changes ? 'added_to_message';
    PERFORM pitcrew.store_turn_end(v_last_turn, changes->'ended_turn') WHERE changes ? 'ended_turn';
    IF changes ? 'new_turn' THEN
        INSERT INTO pitcrew.run_turns (job_id, run_id, cause, message, sender, message_id, thread_root, timeout_seconds, refusal)
        SELECT turn.job_id, run.id, turn.cause, coalesce(turn.message, last.message), turn.sender, turn.message_id,
               coalesce(turn.thread_root, last.thread_root),
               CASE turn.cause WHEN 'retry' THEN last.timeout_seconds ELSE turn.timeout_seconds END, turn.refusal
        FROM (VALUES (v_last_turn)) earlier (job_id) LEFT JOIN pitcrew.run_turns last USING (job_id);
    END IF;

    UPDATE pitcrew.episodes SET ended_at = now()
    WHERE run_id = run.id AND ended_at IS NULL AND changes->'ended_subjects' ? subject;
    PERFORM pitcrew.save_episodes(changes->'episodes', run.id);
    PERFORM pitcrew.save_remediation(run.id, remediation) FROM jsonb_array_elements(p->'remediations') remediation;
    PERFORM pitcrew.save_command(changes->'command', p_job) WHERE changes ? 'command';
    PERFORM pitcrew.tell_of_remediation(run.id, key, status, text, is_alarm)
    FROM jsonb_to_recordset(changes->'notices') notice (key text, status text, text text, is_alarm boolean);
    PERFORM pitcrew.append_remediation_audit(id, NULL, by, 'refusal', action, refusal, reason)
    FROM jsonb_to_record(changes->'refused_decision') refused (id bigint, by text, action text, refusal text, reason text)
    WHERE changes ? 'refused_decision';
    PERFORM pitcrew.send_notes(run.id) WHERE run.recovered_at IS NOT NULL;
    RETURN run;
END $$;

-- Stores episodes as those of a run. With no run, it stores only those that are unknown.
CREATE OR REPLACE FUNCTION pitcrew.save_episodes(p_episodes jsonb, p_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pitcrew.episodes (source, credential, fingerprint, starts_at, subject, run_id, ended_at)
    SELECT DISTINCT ON (source, fingerprint, starts_at)
           source, credential, fingerprint, coalesce(starts_at, '-infinity'), subject, p_run, ended_at
    FROM jsonb_populate_recordset(NULL::pitcrew.episodes, p_episodes) ORDER BY source, fingerprint, starts_at
    ON CONFLICT (source, fingerprint, starts_at) DO UPDATE
    SET (credential, subject, run_id, ended_at) = (excluded.credential, excluded.subject, excluded.run_id, excluded.ended_at)
    WHERE p_run IS NOT NULL;
END $$;
