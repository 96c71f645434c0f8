-- Records a request as in flight, and returns its id with the Spending of all before it. Reservations take turns,
-- so of any two the later sees the earlier. The caller ends the request again if there is no room for it.
CREATE OR REPLACE FUNCTION pitcrew.reserve_request(p jsonb, p_whole_run boolean, p_window_hours float8, OUT id bigint, OUT spending jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.model_requests := jsonb_populate_record(NULL::pitcrew.model_requests, p);
BEGIN
    PERFORM pitcrew.hold_lease(it.job_id, it.lease);
    -- The lock is held until the commit, which therefore does not wait for the disk.
    PERFORM set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(1885959267, 9);
    -- The input of a request whose worker is gone is charged, unless its reply was stored and will be.
    PERFORM pitcrew.end_request(r.id, r.input_tokens, 0, (
        SELECT r.input_usd WHERE NOT EXISTS (SELECT FROM pitcrew.job_steps s WHERE (s.job_id, s.name) = (r.job_id, 'turn ' || r.turn))))
    FROM pitcrew.model_requests r
    WHERE NOT EXISTS (SELECT FROM pitcrew.running_jobs j WHERE (j.id, j.lease) = (r.job_id, r.lease) OFFSET 0)
       OR (r.job_id, r.turn) = (it.job_id, it.turn);
    spending := pitcrew.spending(it.provider, it.repo, it.job_id, p_whole_run, p_window_hours);
    INSERT INTO pitcrew.model_requests AS r (job_id, lease, turn, provider, repo, model, most_usd, most_tokens, input_usd, input_tokens)
    VALUES (it.job_id, it.lease, it.turn, it.provider, it.repo, it.model, it.most_usd, it.most_tokens, it.input_usd, it.input_tokens)
    RETURNING r.id INTO id;
END $$;
