-- What has been spent, and what the requests in flight may yet spend: a Spending. p_job's work is that job, or with
-- p_whole_run all turns of its run.
CREATE OR REPLACE FUNCTION pitcrew.spending(p_provider text, p_repo text, p_job bigint, p_whole_run boolean, p_window_hours float8)
RETURNS jsonb LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
    v_work bigint[] := p_job || ARRAY(
        SELECT job_id FROM pitcrew.run_turns WHERE p_whole_run AND run_id = (SELECT run_id FROM pitcrew.run_turns WHERE job_id = p_job));
    tallies jsonb;
BEGIN
    WITH uses AS (
        SELECT 'spent' AS side, provider, repo, cost_usd AS usd, input_tokens + output_tokens + cache_read_tokens + cache_write_tokens AS tokens
        FROM pitcrew.daily_spend WHERE day = (now() AT TIME ZONE 'UTC')::date
        UNION ALL
        SELECT 'reserved', provider, repo, most_usd, most_tokens FROM pitcrew.model_requests
    )
    SELECT jsonb_object_agg(sides.side, (
        SELECT jsonb_object_agg(owner, jsonb_build_object('usd', usd, 'tokens', tokens)) FROM (
            SELECT owner, coalesce(sum(usd), 0) AS usd, coalesce(sum(tokens), 0) AS tokens
            FROM unnest('{runs, repairs, repo}'::text[]) owner LEFT JOIN uses ON uses.side = sides.side AND CASE owner
                WHEN 'repo' THEN (provider, repo) = (p_provider, p_repo) ELSE (provider = 'run') = (owner = 'runs') END
            GROUP BY owner) sums))
    INTO tallies FROM unnest('{spent, reserved}'::text[]) sides (side);
    RETURN tallies || jsonb_build_object(
        'work_usd', (SELECT coalesce(sum(cost_usd), 0) FROM pitcrew.charges WHERE job_id = ANY (v_work)),
        'window_usd', (SELECT coalesce(sum(cost_usd), 0) FROM pitcrew.charges
                       WHERE p_window_hours IS NOT NULL AND provider = 'run' AND finished_at > now() - interval '1 hour' * p_window_hours),
        'seconds_left', 86400 - extract(epoch FROM now()) % 86400);
END $$;
