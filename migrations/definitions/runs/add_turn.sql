-- Adds a turn to a run, or says why not. The verdicts, in the order in which they are tried: unknown,
-- already_done, capped, over_budget, busy, not_failed, not_resumable, accepted.
CREATE OR REPLACE FUNCTION pitcrew.add_turn(p_key text, p jsonb, OUT verdict text, OUT run_id bigint, OUT turn_id bigint)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    run pitcrew.runs;
    v_cause text := p->>'cause';
BEGIN
    SELECT * INTO run FROM pitcrew.runs WHERE session_key = p_key FOR NO KEY UPDATE;
    run_id := run.id;
    turn_id := (SELECT job_id FROM pitcrew.run_turns t WHERE t.run_id = run.id AND message_id = p->>'message_id');
    verdict := CASE
        WHEN run.id IS NULL THEN 'unknown'
        WHEN turn_id IS NOT NULL THEN 'already_done'
        WHEN v_cause IN ('follow_up', 'refire') AND (
            SELECT count(*) FROM pitcrew.run_turns t WHERE t.run_id = run.id AND cause = v_cause
              AND finished_at IS NOT NULL AND error IS NULL) >= (p->>'cap')::integer THEN 'capped'
        WHEN p->>'over_budget' IS NOT NULL THEN 'over_budget'
        WHEN run.status = 'running' THEN 'busy'
        WHEN v_cause = 'retry' THEN CASE run.status WHEN 'failed' THEN 'accepted' ELSE 'not_failed' END
        WHEN run.answer_turn IS NULL AND NOT EXISTS (
            SELECT FROM pitcrew.run_turns t JOIN pitcrew.model_turns USING (job_id) WHERE t.run_id = run.id)
            THEN 'not_resumable'
        ELSE 'accepted' END;
    IF verdict = 'accepted' THEN
        turn_id := pitcrew.enqueue_turn(v_cause <> 'refire');
        INSERT INTO pitcrew.run_turns (job_id, run_id, cause, message, sender, message_id, thread_root, timeout_seconds)
        SELECT turn_id, run.id, v_cause, coalesce(p->>'message', message), p->>'sender', p->>'message_id',
               coalesce(p->>'thread_root', thread_root),
               CASE v_cause WHEN 'retry' THEN timeout_seconds ELSE (p->>'timeout_seconds')::integer END
        FROM pitcrew.run_turns WHERE job_id = run.last_turn;
        UPDATE pitcrew.runs
        SET last_turn = turn_id, status = 'running', updated_at = now(), attended = attended OR v_cause <> 'refire'
        WHERE id = run.id;
        PERFORM pitcrew.supersede(run.id, 'the run took another turn');
    END IF;
END $$;
