-- The audit chain. Writers add to an inbox, in the statement that writes the fact itself, and take no
-- lock that another writer wants. One sealer at a time moves what is committed into the chain.

CREATE TABLE pitcrew.audit_inbox (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    job_id  bigint,
    -- A run's key, or repair:ID.
    session text COLLATE "C",
    -- A worker or a person.
    actor   text,
    kind    text NOT NULL,
    -- The tool, for a tool call.
    action  text NOT NULL,
    outcome text NOT NULL,
    -- Redacted.
    detail  text NOT NULL
) WITH (vacuum_truncate = false);

CREATE TABLE pitcrew.audit (
    -- Without gaps.
    seq     bigint PRIMARY KEY,
    at      timestamptz NOT NULL,
    job_id  bigint,
    session text COLLATE "C",
    actor   text,
    kind    text NOT NULL,
    action  text NOT NULL,
    outcome text NOT NULL,
    detail  text NOT NULL,
    -- SHA-256 of the hash before it, and then of the columns above, each through pitcrew.audit_field.
    hash    bytea NOT NULL
);

CREATE INDEX audit_session ON pitcrew.audit (session, seq) WHERE session IS NOT NULL;

-- The last entry that retention deleted, and the last that was sealed. Its row lock is the sealer's lease.
CREATE TABLE pitcrew.audit_ends (
    single    boolean PRIMARY KEY DEFAULT true CHECK (single),
    base_seq  bigint NOT NULL,
    base_hash bytea NOT NULL,
    head_seq  bigint NOT NULL,
    head_hash bytea NOT NULL
) WITH (fillfactor = 10);
INSERT INTO pitcrew.audit_ends VALUES (true, 0, '', 0, '');

-- Tool calls that have begun. A call's step takes its row away; the sealer takes those that got no step.
CREATE TABLE pitcrew.open_calls (
    job_id  bigint,
    lease   bigint,
    step    text,
    session text,
    worker  text NOT NULL,
    -- Redacted.
    about   text NOT NULL,
    PRIMARY KEY (job_id, lease, step)
) WITH (vacuum_truncate = false);

