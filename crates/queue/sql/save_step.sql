-- Stores a step, its events and its audit facts under the lease.
-- Progress wipes the job's record of failures and crashes:
-- steps are finite, so a job that keeps finishing them cannot loop for ever.
WITH progress AS (
    UPDATE pitcrew.running_jobs SET failures = 0, crashes = 0
    WHERE id = $1 AND lease = $2 AND (failures > 0 OR crashes > 0)
), saved AS (
    INSERT INTO pitcrew.job_steps (job_id, name, worker, took_ms, result, failed)
    SELECT $1, $3, $4, $5, $6, $7 WHERE pitcrew.hold_lease($1, $2)
    ON CONFLICT DO NOTHING
    RETURNING job_id
)
SELECT FROM saved, pitcrew.emit_events(saved.job_id, $2, $8, $9, $10),
    pitcrew.audit_step(saved.job_id, $2, $3, $4, $11)
