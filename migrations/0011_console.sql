-- Who may use the API and the console, and the history behind the console's charts.

CREATE TABLE pitcrew.tokens (
    name       text PRIMARY KEY,
    role       text NOT NULL CHECK (role IN ('viewer', 'operator')),
    -- SHA-256. The token is random, so a slow hash would add nothing.
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE pitcrew.sign_ins (
    -- Of the cookie. For the deployment's own token it is keyed with that token, and so ends with it.
    hash       bytea PRIMARY KEY,
    -- Null for the deployment's own.
    token_name text REFERENCES pitcrew.tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- A minute in which a queue was empty and idle has no row.
CREATE TABLE pitcrew.queue_history (
    minute       timestamptz NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    depth        bigint NOT NULL,
    wait_seconds double precision NOT NULL,
    finished     bigint NOT NULL,
    PRIMARY KEY (minute, kind)
) WITH (fillfactor = 70);

-- One row: up to when finished jobs have been counted. The replica that moves it takes the sample.
CREATE TABLE pitcrew.queue_history_mark (counted_until timestamptz NOT NULL);
INSERT INTO pitcrew.queue_history_mark VALUES (now());

-- Neither costs a job that ends well a B-tree entry.
CREATE INDEX finished_jobs_lately ON pitcrew.finished_jobs USING brin (finished_at) WITH (autosummarize = on);
CREATE INDEX finished_jobs_undone ON pitcrew.finished_jobs (state, id) WHERE state <> 'done';

-- The board's last seven days. A new repair has no end yet, so this costs the receiver nothing.
CREATE INDEX repairs_finished ON pitcrew.repairs (finished_at) WHERE outcome IS NOT NULL;

-- As before, but each ending is a branch with a constant state, so that asking for any other state skips history.
CREATE OR REPLACE VIEW ops.jobs AS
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
SELECT id, kind, 'done', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'done'
UNION ALL
SELECT id, kind, 'cancelled', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'cancelled'
UNION ALL
SELECT id, kind, 'dead', run_at, attempt, worker, last_error, (ARRAY['high', 'normal', 'low'])[priority],
       key, key_limit, unique_key, created_at, started_at, finished_at
FROM pitcrew.finished_jobs WHERE state = 'dead';

-- Running sums for /metrics, so that a scrape reads no history and retention lowers no counter.
CREATE TABLE pitcrew.job_totals (
    kind    text COLLATE "C" NOT NULL,
    measure text COLLATE "C" NOT NULL,
    label   text COLLATE "C" NOT NULL,
    jobs    bigint NOT NULL,
    seconds double precision NOT NULL,
    PRIMARY KEY (kind, measure, label)
) WITH (fillfactor = 50);

-- One row: up to when they have been summed.
CREATE TABLE pitcrew.job_totals_mark (counted_until timestamptz NOT NULL);
INSERT INTO pitcrew.job_totals_mark VALUES (now());

-- Adds the jobs that have ended since the last time, unless another replica is doing so. It stops two seconds ago,
-- since a job's end is stamped a little before it commits, and looks back an hour at most.
-- The label of a wait or a duration is the number of the bounds that it has reached.
CREATE FUNCTION pitcrew.tally_jobs(p_bounds double precision[]) RETURNS void LANGUAGE plpgsql
SET jit = off SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    v_until CONSTANT timestamptz := now() - interval '2 s';
    v_since timestamptz;
BEGIN
    SELECT greatest(counted_until, now() - interval '1 hour') INTO v_since FROM pitcrew.job_totals_mark
    WHERE counted_until < v_until - interval '1 s' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE pitcrew.job_totals_mark SET counted_until = v_until;
    WITH ended AS MATERIALIZED (
        SELECT kind, state::text, started_at IS NOT NULL AS has_started,
               greatest(0, date_part('epoch', started_at - run_at)) AS wait,
               greatest(0, date_part('epoch', finished_at - started_at)) AS duration,
               CASE WHEN kind IN ('repair', 'run', 'remediation') THEN coalesce(CASE kind
                   -- Not what became of a fix afterwards, which would count only if it came before the scrape.
                   WHEN 'repair' THEN (
                       SELECT CASE WHEN outcome NOT IN ('verified', 'merged', 'continued', 'declined', 'closed') THEN outcome::text
                                   WHEN pull_request IS NULL THEN 'pushed' ELSE 'published' END
                       FROM pitcrew.repairs WHERE id = j.id AND outcome IS NOT NULL)
                   WHEN 'run' THEN (SELECT 'completed' FROM pitcrew.run_turns WHERE job_id = j.id AND error IS NULL)
                   ELSE (SELECT m.state FROM pitcrew.remediations m WHERE job_id = j.id AND m.state <> 'running')
               END, CASE state WHEN 'cancelled' THEN 'cancelled' ELSE 'failed' END) END AS outcome
        FROM pitcrew.finished_jobs j WHERE finished_at > v_since AND finished_at <= v_until
    )
    INSERT INTO pitcrew.job_totals AS t
    SELECT kind, measure, label, count(*), sum(seconds)
    FROM ended, LATERAL (VALUES
        ('state', state, 0),
        ('outcome', outcome, 0),
        ('wait', CASE WHEN has_started THEN width_bucket(wait, p_bounds)::text END, wait),
        ('duration', CASE WHEN has_started THEN width_bucket(duration, p_bounds)::text END, duration)
    ) facts (measure, label, seconds)
    WHERE label IS NOT NULL GROUP BY 1, 2, 3
    ON CONFLICT (kind, measure, label) DO UPDATE SET jobs = t.jobs + excluded.jobs, seconds = t.seconds + excluded.seconds;
END $$;
