-- The public face of the database. Later migrations may add columns, at the end, and remove none.

CREATE SCHEMA IF NOT EXISTS ops;
COMMENT ON SCHEMA ops IS 'Pitcrew''s stable views and functions for operators. Schema pitcrew is private.';

-- Takes a view, its comment, and then each column followed by its comment.
CREATE PROCEDURE pitcrew.describe(p_view text, p_comment text, VARIADIC p_columns text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW ops.%I IS %L', p_view, p_comment);
    FOR i IN 1 .. cardinality(p_columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN ops.%I.%I IS %L', p_view, p_columns[i], p_columns[i + 1]);
    END LOOP;
END $$;

CREATE VIEW ops.jobs AS
SELECT id, kind, CASE WHEN run_at > now() THEN 'scheduled' ELSE 'ready' END AS state, run_at, attempt,
       NULL::text AS worker, last_error, (ARRAY['high', 'normal', 'low'])[priority] AS priority,
       key AS concurrency_key, key_limit AS concurrency_limit, unique_key, created_at,
       NULL::timestamptz AS started_at, NULL::timestamptz AS finished_at
FROM pitcrew.waiting_jobs
UNION ALL
SELECT id, kind, 'running', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, NULL
FROM pitcrew.running_jobs
UNION ALL
SELECT id, kind, CASE state WHEN 'done' THEN 'done' ELSE 'cancelled' END, run_at, attempt, worker, last_error,
       (ARRAY['high', 'normal', 'low'])[priority], key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state <> 'dead'
UNION ALL
-- A branch of their own, so that asking for dead jobs reads their index and not all of history.
SELECT id, kind, 'dead', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'dead';

CALL pitcrew.describe('jobs', 'Every job, waiting, running or finished.',
    'id', 'The job. A repair has the id of its job.',
    'kind', 'What it does, such as repair.',
    'state', 'ready, scheduled, running, done, dead or cancelled.',
    'run_at', 'The earliest start of its next or latest attempt.',
    'attempt', 'Attempts begun. Snoozes, shutdowns and database outages are not counted.',
    'worker', 'The worker that has it, or that ended it.',
    'last_error', 'Why it is waiting again, dead or cancelled.',
    'priority', 'high, normal or low.',
    'concurrency_key', 'Jobs with one key share its limit. For a repair, the forge and the repository.',
    'concurrency_limit', 'How many jobs with that key may run at once across the fleet.',
    'unique_key', 'No other unfinished job of this kind has it.',
    'created_at', 'When it was added.',
    'started_at', 'When the running or last attempt began.',
    'finished_at', 'When it ended.');

CREATE VIEW ops.steps AS
SELECT job_id, name, worker, finished_at, took_ms FROM pitcrew.job_steps;

CALL pitcrew.describe('steps', 'The finished steps of each job. Their results stay private.',
    'job_id', 'The job.',
    'name', 'The step.',
    'worker', 'The worker that finished it. A change of worker is a resume.',
    'finished_at', 'When it was stored.',
    'took_ms', 'How long it took, in milliseconds.');

CREATE VIEW ops.repairs AS
SELECT r.id, r.provider, r.repo, r.sha,
       coalesce(r.outcome::text, CASE
           WHEN j.state = 'running' THEN 'running'
           WHEN j.state = 'ready' THEN 'queued'
           WHEN j.state = 'scheduled' THEN 'waiting'
           WHEN j.state = 'cancelled' THEN 'cancelled'
           ELSE 'failed' END) AS state,
       coalesce(r.reason, CASE WHEN j.state <> 'running' THEN j.last_error END) AS reason,
       r.pull_request_url, r.branch, r.proven, r.fix_branch, r.fix_sha,
       (SELECT count(*) FROM pitcrew.model_turns t WHERE t.job_id = r.id) AS model_turns,
       (SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
        FROM pitcrew.model_turns t WHERE t.job_id = r.id) AS cost_usd,
       r.created_at, coalesce(r.finished_at, j.finished_at) AS finished_at,
       r.mode, r.rung, r.weakens_checks, r.parent_id, r.fingerprint, r.refused_hosts
FROM pitcrew.repairs r
LEFT JOIN LATERAL (SELECT * FROM ops.jobs WHERE id = r.id AND r.outcome IS NULL LIMIT 1) j ON true;

CALL pitcrew.describe('repairs', 'Each attempt to repair a commit.',
    'id', 'The repair, and its job in ops.jobs.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'sha', 'The failing commit.',
    'state', 'Unfinished: queued, running, waiting. With a fix: published, pushed, observed, and later verified, merged, continued, declined, closed. Without: commented, flaky, unfixed, skipped, failed, cancelled.',
    'reason', 'Why it ended so or what it waits for, and what to do about it.',
    'pull_request_url', 'The pull request that it opened.',
    'branch', 'The failing branch.',
    'proven', 'The checks failed before the patch and passed after it. False: none exited with an error before it.',
    'fix_branch', 'The branch that it pushed.',
    'fix_sha', 'The commit that it pushed.',
    'model_turns', 'Finished model turns.',
    'cost_usd', 'What they cost. Null if the cost of any is unknown.',
    'created_at', 'When its first delivery arrived.',
    'finished_at', 'When its own work ended. What becomes of its fix may change its state later.',
    'mode', 'The policy''s mode, as far as the operator allows it.',
    'rung', 'Where its fix came from: known_patch, fix_commands or model.',
    'weakens_checks', 'Its patch deletes or skips a test, or weakens a check in another way.',
    'parent_id', 'The repair whose pull request it carries on.',
    'fingerprint', 'Equal for the same failure on other commits and branches.',
    'refused_hosts', 'Hosts that its sandbox asked for and was refused, each as sandboxNetworkAllow would list it.');

CREATE VIEW ops.flaky AS
SELECT provider, repo, job, count(*) AS times, max(finished_at) AS last_at, max(id) AS last_repair_id
FROM pitcrew.repairs, unnest(failed_jobs) job WHERE outcome = 'flaky'
GROUP BY provider, repo, job ORDER BY times DESC, last_at DESC;

CALL pitcrew.describe('flaky', 'CI jobs that failed and then went green on a rerun, the most frequent first.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'job', 'The workflow and the job.',
    'times', 'How often, among the repairs that retention has kept.',
    'last_at', 'The last time.',
    'last_repair_id', 'That repair in ops.repairs.');

CREATE VIEW ops.deliveries AS
SELECT d.id, d.provider, d.delivery_id, d.event, d.repo,
       CASE WHEN r.outcome = 'skipped' THEN 'skipped' ELSE d.state::text END AS state,
       CASE WHEN r.outcome = 'skipped' THEN r.reason ELSE d.reason END AS reason,
       d.repair_id, d.times_received, d.received_at
FROM pitcrew.deliveries d LEFT JOIN pitcrew.repairs r ON r.id = d.repair_id;

CALL pitcrew.describe('deliveries', 'Every correctly signed webhook, once.',
    'id', 'The row, in order of arrival.',
    'provider', 'The forge.',
    'delivery_id', 'The forge''s id for it, kept on a redelivery.',
    'event', 'The forge''s name for the event.',
    'repo', 'owner/name, if the event names one.',
    'state', 'accepted (started a repair), joined (one answers for it, or takes it as news), ignored (no work) or skipped (its repair was; redeliver it to ask again).',
    'reason', 'Why.',
    'repair_id', 'Its repair in ops.repairs.',
    'times_received', 'How often it has arrived.',
    'received_at', 'When it first arrived.');

CREATE VIEW ops.model_turns AS
SELECT job_id, turn, repo, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
       cost_usd, finished_at
FROM pitcrew.model_turns;

CALL pitcrew.describe('model_turns', 'Each finished model turn. Null means unknown, never zero.',
    'job_id', 'The job that asked.',
    'turn', 'From 1.',
    'repo', 'The repository that it worked for.',
    'model', 'The model that was asked.',
    'input_tokens', 'Input that was neither read from nor written to the cache.',
    'output_tokens', 'Output, reasoning included.',
    'cache_read_tokens', 'Input read from the provider''s cache.',
    'cache_write_tokens', 'Input written to it.',
    'cost_usd', 'Tokens times the prices configured at the time.',
    'finished_at', 'When it was recorded.');

CREATE VIEW ops.workers AS
SELECT w.id, w.name, w.version, w.kinds, w.slots,
       (SELECT count(*) FROM pitcrew.running_jobs r WHERE r.worker_id = w.id) AS running,
       w.started_at, w.heartbeat_at, w.expires_at
FROM pitcrew.workers w;

CALL pitcrew.describe('workers', 'The workers that are signed on. One that is gone leaves when its jobs are rescued.',
    'id', 'This registration. A worker that loses its leases signs on under a new one.',
    'name', 'Host and process id, as in ops.jobs.worker.',
    'version', 'Its version of Pitcrew.',
    'kinds', 'The job kinds that it takes.',
    'slots', 'How many jobs it runs at once, at most.',
    'running', 'How many it has now.',
    'started_at', 'When it signed on.',
    'heartbeat_at', 'When it last renewed its leases.',
    'expires_at', 'When they end unless it renews them.');

CREATE VIEW ops.queues AS
SELECT kind,
       count(*) FILTER (WHERE state = 'ready') AS ready,
       count(*) FILTER (WHERE state = 'scheduled') AS scheduled,
       count(*) FILTER (WHERE state = 'running') AS running,
       count(*) FILTER (WHERE state = 'dead') AS dead,
       now() - min(run_at) FILTER (WHERE state = 'ready') AS longest_wait,
       bool_or(state = 'paused') AS paused,
       count(*) FILTER (WHERE state = 'worker') AS workers
FROM (
    SELECT kind, CASE WHEN run_at > now() THEN 'scheduled' ELSE 'ready' END AS state, run_at FROM pitcrew.waiting_jobs
    UNION ALL SELECT kind, 'running', NULL FROM pitcrew.running_jobs
    UNION ALL SELECT kind, 'dead', NULL FROM pitcrew.finished_jobs WHERE state = 'dead'
    UNION ALL SELECT kind, 'paused', NULL FROM pitcrew.paused_kinds
    UNION ALL SELECT unnest(kinds), 'worker', NULL FROM pitcrew.workers WHERE expires_at > now()
) facts
GROUP BY kind;

CALL pitcrew.describe('queues', 'One row for each kind that has unfinished or dead jobs, a worker or a pause.',
    'kind', 'The job kind.',
    'ready', 'Jobs that are due, those held by a full concurrency key included.',
    'scheduled', 'Jobs that are not due yet.',
    'running', 'Jobs that a worker has.',
    'dead', 'Jobs that wait for an operator.',
    'longest_wait', 'How long the oldest ready job has been due.',
    'paused', 'No worker starts jobs of this kind.',
    'workers', 'Live workers that take this kind.');

-- The functions run with their owner's rights, so a role needs nothing in schema pitcrew to use them.

CREATE FUNCTION ops.retry(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    job pitcrew.finished_jobs;
BEGIN
    DELETE FROM pitcrew.finished_jobs f WHERE f.id = retry.id AND state <> 'done' RETURNING * INTO job;
    IF FOUND THEN
        -- The receiver's lock: it starts a new repair for a commit whose last one is dead.
        PERFORM pg_advisory_xact_lock(1885959269, hashtext(repo || sha)) FROM pitcrew.repairs r WHERE r.id = job.id;
        IF EXISTS (
            SELECT FROM pitcrew.repairs r JOIN ops.repairs other USING (sha, repo, branch, provider)
            WHERE r.id = job.id AND other.id <> r.id AND other.id IS DISTINCT FROM r.parent_id
              AND other.state IN ('queued', 'running', 'waiting', 'published', 'verified', 'merged')
        ) THEN
            RAISE EXCEPTION 'another repair of this commit is under way or published. Dismiss this one: cancel job %', job.id;
        END IF;
        IF job.unique_key IS NOT NULL THEN
            INSERT INTO pitcrew.unique_keys VALUES (job.kind, job.unique_key, job.id) ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                RAISE EXCEPTION 'job % cannot be retried while another with its unique key is unfinished', job.id
                    USING HINT = 'Wait for that job, or cancel it.';
            END IF;
        END IF;
        INSERT INTO pitcrew.waiting_jobs
            (id, place, run_at, created_at, attempt, key_limit, priority, lane, max_failures, kind, key,
             unique_key, payload)
        VALUES
            (job.id, nextval('pitcrew.job_ids'), now(), job.created_at, job.attempt, job.key_limit, job.priority,
             job.priority, job.max_failures, job.kind, job.key, job.unique_key, job.payload);
    ELSE
        UPDATE pitcrew.waiting_jobs w SET run_at = now(), place = nextval('pitcrew.job_ids')
        WHERE w.id = retry.id AND place IS NULL;
        IF NOT FOUND THEN
            RETURN false;
        END IF;
    END IF;
    PERFORM pg_notify('pitcrew_jobs', '');
    RETURN true;
END $$;
COMMENT ON FUNCTION ops.retry IS
    'Runs a dead, cancelled or scheduled job now, from its last finished step. False for any other job.';

CREATE FUNCTION ops.cancel(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    job pitcrew.waiting_jobs;
BEGIN
    -- A job may change tables between the two looks, so look again while it is unfinished.
    FOR look IN 1 .. 10 LOOP
        DELETE FROM pitcrew.waiting_jobs w WHERE w.id = cancel.id RETURNING * INTO job;
        IF FOUND THEN
            DELETE FROM pitcrew.unique_keys WHERE kind = job.kind AND unique_key = job.unique_key;
            INSERT INTO pitcrew.finished_jobs
                (id, run_at, created_at, state, attempt, key_limit, priority, max_failures, kind, key,
                 unique_key, payload, last_error)
            VALUES
                (job.id, job.run_at, job.created_at, 'cancelled', job.attempt, job.key_limit, job.priority,
                 job.max_failures, job.kind, job.key, job.unique_key, job.payload, 'cancelled by an operator');
            RETURN true;
        END IF;
        UPDATE pitcrew.running_jobs r SET cancelled = true WHERE r.id = cancel.id;
        IF FOUND THEN
            RETURN true;
        END IF;
        EXIT WHEN NOT EXISTS (SELECT FROM ops.jobs j WHERE j.id = cancel.id AND finished_at IS NULL);
    END LOOP;
    UPDATE pitcrew.finished_jobs f SET state = 'cancelled' WHERE f.id = cancel.id AND state = 'dead';
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION ops.cancel IS
    'Cancels an unfinished job, or dismisses a dead one. A running one can write nothing more, and stops at its worker''s next heartbeat. False for any other job.';

CREATE FUNCTION ops.pause(kind text) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    INSERT INTO pitcrew.paused_kinds VALUES (pause.kind) ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION ops.pause IS 'Stops the fleet from starting jobs of a kind; running ones go on. False if it was paused already.';

CREATE FUNCTION ops.resume(kind text) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM pg_notify('pitcrew_jobs', '');
    DELETE FROM pitcrew.paused_kinds p WHERE p.kind = resume.kind;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION ops.resume IS 'Ends the pause of a kind. False if it was not paused.';

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ops FROM PUBLIC;
