SELECT coalesce(sum(cost_usd), 0) AS "fleet_usd!",
       coalesce(sum(tokens), 0)::bigint AS "fleet_tokens!",
       coalesce(sum(cost_usd) FILTER (WHERE provider = 'run'), 0) AS "runs_usd!",
       coalesce(sum(tokens) FILTER (WHERE provider = 'run'), 0)::bigint AS "runs_tokens!",
       coalesce(sum(cost_usd) FILTER (WHERE (provider, repo) = ($1, $2)), 0) AS "repo_usd!",
       coalesce(sum(tokens) FILTER (WHERE (provider, repo) = ($1, $2)), 0)::bigint AS "repo_tokens!",
       (86400 - extract(epoch FROM now()) % 86400)::float8 AS "seconds_left!"
FROM pitcrew.daily_spend,
LATERAL (SELECT input_tokens + output_tokens + cache_read_tokens + cache_write_tokens AS tokens) counted
WHERE day = (now() AT TIME ZONE 'UTC')::date
