-- Adds the jobs that have ended since the last time, unless another replica is doing so. It stops two seconds ago,
-- since a job's end is stamped a little before it commits, and looks back an hour at most.
-- The label of a wait or a duration is the number of the bounds that it has reached.
CREATE OR REPLACE FUNCTION pitcrew.tally_jobs(p_bounds double precision[]) RETURNS void LANGUAGE plpgsql
SET jit = off SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    v_until CONSTANT timestamptz := now() - interval '2 s';
    v_since timestamptz;
BEGIN
    SELECT greatest(counted_until, now() - interval '1 hour') INTO v_since FROM pitcrew.job_totals_mark
    WHERE counted_until < v_until - interval '1 s' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE pitcrew.job_totals_mark SET counted_until = v_until;
    WITH ended AS MATERIALIZED (
        SELECT kind, state::text, started_at IS NOT NULL AS has_started,
               greatest(0, date_part('epoch', started_at - run_at)) AS wait,
               greatest(0, date_part('epoch', finished_at - started_at)) AS duration,
               CASE WHEN kind IN ('repair', 'run', 'remediation') THEN coalesce(CASE kind
                   -- Not what became of a fix afterwards, which would count only if it came before the scrape.
                   WHEN 'repair' THEN (
                       SELECT CASE WHEN outcome NOT IN ('verified', 'merged', 'continued', 'declined', 'closed') THEN outcome::text
                                   WHEN pull_request IS NULL THEN 'pushed' ELSE 'published' END
                       FROM pitcrew.repairs WHERE id = j.id AND outcome IS NOT NULL)
                   WHEN 'run' THEN (SELECT 'completed' FROM pitcrew.run_turns WHERE job_id = j.id AND error IS NULL)
                   ELSE (SELECT m.state FROM pitcrew.remediations m WHERE job_id = j.id AND m.state <> 'running')
               END, CASE state WHEN 'cancelled' THEN 'cancelled' ELSE 'failed' END) END AS outcome,
               CASE WHEN kind = 'repair' THEN (SELECT r FROM pitcrew.repairs r WHERE id = j.id) END AS repair
        FROM pitcrew.finished_jobs j WHERE finished_at > v_since AND finished_at <= v_until
    )
    INSERT INTO pitcrew.job_totals AS t
    SELECT kind, measure, label, count(*), sum(seconds)
    FROM ended, LATERAL (VALUES
        ('state', state, 0),
        ('outcome', outcome, 0),
        ('skip_cause', CASE WHEN outcome = 'skipped' THEN pitcrew.cause_of_skip((repair).skip_cause, (repair).skip_kind) END, 0),
        ('proven', CASE WHEN outcome IN ('published', 'pushed') THEN (repair).proven::text END, 0),
        ('reproduced', (repair).reproduced::text, 0),
        ('wait', CASE WHEN has_started THEN width_bucket(wait, p_bounds)::text END, wait),
        ('duration', CASE WHEN has_started THEN width_bucket(duration, p_bounds)::text END, duration)
    ) facts (measure, label, seconds)
    WHERE label IS NOT NULL GROUP BY 1, 2, 3
    ON CONFLICT (kind, measure, label) DO UPDATE SET jobs = t.jobs + excluded.jobs, seconds = t.seconds + excluded.seconds;
END $$;
