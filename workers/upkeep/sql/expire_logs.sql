-- Deletes a batch of logs, up to job $4. Each keeps its last event, which says how the job ended,
-- and from whose number a retry goes on.
WITH logs AS (
    DELETE FROM pitcrew.job_logs WHERE job_id = ANY (ARRAY(
        SELECT job_id FROM pitcrew.job_logs WHERE job_id > $3 AND job_id <= $4 AND pitcrew.hold_lease($1, $2)
        ORDER BY job_id LIMIT $5))
    RETURNING job_id
), ends AS MATERIALIZED (
    SELECT job_id, (SELECT max(number) FROM pitcrew.job_events e WHERE e.job_id = logs.job_id) AS number FROM logs
), events AS (
    DELETE FROM pitcrew.job_events e USING ends
    WHERE e.job_id = ANY (ARRAY(SELECT job_id FROM logs)) AND e.job_id = ends.job_id AND e.number < ends.number
)
SELECT max(job_id) AS go_on_after, count(*) AS "deleted!" FROM logs
