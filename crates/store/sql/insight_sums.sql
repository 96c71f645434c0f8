-- The sums of ops.insights from the day $1, of the repositories $2 if given: by day, by repository, and in all.
SELECT day, provider, repo,
       coalesce(sum(failures), 0) AS "failures!",
       coalesce(sum(replayed), 0) AS "replayed!",
       coalesce(sum(reproduced), 0) AS "reproduced!",
       coalesce(sum(proposed), 0) AS "proposed!",
       coalesce(sum(merged), 0) AS "merged!",
       coalesce(sum(declined), 0) AS "declined!",
       coalesce(sum(without_model), 0) AS "without_model!",
       coalesce(sum(turned_green), 0) AS "turned_green!",
       coalesce(sum(red_seconds), 0) AS "red_seconds!",
       coalesce(sum(cost_usd), 0) AS "cost_usd!"
FROM pitcrew.insight_parts WHERE day >= $1 AND ($2::text[] IS NULL OR provider || ':' || repo IN (SELECT unnest($2)))
GROUP BY GROUPING SETS (day, (provider, repo), ()) ORDER BY day, 4 DESC, repo
