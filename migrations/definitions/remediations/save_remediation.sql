-- Writes a RemediationRecord of a run that the caller has locked, and adds the jobs that its state calls for.
CREATE OR REPLACE FUNCTION pitcrew.save_remediation(p_run bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := jsonb_populate_record(NULL::pitcrew.remediations, p);
    was pitcrew.remediations;
BEGIN
    IF it.id IS NULL THEN
        INSERT INTO pitcrew.remediations (run_id, turn_id, steps, cooldown_keys, subjects, expires_at)
        VALUES (p_run, it.turn_id, it.steps, it.cooldown_keys, it.subjects, it.expires_at) RETURNING * INTO was;
    ELSE
        SELECT * INTO was FROM pitcrew.remediations WHERE id = it.id;
    END IF;
    IF it.state = 'running' AND was.state = 'proposed' THEN
        -- Approvals take turns, so that two on one target cannot both find it cool.
        PERFORM pg_advisory_xact_lock(1885959267, 4);
        IF (SELECT id FROM pitcrew.cooling(was.cooldown_keys)) IS NOT NULL AND p->'held_back_by' = 'null' THEN
            RAISE 'another remediation of its target has been approved' USING ERRCODE = 'PC002';
        END IF;
        was.job_id := pitcrew.enqueue('remediation', jsonb_build_object('remediation', it.id), 1::smallint, NULL, 10::smallint, NULL, NULL, NULL);
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    IF it.outcome = 'verifying' AND was.watch_job IS NULL THEN
        was.watch_job := pitcrew.enqueue('watch', jsonb_build_object('run', p_run), 2::smallint, it.watch_until, 10::smallint, NULL, NULL, NULL);
    ELSIF it.outcome <> was.outcome THEN
        PERFORM pitcrew.wake(ARRAY[was.watch_job]);
    END IF;
    UPDATE pitcrew.remediations
    SET cooldown = make_interval(secs => (p->>'cooldown_seconds')::float8), watch = make_interval(secs => (p->>'watch_seconds')::float8),
        (job_id, watch_job, state, reason, denial, decided_by, decided_at, note, cooldown_override, finished_at, quiet_since,
         watch_until, outcome, outcome_reason, card, card_reason, verified_by, card_until) =
        (was.job_id, was.watch_job, it.state, it.reason, it.denial, it.decided_by, it.decided_at, it.note, it.cooldown_override,
         it.finished_at, it.quiet_since, it.watch_until, it.outcome, it.outcome_reason, it.card, it.card_reason, it.verified_by,
         it.card_until)
    WHERE id = was.id;
END $$;

-- Writes a CommandChange. The row of a start is there before the command runs, and that is why none starts twice.
CREATE OR REPLACE FUNCTION pitcrew.save_command(p jsonb, p_job bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediation_commands := jsonb_populate_record(NULL::pitcrew.remediation_commands, p || coalesce(p->'ran', '{}'));
    v_id bigint := p->>'remediation';
BEGIN
    IF it.exit IS NULL THEN
        INSERT INTO pitcrew.remediation_commands (remediation_id, number, lease, worker, due_at)
        VALUES (v_id, it.number, it.lease, (SELECT worker FROM pitcrew.running_jobs WHERE id = p_job), it.due_at);
    ELSE
        UPDATE pitcrew.remediation_commands SET finished_at = now(), exit = it.exit, ms = it.ms, output = it.output
        WHERE (remediation_id, number) = (v_id, it.number);
        PERFORM pitcrew.wake(ARRAY[job_id]) FROM pitcrew.remediations WHERE id = v_id;
    END IF;
END $$;
