-- These repairs' turns, tokens and cost. A total is null if any of its parts is unknown.
SELECT count(*),
       CASE WHEN count(input) = count(*) THEN coalesce(sum(input), 0)::bigint END,
       CASE WHEN count(output_tokens) = count(*) THEN coalesce(sum(output_tokens), 0)::bigint END,
       CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0)::float8 END,
       coalesce(array_agg(DISTINCT model), '{}')
FROM ops.model_turns, LATERAL (SELECT input_tokens + cache_read_tokens + cache_write_tokens) AS whole (input)
WHERE job_id = ANY ($1)
