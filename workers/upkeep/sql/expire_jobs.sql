-- Looks at the next batch of history by id, and deletes what ended before the cut-off, with all that
-- belongs to it. Ids follow creation, so history needs no index on time: the walk ends at a batch
-- that was created after the cut-off. Dead jobs stay until an operator deals with them, and a
-- repair for as long as its pull request is open.
WITH batch AS (
    SELECT id, created_at FROM pitcrew.finished_jobs WHERE id > $3 AND pitcrew.hold_lease($1, $2) ORDER BY id LIMIT $5
), jobs AS (
    DELETE FROM pitcrew.finished_jobs j
    WHERE id = ANY (ARRAY(SELECT id FROM batch)) AND state <> 'dead' AND finished_at < now() - make_interval(days => $4)
      AND NOT EXISTS (
          SELECT FROM pitcrew.repairs r
          WHERE r.id = j.id AND r.pull_request IS NOT NULL AND r.outcome IN ('published', 'verified'))
    RETURNING id
), steps AS (
    DELETE FROM pitcrew.job_steps WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
), events AS (
    DELETE FROM pitcrew.job_events WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
), logs AS (
    DELETE FROM pitcrew.job_logs WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
), turns AS (
    DELETE FROM pitcrew.model_turns WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
), lost AS (
    DELETE FROM pitcrew.lost_requests WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
), pipelines AS (
    DELETE FROM pitcrew.repair_pipelines WHERE repair_id = ANY (ARRAY(SELECT id FROM jobs))
), repairs AS (
    DELETE FROM pitcrew.repairs WHERE id = ANY (ARRAY(SELECT id FROM jobs))
), patches AS (
    DELETE FROM pitcrew.known_patches WHERE repair_id = ANY (ARRAY(SELECT id FROM jobs))
), comments AS (
    DELETE FROM pitcrew.comments WHERE speaker = ANY (ARRAY(SELECT id FROM jobs))
), alarms AS (
    DELETE FROM pitcrew.alarms WHERE job_id = ANY (ARRAY(SELECT id FROM jobs))
)
SELECT CASE WHEN min(created_at) < now() - make_interval(days => $4) THEN max(id) END AS go_on_after,
       (SELECT count(*) FROM jobs) AS "deleted!"
FROM batch
