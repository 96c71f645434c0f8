-- Adds to the queues' history, unless another replica has just done so. It counts up to two seconds ago,
-- since a job's end is stamped a little before it commits.
WITH due AS (
    SELECT counted_until FROM pitcrew.queue_history_mark
    WHERE counted_until < now() - make_interval(secs => $1) FOR UPDATE SKIP LOCKED
), span AS (
    UPDATE pitcrew.queue_history_mark SET counted_until = now() - interval '2 s' FROM due
    RETURNING greatest(due.counted_until, now() - interval '1 hour') AS since
), facts AS (
    SELECT date_trunc('minute', now()) AS minute, kind, ready AS depth, longest_wait AS wait, 0 AS finished
    FROM ops.queues WHERE ready > 0 AND EXISTS (SELECT FROM span)
    UNION ALL
    SELECT date_trunc('minute', finished_at), kind, 0, max(started_at - run_at), count(*)
    FROM pitcrew.finished_jobs
    WHERE finished_at > (SELECT since FROM span) AND finished_at <= now() - interval '2 s'
      AND EXISTS (SELECT FROM span)
    GROUP BY 1, 2
), expired AS (
    DELETE FROM pitcrew.queue_history WHERE minute < now() - interval '7 days' AND EXISTS (SELECT FROM span)
)
INSERT INTO pitcrew.queue_history AS h
SELECT minute, kind, max(depth), greatest(0, extract(epoch FROM max(wait))), sum(finished) FROM facts GROUP BY 1, 2
ON CONFLICT (minute, kind) DO UPDATE
SET depth = greatest(h.depth, excluded.depth), wait_seconds = greatest(h.wait_seconds, excluded.wait_seconds),
    finished = h.finished + excluded.finished
