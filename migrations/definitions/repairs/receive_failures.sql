-- Stores a batch of deliveries that report failed pipelines, and starts a repair for each that none answers
-- for yet. It is one statement to its caller, so each delivery commits with its repair and its job.
-- The arrays are columns, and no two items may be about one commit. The rows come back in their order.
CREATE OR REPLACE FUNCTION pitcrew.receive_failures(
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
              AND NOT EXISTS (SELECT FROM pitcrew.code_fixes WHERE repair_id = r.id OFFSET 0)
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
