-- Renews all of a worker's leases, and lists its cancelled jobs. No row: it has been struck off.
UPDATE pitcrew.workers w
SET heartbeat_at = now(), expires_at = now() + make_interval(secs => $2), excused = false,
    steady_since = CASE WHEN heartbeat_at < now() - pitcrew.gap(lease) THEN now() ELSE steady_since END
WHERE id = $1
RETURNING ARRAY(SELECT id FROM pitcrew.running_jobs r WHERE r.worker_id = w.id AND r.cancelled) AS "cancelled!"
