-- Runs: a conversation about an alert or a question. Each of its turns is a job.
-- Whatever changes a run locks its row first.

CREATE TABLE pitcrew.runs (
    -- The job of its first turn.
    id           bigint PRIMARY KEY,
    session_key  text COLLATE "C" NOT NULL UNIQUE,
    -- The way in: agent, event, alertmanager or grafana.
    origin       text NOT NULL,
    source       text NOT NULL,
    title        text NOT NULL,
    level        text,
    -- Equal for runs on the same alert. Null for a question.
    subject      text COLLATE "C",
    work_id      text COLLATE "C" NOT NULL,
    -- What the caller wants back with each report.
    meta         jsonb NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    updated_at   timestamptz NOT NULL DEFAULT now(),
    last_turn    bigint NOT NULL,
    -- That turn's.
    status       text NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'completed', 'failed')),
    -- The newest turn that completed, which a later failure leaves alone.
    answer_turn  bigint,
    answered_at  timestamptz,
    first_answered_at timestamptz,
    -- That answer has a question for a person, or is unverified.
    asks         boolean NOT NULL DEFAULT false,
    -- A person has followed it up, retried it or decided on its procedure.
    attended     boolean NOT NULL DEFAULT false,
    -- Null while its alert fires.
    recovered_at timestamptz,
    refires      integer NOT NULL DEFAULT 0,
    ruling       text CHECK (ruling IN ('useful', 'useless')),
    ruled_by     text,
    ruled_at     timestamptz
);

CREATE INDEX runs_subject ON pitcrew.runs (subject, id) WHERE subject IS NOT NULL;
CREATE INDEX runs_work ON pitcrew.runs (work_id);
CREATE INDEX runs_correlation ON pitcrew.runs ((meta->>'correlation_id'));
CREATE INDEX runs_event ON pitcrew.runs ((meta->>'event_id'));

CREATE TABLE pitcrew.run_turns (
    job_id          bigint PRIMARY KEY,
    run_id          bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    -- opening, continue, follow_up, refire or retry.
    cause           text NOT NULL,
    message         text NOT NULL,
    sender          text,
    message_id      text COLLATE "C",
    thread_root     text,
    timeout_seconds integer,
    -- Why it is to fail without asking the model.
    refusal         text,
    created_at      timestamptz NOT NULL DEFAULT now(),
    finished_at     timestamptz,
    ended_with_its_job boolean NOT NULL DEFAULT false,
    text            text,
    error           text,
    summary         text,
    model           text,
    verdict         text,
    -- The commands that it cites and that ran.
    evidence        text[],
    verified        boolean,
    notes           text[],
    UNIQUE (run_id, message_id)
);

-- One firing of one alert. An event's fingerprint is its id, and it has no start.
CREATE TABLE pitcrew.episodes (
    source      text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    starts_at   timestamptz NOT NULL,
    subject     text COLLATE "C" NOT NULL,
    -- Null for one that was first heard of as ended.
    run_id      bigint REFERENCES pitcrew.runs ON DELETE CASCADE,
    received_at timestamptz NOT NULL DEFAULT now(),
    ended_at    timestamptz,
    PRIMARY KEY (source, fingerprint, starts_at)
);

CREATE INDEX episodes_run ON pitcrew.episodes (run_id);
CREATE INDEX episodes_firing ON pitcrew.episodes (subject) WHERE ended_at IS NULL;

CREATE TABLE pitcrew.gaps (
    run_id  bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    kind    text NOT NULL,
    name    text NOT NULL,
    answers text NOT NULL,
    PRIMARY KEY (run_id, kind, name)
);

-- What is sent out about a run: a turn's report, the refusal of a request, or a remediation's outcome.
CREATE TABLE pitcrew.reports (
    job_id       bigint PRIMARY KEY,
    -- Its id for the receiver, and what "once" means.
    key          text COLLATE "C" NOT NULL UNIQUE,
    run_id       bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    turn_id      bigint,
    status       text NOT NULL,
    -- Null for a turn's, which is in that turn.
    text         text,
    thread_root  text,
    -- Not for Slack, which has just heard the same.
    is_quiet     boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL DEFAULT now(),
    delivered_at timestamptz,
    -- Where it went. Empty if no address is set.
    channels     text[],
    error        text
);

