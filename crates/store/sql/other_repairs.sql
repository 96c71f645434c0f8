-- Other repairs of a repair's repository: those that are live, and the last day's among the fleet's newest.
WITH own AS (SELECT * FROM pitcrew.repairs WHERE id = $1), others AS (
    SELECT r.id FROM pitcrew.repairs r, own WHERE r.live AND (r.provider, r.repo) = (own.provider, own.repo)
    UNION
    SELECT r.id FROM (SELECT * FROM pitcrew.repairs ORDER BY id DESC LIMIT 5000) r, own
    WHERE (r.provider, r.repo) = (own.provider, own.repo) AND r.created_at > now() - interval '1 day'
)
SELECT concat(
    'Repair ', r.id, ' of ', r.branch, ' at ', left(r.sha, 12),
    CASE WHEN r.fingerprint = (SELECT fingerprint FROM own) THEN ', with the same failure,' END, ' is ', r.state,
    CASE WHEN r.finished_at IS NULL THEN
        ', after the step ' || (SELECT name FROM ops.steps WHERE job_id = r.id ORDER BY finished_at DESC LIMIT 1) END,
    ': ' || left(r.reason, 300),
    '. Its change: ' || (SELECT left(summary, 300) FROM pitcrew.repairs WHERE id = r.id)
) AS "line!"
FROM ops.repairs r
WHERE r.id = ANY (ARRAY(SELECT id FROM others WHERE id <> $1 ORDER BY id DESC LIMIT $2))
ORDER BY r.id DESC
