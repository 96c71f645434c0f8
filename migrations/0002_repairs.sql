-- Webhook deliveries, the repairs that they start, and what the model cost.

-- Domains and not enum types, because these will gain values: an enum's new value cannot be used in the
-- transaction that adds it, and all pending migrations share one.
CREATE DOMAIN pitcrew.repair_outcome AS text
    CONSTRAINT known CHECK (VALUE IN ('published', 'commented', 'flaky', 'unfixed', 'skipped'));
CREATE DOMAIN pitcrew.delivery_state AS text CONSTRAINT known CHECK (VALUE IN ('accepted', 'joined', 'ignored'));

-- One attempt at one commit. Its id is its job's id, and until it has an outcome its state is that
-- job's, so a repair whose job is dead or cancelled can never look alive.
CREATE TABLE pitcrew.repairs (
    id               bigint PRIMARY KEY,
    provider         text NOT NULL,
    repo             text COLLATE "C" NOT NULL,
    branch           text COLLATE "C" NOT NULL,
    sha              text COLLATE "C" NOT NULL,
    created_at       timestamptz NOT NULL DEFAULT now(),
    finished_at      timestamptz,
    outcome          pitcrew.repair_outcome,
    reason           text,
    proven           boolean,
    pull_request_url text,
    fix_branch       text COLLATE "C",
    fix_sha          text,
    CHECK ((outcome IS NULL) = (reason IS NULL))
);

CREATE INDEX repairs_commit ON pitcrew.repairs (sha, repo);
CREATE INDEX repairs_fix_branch ON pitcrew.repairs (fix_branch) WHERE fix_branch IS NOT NULL;

-- The failures that a repair answers for. On GitHub a pipeline is a check suite, the one id that both
-- of its events carry.
CREATE TABLE pitcrew.repair_pipelines (
    repair_id bigint NOT NULL,
    pipeline  bigint NOT NULL,
    attempt   integer NOT NULL,
    PRIMARY KEY (repair_id, pipeline, attempt)
);

CREATE TABLE pitcrew.deliveries (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    received_at    timestamptz NOT NULL DEFAULT now(),
    repair_id      bigint,
    times_received integer NOT NULL DEFAULT 1,
    state          pitcrew.delivery_state NOT NULL,
    provider       text COLLATE "C" NOT NULL,
    delivery_id    text COLLATE "C" NOT NULL,
    event          text NOT NULL,
    repo           text,
    reason         text NOT NULL,
    -- Redacted.
    body           bytea NOT NULL,
    UNIQUE (delivery_id, provider)
);

CREATE INDEX deliveries_repair ON pitcrew.deliveries (repair_id) WHERE repair_id IS NOT NULL;

DO $$
BEGIN
    -- Nearly twice as many inserts a second as the default compression.
    ALTER TABLE pitcrew.deliveries ALTER body SET COMPRESSION lz4;
    ALTER TABLE pitcrew.job_steps ALTER result SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;

-- Null tokens or cost mean that the provider or the price list did not say. They never mean zero.
CREATE TABLE pitcrew.model_turns (
    job_id             bigint NOT NULL,
    turn               integer NOT NULL,
    finished_at        timestamptz NOT NULL DEFAULT now(),
    provider           text,
    repo               text COLLATE "C",
    model              text NOT NULL,
    input_tokens       bigint,
    output_tokens      bigint,
    cache_read_tokens  bigint,
    cache_write_tokens bigint,
    cost_usd           double precision,
    PRIMARY KEY (job_id, turn)
);

-- Stores a delivery that reports a failed pipeline, and starts a repair unless one answers for it.
CREATE FUNCTION pitcrew.receive_failure(
    p_provider text, p_delivery_id text, p_event text, p_body bytea,
    p_repo text, p_branch text, p_sha text, p_pipeline bigint, p_attempt integer,
    p_kind text, p_payload jsonb, p_priority smallint, p_max_failures smallint, p_key text, p_key_limit integer,
    OUT o_verdict text, OUT o_repair_id bigint, OUT o_reason text
) LANGUAGE plpgsql AS $$
DECLARE
    earlier record;
    latest record;
    v_again boolean;
