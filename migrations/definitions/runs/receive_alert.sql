-- Takes what one delivery says of one subject: p is a run as open_run takes it, with the episodes.
-- The verdicts: accepted, refused (over budget), duplicate, coalesced, refired, refired_over_budget, recovered,
-- recovering (others of its run still fire), not_investigated, filtered.
CREATE OR REPLACE FUNCTION pitcrew.receive_alert(p jsonb, OUT verdict text, OUT session_key text, OUT run_id bigint, OUT turn_id bigint)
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
