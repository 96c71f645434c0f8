-- The first $2 cards of each of the board's columns, of kind $1 if given: all that is open, and what ended
-- within seven days. A remediation or a code fix is shown as its run, and the runs of one piece of work as one.
WITH cards AS (
    SELECT 'repair' AS kind, id, state FROM pitcrew.repair_cards
    WHERE coalesce($1::text, 'repair') = 'repair'
      AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
      AND (NOT settled OR updated_at > now() - interval '168 hours')
      AND (updated_at > now() - interval '168 hours' OR state NOT IN ('done', 'abandoned'))
    UNION ALL
    SELECT 'run', id, state FROM pitcrew.work_cards
    WHERE coalesce($1, 'run') = 'run' AND (updated_at > now() - interval '168 hours' OR state NOT IN ('done', 'abandoned'))
)
SELECT state AS "state!: State", count(*) AS "count!", (array_agg(id ORDER BY id DESC))[:$2::int] AS "ids!" FROM cards GROUP BY state
