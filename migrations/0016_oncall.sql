-- The rules of alerts, turns and remediations are in Rust. These columns hold what they decide.

ALTER TABLE pitcrew.runs
    ADD version      bigint NOT NULL DEFAULT 0,
    ADD is_alert     boolean NOT NULL DEFAULT false,
    ADD subjects     jsonb NOT NULL DEFAULT '[]',
    -- Those of its subjects, by which runs on the same alert are found.
    ADD topics       text[] NOT NULL DEFAULT '{}',
    ADD credentials  text[] NOT NULL DEFAULT '{}',
    ADD alerted_at   timestamptz,
    ADD is_truncated boolean NOT NULL DEFAULT false,
    ADD news         text,
    ADD card         text NOT NULL DEFAULT 'in_flight',
    ADD card_reason  text,
    ADD verified_by  text,
    ADD card_until   timestamptz;

ALTER TABLE pitcrew.remediations
    ADD subjects          text[] NOT NULL DEFAULT '{}',
    ADD denial            text,
    ADD cooldown_override text,
    ADD quiet_since       timestamptz,
    ADD watch_until       timestamptz,
    ADD card              text NOT NULL DEFAULT 'done',
    ADD card_reason       text,
    ADD verified_by       text,
    ADD card_until        timestamptz;

ALTER TABLE pitcrew.remediation_commands DROP attempt;
ALTER TABLE pitcrew.episodes ADD credential text;
-- Why a turn waits, such as for a model that is down, and since when.
ALTER TABLE pitcrew.run_turns ADD waits_for text, ADD waits_since timestamptz;

UPDATE pitcrew.remediations m
SET subjects = CASE WHEN r.subject IS NULL THEN '{}' ELSE ARRAY[r.subject] END,
    quiet_since = r.recovered_at,
    watch_until = CASE WHEN m.outcome IS NOT NULL THEN m.finished_at + m.watch END,
    card = replace(c.state, 'abandoned', 'needs_human'), card_reason = c.reason, verified_by = c.verified_by,
    card_until = CASE WHEN c.state = 'waiting_on_you' THEN m.expires_at END
FROM pitcrew.runs r, pitcrew.remediation_cards c WHERE r.id = m.run_id AND c.id = m.id;

UPDATE pitcrew.runs r
SET is_alert = subject IS NOT NULL AND NOT starts_with(t.message, 'Look into this task'),
    topics = ARRAY[subject], alerted_at = coalesce((SELECT max(received_at) FROM pitcrew.episodes WHERE run_id = r.id), r.created_at),
    subjects = jsonb_build_array(jsonb_build_object(
        'key', subject, 'topic', subject, 'name', CASE origin WHEN 'event' THEN title ELSE split_part(title, ' (', 1) END))
FROM pitcrew.run_turns t WHERE t.job_id = r.id AND subject IS NOT NULL;

-- An alert that fires is not done unless a person has said so.
UPDATE pitcrew.runs r
SET card = CASE WHEN c.state = 'abandoned' OR (c.state = 'done' AND is_open) THEN 'needs_human' ELSE c.state END,
    card_reason = CASE WHEN c.state <> 'done' AND EXISTS (SELECT FROM pitcrew.remediations WHERE run_id = r.id AND card <> 'done')
                       THEN c.reason END,
    verified_by = CASE WHEN NOT is_open THEN c.verified_by END,
    card_until = (SELECT max(card_until) FROM pitcrew.remediations WHERE run_id = r.id AND c.state = 'waiting_on_you')
FROM pitcrew.run_cards c JOIN (
    SELECT id, is_alert AND recovered_at IS NULL AND (ruled_at >= alerted_at) IS NOT TRUE AS is_open FROM pitcrew.runs
) facts USING (id) WHERE c.id = r.id;

ALTER TABLE pitcrew.runs DROP subject;
CREATE INDEX runs_topics ON pitcrew.runs USING gin (topics) WITH (fastupdate = off);
CREATE INDEX episodes_fingerprint ON pitcrew.episodes (fingerprint, starts_at);
DROP INDEX pitcrew.episodes_firing;

-- Two deliveries on one topic cannot both start its run, since each write must name the version that it read.
CREATE TABLE pitcrew.alert_topics (
    topic      text COLLATE "C" PRIMARY KEY,
    version    bigint NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- How many alerts were skipped for each cause, and the last of them.
CREATE TABLE pitcrew.skipped_alerts (
    cause       text COLLATE "C" PRIMARY KEY,
    alerts      bigint NOT NULL,
    last_at     timestamptz NOT NULL,
    last_title  text NOT NULL,
    last_reason text NOT NULL
);

-- A watch job names its run.
UPDATE pitcrew.waiting_jobs j SET payload = jsonb_build_object('run', run_id) FROM pitcrew.remediations WHERE watch_job = j.id;
UPDATE pitcrew.running_jobs j SET payload = jsonb_build_object('run', run_id) FROM pitcrew.remediations WHERE watch_job = j.id;
UPDATE pitcrew.finished_jobs j SET payload = jsonb_build_object('run', run_id) FROM pitcrew.remediations WHERE watch_job = j.id;

DROP FUNCTION pitcrew.add_turn, pitcrew.end_turn, pitcrew.open_run, pitcrew.receive_alert, pitcrew.supersede,
    pitcrew.lock_remediation, pitcrew.decide, pitcrew.settle_watch, pitcrew.note_refire, pitcrew.note_recovery,
    pitcrew.close_watch, pitcrew.end_remediation, pitcrew.lose_command, pitcrew.begin_command, pitcrew.finish_command;

ALTER TABLE pitcrew.tokens DROP CONSTRAINT tokens_role_check, ADD CHECK (role IN ('sender', 'viewer', 'operator'));

-- Every text of a runbook, a role, the memory or the prompt addition has a number of its own.
CREATE SEQUENCE pitcrew.knowledge_version;
ALTER TABLE pitcrew.knowledge
    ADD version bigint NOT NULL DEFAULT nextval('pitcrew.knowledge_version'),
    -- The whole names of the alerts that a runbook is for.
    ADD alerts text[] NOT NULL DEFAULT '{}';

-- The texts that were replaced or deleted.
CREATE TABLE pitcrew.earlier_knowledge (
    kind       text NOT NULL,
    name       text COLLATE "C" NOT NULL,
    version    bigint NOT NULL,
    content    text NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (kind, name, version)
);
