-- Webhook deliveries, the repairs that they start, and what the model cost.

-- Domains and not enum types, because these will gain values: an enum's new value cannot be used in the
-- transaction that adds it, and all pending migrations share one.
CREATE DOMAIN pitcrew.repair_outcome AS text
    CONSTRAINT known CHECK (VALUE IN (
        'published', 'pushed', 'observed', 'commented', 'flaky', 'unfixed', 'skipped', 'cancelled',
        -- What may become of the first two.
        'verified', 'merged', 'continued', 'declined', 'closed'));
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
    -- The trial merge that was reported, where sha is the branch's head that went into it.
    merge_sha        text COLLATE "C",
    -- The repair whose pull request it carries on.
    parent_id        bigint,
    -- The job that started it, if no webhook did.
    started_by       bigint,
    -- News of its branches matters: it is at work, or its fix awaits CI or a person.
    live             boolean NOT NULL DEFAULT false,
    mode             text,
    -- The pull request on which people hear of it.
    audience         bigint,
    workflows        text[],
    failed_jobs      text[],
    refused_hosts    text[],
    -- Set when it begins to look for a fix, which is what counts as an attempt.
    fingerprint      text COLLATE "C",
    rung             text,
    summary          text,
    proven           boolean,
    weakens_checks   boolean,
    -- It is proven, weakens no check, and holds nobody else's commits.
    trusted          boolean,
    pull_request     bigint,
    pull_request_url text,
    -- Set before the push, so that no pipeline of that branch is taken for a new failure.
    fix_branch       text COLLATE "C",
    fix_sha          text,
    CHECK ((outcome IS NULL) = (reason IS NULL))
);

CREATE INDEX repairs_commit ON pitcrew.repairs (sha, repo);
CREATE INDEX repairs_fix_branch ON pitcrew.repairs (fix_branch) WHERE fix_branch IS NOT NULL;
-- Partial, so that a new row costs the receiver none of these.
CREATE INDEX repairs_trial_merge ON pitcrew.repairs (merge_sha) WHERE merge_sha IS NOT NULL;
CREATE UNIQUE INDEX repairs_started_by ON pitcrew.repairs (started_by) WHERE started_by IS NOT NULL;
CREATE INDEX repairs_live ON pitcrew.repairs (repo, branch) WHERE live;
CREATE INDEX repairs_attempts ON pitcrew.repairs (repo, branch, created_at) WHERE fingerprint IS NOT NULL;
CREATE INDEX repairs_flaky ON pitcrew.repairs (finished_at) WHERE outcome = 'flaky';

-- Has a worker look at the forge for a repair, and do what is due. p_cause is 'branch' (news of the failing
-- branch), 'fix' (of the fix branch or its pull request), or 'timer' (which goes on until CI has spoken).
CREATE FUNCTION pitcrew.follow_up(p_repair bigint, p_cause text, p_at timestamptz DEFAULT NULL) RETURNS bigint
LANGUAGE sql
RETURN pitcrew.enqueue('follow_up', jsonb_build_object('repair', p_repair, 'cause', p_cause), 1::smallint, p_at,
                       10::smallint, 'repair:' || p_repair, 1, CASE p_cause WHEN 'timer' THEN p_repair::text END);

-- Tells the live repairs of a branch, and those from it, that there is news. Returns the newest.
CREATE FUNCTION pitcrew.notice(p_provider text, p_repo text, p_branch text) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    concerned record;
    v_newest bigint;
BEGIN
    FOR concerned IN
        SELECT id, CASE fix_branch WHEN p_branch THEN 'fix' ELSE 'branch' END AS cause FROM pitcrew.repairs
        WHERE live AND (provider, repo) = (p_provider, p_repo) AND (branch = p_branch OR fix_branch = p_branch)
        ORDER BY id
    LOOP
        PERFORM pitcrew.follow_up(concerned.id, concerned.cause);
        v_newest := concerned.id;
    END LOOP;
    RETURN v_newest;
END $$;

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

