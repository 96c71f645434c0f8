-- Stores the code fix that a report proposes, in place of one that waits. The caller has locked the run.
CREATE OR REPLACE FUNCTION pitcrew.propose_code_fix(p_run bigint, p_turn bigint, p_repo text, p_change text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pitcrew.code_fixes WHERE (run_id, repo, change) = (p_run, p_repo, p_change) AND state <> 'superseded') THEN
        UPDATE pitcrew.code_fixes SET state = 'superseded' WHERE (run_id, repo, state) = (p_run, p_repo, 'proposed');
        INSERT INTO pitcrew.code_fixes (run_id, turn_id, repo, change) VALUES (p_run, p_turn, p_repo, p_change);
        UPDATE pitcrew.runs SET has_code_fix = true WHERE id = p_run;
    END IF;
END $$;

-- Approves or rejects a code fix. It returns null, or why the decision does not count.
CREATE OR REPLACE FUNCTION pitcrew.decide_code_fix(p_id bigint, p_approve boolean, p_by text, p_credential text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    run pitcrew.runs;
    fix pitcrew.code_fixes;
    v_refusal text;
BEGIN
    SELECT * INTO run FROM pitcrew.runs WHERE id = (SELECT run_id FROM pitcrew.code_fixes WHERE id = p_id) FOR NO KEY UPDATE;
    SELECT * INTO fix FROM pitcrew.code_fixes WHERE id = p_id;
    v_refusal := CASE WHEN fix.id IS NULL THEN 'unknown' WHEN fix.state <> 'proposed' THEN 'decided'
                      WHEN p_approve AND p_credential = ANY (run.credentials) THEN 'own_alert' END;
    IF v_refusal IS NULL THEN
        UPDATE pitcrew.code_fixes
        SET state = CASE WHEN p_approve THEN 'approved' ELSE 'rejected' END, decided_by = p_by, decided_at = now(),
            job_id = CASE WHEN p_approve THEN pitcrew.enqueue('code_fix', jsonb_build_object(
                'id', id, 'repo', repo, 'run', run_id, 'title', run.title, 'change', change, 'thread_url', pitcrew.thread_url(run_id),
                'report', (SELECT left(text, 20000) FROM pitcrew.run_turns WHERE job_id = fix.turn_id)
            ), 1::smallint, NULL, 10::smallint, NULL, NULL, NULL) END
        WHERE id = p_id;
        UPDATE pitcrew.runs SET attended = true, updated_at = now(), version = version + 1 WHERE id = run.id;
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    PERFORM pitcrew.append_audit(
        NULL, run.session_key, p_by, CASE WHEN v_refusal IS NULL THEN 'operation' ELSE 'refusal' END,
        CASE WHEN p_approve THEN 'approve code fix' ELSE 'reject code fix' END, coalesce(v_refusal, 'ok'),
        format('Code fix %s, in %s: %s', p_id, fix.repo, fix.change))
    WHERE fix.id IS NOT NULL;
    RETURN v_refusal;
END $$;