CREATE FUNCTION pitcrew.tool_of(p_step text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN substring(p_step FROM 'turn \d+\.\d+ (.*)');

CREATE FUNCTION pitcrew.append_audit(
    p_job bigint, p_session text, p_actor text, p_kind text, p_action text, p_outcome text, p_detail text
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO pitcrew.audit_inbox (job_id, session, actor, kind, action, outcome, detail)
    VALUES (p_job, left(p_session, 500), left(p_actor, 200), p_kind, left(p_action, 200), left(p_outcome, 200),
            CASE WHEN length(p_detail) > 8000 THEN left(p_detail, 8000) || ' [cut]' ELSE coalesce(p_detail, '') END)
$$;

-- Its length in four bytes, or -1 for null, and then its bytes: no text can move from one column to the next.
CREATE FUNCTION pitcrew.audit_field(p_value bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN coalesce(int4send(length(p_value)) || p_value, int4send(-1));

CREATE FUNCTION pitcrew.audit_link(p_before bytea, e pitcrew.audit) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(p_before
    || pitcrew.audit_field(int8send(e.seq)) || pitcrew.audit_field(timestamptz_send(e.at))
    || pitcrew.audit_field(int8send(e.job_id)) || pitcrew.audit_field(convert_to(e.session, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.actor, 'UTF8')) || pitcrew.audit_field(convert_to(e.kind, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.action, 'UTF8')) || pitcrew.audit_field(convert_to(e.outcome, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.detail, 'UTF8')));

-- A call whose lease is gone can store no result, though it may have done its work.
CREATE FUNCTION pitcrew.audit_interrupted_calls() RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    it pitcrew.open_calls;
BEGIN
    FOR it IN
        SELECT * FROM pitcrew.open_calls c
        WHERE NOT EXISTS (SELECT FROM pitcrew.running_jobs WHERE id = c.job_id AND lease = c.lease AND NOT cancelled)
        ORDER BY job_id, lease, step FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM pitcrew.open_calls WHERE (job_id, lease, step) = (it.job_id, it.lease, it.step);
        PERFORM pitcrew.append_audit(it.job_id, it.session, it.worker, 'tool_call', pitcrew.tool_of(it.step),
                                     'interrupted', it.about);
    END LOOP;
END $$;

-- Links a batch of the inbox, unless another sealer is at it. Returns how many entries that was.
-- It pins its plans, as the queue's functions do: they are made while the inbox is nearly empty.
CREATE FUNCTION pitcrew.seal_audit() RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    entry pitcrew.audit;
    v_sealed pitcrew.audit[] := '{}';
    v_seq bigint;
    v_hash bytea;
BEGIN
    PERFORM pitcrew.audit_interrupted_calls();
    -- Locking a row is a write, which an idle fleet should not make.
    IF NOT EXISTS (SELECT FROM pitcrew.audit_inbox) THEN
        RETURN 0;
    END IF;
    SELECT head_seq, head_hash INTO v_seq, v_hash FROM pitcrew.audit_ends FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    -- A row that someone put past the head is for verification to report, and must not stop the sealing.
    v_seq := greatest(v_seq, (SELECT max(seq) FROM pitcrew.audit));
    FOR entry IN
        WITH taken AS (
            DELETE FROM pitcrew.audit_inbox
            WHERE id <= (SELECT max(id) FROM (SELECT id FROM pitcrew.audit_inbox ORDER BY id LIMIT 5000) batch)
            RETURNING *
        )
        SELECT id, at, job_id, session, actor, kind, action, outcome, detail, NULL FROM taken ORDER BY id
    LOOP
        v_seq := v_seq + 1;
        entry.seq := v_seq;
        v_hash := pitcrew.audit_link(v_hash, entry);
        entry.hash := v_hash;
        v_sealed := v_sealed || entry;
    END LOOP;
    INSERT INTO pitcrew.audit SELECT * FROM unnest(v_sealed);
    UPDATE pitcrew.audit_ends SET head_seq = v_seq, head_hash = v_hash;
    RETURN cardinality(v_sealed);
END $$;

-- The head as SEQ:HASH, for publishing; null while nothing is sealed. It seals first, so that the head
-- covers what the caller has committed. Call it in a statement that holds no other lock.
CREATE FUNCTION pitcrew.audit_head() RETURNS text LANGUAGE plpgsql
SET lock_timeout = '1s'
AS $$
BEGIN
    PERFORM pitcrew.audit_interrupted_calls();
    IF EXISTS (SELECT FROM pitcrew.audit_inbox) THEN
        BEGIN
            PERFORM FROM pitcrew.audit_ends FOR UPDATE;
            PERFORM pitcrew.seal_audit();
        EXCEPTION WHEN lock_not_available THEN
            -- An older head is better than a report that is held up.
            NULL;
        END;
    END IF;
    RETURN (SELECT head_seq || ':' || encode(head_hash, 'hex') FROM pitcrew.audit_ends WHERE head_seq > 0);
END $$;

-- Deletes a batch of old entries from the chain's start, and says so in the chain: a start that no entry
-- vouches for was cut by someone else. Returns how many.
CREATE FUNCTION pitcrew.expire_audit(p_days integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_base bigint := (SELECT base_seq FROM pitcrew.audit_ends FOR UPDATE);
    last record;
BEGIN
    SELECT seq, hash INTO last FROM (
        SELECT seq, hash, max(at) OVER (ORDER BY seq) AS newest FROM pitcrew.audit
        WHERE seq > v_base ORDER BY seq LIMIT 10000
    ) oldest
    WHERE newest < now() - make_interval(days => p_days) ORDER BY seq DESC LIMIT 1;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    DELETE FROM pitcrew.audit WHERE seq > v_base AND seq <= last.seq;
    UPDATE pitcrew.audit_ends SET base_seq = last.seq, base_hash = last.hash;
    PERFORM pitcrew.append_audit(NULL, NULL, NULL, 'retention', 'expire', format('older than %s days', p_days),
                                 last.seq || ':' || encode(last.hash, 'hex'));
    RETURN last.seq - v_base;
END $$;

-- What is recorded.

CREATE FUNCTION pitcrew.audit_session(p_job bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'repair:' || id FROM pitcrew.repairs WHERE id = p_job
    UNION ALL
    SELECT session_key FROM pitcrew.run_turns t JOIN pitcrew.runs r ON r.id = t.run_id WHERE job_id = p_job
$$;

-- A step's result, less the NULs that jsonb refuses. An escaped backslash may be followed by "u0000".
CREATE FUNCTION pitcrew.step_json(p_result text) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN replace(replace(p_result, '\\', '\u005c'), '\u0000', '?')::jsonb;

-- A step holds unredacted text too. Only what its writer has redacted is read: about, the refusal, refused_hosts.
CREATE FUNCTION pitcrew.audit_tool_call() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    step jsonb := pitcrew.step_json(NEW.result);
    v_refusal text := CASE step ->> 'is_refused' WHEN 'true' THEN step #>> '{result,text}' ELSE step #>> '{effect,Refused}' END;
    v_session text := pitcrew.audit_session(NEW.job_id);
BEGIN
    DELETE FROM pitcrew.open_calls c
    WHERE (c.job_id, c.lease, c.step) = (NEW.job_id, (SELECT lease FROM pitcrew.running_jobs WHERE id = NEW.job_id), NEW.name);
    PERFORM pitcrew.append_audit(
        NEW.job_id, v_session, NEW.worker,
        CASE WHEN v_refusal IS NULL THEN 'tool_call' ELSE 'refusal' END,
        pitcrew.tool_of(NEW.name),
        CASE WHEN v_refusal IS NOT NULL THEN 'refused' WHEN step #>> '{result,is_error}' = 'true' THEN 'error' ELSE 'ok' END,
        concat_ws(E'\n', step ->> 'about', 'Refused: ' || v_refusal));
    PERFORM pitcrew.append_audit(NEW.job_id, v_session, NEW.worker, 'refusal', 'connect', 'refused', host)
    FROM jsonb_array_elements_text(step -> 'refused_hosts') host;
    RETURN NULL;
END $$;

CREATE TRIGGER audit_tool_call AFTER INSERT ON pitcrew.job_steps
FOR EACH ROW WHEN (NEW.name ~ 'turn \d+\.\d+ ') EXECUTE FUNCTION pitcrew.audit_tool_call();

-- By itself, since the repair may die between its push and its outcome.
CREATE FUNCTION pitcrew.audit_push() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    step jsonb := pitcrew.step_json(NEW.result);
    v_refused boolean := step -> 'Err' IS NOT NULL;
BEGIN
    PERFORM pitcrew.append_audit(
        id, 'repair:' || id, NEW.worker, CASE WHEN v_refused THEN 'refusal' ELSE 'publish' END, NEW.name,
        CASE WHEN v_refused THEN 'refused' ELSE 'ok' END,
        format('%s:%s %s: %s', provider, repo, branch,
               CASE WHEN v_refused THEN 'the branch takes no push' ELSE coalesce(step ->> 'Ok', step #>> '{}') END))
    FROM pitcrew.repairs WHERE id = NEW.job_id;
    RETURN NULL;
END $$;

CREATE TRIGGER audit_push AFTER INSERT ON pitcrew.job_steps
FOR EACH ROW WHEN (NEW.name IN ('push', 'push to the branch')) EXECUTE FUNCTION pitcrew.audit_push();

CREATE FUNCTION pitcrew.audit_repair() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NEW.id, 'repair:' || NEW.id, NULL, 'refusal', 'connect', 'refused', host)
    FROM unnest(NEW.refused_hosts) host WHERE host <> ALL (coalesce(OLD.refused_hosts, '{}'));
    IF NEW.outcome IS DISTINCT FROM OLD.outcome THEN
        PERFORM pitcrew.append_audit(
            NEW.id, 'repair:' || NEW.id, NULL,
            CASE WHEN NEW.outcome IN ('published', 'pushed', 'commented') AND OLD.outcome IS NULL THEN 'publish'
                 WHEN NEW.outcome = 'merged' THEN 'merge'
                 WHEN NEW.outcome = 'skipped' THEN 'refusal'
                 ELSE 'outcome' END,
            'repair', coalesce(NEW.outcome::text, 'reopened'),
            format('%s:%s %s %s: %s', NEW.provider, NEW.repo, NEW.branch, NEW.sha, NEW.reason));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER audit_repair AFTER UPDATE ON pitcrew.repairs
FOR EACH ROW WHEN ((NEW.outcome, NEW.refused_hosts) IS DISTINCT FROM (OLD.outcome, OLD.refused_hosts))
EXECUTE FUNCTION pitcrew.audit_repair();

-- With p_number, about one of its commands; else about all of them, as the person saw them.
CREATE FUNCTION pitcrew.append_remediation_audit(
    p_id bigint, p_number integer, p_actor text, p_kind text, p_action text, p_outcome text, p_remark text
) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.append_audit(m.job_id, r.session_key, p_actor, p_kind, p_action, p_outcome, concat_ws(E'\n',
        concat_ws(': ', 'Remediation ' || m.id, left(p_remark, 1000)),
        (SELECT string_agg(format('%s. %s', n, step ->> 'command'), E'\n' ORDER BY n)
         FROM jsonb_array_elements(m.steps) WITH ORDINALITY steps (step, n) WHERE n = coalesce(p_number, n))))
    FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id WHERE m.id = p_id
$$;

CREATE FUNCTION pitcrew.audit_remediation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.state = 'proposed' AND NEW.state = 'running' THEN
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NEW.decided_by, 'approval', 'approve', 'approved', NEW.note);
    ELSIF NEW.state = 'rejected' THEN
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NEW.decided_by, 'approval', 'reject', 'rejected', NEW.note);
    ELSE
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NULL, 'outcome', 'remediation', NEW.state, NEW.reason);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER audit_remediation AFTER UPDATE ON pitcrew.remediations
FOR EACH ROW WHEN (NEW.state <> OLD.state) EXECUTE FUNCTION pitcrew.audit_remediation();

-- Its start is an entry of its own, since no result may ever come.
CREATE FUNCTION pitcrew.audit_command() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_remediation_audit(NEW.remediation_id, NEW.number, NEW.worker, 'command', 'command',
                                             coalesce('exit ' || NEW.exit, 'started'), NULL);
    RETURN NULL;
END $$;

CREATE TRIGGER audit_command AFTER INSERT OR UPDATE OF exit ON pitcrew.remediation_commands
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_command();

-- The hash says which text it was, and the text itself stays out. Who deletes a row says so in pitcrew.actor.
CREATE FUNCTION pitcrew.audit_knowledge() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.knowledge := coalesce(NEW, OLD);
BEGIN
    PERFORM pitcrew.append_audit(
        NULL, NULL, coalesce(NEW.updated_by, nullif(current_setting('pitcrew.actor', true), '')), 'knowledge', it.kind,
        CASE WHEN TG_OP = 'DELETE' THEN 'deleted' WHEN it.is_draft THEN 'drafted' ELSE 'saved' END,
        concat_ws(', ', nullif(it.name, ''), octet_length(it.content) || ' bytes',
                  'SHA-256 ' || encode(sha256(convert_to(it.content, 'UTF8')), 'hex')));
    RETURN NULL;
END $$;

CREATE TRIGGER audit_knowledge AFTER INSERT OR UPDATE OR DELETE ON pitcrew.knowledge
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_knowledge();

CREATE FUNCTION pitcrew.audit_token() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.tokens := coalesce(NEW, OLD);
BEGIN
    -- Only the command line changes tokens, and the database's user is all that it is known by.
    PERFORM pitcrew.append_audit(NULL, NULL, session_user, 'token', it.role,
        CASE TG_OP WHEN 'INSERT' THEN 'created' WHEN 'DELETE' THEN 'revoked' ELSE 'changed' END, it.name);
    RETURN NULL;
END $$;

CREATE TRIGGER audit_token AFTER INSERT OR UPDATE OR DELETE ON pitcrew.tokens
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_token();

-- Which replica is the odd one out.

ALTER TABLE pitcrew.workers ADD posture text;

CREATE OR REPLACE VIEW ops.workers AS
SELECT w.id, w.name, w.version, w.kinds, w.slots,
       (SELECT count(*) FROM pitcrew.running_jobs r WHERE r.worker_id = w.id) AS running,
       w.started_at, w.heartbeat_at, w.expires_at, w.posture,
       nullif(concat_ws(', ',
           CASE WHEN w.version <> (
               SELECT version FROM pitcrew.workers GROUP BY version ORDER BY count(*) DESC, min(id) LIMIT 1
           ) THEN 'version' END,
           -- Replicas that are set aside for some kinds of job differ from the others on purpose. One that
           -- takes remediations as well has more likely missed a setting.
           CASE WHEN w.posture IS DISTINCT FROM (
               SELECT posture FROM pitcrew.workers o
               WHERE array_remove(o.kinds, 'remediation') = array_remove(w.kinds, 'remediation')
               GROUP BY posture ORDER BY count(*) DESC, min(id) LIMIT 1
           ) THEN 'posture' END), '') AS differs
FROM pitcrew.workers w;

COMMENT ON COLUMN ops.workers.posture IS 'A hash of the settings that its guards depend on, as pitcrew doctor prints it.';
COMMENT ON COLUMN ops.workers.differs IS
    'version, if most workers have another; posture, if most of those with its kinds, remediations apart, do; both; or null. In a tie the oldest stands.';
