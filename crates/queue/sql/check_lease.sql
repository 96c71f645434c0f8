-- Stricter than the fence: an outside effect also needs a lease that has not run out.
SELECT EXISTS (
    SELECT FROM pitcrew.running_jobs r JOIN pitcrew.workers w ON w.id = r.worker_id
    WHERE r.id = $1 AND r.lease = $2 AND NOT r.cancelled AND w.expires_at > clock_timestamp()
) AS "held!"
