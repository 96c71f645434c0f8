-- Deletes a batch of runs that nothing has touched since the cut-off, with all that belongs to them.
-- One whose report is undelivered stays, as that report's dead job does, and so does one whose alert still fires.
WITH runs AS (
    DELETE FROM pitcrew.runs WHERE id IN (
        SELECT id FROM pitcrew.runs r
        WHERE id > $3 AND status <> 'running' AND updated_at < now() - make_interval(days => $4)
          AND NOT EXISTS (
              SELECT FROM pitcrew.reports p JOIN ops.jobs j ON j.id = p.job_id
              WHERE p.run_id = r.id AND p.delivered_at IS NULL AND j.state <> 'cancelled')
          AND NOT EXISTS (
              SELECT FROM pitcrew.remediations m WHERE m.run_id = r.id AND (state = 'running' OR outcome = 'verifying'))
          AND NOT EXISTS (SELECT FROM pitcrew.episodes e WHERE e.run_id = r.id AND e.ended_at IS NULL)
          AND NOT EXISTS (SELECT FROM pitcrew.code_fixes f JOIN pitcrew.repairs p ON p.id = f.repair_id WHERE f.run_id = r.id AND p.live)
          AND pitcrew.hold_lease($1, $2)
        ORDER BY id LIMIT $5)
    RETURNING id
), episodes AS (
    DELETE FROM pitcrew.episodes WHERE run_id IS NULL AND received_at < now() - make_interval(days => $4)
), topics AS (
    DELETE FROM pitcrew.alert_topics WHERE updated_at < now() - make_interval(days => $4)
), incidents AS (
    DELETE FROM pitcrew.pagerduty_incidents WHERE run_id IS NULL AND occurred_at < now() - make_interval(days => $4)
), actions AS (
    DELETE FROM pitcrew.actions WHERE received_at < now() - make_interval(days => $4)
)
SELECT max(id) AS go_on_after, count(*) AS "deleted!" FROM runs
