-- The Slack thread of a run, or of a repair, under the same id.
CREATE TABLE pitcrew.slack_threads (
    id bigint PRIMARY KEY,
    run_id bigint UNIQUE REFERENCES pitcrew.runs ON DELETE CASCADE,
    repair_id bigint UNIQUE REFERENCES pitcrew.repairs ON DELETE CASCADE,
    channel text NOT NULL,
    -- Null until its first message is posted.
    thread_ts text,
    -- The job that was last added to bring it up to date.
    job_id bigint
);
CREATE INDEX slack_threads_by_place ON pitcrew.slack_threads (channel, thread_ts);

-- A message of a thread. Its row is there before it is sent, and has no ts until Slack has answered.
CREATE TABLE pitcrew.slack_posts (
    thread_id bigint REFERENCES pitcrew.slack_threads ON DELETE CASCADE,
    key text,
    began_at timestamptz NOT NULL DEFAULT now(),
    ts text,
    digest text,
    PRIMARY KEY (thread_id, key)
);

-- The hashes by which a PagerDuty incident and the group of alerts behind it find each other's run.
CREATE TABLE pitcrew.alert_groups (
    key text,
    run_id bigint REFERENCES pitcrew.runs ON DELETE CASCADE,
    PRIMARY KEY (key, run_id)
);
CREATE INDEX alert_groups_by_run ON pitcrew.alert_groups (run_id);

CREATE TABLE pitcrew.pagerduty_incidents (
    id text PRIMARY KEY,
    run_id bigint REFERENCES pitcrew.runs ON DELETE CASCADE,
    -- Whether it joined the run of the alerts behind it, which alone say when that has recovered.
    follows_alerts boolean NOT NULL,
    -- The time of its newest event.
    occurred_at timestamptz NOT NULL
);
CREATE INDEX pagerduty_incidents_by_run ON pitcrew.pagerduty_incidents (run_id);

-- The reports for which a job has been added, to note them on an incident. The report 0 is the recovery.
CREATE TABLE pitcrew.pagerduty_notes (
    incident text REFERENCES pitcrew.pagerduty_incidents ON DELETE CASCADE,
    report_job bigint,
    PRIMARY KEY (incident, report_job)
);

-- A change to a repository that a report proposes.
CREATE TABLE pitcrew.code_fixes (
    id bigint PRIMARY KEY DEFAULT nextval('pitcrew.job_ids'),
    run_id bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    turn_id bigint NOT NULL,
    repo text NOT NULL,
    change text NOT NULL,
    state text NOT NULL DEFAULT 'proposed' CHECK (state IN ('proposed', 'superseded', 'rejected', 'approved')),
    created_at timestamptz NOT NULL DEFAULT now(),
    decided_by text,
    decided_at timestamptz,
    -- The job that starts its repair, and that repair.
    job_id bigint UNIQUE,
    repair_id bigint UNIQUE
);
CREATE INDEX code_fixes_by_run ON pitcrew.code_fixes (run_id);
ALTER TABLE pitcrew.runs ADD has_code_fix boolean NOT NULL DEFAULT false;
