-- Hands back jobs that were leased to this worker by a claim whose answer never reached it.
SELECT count(pitcrew.requeue(id, lease, 'snooze', interval '0', 'the answer to its claim was lost')::text) AS "jobs!"
FROM pitcrew.running_jobs
WHERE worker_id = $1 AND id <> ALL ($2)
