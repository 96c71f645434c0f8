-- Stores a step under the lease. Progress wipes the job's record of failures and crashes:
-- steps are finite, so a job that keeps finishing them cannot loop for ever.
WITH progress AS (
    UPDATE pitcrew.running_jobs SET failures = 0, crashes = 0
    WHERE id = $1 AND lease = $2 AND (failures > 0 OR crashes > 0)
)
INSERT INTO pitcrew.job_steps (job_id, name, worker, took_ms, result)
SELECT $1, $3, $4, $5, $6 WHERE pitcrew.hold_lease($1, $2)
ON CONFLICT DO NOTHING
