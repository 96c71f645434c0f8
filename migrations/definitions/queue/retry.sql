-- Puts a dead, cancelled or scheduled job in line. ops.retry adds the audit entry.
CREATE OR REPLACE FUNCTION pitcrew.retry(id bigint) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    job pitcrew.finished_jobs;
BEGIN
    DELETE FROM pitcrew.finished_jobs f WHERE f.id = retry.id AND state <> 'done' RETURNING * INTO job;
    IF FOUND THEN
        -- The receiver's lock: it starts a new repair for a commit whose last one is dead.
        PERFORM pg_advisory_xact_lock(1885959269, hashtext(repo || sha)) FROM pitcrew.repairs r WHERE r.id = job.id;
        IF EXISTS (
            SELECT FROM pitcrew.repairs r JOIN ops.repairs other USING (sha, repo, branch, provider)
            WHERE r.id = job.id AND other.id <> r.id AND other.id IS DISTINCT FROM r.parent_id
              AND other.state IN ('queued', 'running', 'waiting', 'published', 'verified', 'merged')
        ) THEN
            RAISE EXCEPTION 'another repair of this commit is under way or published. Dismiss this one: cancel job %', job.id;
        END IF;
        IF job.unique_key IS NOT NULL THEN
            INSERT INTO pitcrew.unique_keys VALUES (job.kind, job.unique_key, job.id) ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                RAISE EXCEPTION 'job % cannot be retried while another with its unique key is unfinished', job.id
                    USING HINT = 'Wait for that job, or cancel it.';
            END IF;
        END IF;
        INSERT INTO pitcrew.waiting_jobs
            (id, place, run_at, created_at, attempt, key_limit, priority, lane, max_failures, kind, key,
             unique_key, payload)
        VALUES
            (job.id, nextval('pitcrew.job_ids'), now(), job.created_at, job.attempt, job.key_limit, job.priority,
             job.priority, job.max_failures, job.kind, job.key, job.unique_key, job.payload);
    ELSE
        UPDATE pitcrew.waiting_jobs w SET run_at = now(), place = nextval('pitcrew.job_ids')
        WHERE w.id = retry.id AND place IS NULL;
        IF NOT FOUND THEN
            RETURN false;
        END IF;
    END IF;
    PERFORM pg_notify('pitcrew_jobs', '');
    RETURN true;
END $$;

REVOKE ALL ON FUNCTION pitcrew.retry FROM PUBLIC;
