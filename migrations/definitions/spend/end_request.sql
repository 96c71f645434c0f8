-- Ends a request that gave no reply. With a cost, the model had worked on it, and that is charged.
CREATE OR REPLACE FUNCTION pitcrew.end_request(p_id bigint, p_input bigint, p_output bigint, p_usd float8) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.model_requests;
BEGIN
    DELETE FROM pitcrew.model_requests WHERE id = p_id RETURNING * INTO it;
    IF FOUND AND p_usd IS NOT NULL THEN
        INSERT INTO pitcrew.lost_requests (job_id, provider, cost_usd) VALUES (it.job_id, it.provider, p_usd);
        INSERT INTO pitcrew.daily_spend AS d
        VALUES ((now() AT TIME ZONE 'UTC')::date, it.provider, it.repo, it.model, 0, 0, p_input, p_output, 0, 0, p_usd, 1)
        ON CONFLICT (day, provider, repo, model) DO UPDATE
        SET input_tokens = d.input_tokens + p_input, output_tokens = d.output_tokens + p_output, cost_usd = d.cost_usd + p_usd,
            lost_requests = d.lost_requests + 1;
    END IF;
END $$;
