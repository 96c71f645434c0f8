-- The job queue. A job is a row in exactly one of waiting_jobs, running_jobs and finished_jobs.
--
-- The hot statements are functions so that they can pin their plans: these tables swing between
-- empty and millions of rows faster than statistics follow, and a plan made for an empty table
-- is a sequential scan.

CREATE SCHEMA IF NOT EXISTS pitcrew;

CREATE SEQUENCE pitcrew.job_ids;
CREATE SEQUENCE pitcrew.leases;

CREATE TABLE pitcrew.workers (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL,
    version      text NOT NULL,
    kinds        text[] NOT NULL,
    slots        integer NOT NULL,
    lease        interval NOT NULL,
    started_at   timestamptz NOT NULL DEFAULT now(),
    heartbeat_at timestamptz NOT NULL DEFAULT now(),
    -- Since when its heartbeats have come without a gap.
    steady_since timestamptz NOT NULL DEFAULT now(),
    -- The end of every lease that this worker holds: one heartbeat renews them all.
    expires_at   timestamptz NOT NULL,
    -- The worker has taken a session lock, which vanishes with its process.
    lifeline     boolean NOT NULL DEFAULT false,
    -- Its present silence began with a database outage, so it is not held against its jobs.
    excused      boolean NOT NULL DEFAULT false
) WITH (fillfactor = 20);

-- The silence that counts as a gap: two and a half heartbeats.
CREATE FUNCTION pitcrew.gap(p_lease interval) RETURNS interval LANGUAGE sql IMMUTABLE
RETURN least(interval '1 s', p_lease / 8) * 2.5;

-- Crash recovery and promotion both empty an unlogged table, which is how anyone can tell of them.
CREATE UNLOGGED TABLE pitcrew.uptime (unbroken boolean PRIMARY KEY);
INSERT INTO pitcrew.uptime VALUES (true);

CREATE TABLE pitcrew.waiting_jobs (
    id           bigint PRIMARY KEY,
    -- The place in line, drawn anew each time the job comes back, so that it lands ahead of
    -- the workers' cursors. Null until run_at: scheduled jobs stay out of the claim indexes.
    place        bigint,
    run_at       timestamptz NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    attempt      integer NOT NULL DEFAULT 0,
    key_limit    integer,
    -- 1 high, 2 normal, 3 low.
    priority     smallint NOT NULL,
    -- The priority, or 0 for a job suspected of killing its workers.
    lane         smallint NOT NULL,
    max_failures smallint NOT NULL,
    -- Both count since the last finished step.
    failures     smallint NOT NULL DEFAULT 0,
    crashes      smallint NOT NULL DEFAULT 0,
    kind         text COLLATE "C" NOT NULL,
    key          text COLLATE "C",
    unique_key   text,
    payload      jsonb NOT NULL,
    last_error   text
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);

