-- The newest jobs with ids from $1 to below $2, of state $3 and kind $4 if given. Each table is asked by
-- itself, so that a state which it cannot hold costs nothing.
SELECT id AS "id!", kind AS "kind!", state AS "state!: JobState", run_at AS "run_at!", attempt AS "attempt!", worker,
       last_error, priority AS "priority!", concurrency_key, created_at AS "created_at!", started_at, finished_at
FROM ops.jobs
WHERE id = ANY (ARRAY(
    (SELECT id FROM pitcrew.waiting_jobs
     WHERE coalesce($3::text, 'ready') IN ('ready', 'scheduled') AND id >= $1 AND id < $2
       AND ($3 IS NULL OR (run_at > now()) = ($3 = 'scheduled')) AND ($4::text IS NULL OR kind = $4)
     ORDER BY id DESC LIMIT $5)
    UNION ALL
    (SELECT id FROM pitcrew.running_jobs
     WHERE coalesce($3, 'running') = 'running' AND id >= $1 AND id < $2 AND ($4 IS NULL OR kind = $4)
     ORDER BY id DESC LIMIT $5)
    UNION ALL
    (SELECT id FROM pitcrew.finished_jobs
     WHERE coalesce($3, 'done') = 'done' AND state = 'done' AND id >= $1 AND id < $2 AND ($4 IS NULL OR kind = $4)
     ORDER BY id DESC LIMIT $5)
    UNION ALL
    (SELECT id FROM pitcrew.finished_jobs
     WHERE coalesce($3, 'dead') = 'dead' AND state = 'dead' AND id >= $1 AND id < $2 AND ($4 IS NULL OR kind = $4)
     ORDER BY id DESC LIMIT $5)
    UNION ALL
    (SELECT id FROM pitcrew.finished_jobs
     WHERE coalesce($3, 'cancelled') = 'cancelled' AND state = 'cancelled' AND id >= $1 AND id < $2
       AND ($4 IS NULL OR kind = $4)
     ORDER BY id DESC LIMIT $5)
))
ORDER BY id DESC LIMIT $5
