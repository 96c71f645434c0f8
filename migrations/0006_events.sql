-- Each job's events, which are also its log.
--
-- A job's numbers have no holes and commit in order, so a reader needs only the last one that it saw.
-- A job's creation is not stored: readers make that event, number 0, from the job's own row.

CREATE TABLE pitcrew.job_events (
    job_id  bigint NOT NULL,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- With `telling`, what makes a worker's statement safe to repeat. An attempt's start has the lease alone.
    lease   bigint,
    telling integer,
    number  integer NOT NULL,
    attempt integer NOT NULL,
    type    text NOT NULL
        CHECK (type IN ('raw_output', 'state_change', 'rate_limit', 'error', 'tool_call_completed')),
    -- Redacted JSON, kept as text as a step's result is.
    data    text NOT NULL,
    PRIMARY KEY (job_id, number)
);

DO $$
BEGIN
    ALTER TABLE pitcrew.job_events ALTER data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;

-- The logs that retention may delete: those of finished jobs.
CREATE TABLE pitcrew.job_logs (
    job_id bigint PRIMARY KEY,
    bytes  bigint NOT NULL
);

CREATE FUNCTION pitcrew.last_event(p_job bigint) RETURNS pitcrew.job_events LANGUAGE sql
SET enable_seqscan = off SET jit = off
AS $$
    SELECT * FROM pitcrew.job_events WHERE job_id = p_job ORDER BY number DESC LIMIT 1
$$;

-- Adds a worker's events, under its lease. A job of a kind that the triggers below leave out keeps none.
CREATE FUNCTION pitcrew.tell(p_job bigint, p_lease bigint, p_telling integer, p_types text[], p_data text[])
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    latest pitcrew.job_events;
BEGIN
    -- The fence makes changes of state wait for this statement. The lock does so for the worker's own others.
    PERFORM pitcrew.hold_lease(p_job, p_lease);
    PERFORM pg_advisory_xact_lock(1885959276, hashint8(p_job));
    latest := pitcrew.last_event(p_job);
    INSERT INTO pitcrew.job_events (job_id, lease, telling, number, attempt, type, data)
    SELECT p_job, p_lease, p_telling, latest.number + n, latest.attempt, type, data
    FROM unnest(p_types, p_data) WITH ORDINALITY AS told (type, data, n)
    WHERE latest.number IS NOT NULL AND NOT EXISTS (
        SELECT FROM pitcrew.job_events WHERE job_id = p_job AND lease = p_lease AND telling = p_telling);
END $$;

-- Adds an event of the queue's own. The caller is moving the job's row, which nobody else can do meanwhile.
CREATE FUNCTION pitcrew.announce(
    p_job bigint, p_type text, p_data json, p_attempt integer DEFAULT NULL, p_lease bigint DEFAULT NULL
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO pitcrew.job_events (job_id, lease, number, attempt, type, data)
    SELECT p_job, p_lease, coalesce(latest.number, 0) + 1, coalesce(p_attempt, latest.attempt, 0), p_type,
           json_strip_nulls(p_data)
    FROM pitcrew.last_event(p_job) latest
$$;

CREATE FUNCTION pitcrew.announce_start() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object('state', 'running', 'worker', NEW.worker),
                             NEW.attempt, NEW.lease);
    RETURN NULL;
END $$;

CREATE FUNCTION pitcrew.announce_return() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM pitcrew.job_logs WHERE job_id = NEW.id;
    -- A snooze gives its attempt back, and an operator's retry has no error.
    IF NEW.last_error IS NOT NULL AND NEW.attempt = (pitcrew.last_event(NEW.id)).attempt THEN
        PERFORM pitcrew.announce(NEW.id, 'error', json_build_object(
            'message', NEW.last_error, 'worker_lost', NEW.last_error LIKE 'worker % stopped answering'));
    END IF;
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object(
        'state', CASE WHEN NEW.place IS NULL THEN 'scheduled' ELSE 'ready' END,
        'reason', coalesce(NEW.last_error, 'retried by an operator'),
        'run_at', CASE WHEN NEW.place IS NULL THEN NEW.run_at END));
    RETURN NULL;
END $$;

CREATE FUNCTION pitcrew.announce_end() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    v_outcome text;
    v_reason text;
BEGIN
    -- A job is done also when its work came to nothing. The last two tables are those of later migrations.
    IF NEW.kind = 'repair' THEN
        SELECT outcome, reason INTO v_outcome, v_reason FROM pitcrew.repairs WHERE id = NEW.id;
    ELSIF NEW.kind = 'run' THEN
        SELECT CASE WHEN error IS NULL THEN 'completed' ELSE 'failed' END, error INTO v_outcome, v_reason
        FROM pitcrew.run_turns WHERE job_id = NEW.id AND finished_at IS NOT NULL;
    ELSIF NEW.kind = 'remediation' THEN
        SELECT state, reason INTO v_outcome, v_reason FROM pitcrew.remediations WHERE job_id = NEW.id AND state <> 'running';
    END IF;
    IF NEW.state = 'dead' THEN
        PERFORM pitcrew.announce(NEW.id, 'error', json_build_object('message', NEW.last_error));
    END IF;
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object(
        'state', NEW.state, 'outcome', v_outcome, 'reason', coalesce(v_reason, NEW.last_error)));
    INSERT INTO pitcrew.job_logs SELECT NEW.id, sum(octet_length(data)) FROM pitcrew.job_events WHERE job_id = NEW.id
    ON CONFLICT (job_id) DO UPDATE SET bytes = excluded.bytes;
    RETURN NULL;
END $$;

-- Triggers, because a job also changes state where no worker of its own is left to tell of it. The kinds are
-- spelled out, and a new job is left out, so that a plain job and the receiver pay only for a comparison.
CREATE TRIGGER announce_start AFTER INSERT ON pitcrew.running_jobs FOR EACH ROW
WHEN (NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_start();

CREATE TRIGGER announce_return AFTER INSERT ON pitcrew.waiting_jobs FOR EACH ROW
WHEN ((NEW.last_error IS NOT NULL OR NEW.place <> NEW.id) AND NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_return();

CREATE TRIGGER announce_end AFTER INSERT OR UPDATE OF state ON pitcrew.finished_jobs FOR EACH ROW
WHEN (NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_end();

ALTER TABLE pitcrew.job_steps ADD failed boolean NOT NULL DEFAULT false;
UPDATE pitcrew.job_steps SET failed = true WHERE name LIKE 'turn %.%' AND result LIKE '%"is_error":true%';

CREATE OR REPLACE VIEW ops.steps AS
SELECT job_id, name, worker, finished_at, took_ms, failed FROM pitcrew.job_steps;

COMMENT ON COLUMN ops.steps.failed IS 'It is a tool call or a command, and that failed. The job may have gone on.';
