CREATE OR REPLACE VIEW ops.remediations AS
SELECT m.id, m.run_id, r.session_key,
       CASE WHEN m.state = 'proposed' AND m.expires_at < now() THEN 'expired'
            WHEN m.state = 'proposed' AND m.denial IS NOT NULL THEN 'advice' ELSE m.state END AS state,
       coalesce(m.reason, m.denial) AS reason, m.steps,
       (SELECT coalesce(jsonb_agg(jsonb_build_object(
                   'command', m.steps->(c.number - 1)->>'command', 'exit', c.exit, 'ms', c.ms, 'output', c.output,
                   'worker', c.worker) ORDER BY c.number), '[]')
        FROM pitcrew.remediation_commands c WHERE c.remediation_id = m.id) AS results,
       CASE WHEN m.job_id IS NOT NULL THEN m.decided_by END AS approved_by,
       CASE WHEN m.job_id IS NOT NULL THEN m.decided_at END AS approved_at,
       CASE WHEN m.state = 'rejected' THEN m.decided_by END AS rejected_by,
       m.note, m.outcome, m.outcome_reason,
       -- What pitcrew.cooling finds, spelled out, since a function would not have the view's rights.
       (SELECT max(coalesce(o.finished_at, now()) + o.cooldown) FROM pitcrew.remediations o
        WHERE m.state = 'proposed' AND o.job_id IS NOT NULL AND o.cooldown_keys && m.cooldown_keys AND o.state <> 'superseded'
          AND coalesce(o.finished_at, now()) + o.cooldown > now()) AS cooling_until,
       m.job_id, m.turn_id, m.created_at, m.expires_at, m.finished_at,
       m.watch_until, m.cooldown_override
FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id;

CALL pitcrew.describe('remediations', 'Each procedure that a report proposed.',
    'id', 'The proposal.',
    'run_id', 'Its run.',
    'session_key', 'That run''s key.',
    'state', 'proposed, advice (the allowlists did not let it run when it was proposed), expired, rejected, superseded, running, executed, failed or outcome_unknown.',
    'reason', 'Why it ended so, or is advice.',
    'steps', 'Each with action, command, target, risk and rollback.',
    'results', 'Each command that was begun, with exit, ms, output and worker. Exit is null while that is unknown.',
    'approved_by', 'Who approved it.',
    'approved_at', 'When.',
    'rejected_by', 'Who rejected it.',
    'note', 'What that person added.',
    'outcome', 'verifying, held or did_not_hold, from its alert. Null if it was not executed, or has no alert.',
    'outcome_reason', 'What showed that.',
    'cooling_until', 'Until when another remediation of its target or command holds it back.',
    'job_id', 'The job that runs it, once it is approved.',
    'turn_id', 'The turn that proposed it.',
    'created_at', 'When.',
    'expires_at', 'When it can no longer be approved.',
    'finished_at', 'When it ended.',
    'watch_until', 'The end of its watch window, which begins anew at its alert''s recovery.',
    'cooldown_override', 'Why it was approved during a cooldown.');
