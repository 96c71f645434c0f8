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