-- Stores a batch of deliveries that report failed pipelines, and starts a repair for each that none answers
-- for yet. It is one statement to its caller, so each delivery commits with its repair and its job.
-- The arrays are columns, and no two items may be about one commit. The rows come back in their order.
CREATE FUNCTION pitcrew.receive_failures(
    p_providers text[], p_delivery_ids text[], p_events text[], p_bodies bytea[],
    p_repos text[], p_branches text[], p_shas text[], p_pipelines bigint[], p_attempts integer[],
    p_kinds text[], p_payloads text[], p_priorities smallint[], p_max_failures smallint[], p_keys text[],
    p_key_limits integer[]
) RETURNS TABLE (verdict text, repair_id bigint, reason text) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
BEGIN
    -- Deliveries about one commit take turns, on whichever replicas they arrive. In order, against deadlock.
    PERFORM pg_advisory_xact_lock(1885959269, hash)
    FROM (SELECT hashtext(repo || sha) AS hash FROM unnest(p_repos, p_shas) AS f (repo, sha) ORDER BY 1) commits;

    RETURN QUERY
    WITH judged AS MATERIALIZED (
        SELECT f.*, earlier.id AS earlier_id, earlier.repair_id AS earlier_repair, coalesce(fixer.id, latest.id) AS latest_repair, CASE
            -- Redelivering a skipped failure is how a person asks again, after adding a policy for one.
            WHEN earlier.id IS NOT NULL
                 AND (SELECT outcome IN ('skipped', 'observed') FROM pitcrew.repairs WHERE id = earlier.repair_id) IS NOT TRUE
                THEN 'duplicate_delivery'
            WHEN fixer.id IS NOT NULL THEN 'fix_branch_failed'
            WHEN latest.id IS NULL THEN 'repair_started'
            WHEN latest.outcome IS NULL AND (SELECT id FROM pitcrew.finished_jobs WHERE id = latest.id) IS NULL
                THEN 'repair_already_in_progress'
            WHEN latest.outcome IN ('published', 'verified', 'merged') THEN 'pull_request_already_opened'
            WHEN latest.outcome = 'declined' THEN 'pull_request_declined'
            WHEN latest.outcome IN ('skipped', 'observed') AND earlier.id IS NOT NULL THEN 'repair_started'
            WHEN f.attempt <= (
                SELECT max(p.attempt) FROM pitcrew.repairs r JOIN pitcrew.repair_pipelines p ON p.repair_id = r.id
                WHERE (r.sha, r.repo, r.branch, r.provider, p.pipeline) = (f.sha, f.repo, f.branch, f.provider, f.pipeline)
            ) THEN 'failure_already_handled'
            ELSE 'repair_started'
        END AS reason
        FROM unnest(p_providers, p_delivery_ids, p_repos, p_branches, p_shas, p_pipelines, p_attempts)
            WITH ORDINALITY AS f (provider, delivery_id, repo, branch, sha, pipeline, attempt, n)
        LEFT JOIN LATERAL (
            SELECT id, repair_id FROM pitcrew.deliveries d
            WHERE d.delivery_id = f.delivery_id AND d.provider = f.provider LIMIT 1
        ) earlier ON true
        LEFT JOIN LATERAL (
            SELECT id, outcome FROM pitcrew.repairs r
            WHERE (r.sha, r.repo, r.branch, r.provider) = (f.sha, f.repo, f.branch, f.provider)
            -- Not the primary key's order, which would tempt the planner to walk it.
            ORDER BY id + 0 DESC LIMIT 1
        ) latest ON true
        LEFT JOIN LATERAL (
            SELECT id FROM pitcrew.repairs r
            WHERE (r.fix_branch, r.repo, r.provider) = (f.branch, f.repo, f.provider) AND r.branch <> f.branch
            ORDER BY id + 0 DESC LIMIT 1
        ) fixer ON true
    ), decided AS MATERIALIZED (
        SELECT *,
            CASE reason WHEN 'repair_started' THEN 'accepted' WHEN 'duplicate_delivery' THEN 'duplicate' ELSE 'joined' END
                AS verdict,
            CASE reason WHEN 'repair_started' THEN nextval('pitcrew.job_ids') WHEN 'duplicate_delivery' THEN earlier_repair
                ELSE latest_repair END AS repair_id,
            CASE reason WHEN 'fix_branch_failed' THEN pitcrew.notice(provider, repo, branch) END
        FROM judged
    ), jobs AS (
        INSERT INTO pitcrew.waiting_jobs (id, place, run_at, key_limit, priority, lane, max_failures, kind, key, payload)
        SELECT repair_id, repair_id, now(), p_key_limits[n], p_priorities[n], p_priorities[n], p_max_failures[n],
               p_kinds[n], p_keys[n], p_payloads[n]::jsonb
        FROM decided WHERE verdict = 'accepted'
    ), woken AS (
        -- The repair may be waiting for this very rerun.
        UPDATE pitcrew.waiting_jobs w SET run_at = now(), place = nextval('pitcrew.job_ids')
        WHERE w.id = ANY (ARRAY(SELECT repair_id FROM decided WHERE verdict = 'joined' AND attempt > 1))
          -- The sum keeps the planner off the index of all scheduled jobs.
          AND w.place + 0 IS NULL
    ), repairs AS (
        INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha)
        SELECT repair_id, provider, repo, branch, sha FROM decided WHERE verdict = 'accepted'
    ), pipelines AS (
        INSERT INTO pitcrew.repair_pipelines
        SELECT repair_id, pipeline, attempt FROM decided WHERE verdict <> 'duplicate' AND reason <> 'fix_branch_failed'
        ON CONFLICT DO NOTHING
    ), repeated AS (
        UPDATE pitcrew.deliveries d
        SET times_received = d.times_received + 1, repair_id = f.repair_id,
            state = CASE WHEN f.verdict = 'duplicate' THEN d.state ELSE f.verdict END,
            reason = CASE WHEN f.verdict = 'duplicate' THEN d.reason ELSE f.reason END
        FROM decided f WHERE d.id = f.earlier_id
    ), stored AS (
        INSERT INTO pitcrew.deliveries (repair_id, state, provider, delivery_id, event, repo, reason, body)
        SELECT repair_id, verdict, provider, delivery_id, p_events[n], repo, reason, p_bodies[n]
        FROM decided WHERE earlier_id IS NULL
    )
    SELECT verdict, repair_id, reason FROM decided ORDER BY n;
END $$;