BEGIN
    -- Deliveries about one commit take turns, on whichever replicas they arrive.
    PERFORM pg_advisory_xact_lock(1885959269, hashtext(p_repo || p_sha));

    UPDATE pitcrew.deliveries SET times_received = times_received + 1
    WHERE delivery_id = p_delivery_id AND provider = p_provider
    RETURNING id, repair_id INTO earlier;
    v_again := FOUND;
    -- Redelivering a skipped failure is how a person asks again, after adding a policy for one.
    IF v_again AND NOT EXISTS (SELECT FROM pitcrew.repairs WHERE id = earlier.repair_id AND outcome = 'skipped') THEN
        SELECT 'duplicate', earlier.repair_id, 'duplicate_delivery' INTO o_verdict, o_repair_id, o_reason;
        RETURN;
    END IF;

    SELECT id, outcome INTO latest FROM pitcrew.repairs
    WHERE sha = p_sha AND repo = p_repo AND branch = p_branch AND provider = p_provider
    ORDER BY id DESC LIMIT 1;

    IF latest.id IS NULL THEN
        NULL;
    ELSIF latest.outcome IS NULL AND NOT EXISTS (SELECT FROM pitcrew.finished_jobs WHERE id = latest.id) THEN
        o_reason := 'repair_already_in_progress';
        -- It may be waiting for this very rerun.
        UPDATE pitcrew.waiting_jobs SET run_at = now(), place = nextval('pitcrew.job_ids')
        WHERE id = latest.id AND place IS NULL AND p_attempt > 1;
    ELSIF latest.outcome = 'published' THEN
        o_reason := 'pull_request_already_opened';
    ELSIF NOT (v_again AND latest.outcome IS NOT DISTINCT FROM 'skipped') AND EXISTS (
        SELECT FROM pitcrew.repairs r JOIN pitcrew.repair_pipelines p ON p.repair_id = r.id
        WHERE r.sha = p_sha AND r.repo = p_repo AND r.branch = p_branch AND r.provider = p_provider
          AND p.pipeline = p_pipeline AND p.attempt >= p_attempt
    ) THEN
        o_reason := 'failure_already_handled';
    END IF;

    IF o_reason IS NULL THEN
        SELECT 'accepted', 'repair_started' INTO o_verdict, o_reason;
        o_repair_id := pitcrew.enqueue(p_kind, p_payload, p_priority, NULL, p_max_failures, p_key, p_key_limit, NULL);
        INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha)
        VALUES (o_repair_id, p_provider, p_repo, p_branch, p_sha);
    ELSE
        SELECT 'joined', latest.id INTO o_verdict, o_repair_id;
    END IF;
    INSERT INTO pitcrew.repair_pipelines VALUES (o_repair_id, p_pipeline, p_attempt) ON CONFLICT DO NOTHING;

    IF v_again THEN
        UPDATE pitcrew.deliveries
        SET state = o_verdict, reason = o_reason, repair_id = o_repair_id
        WHERE id = earlier.id;
    ELSE
        INSERT INTO pitcrew.deliveries (repair_id, state, provider, delivery_id, event, repo, reason, body)
        VALUES (o_repair_id, o_verdict, p_provider, p_delivery_id, p_event, p_repo,
                o_reason, p_body);
    END IF;
END $$;

-- Takes a batch of them, as columns, in one statement and so one transaction: each delivery commits
-- with its repair and its job. `item` counts from 1.
CREATE FUNCTION pitcrew.receive_failures(
    p_providers text[], p_delivery_ids text[], p_events text[], p_bodies bytea[],
    p_repos text[], p_branches text[], p_shas text[], p_pipelines bigint[], p_attempts integer[],
    p_kinds text[], p_payloads text[], p_priorities smallint[], p_max_failures smallint[], p_keys text[],
    p_key_limits integer[]
) RETURNS TABLE (item integer, verdict text, repair_id bigint, reason text) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    received record;
BEGIN
    -- In the order of their locks, so that two batches cannot deadlock.
    FOR item IN SELECT n FROM generate_subscripts(p_shas, 1) n ORDER BY hashtext(p_repos[n] || p_shas[n]), n LOOP
        received := pitcrew.receive_failure(
            p_providers[item], p_delivery_ids[item], p_events[item], p_bodies[item],
            p_repos[item], p_branches[item], p_shas[item], p_pipelines[item], p_attempts[item],
            p_kinds[item], p_payloads[item]::jsonb, p_priorities[item], p_max_failures[item], p_keys[item],
            p_key_limits[item]);
        verdict := received.o_verdict;
        repair_id := received.o_repair_id;
        reason := received.o_reason;
        RETURN NEXT;
    END LOOP;
END $$;
