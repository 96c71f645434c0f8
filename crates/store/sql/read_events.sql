-- A job's next events, beside the job as it is in the same snapshot: one that has ended has no more to come.
SELECT j.kind AS "job_kind!", j.state AS "state!", j.attempt AS "attempts!", j.last_error AS "last_error?",
       j.created_at AS "created_at!", j.finished_at AS "finished_at?",
       e.number AS "number?", e.at AS "at?", e.attempt AS "attempt?", e.type AS "kind?", e.data AS "data?"
FROM (SELECT * FROM ops.jobs WHERE id = $1 LIMIT 1) j
LEFT JOIN (
    SELECT * FROM pitcrew.job_events WHERE job_id = $1 AND number > $2 ORDER BY number LIMIT $3
) e ON true
ORDER BY e.number
