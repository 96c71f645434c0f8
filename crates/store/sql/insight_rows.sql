-- The rows of ops.insights from the day $1, of the repositories $2 if given.
SELECT day, provider, repo,
       failures AS "failures!",
       replayed AS "replayed!",
       reproduced AS "reproduced!",
       proposed AS "proposed!",
       merged AS "merged!",
       declined AS "declined!",
       without_model AS "without_model!",
       turned_green AS "turned_green!",
       red_seconds AS "red_seconds!",
       cost_usd AS "cost_usd!"
FROM ops.insights WHERE day >= $1 AND ($2::text[] IS NULL OR provider || ':' || repo IN (SELECT unnest($2)))
ORDER BY day, repo, provider
