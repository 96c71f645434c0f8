-- Has a report on a run sent, once for each key.
-- Whoever asked at /hooks/agent fetches the answer, and is sent nothing.
CREATE OR REPLACE FUNCTION pitcrew.send_report(
    p_run bigint, p_key text, p_turn bigint, p_status text, p_text text, p_thread_root text, p_quiet boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_thread text := (SELECT 'thread:' || id FROM pitcrew.slack_threads WHERE id = p_run);
BEGIN
    PERFORM FROM pitcrew.runs WHERE id = p_run AND origin <> 'agent' FOR NO KEY UPDATE;
    IF FOUND AND NOT EXISTS (SELECT FROM pitcrew.reports WHERE key = p_key) THEN
        -- Two at once, so that a receiver that hangs cannot fill the fleet. A thread has one writer at a time.
        INSERT INTO pitcrew.reports (job_id, key, run_id, turn_id, status, text, thread_root, is_quiet)
        VALUES (pitcrew.enqueue('report', '{}', 1::smallint, NULL, 20::smallint, coalesce(v_thread, 'reports'),
                                CASE WHEN v_thread IS NULL THEN 2 ELSE 1 END, NULL),
                p_key, p_run, p_turn, p_status, p_text, p_thread_root, p_quiet);
        PERFORM pitcrew.send_notes(p_run);
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
END $$;
