-- Remediations: a report's procedure, from its proposal to the word on whether it held.
-- Whatever changes one locks its run first.

CREATE TABLE pitcrew.remediations (
    id             bigint PRIMARY KEY DEFAULT nextval('pitcrew.job_ids'),
    run_id         bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    turn_id        bigint NOT NULL UNIQUE,
    -- Never changed, so that an approval is of this very text.
    steps          jsonb NOT NULL,
    -- Its targets and commands.
    cooldown_keys  text[] NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    expires_at     timestamptz NOT NULL DEFAULT now() + interval '24 hours',
    state          text NOT NULL DEFAULT 'proposed'
        CHECK (state IN ('proposed', 'rejected', 'superseded', 'running', 'executed', 'failed', 'outcome_unknown')),
    reason         text,
    decided_by     text,
    decided_at     timestamptz,
    note           text,
    -- From the approval on.
    job_id         bigint UNIQUE,
    cooldown       interval,
    watch          interval,
    finished_at    timestamptz,
    watch_job      bigint,
    outcome        text CHECK (outcome IN ('verifying', 'held', 'did_not_hold')),
    outcome_reason text
);

CREATE INDEX remediations_run ON pitcrew.remediations (run_id, id);
CREATE INDEX remediations_proposed ON pitcrew.remediations (run_id) WHERE state = 'proposed';
CREATE INDEX remediations_keys ON pitcrew.remediations USING gin (cooldown_keys) WHERE job_id IS NOT NULL;

-- A row is written before its command starts, and that is why none starts twice.
CREATE TABLE pitcrew.remediation_commands (
    remediation_id bigint NOT NULL REFERENCES pitcrew.remediations ON DELETE CASCADE,
    number         integer NOT NULL,
    -- The lease and attempt that began it.
    lease          bigint NOT NULL,
    attempt        integer NOT NULL,
    worker         text NOT NULL,
    started_at     timestamptz NOT NULL DEFAULT now(),
    -- After it, no result is to be expected.
    due_at         timestamptz NOT NULL,
    finished_at    timestamptz,
    exit           integer,
    ms             bigint,
    output         text,
    PRIMARY KEY (remediation_id, number)
);

CREATE FUNCTION pitcrew.supersede(p_run bigint, p_reason text) RETURNS void LANGUAGE sql AS $$
    UPDATE pitcrew.remediations SET state = 'superseded', reason = p_reason, finished_at = now()
    WHERE run_id = p_run AND state = 'proposed'
$$;

-- The remediation with one of these targets or commands that holds others back longest.
CREATE FUNCTION pitcrew.cooling(p_keys text[]) RETURNS TABLE (id bigint, until timestamptz) LANGUAGE sql STABLE AS $$
    SELECT id, coalesce(finished_at, now()) + cooldown FROM pitcrew.remediations
    WHERE job_id IS NOT NULL AND cooldown_keys && p_keys AND state <> 'superseded'
      AND coalesce(finished_at, now()) + cooldown > now()
    ORDER BY 2 DESC LIMIT 1
$$;

CREATE FUNCTION pitcrew.lock_remediation(p_id bigint) RETURNS pitcrew.remediations LANGUAGE sql AS $$
    SELECT FROM pitcrew.runs WHERE id = (SELECT run_id FROM pitcrew.remediations WHERE id = p_id) FOR NO KEY UPDATE;
    SELECT * FROM pitcrew.remediations WHERE id = p_id
$$;

