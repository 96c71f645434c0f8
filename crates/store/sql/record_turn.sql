-- Records a turn, and adds it to the day's sum only if it was not recorded before.
WITH request AS (
    DELETE FROM pitcrew.model_requests WHERE (job_id, turn) = ($1, $3)
), turn AS (
    INSERT INTO pitcrew.model_turns
        (job_id, turn, repo, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd,
         provider, is_estimate)
    SELECT $1, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12 WHERE pitcrew.hold_lease($1, $2)
    ON CONFLICT DO NOTHING
    RETURNING *
)
INSERT INTO pitcrew.daily_spend AS d
SELECT (finished_at AT TIME ZONE 'UTC')::date, coalesce(provider, ''), coalesce(repo, ''), model,
       1, (cost_usd IS NULL OR is_estimate)::integer,
       coalesce(input_tokens, 0), coalesce(output_tokens, 0), coalesce(cache_read_tokens, 0),
       coalesce(cache_write_tokens, 0), coalesce(cost_usd, 0)
FROM turn
ON CONFLICT (day, provider, repo, model) DO UPDATE SET
    turns = d.turns + 1,
    unpriced_turns = d.unpriced_turns + excluded.unpriced_turns,
    input_tokens = d.input_tokens + excluded.input_tokens,
    output_tokens = d.output_tokens + excluded.output_tokens,
    cache_read_tokens = d.cache_read_tokens + excluded.cache_read_tokens,
    cache_write_tokens = d.cache_write_tokens + excluded.cache_write_tokens,
    cost_usd = d.cost_usd + excluded.cost_usd
