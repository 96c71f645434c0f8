-- A repository's repairs, each with its milliseconds from arrival to end, less its wait for a rerun:
-- from the step that asked for one until the next webhook.
SELECT r.id, r.state, coalesce(r.reason, ''), r.rung,
       (1000 * extract(epoch FROM coalesce(r.finished_at, now()) - r.created_at - coalesce((
           SELECT sum((SELECT min(d.received_at) FROM ops.deliveries d
                       WHERE d.repo = r.repo AND d.received_at > s.finished_at) - s.finished_at)
           FROM ops.steps s WHERE s.job_id = r.id AND s.name ~ '^rerun \d+$'), '0')))::bigint
FROM ops.repairs r WHERE r.repo = $1 ORDER BY r.id
