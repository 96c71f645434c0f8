-- Hands back jobs that were leased to this worker but that it is not running: the answer to the claim never
-- reached it, or a failover lost the commit that finished them.
SELECT count(pitcrew.requeue(id, lease, 'snooze', interval '0', 'its worker did not have it')::text) AS "jobs!"
FROM pitcrew.running_jobs
WHERE worker_id = $1 AND id <> ALL ($2)
