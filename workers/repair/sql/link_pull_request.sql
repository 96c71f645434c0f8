-- Links a pull request to a repair whose job is over, unless the job has been retried meanwhile.
-- With a reason in $6, the repair ends as cancelled.
WITH linked AS (
    UPDATE pitcrew.repairs
    SET pull_request = $4, pull_request_url = $5, reason = $6::text,
        outcome = CASE WHEN $6::text IS NOT NULL THEN 'cancelled' END,
        finished_at = CASE WHEN $6::text IS NOT NULL THEN now() END
    WHERE id = $3 AND outcome IS NULL AND (pull_request IS NULL OR $6::text IS NOT NULL)
      AND EXISTS (SELECT FROM pitcrew.finished_jobs WHERE id = $3) AND pitcrew.hold_lease($1, $2)
    RETURNING *
)
SELECT FROM linked, pitcrew.append_audit(
    id, 'repair:' || id, NULL, 'publish', 'pull request', 'ok', format('%s:%s %s: %s', provider, repo, branch, pull_request_url))
