-- A repository's unfinished jobs, less the timers that wait for a fix's CI. One statement, so that
-- a job that hands over to another is never missed.
SELECT j.id, j.kind, j.state, coalesce(j.last_error, '')
FROM ops.repairs r
JOIN ops.jobs j ON j.id = r.id OR j.concurrency_key = 'repair:' || r.id
WHERE r.repo = $1 AND j.finished_at IS NULL
  AND NOT (j.kind = 'follow_up' AND j.state = 'scheduled' AND j.unique_key IS NOT NULL)
