ALTER TABLE pitcrew.repairs
    ADD COLUMN skip_cause text,
    -- The repair of the base branch that has the same failure.
    ADD COLUMN base_repair_id bigint,
    -- The head of the base branch, where the failure is looked for on the merge with it.
    ADD COLUMN merged_with text,
    -- Whether CI's failure showed in the sandbox. Null if it was not looked for.
    ADD COLUMN reproduced boolean,
    ADD COLUMN failed_tests text[],
    -- Whether the fix is proven as soon as the commit status that failed is green on it.
    ADD COLUMN awaits_status boolean,
    ADD COLUMN is_queued boolean,
    -- The time from the commit's first failure until its branch was mended.
    ADD COLUMN red_seconds real;
CREATE INDEX repairs_waiting_for_base ON pitcrew.repairs (base_repair_id) WHERE base_repair_id IS NOT NULL AND outcome IS NULL;
CREATE INDEX repairs_by_day ON pitcrew.repairs (((finished_at AT TIME ZONE 'UTC')::date)) WHERE outcome IS NOT NULL;
CREATE INDEX repairs_flaky_by_day ON pitcrew.repairs (((finished_at AT TIME ZONE 'UTC')::date)) WHERE outcome = 'flaky';
CREATE INDEX repairs_skipped_by_day ON pitcrew.repairs (((finished_at AT TIME ZONE 'UTC')::date)) WHERE outcome = 'skipped';

-- The last failure of a branch, as JSON, which those of its pull requests are compared with.
CREATE TABLE pitcrew.base_failures (
    provider text COLLATE "C",
    repo text COLLATE "C",
    branch text COLLATE "C",
    sha text NOT NULL,
    logs text NOT NULL,
    -- The policy at that commit, if the branch is the default one.
    policy text,
    noted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (provider, repo, branch)
);

-- ops.repositories explains the columns.
CREATE TABLE pitcrew.repositories (
    provider text COLLATE "C",
    repo text COLLATE "C",
    last_delivery_id bigint,
    last_webhook_at timestamptz,
    surveyed_at timestamptz,
    policy_source text,
    policy_file text,
    mode text,
    policy text,
    problem text,
    default_branch text,
    sha text,
    jobs jsonb,
    check_job_id bigint,
    checked_at timestamptz,
    checked_jobs jsonb,
    PRIMARY KEY (provider, repo)
);

ALTER TABLE pitcrew.tokens
    -- The globs of the repositories that it is limited to. Null is no limit.
    ADD COLUMN repos text,
    DROP CONSTRAINT tokens_role_check,
    ADD CONSTRAINT tokens_role_check CHECK (role IN ('sender', 'viewer', 'maintainer', 'operator'));

-- A sign-in by OpenID Connect. Its rights follow from its groups and today's settings. It is kept apart from
-- pitcrew.sign_ins, where a row with no token stands for the operator.
CREATE TABLE pitcrew.person_sign_ins (
    hash bytea PRIMARY KEY,
    name text NOT NULL,
    groups text[] NOT NULL,
    expires_at timestamptz NOT NULL
);

DROP FUNCTION IF EXISTS pitcrew.end_repair(bigint, text, text, interval, bigint, text);
