-- What repairs need in order to work beside people and beside each other.

-- The one comment on a pull request or commit. The row says what it should be, and workers make it so.
CREATE TABLE pitcrew.comments (
    provider   text NOT NULL,
    repo       text COLLATE "C" NOT NULL,
    target     text COLLATE "C" NOT NULL,
    -- The newest repair or request that has spoken there. Older ones keep quiet.
    speaker    bigint NOT NULL,
    body       text NOT NULL,
    -- It ends the comment, and nobody can know it before that is posted.
    marker     text NOT NULL DEFAULT gen_random_uuid(),
    comment_id text,
    url        text,
    PRIMARY KEY (provider, repo, target)
);

CREATE INDEX comments_speaker ON pitcrew.comments (speaker);

-- Proven patches, for the same failure elsewhere in their repository.
CREATE TABLE pitcrew.known_patches (
    repair_id   bigint PRIMARY KEY,
    provider    text NOT NULL,
    repo        text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    -- JSON kept as text, as a step's result is.
    fix         text NOT NULL
);

CREATE INDEX known_patches_failure ON pitcrew.known_patches (fingerprint, repo);

-- Which repair may ask the model about a failure. The others wait for its patch.
CREATE TABLE pitcrew.failure_leads (
    provider    text NOT NULL,
    repo        text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    repair_id   bigint NOT NULL,
    taken_at    timestamptz NOT NULL DEFAULT now(),
    waiting     bigint[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (fingerprint, repo, provider)
);

CREATE INDEX failure_leads_repair ON pitcrew.failure_leads (repair_id);

-- Up to when each forge has been asked for what no webhook told.
CREATE TABLE pitcrew.sweeps (
    provider text PRIMARY KEY,
    swept_at timestamptz NOT NULL
);

-- Ends the waits of these jobs.
CREATE FUNCTION pitcrew.wake(p_jobs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pitcrew.waiting_jobs SET run_at = now(), place = nextval('pitcrew.job_ids')
    -- The sum keeps the planner off the index of all scheduled jobs.
    WHERE id = ANY (p_jobs) AND place + 0 IS NULL;
    IF FOUND THEN
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
END $$;

-- Lets the repairs go on that wait for this one's patch.
CREATE FUNCTION pitcrew.give_up_lead(p_repair bigint) RETURNS void LANGUAGE sql AS $$
    WITH freed AS (DELETE FROM pitcrew.failure_leads WHERE repair_id = p_repair RETURNING waiting)
    SELECT pitcrew.wake(waiting) FROM freed
$$;

-- Takes the receiver's lock on a commit, and returns its unfinished repair if it has one.
CREATE FUNCTION pitcrew.repair_at_work(p_provider text, p_repo text, p_branch text, p_sha text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1885959269, hashtext(p_repo || p_sha));
    RETURN (
        SELECT max(id) FROM pitcrew.repairs r
        WHERE (sha, repo, branch, provider) = (p_sha, p_repo, p_branch, p_provider) AND outcome IS NULL
          AND NOT EXISTS (SELECT FROM pitcrew.finished_jobs f WHERE f.id = r.id));
END $$;

-- Starts a repair that no failure's webhook asked for, once for each starting job. Null while another
-- is at work on the commit.
CREATE FUNCTION pitcrew.start_repair(
    p_provider text, p_repo text, p_branch text, p_sha text, p_parent bigint, p_started_by bigint,
    p_kind text, p_payload jsonb, p_priority smallint, p_max_failures smallint, p_key text, p_key_limit integer
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_other bigint := pitcrew.repair_at_work(p_provider, p_repo, p_branch, p_sha);
    v_id bigint := (SELECT id FROM pitcrew.repairs WHERE started_by = p_started_by);
BEGIN
    IF v_id IS NULL AND v_other IS NULL THEN
        v_id := pitcrew.enqueue(p_kind, p_payload, p_priority, NULL, p_max_failures, p_key, p_key_limit, NULL);
        INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha, parent_id, started_by)
        VALUES (v_id, p_provider, p_repo, p_branch, p_sha, p_parent, p_started_by);
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    RETURN v_id;
END $$;

-- Records a repair's outcome; the first one stands. With p_first_look its fix is followed from then on, and
-- the branch's other fixes, whose place it may take, are told. With p_failures it does nothing, and returns
-- false, if more than that many have joined the repair.
CREATE FUNCTION pitcrew.end_repair(
    p_id bigint, p_outcome text, p_reason text, p_first_look interval, p_failures bigint
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ended pitcrew.repairs;
BEGIN
    IF p_failures IS NOT NULL THEN
        PERFORM pitcrew.repair_at_work(provider, repo, branch, sha) FROM pitcrew.repairs WHERE id = p_id;
        IF (SELECT count(*) FROM pitcrew.repair_pipelines WHERE repair_id = p_id) > p_failures THEN
            RETURN false;
        END IF;
    END IF;
    UPDATE pitcrew.repairs
    SET outcome = p_outcome, reason = p_reason, finished_at = now(), live = p_first_look IS NOT NULL
    WHERE id = p_id AND outcome IS NULL RETURNING * INTO ended;
    PERFORM pitcrew.give_up_lead(p_id);
    IF ended.live THEN
        PERFORM pitcrew.follow_up(p_id, 'timer', now() + p_first_look);
        PERFORM pitcrew.follow_up(id, 'branch') FROM pitcrew.repairs
        WHERE live AND (provider, repo, branch) = (ended.provider, ended.repo, ended.branch)
          AND id <> p_id AND pull_request IS NOT NULL;
        UPDATE pitcrew.repairs
        SET outcome = 'continued', live = false, reason = format('repair %s carries on in %s', p_id, pull_request_url)
        WHERE id = ended.parent_id AND outcome IN ('published', 'verified');
    END IF;
    RETURN true;
END $$;

-- A repair that dies or is cancelled has no worker left to tell those who wait for it.
CREATE FUNCTION pitcrew.mourn_repair() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.give_up_lead(NEW.id);
    PERFORM pitcrew.follow_up(id, 'branch') FROM pitcrew.repairs
    WHERE id = NEW.id AND live AND outcome IS NULL AND audience IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER mourn_repair AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'repair') EXECUTE FUNCTION pitcrew.mourn_repair();
