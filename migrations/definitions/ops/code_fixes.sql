CREATE OR REPLACE VIEW ops.code_fixes AS
SELECT f.id, f.run_id, f.turn_id, f.repo, f.change, f.state, f.decided_by, f.decided_at, f.repair_id,
       coalesce(r.state, (SELECT CASE state WHEN 'dead' THEN 'failed' WHEN 'cancelled' THEN 'cancelled' END
                          FROM pitcrew.finished_jobs WHERE id = f.job_id)) AS repair_state,
       coalesce(r.reason, (SELECT last_error FROM pitcrew.finished_jobs WHERE id = f.job_id AND state <> 'done')) AS reason,
       r.pull_request_url, r.proven, f.created_at
FROM pitcrew.code_fixes f LEFT JOIN LATERAL (SELECT * FROM ops.repairs WHERE id = f.repair_id LIMIT 1) r ON true;

CALL pitcrew.describe('code_fixes', 'Each change to a repository that a report has proposed.',
    'id', 'The proposal.',
    'run_id', 'The run that proposed it.',
    'turn_id', 'The turn whose report has it.',
    'repo', 'The repository, as PITCREW_ALERT_REPOS names it.',
    'change', 'What is to be changed.',
    'state', 'proposed, superseded, rejected or approved.',
    'decided_by', 'Who approved or rejected it.',
    'decided_at', 'When.',
    'repair_id', 'The repair that its approval started.',
    'repair_state', 'The state of that repair. It is failed or cancelled if none could be started.',
    'reason', 'Why the repair is in that state.',
    'pull_request_url', 'The pull request of that repair.',
    'proven', 'Whether a new test fails without the rest of its patch, and passes with it.',
    'created_at', 'When it was proposed.');
