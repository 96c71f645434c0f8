-- What each ended repair, and each day's spend, adds to the insights.
-- A later attempt on an open fix is no new failure or fix, but its pull request's end is recorded on it.
CREATE OR REPLACE VIEW pitcrew.insight_parts AS
SELECT (finished_at AT TIME ZONE 'UTC')::date AS day, provider::text COLLATE "C", repo COLLATE "C",
       (parent_id IS NULL)::int AS failures,
       (parent_id IS NULL AND reproduced IS NOT NULL)::int AS replayed,
       (parent_id IS NULL AND reproduced IS TRUE)::int AS reproduced,
       (parent_id IS NULL AND is_proposed)::int AS proposed,
       (outcome = 'merged' OR (fix_sha IS NOT NULL AND pull_request IS NULL))::int AS merged,
       (outcome = 'declined')::int AS declined,
       ((parent_id IS NULL AND is_proposed AND rung <> 'model') IS TRUE)::int AS without_model,
       (red_seconds IS NOT NULL)::int AS turned_green, coalesce(red_seconds::float8, 0) AS red_seconds, 0::float8 AS cost_usd
FROM pitcrew.repairs, LATERAL (SELECT fix_sha IS NOT NULL OR (outcome = 'commented' AND rung IS NOT NULL) AS is_proposed) facts
WHERE outcome IS NOT NULL AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
UNION ALL
SELECT day, provider COLLATE "C", repo COLLATE "C", 0, 0, 0, 0, 0, 0, 0, 0, 0::float8, cost_usd
FROM pitcrew.daily_spend WHERE provider <> 'run';

CREATE OR REPLACE VIEW ops.insights AS
SELECT day, provider, repo, sum(failures) AS failures, sum(replayed) AS replayed, sum(reproduced) AS reproduced,
       sum(proposed) AS proposed, sum(merged) AS merged, sum(declined) AS declined, sum(without_model) AS without_model,
       sum(turned_green) AS turned_green, sum(red_seconds) AS red_seconds, sum(cost_usd) AS cost_usd
FROM pitcrew.insight_parts GROUP BY day, provider, repo;

CALL pitcrew.describe('insights', 'What became of CI''s failures, by day and repository. Every figure can be summed.',
    'day', 'The day in UTC on which the repair''s own work ended. A later merge counts on that day.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'failures', 'Repairs that a failure or a person started, skipped ones included.',
    'replayed', 'Those that looked for the failure in a sandbox.',
    'reproduced', 'Those in which it showed.',
    'proposed', 'Those that opened a pull request, pushed a fix, or offered one to a fork.',
    'merged', 'Fixes that were merged, applied or pushed to their branch.',
    'declined', 'Fixes that a person closed.',
    'without_model', 'Proposed fixes from a known patch, a tool''s fixer or fixCommands.',
    'turned_green', 'Failures whose fix was merged, or whose branch passed while Pitcrew followed it.',
    'red_seconds', 'The sum of their times from the first failure until then.',
    'cost_usd', 'What the model cost for the repository on that day, with estimates.');