-- The claim indexes hold hashes: a probe reads a whole index page, and integers compare several times
-- faster than text. A line is a kind and a lane. Two keys with one 64-bit hash would share a limit.
CREATE FUNCTION pitcrew.line(p_kind text, p_lane smallint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(p_kind COLLATE "C", p_lane);
CREATE FUNCTION pitcrew.key_hash(p_key text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(p_key COLLATE "C", 0);

CREATE INDEX waiting_jobs_unkeyed ON pitcrew.waiting_jobs (pitcrew.line(kind, lane), place)
    WHERE place IS NOT NULL AND key IS NULL;
CREATE INDEX waiting_jobs_keyed ON pitcrew.waiting_jobs (pitcrew.line(kind, lane), pitcrew.key_hash(key), place)
    WHERE place IS NOT NULL AND key IS NOT NULL;
CREATE INDEX waiting_jobs_scheduled ON pitcrew.waiting_jobs (run_at) WHERE place IS NULL;

CREATE TABLE pitcrew.running_jobs (
    id           bigint PRIMARY KEY,
    lease        bigint NOT NULL,
    worker_id    bigint NOT NULL,
    run_at       timestamptz NOT NULL,
    created_at   timestamptz NOT NULL,
    started_at   timestamptz NOT NULL DEFAULT now(),
    attempt      integer NOT NULL,
    key_limit    integer,
    priority     smallint NOT NULL,
    max_failures smallint NOT NULL,
    failures     smallint NOT NULL,
    crashes      smallint NOT NULL,
    cancelled    boolean NOT NULL DEFAULT false,
    worker       text NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    key          text COLLATE "C",
    unique_key   text,
    payload      jsonb NOT NULL,
    last_error   text
) WITH (vacuum_truncate = false);

CREATE INDEX running_jobs_key ON pitcrew.running_jobs (pitcrew.key_hash(key)) WHERE key IS NOT NULL;
CREATE INDEX running_jobs_cancelled ON pitcrew.running_jobs (worker_id) WHERE cancelled;

CREATE TYPE pitcrew.job_end AS ENUM ('done', 'dead', 'cancelled');

CREATE TABLE pitcrew.finished_jobs (
    id           bigint PRIMARY KEY,
    run_at       timestamptz NOT NULL,
    created_at   timestamptz NOT NULL,
    started_at   timestamptz,
    finished_at  timestamptz NOT NULL DEFAULT now(),
    state        pitcrew.job_end NOT NULL,
    attempt      integer NOT NULL,
    key_limit    integer,
    priority     smallint NOT NULL,
    max_failures smallint NOT NULL,
    worker       text,
    kind         text COLLATE "C" NOT NULL,
    key          text COLLATE "C",
    unique_key   text,
    payload      jsonb NOT NULL,
    last_error   text
);

CREATE INDEX finished_jobs_dead ON pitcrew.finished_jobs (finished_at) WHERE state = 'dead';

-- One row for each unfinished job that has a unique key.
CREATE TABLE pitcrew.unique_keys (
    kind       text COLLATE "C" NOT NULL,
    unique_key text NOT NULL,
    job_id     bigint NOT NULL,
    PRIMARY KEY (kind, unique_key)
);

CREATE TABLE pitcrew.job_steps (
    job_id      bigint NOT NULL,
    name        text NOT NULL,
    worker      text NOT NULL,
    took_ms     bigint NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- JSON kept as text: jsonb refuses \u0000, and a step must come back byte for byte.
    result      text NOT NULL,
    PRIMARY KEY (job_id, name)
);

-- The key that each line served last. Shared, so that a claim does not begin among the keys that the
-- one before it has just filled.
CREATE UNLOGGED TABLE pitcrew.key_cursors (
    line     bigint PRIMARY KEY,
    last_key bigint NOT NULL
) WITH (fillfactor = 10);

CREATE TABLE pitcrew.paused_kinds (
    kind      text COLLATE "C" PRIMARY KEY,
    paused_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE pitcrew.periodic_jobs (
    kind    text COLLATE "C" PRIMARY KEY,
    last_at timestamptz NOT NULL
);

-- Adds a job and returns its id, or null if an unfinished job has the same kind and unique key.
CREATE FUNCTION pitcrew.enqueue(
    p_kind text, p_payload jsonb, p_priority smallint, p_run_at timestamptz,
    p_max_failures smallint, p_key text, p_key_limit integer, p_unique_key text
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint := nextval('pitcrew.job_ids');
BEGIN
    IF p_unique_key IS NOT NULL THEN
        INSERT INTO pitcrew.unique_keys VALUES (p_kind, p_unique_key, v_id) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            RETURN NULL;
        END IF;
    END IF;
    INSERT INTO pitcrew.waiting_jobs
        (id, place, run_at, key_limit, priority, lane, max_failures, kind, key, unique_key, payload)
    VALUES
        (v_id, CASE WHEN p_run_at IS NULL OR p_run_at <= now() THEN v_id END, coalesce(p_run_at, now()),
         p_key_limit, p_priority, p_priority, p_max_failures, p_kind, p_key, p_unique_key, p_payload);
    RETURN v_id;
END $$;

-- Walks one line's keys in the order of their hashes, from after p_after to p_until, and locks up to
-- p_share jobs of each key that has room. It hops from key to key through the index, so a key costs the
-- same with one waiting job as with a million. `more` says that some key had room beyond its share.
CREATE FUNCTION pitcrew.pick_keyed(
    p_line bigint, p_after bigint, p_until bigint, p_wanted integer, p_share integer,
    OUT picks tid[], OUT last_key bigint, OUT more boolean
) LANGUAGE plpgsql AS $$
BEGIN
    WITH RECURSIVE walk (hash, room, taken, total) AS (
        SELECT p_after, 0, '{}'::tid[], 0
        UNION ALL
        SELECT head.hash, free.room, jobs.taken, walk.total + cardinality(jobs.taken)
        FROM walk,
        LATERAL (
            SELECT pitcrew.key_hash(w.key) AS hash, w.key_limit, w.place FROM pitcrew.waiting_jobs w
            WHERE pitcrew.line(w.kind, w.lane) = p_line AND pitcrew.key_hash(w.key) > walk.hash
              AND w.key IS NOT NULL AND w.place IS NOT NULL
            ORDER BY 1, w.place LIMIT 1
        ) head,
        LATERAL (
            SELECT greatest(0, head.key_limit - count(*))::integer AS room
            FROM pitcrew.running_jobs r WHERE pitcrew.key_hash(r.key) = head.hash AND r.key IS NOT NULL
        ) free,
        LATERAL (
            SELECT ARRAY(
                SELECT w.ctid FROM pitcrew.waiting_jobs w
                WHERE pitcrew.line(w.kind, w.lane) = p_line AND pitcrew.key_hash(w.key) = head.hash
                  AND w.key IS NOT NULL AND w.place >= head.place
                ORDER BY w.place LIMIT least(free.room, p_share, p_wanted - walk.total)
                FOR UPDATE SKIP LOCKED
            ) AS taken OFFSET 0
        ) jobs
        WHERE walk.total < p_wanted AND walk.hash < p_until
    )
    SELECT array_agg(pick), max(walk.hash), bool_or(walk.room > p_share AND cardinality(walk.taken) = p_share)
    INTO picks, last_key, more
    FROM walk, unnest(walk.taken) pick;
END $$;

-- Leases up to p_wanted jobs to a worker. The arrays list the lines to draw from, in order: a kind,
-- a lane, keyed jobs or unkeyed ones, and the worker's cursor in that line. An unkeyed line starts
-- after that place, which skips the dead index entries that an old snapshot keeps; a keyed line starts
-- after its last key and wraps round, which makes it fair. A row is one line's jobs, and the last place.
CREATE FUNCTION pitcrew.claim(
    p_worker bigint, p_wanted integer, p_kinds text[], p_lanes smallint[], p_keyed boolean[], p_cursors bigint[]
) RETURNS TABLE (
    line integer, lease bigint, cursor bigint,
    ids bigint[], attempts integer[], failure_counts smallint[], created_ats timestamptz[], payloads text[]
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
    lowest CONSTANT bigint := -9223372036854775808;
    highest CONSTANT bigint := 9223372036854775807;
    v_paused text[] := ARRAY(SELECT kind FROM pitcrew.paused_kinds);
    v_left integer := p_wanted;
    v_suspect_taken boolean := false;
    v_line bigint;
    v_worker text;
    v_lease bigint;
    v_picks tid[];
    v_first_key bigint;
    v_last_key bigint;
    v_wrapped boolean;
    v_more boolean;
    v_again boolean;
    v_wanted integer;
BEGIN
    FOR i IN 1 .. cardinality(p_kinds) LOOP
        CONTINUE WHEN p_kinds[i] = ANY (v_paused) OR (p_lanes[i] = 0 AND v_suspect_taken);
        v_line := pitcrew.line(p_kinds[i], p_lanes[i]);
        IF p_keyed[i] THEN
            PERFORM FROM pitcrew.waiting_jobs w
            WHERE pitcrew.line(w.kind, w.lane) = v_line AND w.key IS NOT NULL AND w.place IS NOT NULL
            ORDER BY pitcrew.key_hash(w.key), w.place LIMIT 1;
            CONTINUE WHEN NOT FOUND;
            -- Keyed claims take turns, so each one counts the running jobs of those before it.
            PERFORM pg_advisory_xact_lock(1885959267, 1);
            v_first_key := coalesce((SELECT k.last_key FROM pitcrew.key_cursors k WHERE k.line = v_line), lowest);
        END IF;
        v_wrapped := false;
        v_again := false;
        LOOP
            -- One suspect to a worker: the next crash then tells which job is to blame.
            v_wanted := CASE WHEN p_lanes[i] = 0 THEN 1 ELSE v_left END;
            IF p_keyed[i] THEN
                SELECT k.picks, k.last_key, k.more INTO v_picks, v_last_key, v_more
                FROM pitcrew.pick_keyed(
                    v_line,
                    CASE WHEN v_wrapped THEN lowest ELSE v_first_key END,
                    CASE WHEN v_wrapped THEN v_first_key ELSE highest END,
                    v_wanted, greatest(1, p_wanted / 32)) k;
                v_again := v_again OR coalesce(v_more, false);
            ELSE
                v_picks := ARRAY(
                    SELECT w.ctid FROM pitcrew.waiting_jobs w
                    WHERE pitcrew.line(w.kind, w.lane) = v_line AND w.key IS NULL AND w.place > p_cursors[i]
                    ORDER BY w.place LIMIT v_wanted FOR UPDATE SKIP LOCKED);
            END IF;

            IF cardinality(v_picks) > 0 THEN
                IF v_lease IS NULL THEN
                    -- The lock keeps a rescue from missing jobs that are claimed while it runs.
                    SELECT name INTO v_worker FROM pitcrew.workers w WHERE w.id = p_worker FOR KEY SHARE;
                    IF NOT FOUND THEN
                        RETURN;
                    END IF;
                    v_lease := nextval('pitcrew.leases');
                END IF;
                RETURN QUERY
                WITH taken AS (
                    DELETE FROM pitcrew.waiting_jobs w WHERE w.ctid = ANY (v_picks) RETURNING w.*
                ), started AS (
                    INSERT INTO pitcrew.running_jobs
                        (id, lease, worker_id, run_at, created_at, attempt, key_limit, priority, max_failures,
                         failures, crashes, worker, kind, key, unique_key, payload, last_error)
                    SELECT id, v_lease, p_worker, run_at, created_at, attempt + 1, key_limit, priority,
                           max_failures, failures, crashes, v_worker, kind, key, unique_key, payload, last_error
                    FROM taken
                )
                SELECT i, v_lease, max(place), array_agg(id), array_agg(attempt + 1),
                       array_agg(failures), array_agg(created_at), array_agg(payload::text)
                FROM taken;
                IF p_keyed[i] THEN
                    INSERT INTO pitcrew.key_cursors VALUES (v_line, v_last_key)
                    ON CONFLICT (line) DO UPDATE SET last_key = excluded.last_key;
                END IF;
                v_left := v_left - cardinality(v_picks);
                IF v_left = 0 THEN
                    RETURN;
                END IF;
                v_suspect_taken := v_suspect_taken OR p_lanes[i] = 0;
                EXIT WHEN p_lanes[i] = 0;
            END IF;

            EXIT WHEN NOT p_keyed[i] OR (v_wrapped AND NOT v_again);
            v_again := v_again AND NOT v_wrapped;
            v_wrapped := NOT v_wrapped;
        END LOOP;
    END LOOP;
END $$;

-- The fence. Every statement that writes for a job calls it, and fails if the lease is gone.
-- The row lock makes a rescue wait for that statement, and lasts no longer.
CREATE FUNCTION pitcrew.hold_lease(p_job bigint, p_lease bigint) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    PERFORM FROM pitcrew.running_jobs WHERE id = p_job AND lease = p_lease AND NOT cancelled FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the lease on job % is no longer held', p_job USING ERRCODE = 'PC001';
    END IF;
    RETURN true;
END $$;

-- Stricter than the fence, for an outside effect: the seconds that a lease has left. Null if it is gone.
CREATE FUNCTION pitcrew.lease_left(p_job bigint, p_lease bigint) RETURNS double precision LANGUAGE sql AS $$
    SELECT extract(epoch FROM w.expires_at - clock_timestamp())
    FROM pitcrew.running_jobs r JOIN pitcrew.workers w ON w.id = r.worker_id
    WHERE r.id = p_job AND r.lease = p_lease AND NOT r.cancelled AND w.expires_at > clock_timestamp()
$$;

-- Moves the jobs that are still held under one lease to history.
CREATE FUNCTION pitcrew.finish(p_ids bigint[], p_lease bigint, p_state pitcrew.job_end, p_error text)
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    WITH ended AS (
        DELETE FROM pitcrew.running_jobs WHERE id = ANY (p_ids) AND lease = p_lease RETURNING *
    ), freed AS (
        DELETE FROM pitcrew.unique_keys u USING ended
        WHERE ended.unique_key IS NOT NULL AND u.kind = ended.kind AND u.unique_key = ended.unique_key
    )
    INSERT INTO pitcrew.finished_jobs
        (id, run_at, created_at, started_at, state, attempt, key_limit, priority, max_failures,
         worker, kind, key, unique_key, payload, last_error)
    SELECT id, run_at, created_at, started_at, p_state, attempt, key_limit, priority, max_failures,
           worker, kind, key, unique_key, payload, p_error
    FROM ended;
END $$;

-- Why a running job goes back in line: its handler failed, its worker died, or neither is at fault.
CREATE TYPE pitcrew.setback AS ENUM ('failure', 'crash', 'snooze');

-- Puts a running job back in line, or ends it if it was cancelled or has used up its chances.
CREATE FUNCTION pitcrew.requeue(
    p_id bigint, p_lease bigint, p_setback pitcrew.setback, p_delay interval, p_reason text
) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    job pitcrew.running_jobs;
BEGIN
    SELECT * INTO job FROM pitcrew.running_jobs WHERE id = p_id AND lease = p_lease FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    job.failures := job.failures + (p_setback = 'failure')::integer;
    job.crashes := job.crashes + (p_setback = 'crash')::integer;
    IF job.cancelled THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'cancelled', 'cancelled by an operator');
    ELSIF job.failures >= job.max_failures THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'dead',
            format('failed %s times in a row, last with: %s', job.failures, p_reason));
    ELSIF job.crashes >= 5 THEN
        PERFORM pitcrew.finish(ARRAY[p_id], p_lease, 'dead',
            format('%s workers in a row died while they ran this job, last %s. Read its log, then retry the job',
                   job.crashes, job.worker));
    ELSE
        DELETE FROM pitcrew.running_jobs WHERE id = p_id;
        INSERT INTO pitcrew.waiting_jobs
            (id, place, run_at, created_at, attempt, key_limit, priority, lane, max_failures, failures,
             crashes, kind, key, unique_key, payload, last_error)
        VALUES
            (job.id, CASE WHEN p_delay <= interval '0' THEN nextval('pitcrew.job_ids') END, now() + p_delay,
             job.created_at, job.attempt - (p_setback = 'snooze')::integer, job.key_limit, job.priority,
             -- A job that was under way resumes ahead of those that have not begun.
             CASE WHEN job.crashes >= 2 THEN 0
                  WHEN p_setback = 'crash' OR EXISTS (SELECT FROM pitcrew.job_steps WHERE job_id = p_id) THEN 1
                  ELSE job.priority END,
             job.max_failures, job.failures, job.crashes, job.kind, job.key, job.unique_key, job.payload,
             p_reason);
    END IF;
END $$;

-- Strikes a worker off and puts its jobs back in line. Returns how many there were.
CREATE FUNCTION pitcrew.dismiss(p_worker bigint, p_setback pitcrew.setback, p_reason text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_jobs bigint;
BEGIN
    DELETE FROM pitcrew.workers WHERE id = p_worker;
    SELECT count(pitcrew.requeue(id, lease, p_setback, interval '0', p_reason)::text) INTO v_jobs
    FROM pitcrew.running_jobs WHERE worker_id = p_worker;
    RETURN v_jobs;
END $$;

-- Upkeep that any worker may do, one at a time: rescues the jobs of workers that are gone, and puts
-- scheduled jobs in line when they are due. Returns how many jobs became ready.
-- p_outage says that the caller has itself just been without the database.
CREATE FUNCTION pitcrew.tend(p_outage boolean) RETURNS bigint LANGUAGE plpgsql
SET jit = off
AS $$
DECLARE
    gone record;
    v_ready bigint := 0;
    v_due bigint;
BEGIN
    IF p_outage THEN
        PERFORM pg_advisory_xact_lock(1885959267, 2);
    ELSIF NOT pg_try_advisory_xact_lock(1885959267, 2) THEN
        RETURN 0;
    END IF;

    INSERT INTO pitcrew.uptime VALUES (true) ON CONFLICT DO NOTHING;
    -- If another worker has had the database all along, the trouble was the caller's own.
    p_outage := FOUND OR (p_outage AND NOT EXISTS (
        SELECT FROM pitcrew.workers
        WHERE heartbeat_at > now() - pitcrew.gap(lease) AND steady_since < now() - pitcrew.gap(lease)));
    -- Once for each silence, so that a flapping caller cannot keep a dead worker's jobs from moving.
    UPDATE pitcrew.workers SET excused = true, expires_at = greatest(expires_at, now() + lease)
    WHERE NOT excused AND (p_outage OR heartbeat_at < pg_postmaster_start_time());

    FOR gone IN
        SELECT id, name, excused FROM pitcrew.workers w
        WHERE expires_at < now()
           -- A lost lifeline alone may be a cut connection; with missed heartbeats it is a death.
           OR (lifeline AND NOT excused AND heartbeat_at < now() - least(interval '2.5 s', lease / 2)
               AND NOT EXISTS (
                   SELECT FROM pg_locks l
                   WHERE l.locktype = 'advisory' AND l.classid = 1885959268 AND l.objid::bigint = w.id
                     AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())))
        FOR UPDATE SKIP LOCKED
    LOOP
        v_ready := v_ready + CASE WHEN gone.excused
            THEN pitcrew.dismiss(gone.id, 'snooze', format('worker %s did not come back after a database outage', gone.name))
            ELSE pitcrew.dismiss(gone.id, 'crash', format('worker %s stopped answering', gone.name))
        END;
    END LOOP;

    UPDATE pitcrew.waiting_jobs w SET place = due.place
    FROM (
        SELECT id, nextval('pitcrew.job_ids') AS place FROM (
            SELECT id FROM pitcrew.waiting_jobs WHERE place IS NULL AND run_at <= now()
            ORDER BY run_at LIMIT 10000 FOR UPDATE SKIP LOCKED
        ) oldest
    ) due
    WHERE w.id = due.id;
    GET DIAGNOSTICS v_due = ROW_COUNT;

    IF v_ready + v_due > 0 THEN
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    RETURN v_ready + v_due;
END $$;
