-- These repairs' steps, in order.
SELECT name, took_ms, failed FROM ops.steps WHERE job_id = ANY ($1) ORDER BY job_id, finished_at
