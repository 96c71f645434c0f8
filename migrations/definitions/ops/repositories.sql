CREATE OR REPLACE VIEW ops.repositories AS
SELECT provider, repo, policy_source, policy_file, mode, policy, problem, default_branch, sha, jobs, surveyed_at,
       coalesce(w.last_webhook_at, r.last_webhook_at) AS last_webhook_at,
       check_job_id, checked_at, checked_jobs,
       CASE WHEN j.state IN ('ready', 'scheduled', 'running') THEN 'checking'
            WHEN j.state = 'dead' THEN 'failed'
            WHEN checked_at IS NULL THEN NULL
            WHEN problem IS NULL AND checked_jobs <> '[]'
                 AND NOT jsonb_path_exists(checked_jobs, '$[*] ? (@.state != "passed")') THEN 'ready'
            WHEN problem IS NULL AND jsonb_path_exists(checked_jobs, '$[*] ? (@.state == "passed")') THEN 'partly_ready'
            ELSE 'not_ready' END AS check_state,
       CASE WHEN j.state IN ('scheduled', 'dead') THEN j.last_error END AS check_error
FROM pitcrew.repositories r FULL JOIN pitcrew.new_webhooks w USING (provider, repo)
LEFT JOIN LATERAL (SELECT state, last_error FROM ops.jobs WHERE id = r.check_job_id AND r.check_job_id IS NOT NULL LIMIT 1) j ON true;

CALL pitcrew.describe('repositories', 'Each repository that the credentials reach, or that has sent a webhook.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'policy_source', 'own (its file), default (the operator''s policy) or none. Null until it has been looked at.',
    'policy_file', 'The path of its own policy.',
    'mode', 'The policy''s mode, as far as the operator allows it.',
    'policy', 'The policy that holds, as `pitcrew policy check` prints it.',
    'problem', 'What keeps every failure of it from being repaired, and the cure.',
    'default_branch', 'Its default branch.',
    'sha', 'The head of that branch when it was looked at.',
    'jobs', 'Its first 200 CI jobs: workflow, job, name, state (replayable or cannot_run) and reason.',
    'surveyed_at', 'When it was last looked at.',
    'last_webhook_at', 'When its last webhook arrived.',
    'check_job_id', 'The job of its last check, in ops.jobs.',
    'checked_at', 'When a check last ended.',
    'checked_jobs', 'The jobs that this check replayed, each with the state passed, failed or cannot_run.',
    'check_state', 'checking, ready (all passed), partly_ready, not_ready, or failed (the check itself did). Null if there was none.',
    'check_error', 'Why its check has failed, or waits.');