-- Approves or rejects a proposal. p_denial is what the allowlists have against it. A refusal is unknown,
-- not_proposed, superseded, expired, not_allowed or cooling, and leaves the proposal as it was.
CREATE FUNCTION pitcrew.decide(
    p_id bigint, p_approve boolean, p_by text, p_note text, p_denial text, p_cooldown interval, p_watch interval,
    OUT refusal text, OUT reason text
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    it pitcrew.remediations;
    hold record;
BEGIN
    -- Approvals take turns, so that two on one target cannot both find it cool.
    PERFORM pg_advisory_xact_lock(1885959267, 4);
    it := pitcrew.lock_remediation(p_id);
    SELECT * INTO hold FROM pitcrew.cooling(it.cooldown_keys);
    IF it.id IS NULL THEN
        SELECT 'unknown', 'there is no such proposal' INTO refusal, reason;
    ELSIF it.state = 'superseded' THEN
        SELECT 'superseded', format('the proposal is superseded: %s. Ask the run for a new one', it.reason) INTO refusal, reason;
    ELSIF it.state <> 'proposed' THEN
        SELECT 'not_proposed', format('the proposal was already %s by %s', CASE it.state WHEN 'rejected' THEN 'rejected' ELSE 'approved' END, it.decided_by)
        INTO refusal, reason;
    ELSIF NOT p_approve THEN
        UPDATE pitcrew.remediations SET state = 'rejected', reason = 'rejected by ' || p_by, finished_at = now(),
            decided_by = p_by, decided_at = now(), note = p_note
        WHERE id = p_id;
    ELSIF it.expires_at < now() THEN
        SELECT 'expired', 'the proposal expired after 24 hours. Ask the run for a new one' INTO refusal, reason;
    ELSIF p_denial IS NOT NULL THEN
        SELECT 'not_allowed', p_denial INTO refusal, reason;
    ELSIF hold.id IS NOT NULL AND p_cooldown > interval '0' THEN
        SELECT 'cooling', format('remediation %s has the same target or command, and its cooldown lasts until at least %s UTC. Approve this one again then',
                                 hold.id, to_char(hold.until AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'))
        INTO refusal, reason;
    ELSE
        UPDATE pitcrew.remediations SET state = 'running', cooldown = p_cooldown, watch = p_watch,
            decided_by = p_by, decided_at = now(), note = p_note,
            job_id = pitcrew.enqueue('remediation', jsonb_build_object('remediation', p_id), 1::smallint, NULL, 10::smallint, NULL, NULL, NULL)
        WHERE id = p_id;
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    UPDATE pitcrew.runs SET attended = true, updated_at = now() WHERE id = it.run_id AND refusal IS NULL;
END $$;

-- Says once whether a fix held. The first word stands.
CREATE FUNCTION pitcrew.settle_watch(p_id bigint, p_outcome text, p_reason text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
BEGIN
    IF it.outcome = 'verifying' THEN
        UPDATE pitcrew.remediations SET outcome = p_outcome, outcome_reason = p_reason WHERE id = p_id;
        UPDATE pitcrew.runs SET updated_at = now() WHERE id = it.run_id;
        PERFORM pitcrew.send_report(it.run_id, 'outcome:' || p_id, NULL, p_outcome,
            format('Remediation %s %s: %s.', p_id, replace(p_outcome, '_', ' '), p_reason), NULL);
        PERFORM pitcrew.wake(ARRAY[it.watch_job]);
    END IF;
END $$;

CREATE FUNCTION pitcrew.note_refire(p_subject text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.settle_watch(m.id, 'did_not_hold', 'its alert fired again')
    FROM pitcrew.runs r JOIN pitcrew.remediations m ON m.run_id = r.id
    WHERE r.subject = p_subject AND m.outcome = 'verifying' AND now() < m.finished_at + m.watch
$$;

-- What a run's recovery means for its procedures. The caller has locked the run.
CREATE FUNCTION pitcrew.note_recovery(p_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.supersede(p_run, 'its alert recovered');
    PERFORM pitcrew.end_remediation(id, 'superseded', 'its alert recovered before a worker began it') FROM pitcrew.remediations m
    WHERE run_id = p_run AND state = 'running' AND NOT EXISTS (SELECT FROM pitcrew.remediation_commands WHERE remediation_id = m.id);
    PERFORM pitcrew.settle_watch(id, 'held', 'its alert recovered') FROM pitcrew.remediations WHERE run_id = p_run;
END $$;

-- Ends a watch whose window is over. Returns the seconds to go, if it is not.
CREATE FUNCTION pitcrew.close_watch(p_id bigint) RETURNS double precision LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
BEGIN
    IF it.outcome = 'verifying' AND now() < it.finished_at + it.watch THEN
        RETURN extract(epoch FROM it.finished_at + it.watch - now());
    -- Alertmanager and Grafana say when an alert ends, so their silence means that it still fires.
    ELSIF (SELECT origin = 'event' OR recovered_at IS NOT NULL FROM pitcrew.runs WHERE id = it.run_id) THEN
        PERFORM pitcrew.settle_watch(p_id, 'held', 'its alert did not fire again within the watch window');
    ELSE
        PERFORM pitcrew.settle_watch(p_id, 'did_not_hold', 'its alert did not recover within the watch window');
    END IF;
    RETURN NULL;
END $$;

-- Ends a running remediation. Only a result that comes late may change an ending, and only an unknown one.
CREATE FUNCTION pitcrew.end_remediation(p_id bigint, p_state text, p_reason text, p_is_late boolean DEFAULT false)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
    run pitcrew.runs;
BEGIN
    IF it.state IS DISTINCT FROM (CASE WHEN p_is_late THEN 'outcome_unknown' ELSE 'running' END) THEN
        RETURN;
    END IF;
    UPDATE pitcrew.remediations SET state = p_state, reason = p_reason, finished_at = now() WHERE id = p_id;
    UPDATE pitcrew.runs SET updated_at = now() WHERE id = it.run_id RETURNING * INTO run;
    IF p_state = 'executed' AND run.subject IS NOT NULL AND it.watch > interval '0' THEN
        UPDATE pitcrew.remediations SET outcome = 'verifying', watch_job = pitcrew.enqueue(
            'watch', jsonb_build_object('remediation', p_id), 2::smallint, now() + it.watch, 10::smallint, NULL, NULL, NULL)
        WHERE id = p_id;
        IF run.recovered_at >= it.decided_at THEN
            PERFORM pitcrew.settle_watch(p_id, 'held', 'its alert recovered');
        END IF;
    ELSE
        PERFORM pitcrew.send_report(it.run_id, format('remediation:%s:%s', p_id, p_state), NULL, p_state,
                                    format('Remediation %s: %s.', p_id, p_reason), NULL);
    END IF;
    IF p_state = 'outcome_unknown' THEN
        PERFORM pitcrew.raise_alarm('remediation:' || p_id, format('Remediation %s needs a person: %s', p_id, p_reason));
    END IF;
END $$;

CREATE FUNCTION pitcrew.lose_command(p_id bigint, p_number integer, p_cause text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.end_remediation(p_id, 'outcome_unknown', format(
        'outcome unknown: %s during step %s, which is not run again. Look at whether `%s` took effect',
        p_cause, p_number, steps->(p_number - 1)->>'command'))
    FROM pitcrew.remediations WHERE id = p_id
$$;

-- Gives one lease the right to start a command. The verdicts: go, finished (with its result), wait (for the result of
-- an earlier lease, so many seconds at most) and over (the remediation is).
CREATE FUNCTION pitcrew.begin_command(
    p_job bigint, p_lease bigint, p_id bigint, p_number integer, p_patience interval,
    OUT verdict text, OUT exit integer, OUT ms bigint, OUT output text, OUT seconds double precision
) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    it pitcrew.remediations;
    job pitcrew.running_jobs;
    begun pitcrew.remediation_commands;
BEGIN
    PERFORM pitcrew.hold_lease(p_job, p_lease);
    it := pitcrew.lock_remediation(p_id);
    SELECT * INTO job FROM pitcrew.running_jobs WHERE id = p_job;
    SELECT * INTO begun FROM pitcrew.remediation_commands WHERE (remediation_id, number) = (p_id, p_number);
    verdict := 'over';
    IF it.state IS DISTINCT FROM 'running' THEN
        RETURN;
    ELSIF begun.finished_at IS NOT NULL THEN
        SELECT 'finished', begun.exit, begun.ms, begun.output INTO verdict, exit, ms, output;
    ELSIF begun.lease = p_lease THEN
        -- The answer to this very statement was lost.
        verdict := 'go';
    -- No death was charged since, so its worker may only have been without the database.
    ELSIF begun.attempt = job.attempt AND now() < begun.due_at THEN
        SELECT 'wait', extract(epoch FROM begun.due_at - now()) INTO verdict, seconds;
    ELSIF begun.lease IS NOT NULL THEN
        PERFORM pitcrew.lose_command(p_id, p_number, format('worker %s was lost', begun.worker));
    ELSIF now() > it.expires_at + interval '1 hour' THEN
        PERFORM pitcrew.end_remediation(p_id, 'failed', format('it expired before a worker began step %s', p_number));
    ELSE
        INSERT INTO pitcrew.remediation_commands (remediation_id, number, lease, attempt, worker, due_at)
        VALUES (p_id, p_number, p_lease, job.attempt, job.worker, now() + p_patience);
        verdict := 'go';
    END IF;
END $$;

-- The one write for a job that needs no live lease: only who began a command knows its result, however late.
CREATE FUNCTION pitcrew.finish_command(p_id bigint, p_number integer, p_lease bigint, p_exit integer, p_ms bigint, p_output text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
    v_is_whole boolean := p_exit = 0 AND p_number = jsonb_array_length(it.steps);
BEGIN
    UPDATE pitcrew.remediation_commands SET finished_at = now(), exit = p_exit, ms = p_ms, output = p_output
    WHERE (remediation_id, number, lease) = (p_id, p_number, p_lease) AND finished_at IS NULL;
    IF FOUND THEN
        PERFORM pitcrew.wake(ARRAY[it.job_id]);
        PERFORM pitcrew.end_remediation(p_id, CASE WHEN v_is_whole THEN 'executed' ELSE 'failed' END,
            format('the result of step %s came late: exit %s. No later step was run', p_number, p_exit), true);
    END IF;
END $$;

CREATE FUNCTION pitcrew.mourn_remediation() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation((NEW.payload->>'remediation')::bigint);
BEGIN
    PERFORM pitcrew.lose_command(it.id, number, format('its job ended (%s)', NEW.last_error))
    FROM pitcrew.remediation_commands WHERE remediation_id = it.id AND finished_at IS NULL;
    PERFORM pitcrew.end_remediation(it.id, 'failed', format('its job ended (%s) before all steps had run', NEW.last_error));
    RETURN NULL;
END $$;

CREATE TRIGGER mourn_remediation AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'remediation') EXECUTE FUNCTION pitcrew.mourn_remediation();
