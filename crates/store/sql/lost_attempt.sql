-- The attempt before the one with lease $2, if its worker vanished.
SELECT began.lease AS "lease!", began.attempt, began.data::json ->> 'worker' AS worker,
       began.at AS began_at, lost.at AS noticed_at
FROM (
    SELECT * FROM pitcrew.job_events WHERE job_id = $1 AND lease <> $2 AND event_seq IS NULL ORDER BY number DESC LIMIT 1
) began, LATERAL (
    SELECT * FROM pitcrew.job_events WHERE job_id = $1 AND number > began.number AND lease IS NULL ORDER BY number LIMIT 1
) lost
WHERE (lost.data::json ->> 'worker_lost')::boolean