CREATE INDEX reports_run ON pitcrew.reports (run_id);
CREATE INDEX reports_undelivered ON pitcrew.reports (job_id) WHERE delivered_at IS NULL;

-- The action door's answers, to be given again.
CREATE TABLE pitcrew.actions (
    key         text COLLATE "C" PRIMARY KEY,
    answer      jsonb NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);

ALTER TABLE pitcrew.deliveries ADD run_id bigint;
CREATE INDEX model_turns_of_runs ON pitcrew.model_turns (finished_at) WHERE provider = 'run';

-- Whoever asked at /hooks/agent fetches the answer, and is sent nothing.
CREATE FUNCTION pitcrew.send_report(
    p_run bigint, p_key text, p_turn bigint, p_status text, p_text text, p_thread_root text, p_quiet boolean DEFAULT false
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM pitcrew.runs WHERE id = p_run AND origin <> 'agent' FOR NO KEY UPDATE;
    IF FOUND AND NOT EXISTS (SELECT FROM pitcrew.reports WHERE key = p_key) THEN
        -- Two at once, so that a receiver that hangs cannot fill the fleet.
        INSERT INTO pitcrew.reports (job_id, key, run_id, turn_id, status, text, thread_root, is_quiet)
        VALUES (pitcrew.enqueue('report', '{}', 1::smallint, NULL, 20::smallint, 'reports', 2, NULL),
                p_key, p_run, p_turn, p_status, p_text, p_thread_root, p_quiet);
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
END $$;

-- A turn that a person waits for goes ahead of a storm of alerts.
CREATE FUNCTION pitcrew.enqueue_turn(p_for_person boolean) RETURNS bigint LANGUAGE sql AS $$
    SELECT pitcrew.enqueue('run', '{}', (CASE WHEN p_for_person THEN 1 ELSE 2 END)::smallint, NULL, 8::smallint, NULL, NULL, NULL)
    FROM pg_notify('pitcrew_jobs', '')
$$;

-- Starts the run that p describes, unless its key has one. Returns the run, and whether it is new.
CREATE FUNCTION pitcrew.open_run(p jsonb, OUT run pitcrew.runs, OUT is_new boolean) LANGUAGE plpgsql AS $$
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

-- Adds a turn to a run, or says why not. The verdicts, in the order in which they are tried: unknown,
-- already_done, capped, over_budget, busy, not_failed, not_resumable, accepted.
CREATE FUNCTION pitcrew.add_turn(p_key text, p jsonb, OUT verdict text, OUT run_id bigint, OUT turn_id bigint)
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

-- Ends a turn with p's answer, or with its error, and sends the report. The first ending stands.
CREATE FUNCTION pitcrew.end_turn(p_job bigint, p jsonb) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION pitcrew.first_in(p_scope text, p_period interval) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pitcrew.holds AS h VALUES (p_scope, now() + p_period)
    ON CONFLICT (scope) DO UPDATE SET until = excluded.until WHERE h.until < now();
    RETURN FOUND;
END $$;

-- A turn whose job dies or is cancelled has no worker left to end it.
CREATE FUNCTION pitcrew.mourn_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.end_turn(NEW.id, jsonb_build_object(
        'by_job', true, 'error', CASE NEW.state WHEN 'cancelled' THEN 'stopped by operator' ELSE coalesce(NEW.last_error, 'its job is dead') END));
    RETURN NULL;
END $$;

CREATE TRIGGER mourn_turn AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'run') EXECUTE FUNCTION pitcrew.mourn_turn();

