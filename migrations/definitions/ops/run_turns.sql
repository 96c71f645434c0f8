CREATE OR REPLACE VIEW ops.run_turns AS
SELECT t.job_id, t.run_id, t.cause, t.sender, t.message,
       CASE WHEN t.finished_at IS NULL THEN 'running' WHEN t.error IS NULL THEN 'completed' ELSE 'failed' END AS state,
       t.summary, t.text, t.error, t.verified, t.evidence, t.notes, t.verdict, t.model,
       (SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
        FROM pitcrew.charges m WHERE m.job_id = t.job_id) AS cost_usd,
       t.created_at, t.finished_at
FROM pitcrew.run_turns t;

CALL pitcrew.describe('run_turns', 'Each message to a run, and its answer.',
    'job_id', 'The turn, and its job in ops.jobs.',
    'run_id', 'Its run.',
    'cause', 'opening, continue, follow_up (from chat), refire, new_alert or retry.',
    'sender', 'Who asked, if that is known.',
    'message', 'What was asked, redacted.',
    'state', 'running (or waiting to), completed or failed.',
    'summary', 'The report in a few sentences.',
    'text', 'The report, redacted.',
    'error', 'Why it failed.',
    'verified', 'Each command that it cites ran, and each tool that its runbooks require was used. Null if it cites nothing.',
    'evidence', 'The commands that it cites and that ran.',
    'notes', 'What Pitcrew adds: that it is unverified, its context was compacted, or its alert has ended.',
    'verdict', 'The label of its VERDICT line, if that is an allowed one.',
    'model', 'The model that answered.',
    'cost_usd', 'Null if the cost of any model turn is unknown.',
    'created_at', 'When it was asked.',
    'finished_at', 'When it ended.');
