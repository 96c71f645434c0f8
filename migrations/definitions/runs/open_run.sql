-- Starts the run that p describes, unless its key has one. Returns the run, and whether it is new.
CREATE OR REPLACE FUNCTION pitcrew.open_run(p jsonb, OUT run pitcrew.runs, OUT is_new boolean) LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(1885959271, hashtext(p->>'key'));
    SELECT * INTO run FROM pitcrew.runs WHERE session_key = p->>'key';
    is_new := NOT FOUND;
    IF is_new THEN
        v_job := pitcrew.enqueue_turn(p->>'origin' = 'agent');
        INSERT INTO pitcrew.runs (id, session_key, origin, source, title, level, subject, work_id, meta, last_turn)
        VALUES (v_job, p->>'key', p->>'origin', p->>'source', p->>'title', p->>'level', p->>'subject',
                coalesce(p->>'work_id', p->>'key'), p->'meta', v_job)
        RETURNING * INTO run;
        INSERT INTO pitcrew.run_turns (job_id, run_id, cause, message, sender, thread_root, timeout_seconds, refusal)
        VALUES (v_job, v_job, 'opening', p->>'message', p->>'sender', p->'meta'->>'thread_root',
                (p->>'timeout_seconds')::integer, p->>'over_budget');
    END IF;
END $$;
