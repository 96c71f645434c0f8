-- Null leaves a column as it is.
UPDATE pitcrew.repairs SET
    mode = coalesce($3, mode), audience = coalesce($4, audience), workflows = coalesce($5, workflows),
    failed_jobs = coalesce($6, failed_jobs), fingerprint = coalesce($7, fingerprint), rung = coalesce($8, rung),
    summary = coalesce($9, summary), proven = coalesce($10, proven), weakens_checks = coalesce($11, weakens_checks),
    trusted = coalesce($12, trusted), pull_request = coalesce($13, pull_request),
    pull_request_url = coalesce($14, pull_request_url), fix_branch = coalesce($15, fix_branch),
    fix_sha = coalesce($16, fix_sha), failed_tests = coalesce($18, failed_tests), reproduced = coalesce($19, reproduced),
    awaits_status = coalesce($20, awaits_status), base_repair_id = coalesce($21, base_repair_id),
    refused_hosts = CASE WHEN $17::text[] IS NULL THEN refused_hosts
                         ELSE ARRAY(SELECT DISTINCT unnest(refused_hosts || $17) ORDER BY 1 LIMIT 100) END
WHERE id = $1 AND outcome IS NULL AND pitcrew.hold_lease($1, $2)
RETURNING id
