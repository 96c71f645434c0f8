-- The row of ops.board_figures for the repairs of the repositories $1.
SELECT to_jsonb(figures) AS "row!: Json<Figures>" FROM (
    SELECT 0 AS waiting_on_you, 0 AS undelivered_reports, NULL AS median_answer_seconds,
           count(*) FILTER (WHERE state = 'needs_human') AS needs_human,
           count(*) FILTER (WHERE state = 'needs_human') AS blocked,
           count(*) FILTER (WHERE state = 'in_flight') AS in_flight,
           count(*) FILTER (WHERE state = 'verifying') AS verifying,
           count(*) FILTER (WHERE state = 'done' AND is_recent) AS done,
           count(*) FILTER (WHERE state = 'abandoned' AND is_recent) AS abandoned,
           count(*) FILTER (WHERE is_recent AND unattended AND state = 'done') AS closed_unattended,
           avg((NOT answered)::integer::float8) FILTER (WHERE is_recent AND NOT skipped) AS failure_rate
    FROM pitcrew.repair_cards c, LATERAL (SELECT updated_at > now() - interval '168 hours' AS is_recent) age
    WHERE (NOT settled OR updated_at > now() - interval '168 hours')
      AND EXISTS (SELECT FROM pitcrew.repairs_in($1) r WHERE r.id = c.id)
) counts, LATERAL (
    SELECT counts.*, coalesce(sum(cost_usd), 0) AS cost_usd, coalesce(sum(unpriced_turns + lost_requests), 0) > 0 AS cost_is_estimate
    FROM pitcrew.daily_spend
    WHERE day > (now() AT TIME ZONE 'UTC')::date - 7 AND provider || ':' || repo IN (SELECT unnest($1::text[]))
) figures
