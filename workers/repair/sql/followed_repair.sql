SELECT r.id, r.provider, r.repo, r.branch, r.sha, r.live, r.outcome::text AS "outcome: Outcome", r.reason, r.mode,
       r.audience AS comment_pr, coalesce(r.workflows, '{}') AS "workflows!", r.proven IS TRUE AS "proven!",
       r.trusted IS TRUE AS "trusted!", r.pull_request, r.pull_request_url, r.fix_branch, r.fix_sha,
       r.awaits_status IS TRUE AS "awaits_status!", r.is_queued IS TRUE AS "is_queued!",
       r.parent_id IS NOT NULL AS "is_continuation!",
       EXISTS (SELECT FROM pitcrew.code_fixes WHERE repair_id = r.id) AS "is_code_fix!",
       coalesce(extract(epoch FROM now() - coalesce(r.finished_at, j.finished_at)), 0)::float8 AS "seconds_since_end!",
       CASE WHEN j.id IS NOT NULL THEN coalesce(j.last_error, '') END AS job_ended_with,
       (j.state = 'cancelled') IS TRUE AS "job_was_cancelled!",
       (SELECT count(*) = 1 FROM pitcrew.job_steps
        WHERE job_id = r.id AND name IN ('rerun begun', 'rerun failed again')) AS "awaits_rerun!",
       (SELECT o.pull_request_url FROM pitcrew.repairs o
        WHERE o.live AND (o.provider, o.repo, o.branch) = (r.provider, r.repo, r.branch)
          AND o.outcome IS NOT NULL AND o.sha <> r.sha AND o.pull_request > r.pull_request
          AND NOT EXISTS (SELECT FROM pitcrew.code_fixes WHERE repair_id IN (o.id, r.id))
        ORDER BY o.pull_request DESC LIMIT 1) AS newer_pull_request
FROM pitcrew.repairs r LEFT JOIN pitcrew.finished_jobs j ON j.id = r.id WHERE r.id = $1
