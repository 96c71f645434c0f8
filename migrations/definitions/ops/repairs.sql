CREATE OR REPLACE VIEW ops.repairs AS
SELECT r.id, r.provider, r.repo, r.sha,
       coalesce(r.outcome::text, CASE
           WHEN j.state = 'running' THEN 'running'
           WHEN j.state = 'ready' THEN 'queued'
           WHEN j.state = 'scheduled' THEN 'waiting'
           WHEN j.state = 'cancelled' THEN 'cancelled'
           ELSE 'failed' END) AS state,
       coalesce(r.reason, CASE WHEN j.state <> 'running' THEN j.last_error END) AS reason,
       r.pull_request_url, r.branch, r.proven, r.fix_branch, r.fix_sha,
       (SELECT count(*) FROM pitcrew.model_turns t WHERE t.job_id = r.id) AS model_turns,
       (SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
        FROM pitcrew.charges t WHERE t.job_id = r.id) AS cost_usd,
       r.created_at, coalesce(r.finished_at, j.finished_at) AS finished_at,
       r.mode, r.rung, r.weakens_checks, r.parent_id, r.fingerprint, r.refused_hosts,
       EXISTS (SELECT FROM pitcrew.charges t WHERE t.job_id = r.id AND is_estimate OFFSET 0) AS cost_is_estimate
FROM pitcrew.repairs r
LEFT JOIN LATERAL (SELECT * FROM ops.jobs WHERE id = r.id AND r.outcome IS NULL LIMIT 1) j ON true;

CALL pitcrew.describe('repairs', 'Each attempt to repair a commit.',
    'id', 'The repair, and its job in ops.jobs.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'sha', 'The failing commit.',
    'state', 'Unfinished: queued, running, waiting. With a fix: published, pushed, observed, and later verified, merged, continued, declined, closed. Without: commented, flaky, unfixed, skipped, failed, cancelled.',
    'reason', 'Why it ended so or what it waits for, and what to do about it.',
    'pull_request_url', 'The pull request that it opened.',
    'branch', 'The failing branch.',
    'proven', 'The checks failed before the patch and passed after it. False: none exited with an error before it.',
    'fix_branch', 'The branch that it pushed.',
    'fix_sha', 'The commit that it pushed.',
    'model_turns', 'Finished model turns.',
    'cost_usd', 'What they and its failed requests cost. Null if an earlier release did not know that of some.',
    'created_at', 'When its first delivery arrived.',
    'finished_at', 'When its own work ended. What becomes of its fix may change its state later.',
    'mode', 'The policy''s mode, as far as the operator allows it.',
    'rung', 'Where its fix came from: known_patch, tool_fixer, fix_commands or model.',
    'weakens_checks', 'Its patch deletes or skips a test, or weakens a check in another way.',
    'parent_id', 'The repair whose pull request it carries on.',
    'fingerprint', 'Equal for the same failure on other commits and branches.',
    'refused_hosts', 'Hosts that its sandbox asked for and was refused, each as sandboxNetworkAllow would list it.',
    'cost_is_estimate', 'Whether a price or some usage was unknown, or a request failed, so that its cost is an estimate.');