-- Takes what one delivery says of one subject: p is a run as open_run takes it, with the episodes.
-- The verdicts: accepted, refused (over budget), duplicate, coalesced, refired, refired_over_budget, recovered,
-- recovering (others of its run still fire), not_investigated, filtered.
CREATE FUNCTION pitcrew.receive_alert(p jsonb, OUT verdict text, OUT session_key text, OUT run_id bigint, OUT turn_id bigint)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    v_subject text := p->>'subject';
    v_source text := format('%s:%s', p->>'origin', p->>'source');
    v_is_event boolean := p->>'origin' = 'event';
    run pitcrew.runs;
    episode record;
    known pitcrew.episodes;
    step record;
    v_is_anonymous boolean := v_is_event AND p->>'event_id' IS NULL;
    -- The episodes that are new, as columns.
    v_new text[] := '{}';
    v_starts timestamptz[] := '{}';
    v_ended bigint[] := '{}';
    v_refire boolean := v_is_event;
    v_run bigint;
BEGIN
    -- Deliveries on one subject take turns, on whichever replicas they arrive.
    PERFORM pg_advisory_xact_lock(1885959270, hashtext(v_subject));
    verdict := 'not_investigated';
    IF (p->>'ends_all')::boolean THEN
        -- A recovery that is delivered again must not end a later firing.
        INSERT INTO pitcrew.episodes (source, fingerprint, starts_at, subject, ended_at)
        SELECT 'recovery', md5(v_subject || (p->>'event_id')), '-infinity', v_subject, now() WHERE NOT v_is_anonymous
        ON CONFLICT DO NOTHING;
        IF NOT FOUND AND NOT v_is_anonymous AND NOT EXISTS (
            SELECT FROM pitcrew.episodes WHERE (source, fingerprint) = (v_source, p->>'event_id') AND ended_at IS NULL) THEN
            SELECT 'duplicate', r.session_key, r.id, r.last_turn INTO verdict, session_key, run_id, turn_id
            FROM pitcrew.runs r WHERE subject = v_subject ORDER BY id DESC LIMIT 1;
            verdict := coalesce(verdict, 'not_investigated');
            RETURN;
        END IF;
        WITH ended AS (
            UPDATE pitcrew.episodes SET ended_at = now() WHERE subject = v_subject AND ended_at IS NULL RETURNING run_id)
        SELECT ARRAY(SELECT run_id FROM ended UNION SELECT max(id) FROM pitcrew.runs WHERE subject = v_subject) INTO v_ended;
    END IF;

    FOR episode IN
        SELECT fingerprint, coalesce(starts_at, '-infinity') AS starts_at, is_firing, is_wanted
        FROM jsonb_to_recordset(p->'episodes') AS (fingerprint text, starts_at timestamptz, is_firing boolean, is_wanted boolean)
        ORDER BY 1, 2
    LOOP
        -- This episode, or failing that the alert's latest.
        SELECT * INTO known FROM pitcrew.episodes WHERE (source, fingerprint) = (v_source, episode.fingerprint)
        ORDER BY starts_at = episode.starts_at DESC, starts_at DESC LIMIT 1;
        IF NOT episode.is_firing THEN
            -- Kept even if it is news, since a replica of the sender may yet say that it fires.
            WITH ended AS (
                UPDATE pitcrew.episodes SET ended_at = coalesce(ended_at, now())
                WHERE (source, fingerprint) = (v_source, episode.fingerprint) AND starts_at <= episode.starts_at
                  AND (ended_at IS NULL OR starts_at = episode.starts_at)
                RETURNING run_id)
            SELECT ARRAY(SELECT unnest(v_ended) UNION SELECT run_id FROM ended) INTO v_ended;
            INSERT INTO pitcrew.episodes (source, fingerprint, starts_at, subject, ended_at)
            VALUES (v_source, episode.fingerprint, episode.starts_at, v_subject, now()) ON CONFLICT DO NOTHING;
        -- An event with no id can be told from its earlier firing only by the recovery between them.
        ELSIF known.starts_at >= episode.starts_at AND NOT (v_is_anonymous AND known.ended_at IS NOT NULL) THEN
            verdict := 'duplicate';
            v_run := coalesce(known.run_id, v_run);
            -- It buys no turn, but an event that is not the very same delivery shows that the alert fires.
            IF v_is_anonymous OR (v_is_event AND NOT EXISTS (
                SELECT FROM pitcrew.deliveries WHERE (delivery_id, provider) = (p->>'delivery_id', 'event'))) THEN
                PERFORM pitcrew.note_refire(v_subject);
            END IF;
        ELSIF episode.is_wanted THEN
            v_new := array_append(v_new, episode.fingerprint);
            v_starts := array_append(v_starts, episode.starts_at);
            v_refire := v_refire OR known.run_id IS NOT NULL;
        ELSIF verdict = 'not_investigated' THEN
            verdict := 'filtered';
        END IF;
    END LOOP;

    IF v_new <> '{}' THEN
        SELECT * INTO run FROM pitcrew.runs
        WHERE subject = v_subject AND (session_key = p->>'key' OR status = 'running'
            OR answered_at > now() - make_interval(secs => (p->>'coalesce_seconds')::integer))
        ORDER BY id DESC LIMIT 1 FOR NO KEY UPDATE;
        IF v_refire OR run.recovered_at IS NOT NULL THEN
            v_refire := true;
            PERFORM pitcrew.note_refire(v_subject);
        END IF;
        IF run.id IS NULL THEN
            SELECT (opened.run).id, is_new INTO step FROM pitcrew.open_run(p) opened;
            v_run := step.id;
            verdict := CASE WHEN NOT step.is_new THEN 'duplicate' WHEN p->>'over_budget' IS NULL THEN 'accepted' ELSE 'refused' END;
            PERFORM pitcrew.supersede(id, format('its alert fired anew, and run %s looks into it', v_run))
            FROM pitcrew.runs WHERE subject = v_subject AND id <> v_run AND step.is_new
              AND id IN (SELECT run_id FROM pitcrew.remediations WHERE state = 'proposed');
        ELSE
            v_run := run.id;
            verdict := 'coalesced';
            UPDATE pitcrew.runs SET recovered_at = NULL, refires = refires + v_refire::integer, updated_at = now() WHERE id = run.id;
            IF v_refire THEN
                SELECT * INTO step FROM pitcrew.add_turn(run.session_key, jsonb_build_object(
                    'cause', 'refire', 'message', p->>'refire_message', 'cap', p->'cap',
                    'over_budget', CASE WHEN run.status <> 'running' THEN p->>'over_budget' END));
                verdict := CASE step.verdict WHEN 'accepted' THEN 'refired' WHEN 'over_budget' THEN 'refired_over_budget' ELSE verdict END;
            END IF;
        END IF;
        -- An alert that starts again has ended before, whether or not that was said.
        WITH ended AS (
            UPDATE pitcrew.episodes e SET ended_at = now() FROM unnest(v_new, v_starts) AS new (fingerprint, starts_at)
            WHERE (e.source, e.fingerprint) = (v_source, new.fingerprint) AND e.starts_at < new.starts_at AND ended_at IS NULL
            RETURNING run_id)
        SELECT ARRAY(SELECT unnest(v_ended) UNION SELECT run_id FROM ended) INTO v_ended;
        INSERT INTO pitcrew.episodes (source, fingerprint, starts_at, subject, run_id)
        SELECT DISTINCT v_source, fingerprint, starts_at, v_subject, v_run
        FROM unnest(v_new, v_starts) AS new (fingerprint, starts_at)
        ON CONFLICT (source, fingerprint, starts_at) DO UPDATE SET run_id = excluded.run_id, ended_at = NULL;
    END IF;

    FOR run IN SELECT * FROM pitcrew.runs WHERE id = ANY (v_ended) ORDER BY id FOR NO KEY UPDATE LOOP
        IF EXISTS (SELECT FROM pitcrew.episodes e WHERE e.run_id = run.id AND ended_at IS NULL) THEN
            IF v_new = '{}' THEN
                SELECT 'recovering', run.id INTO verdict, v_run;
            END IF;
            CONTINUE;
        ELSIF v_new = '{}' THEN
            SELECT 'recovered', run.id INTO verdict, v_run;
        END IF;
        IF run.recovered_at IS NULL THEN
            UPDATE pitcrew.runs SET recovered_at = now(), updated_at = now() WHERE id = run.id;
            PERFORM pitcrew.note_recovery(run.id);
        END IF;
    END LOOP;
    SELECT r.session_key, r.id, r.last_turn INTO session_key, run_id, turn_id FROM pitcrew.runs r WHERE r.id = v_run;
END $$;
