-- Every request to a model counts against the budgets, while it is in flight and when it has failed.

ALTER TABLE pitcrew.model_turns ADD is_estimate boolean NOT NULL DEFAULT false;
ALTER TABLE pitcrew.daily_spend ADD lost_requests bigint NOT NULL DEFAULT 0;

-- The requests in flight, each with the most that it can use, and with what its input alone does.
CREATE TABLE pitcrew.model_requests (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job_id       bigint NOT NULL,
    lease        bigint NOT NULL,
    turn         integer NOT NULL,
    provider     text NOT NULL,
    repo         text COLLATE "C" NOT NULL,
    model        text NOT NULL,
    most_usd     double precision NOT NULL,
    most_tokens  bigint NOT NULL,
    input_usd    double precision NOT NULL,
    input_tokens bigint NOT NULL
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);

-- The requests on which a model worked, and that gave no reply.
CREATE TABLE pitcrew.lost_requests (
    job_id      bigint NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT now(),
    provider    text NOT NULL,
    cost_usd    double precision NOT NULL
);
CREATE INDEX lost_requests_job ON pitcrew.lost_requests (job_id);
CREATE INDEX lost_requests_of_runs ON pitcrew.lost_requests (finished_at) WHERE provider = 'run';
