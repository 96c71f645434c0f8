-- Stores how a turn ended, and has its report sent. p is a TurnResult. The caller has locked the run.
CREATE OR REPLACE FUNCTION pitcrew.store_turn_end(p_job bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    turn pitcrew.run_turns := jsonb_populate_record(NULL::pitcrew.run_turns, p);
BEGIN
    IF turn.error IS NOT NULL THEN
        turn.summary := 'The run failed: ' || turn.error;
        -- In the shape of a report, for callers that parse one.
        turn.text := json_build_object(
            'summary', turn.summary, 'root_cause', json_build_object('status', 'unknown', 'description', turn.error),
            'evidence', '[]'::json, 'impact', 'unknown', 'timeline', '[]'::json, 'recommendations', '[]'::json,
            'unknowns', json_build_array(turn.error), 'assumptions', '[]'::json, 'next_checks', '[]'::json, 'confidence', 0);
    END IF;
    UPDATE pitcrew.run_turns
    SET finished_at = now(), text = turn.text, error = turn.error, notes = coalesce(turn.notes, '{}'), model = turn.model,
        ended_with_its_job = turn.ended_with_its_job IS TRUE, summary = turn.summary, verdict = turn.verdict,
        evidence = coalesce(turn.evidence, '{}'), verified = turn.verified
    WHERE job_id = p_job RETURNING * INTO turn;

    PERFORM pitcrew.suggest_memory(turn.run_id, line, (p->>'accepts_memory')::boolean)
    FROM jsonb_array_elements_text(p->'memory') line;
    PERFORM pitcrew.propose_code_fix(turn.run_id, p_job, p->'code_fix'->>'repo', p->'code_fix'->>'change') WHERE p ? 'code_fix';
    -- In a storm, Slack hears of a spent budget once an hour, and not at all of alerts that ended unseen.
    PERFORM pitcrew.send_report(
        turn.run_id, 'turn:' || p_job, p_job, CASE WHEN turn.error IS NULL THEN 'completed' ELSE 'failed' END, NULL, turn.thread_root,
        CASE WHEN (p->>'over_budget')::boolean THEN NOT pitcrew.first_in('run-budget-told', interval '1 hour')
             ELSE turn.error IS NULL AND turn.model IS NULL END)
    FROM pitcrew.runs WHERE id = turn.run_id AND origin <> 'agent';
END $$;
