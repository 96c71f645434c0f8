-- The newest log that is past the count or the size, counting from the newest job.
SELECT job_id AS "job_id!" FROM (
    SELECT job_id, count(*) OVER newer AS logs, sum(bytes) OVER newer AS bytes
    FROM pitcrew.job_logs WINDOW newer AS (ORDER BY job_id DESC)
) kept
WHERE logs > $1 OR bytes > $2::bigint ORDER BY job_id DESC LIMIT 1
