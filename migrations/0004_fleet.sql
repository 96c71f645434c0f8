-- What replicas share beside jobs: rate limits, the day's spend, and alarms.

-- A provider told one worker to wait, so all wait.
CREATE TABLE pitcrew.holds (
    scope text COLLATE "C" PRIMARY KEY,
    until timestamptz NOT NULL
);

-- A running sum of model_turns, so that a budget check reads a few rows. It outlives retention.
CREATE TABLE pitcrew.daily_spend (
    day                date NOT NULL,
    provider           text NOT NULL,
    repo               text COLLATE "C" NOT NULL,
    model              text NOT NULL,
    turns              bigint NOT NULL,
    unpriced_turns     bigint NOT NULL,
    input_tokens       bigint NOT NULL,
    output_tokens      bigint NOT NULL,
    cache_read_tokens  bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    cost_usd           double precision NOT NULL,
    PRIMARY KEY (day, provider, repo, model)
) WITH (fillfactor = 50);

CREATE VIEW ops.spend AS
SELECT day, provider, repo, model, turns, unpriced_turns, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
       CASE WHEN unpriced_turns < turns THEN cost_usd END AS cost_usd
FROM pitcrew.daily_spend;

CALL pitcrew.describe('spend', 'Model use by day, repository and model.',
    'day', 'In UTC, as the budgets count it.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'model', 'The model that was asked.',
    'turns', 'Finished model turns.',
    'unpriced_turns', 'Those whose cost is unknown: the model has no price, or the provider reported no usage.',
    'input_tokens', 'Reported input that was neither read from nor written to the cache.',
    'output_tokens', 'Reported output.',
    'cache_read_tokens', 'Reported input read from the provider''s cache.',
    'cache_write_tokens', 'Reported input written to it.',
    'cost_usd', 'The cost of the priced turns. Null if none was priced.');

-- The key says what "once" means: one for each death of a job, one a day for a key or a budget.
CREATE TABLE pitcrew.alarms (
    key       text COLLATE "C" PRIMARY KEY,
    message   text NOT NULL,
    raised_at timestamptz NOT NULL DEFAULT now(),
    job_id    bigint
);

CREATE INDEX alarms_job ON pitcrew.alarms (job_id);

CREATE VIEW ops.alarms AS SELECT key, message, raised_at, job_id FROM pitcrew.alarms;

CALL pitcrew.describe('alarms', 'What needs an operator.',
    'key', 'Its id, which the alarm URL gets too.',
    'message', 'What happened, and what to do.',
    'raised_at', 'When it first happened.',
    'job_id', 'The job in ops.jobs that sends it.');

CREATE FUNCTION pitcrew.raise_alarm(p_key text, p_message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pitcrew.alarms (key, message) VALUES (p_key, p_message) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        -- One at a time: Slack takes one message a second.
        UPDATE pitcrew.alarms
        SET job_id = pitcrew.enqueue('alarm', jsonb_build_object('key', p_key, 'message', p_message),
                                     1::smallint, NULL, 20::smallint, 'alarms', 1, NULL)
        WHERE key = p_key;
    END IF;
END $$;

-- A trigger, because a job also dies where no worker of its own is left to tell of it.
CREATE FUNCTION pitcrew.announce_dead_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.raise_alarm(
        format('dead-job:%s:%s', NEW.id, NEW.attempt),
        format('Job %s (%s) is dead: %s. When that is cured: pitcrew jobs retry %1$s',
               NEW.id, concat_ws(' for ', NEW.kind, NEW.key), NEW.last_error));
    RETURN NULL;
END $$;

CREATE TRIGGER announce_dead_job AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state = 'dead' AND NEW.kind <> 'alarm') EXECUTE FUNCTION pitcrew.announce_dead_job();

-- Lets a role read schema ops and nothing else. With p_operate it may also retry, cancel, pause and resume.
CREATE PROCEDURE ops.grant_access(p_role name, p_operate boolean DEFAULT false) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA ops TO %I', p_role);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA ops TO %I', p_role);
    EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA ops GRANT SELECT ON TABLES TO %I', p_role);
    IF p_operate THEN
        EXECUTE format('GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA ops TO %I', p_role);
    END IF;
END $$;
COMMENT ON PROCEDURE ops.grant_access IS
    'Lets a role read schema ops, and with a second argument of true call its functions too. For the database''s owner.';
REVOKE ALL ON PROCEDURE ops.grant_access FROM PUBLIC;

DO $$
BEGIN
    BEGIN
        CREATE ROLE pitcrew_reader NOLOGIN;
    EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN
        -- Roles belong to the server: another database has made it, or this user may not.
        NULL;
    END;
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'pitcrew_reader') THEN
        CALL ops.grant_access('pitcrew_reader');
    END IF;
END $$;
