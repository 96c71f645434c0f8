CREATE OR REPLACE VIEW ops.board_figures AS
SELECT count(*) FILTER (WHERE state = 'waiting_on_you') AS waiting_on_you,
       count(*) FILTER (WHERE state = 'needs_human') AS needs_human,
       count(*) FILTER (WHERE state = 'in_flight') AS in_flight,
       count(*) FILTER (WHERE state = 'verifying') AS verifying,
       count(*) FILTER (WHERE state = 'done' AND is_recent) AS done,
       count(*) FILTER (WHERE state = 'abandoned' AND is_recent) AS abandoned,
       count(*) FILTER (WHERE state IN ('waiting_on_you', 'needs_human')) AS blocked,
       count(*) FILTER (WHERE is_recent AND unattended AND state = 'done') AS closed_unattended,
       avg((NOT answered)::integer::float8) FILTER (WHERE is_recent AND NOT skipped) AS failure_rate,
       (SELECT count(*) FROM ops.reports WHERE delivered_at IS NULL AND state = 'undelivered') AS undelivered_reports,
       (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', first_answered_at - created_at))
        FROM pitcrew.runs WHERE created_at > now() - interval '7 days') AS median_answer_seconds,
       (SELECT coalesce(sum(cost_usd), 0) FROM pitcrew.daily_spend WHERE day > (now() AT TIME ZONE 'UTC')::date - 7) AS cost_usd,
       EXISTS (SELECT FROM pitcrew.daily_spend WHERE day > (now() AT TIME ZONE 'UTC')::date - 7
               AND unpriced_turns + lost_requests > 0) AS cost_is_estimate
FROM (
    SELECT state, answered, skipped, unattended, updated_at > now() - interval '168 hours' AS is_recent FROM pitcrew.repair_cards
    WHERE (NOT settled OR updated_at > now() - interval '168 hours')
      AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
    UNION ALL
    SELECT state, answered, false, unattended, updated_at > now() - interval '7 days' FROM pitcrew.work_cards
) work;

CALL pitcrew.describe('board_figures', 'One row about repairs and runs. A remediation counts with its run, and the runs of one work_id count once.',
    'waiting_on_you', 'In that state now.',
    'needs_human', 'In that state now.',
    'in_flight', 'In that state now.',
    'verifying', 'In that state now.',
    'done', 'In the last seven days.',
    'abandoned', 'In the last seven days.',
    'blocked', 'Waiting on you, or needing a human, now.',
    'closed_unattended', 'Done and verified in the last seven days, with no act of any person.',
    'failure_rate', 'Of those that ended in the last seven days and were not skipped, the share without a fix, a comment or a report.',
    'undelivered_reports', 'Now. See ops.reports.',
    'median_answer_seconds', 'From an alert or question to its first report, in the last seven days.',
    'cost_usd', 'Of priced model turns, today and in the six days before.',
    'cost_is_estimate', 'Whether a part of that cost is an estimate.');
