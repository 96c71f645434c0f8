-- Ends a turn with p's answer, or with its error, and sends the report. The first ending stands.
CREATE OR REPLACE FUNCTION pitcrew.end_turn(p_job bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run pitcrew.runs;
    turn pitcrew.run_turns;
    v_error text := p->>'error';
    v_text text := p->>'text';
    v_notes text[] := ARRAY(SELECT jsonb_array_elements_text(p->'notes'));
    v_status text := CASE WHEN v_error IS NULL THEN 'completed' ELSE 'failed' END;
BEGIN
    SELECT * INTO run FROM pitcrew.runs WHERE id = (SELECT run_id FROM pitcrew.run_turns WHERE job_id = p_job)
    FOR NO KEY UPDATE;
    IF run.recovered_at IS NOT NULL THEN
        v_notes := v_notes || format('The alert has ended meanwhile: it recovered at %s UTC.',
                                     to_char(run.recovered_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'));
    END IF;
    IF v_error IS NOT NULL THEN
        -- In the shape of a report, for callers that parse one.
        v_text := json_build_object(
            'summary', 'The run failed: ' || v_error,
            'root_cause', json_build_object('status', 'unknown', 'description', v_error),
            'evidence', '[]'::json, 'impact', 'unknown', 'timeline', '[]'::json, 'recommendations', '[]'::json,
            'unknowns', json_build_array(v_error), 'assumptions', '[]'::json, 'next_checks', '[]'::json, 'confidence', 0);
    ELSIF cardinality(v_notes) > 0 AND NOT (p->>'is_json')::boolean THEN
        v_text := v_text || E'\n\n> ' || array_to_string(v_notes, E'\n>\n> ');
    END IF;
    UPDATE pitcrew.run_turns
    SET finished_at = now(), text = v_text, error = v_error, notes = v_notes, model = p->>'model',
        ended_with_its_job = p ? 'by_job',
        summary = coalesce('The run failed: ' || v_error, p->>'summary'), verdict = p->>'verdict',
        evidence = ARRAY(SELECT jsonb_array_elements_text(p->'evidence')), verified = (p->>'verified')::boolean
    WHERE job_id = p_job AND finished_at IS NULL RETURNING * INTO turn;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    UPDATE pitcrew.runs SET status = v_status, updated_at = now() WHERE id = run.id;
    IF v_error IS NULL THEN
        UPDATE pitcrew.runs
        SET answer_turn = p_job, answered_at = now(), first_answered_at = coalesce(first_answered_at, now()),
            asks = (p->>'asks')::boolean OR turn.verified IS FALSE
        WHERE id = run.id;
        PERFORM pitcrew.suggest_memory(run.id, line, (p->>'accepts_memory')::boolean)
        FROM jsonb_array_elements_text(p->'memory') line;
        IF jsonb_array_length(p->'procedure') > 0 THEN
            INSERT INTO pitcrew.remediations (run_id, turn_id, steps, cooldown_keys)
            VALUES (run.id, p_job, p->'procedure', ARRAY(SELECT jsonb_array_elements_text(p->'cooldown_keys')));
            IF run.recovered_at >= turn.created_at THEN
                PERFORM pitcrew.supersede(run.id, 'its alert recovered');
            END IF;
        END IF;
    END IF;
    -- In a storm, Slack hears of a spent budget once an hour.
    PERFORM pitcrew.send_report(run.id, 'turn:' || p_job, p_job, v_status, NULL, turn.thread_root,
        CASE WHEN (p->>'over_budget')::boolean AND run.origin <> 'agent'
             THEN NOT pitcrew.first_in('run-budget-told', interval '1 hour') ELSE false END);
END $$;
