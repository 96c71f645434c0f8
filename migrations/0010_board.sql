-- The public views of runs and remediations, and the board, which has them beside repairs.

-- Its fix's own CI was seen to pass.
ALTER TABLE pitcrew.repairs ADD went_green boolean NOT NULL DEFAULT false;

CREATE OR REPLACE VIEW ops.deliveries AS
SELECT d.id, d.provider, d.delivery_id, d.event, d.repo,
       CASE WHEN r.outcome = 'skipped' THEN 'skipped' ELSE d.state::text END AS state,
       CASE WHEN r.outcome = 'skipped' THEN r.reason ELSE d.reason END AS reason,
       d.repair_id, d.times_received, d.received_at, d.run_id
FROM pitcrew.deliveries d LEFT JOIN pitcrew.repairs r ON r.id = d.repair_id;

CALL pitcrew.describe('deliveries', 'Every authentic webhook, once.',
    'provider', 'The forge, or alertmanager, grafana or event.',
    'delivery_id', 'The forge''s id for it, kept on a redelivery. For an alert, a hash of its body.',
    'state', 'accepted (started a repair or run), joined (one answers for it, or takes it as news), ignored (no work) or skipped (its repair was; redeliver it to ask again).',
    'run_id', 'Its run in ops.runs: the first, if it concerns several.');

CREATE VIEW ops.reports AS
SELECT job_id, key, run_id, turn_id, status,
       CASE WHEN channels = '{}' THEN 'no_address' WHEN delivered_at IS NOT NULL THEN 'delivered'
            WHEN error IS NULL AND created_at > now() - interval '5 minutes' THEN 'pending' ELSE 'undelivered' END AS state,
       error, channels, created_at, delivered_at
FROM pitcrew.reports;

CALL pitcrew.describe('reports', 'What is sent to the return URL and to Slack.',
    'job_id', 'The job that sends it. Retry that to send an undelivered one again.',
    'key', 'Its id for the receiver, the same each time it is sent.',
    'run_id', 'The run that it is about.',
    'turn_id', 'The turn whose report it is. Null for a refusal or a remediation''s outcome.',
    'status', 'What it says: completed, failed, declined, or what became of a remediation.',
    'state', 'pending, delivered, undelivered (a try has failed, or none was made in five minutes) or no_address.',
    'error', 'Why the last try failed.',
    'channels', 'Where it went: return, slack, or both.',
    'created_at', 'When it was made.',
    'delivered_at', 'When the last channel took it.');

CREATE VIEW ops.run_turns AS
SELECT t.job_id, t.run_id, t.cause, t.sender, t.message,
       CASE WHEN t.finished_at IS NULL THEN 'running' WHEN t.error IS NULL THEN 'completed' ELSE 'failed' END AS state,
       t.summary, t.text, t.error, t.verified, t.evidence, t.notes, t.verdict, t.model,
       (SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
        FROM pitcrew.model_turns m WHERE m.job_id = t.job_id) AS cost_usd,
       t.created_at, t.finished_at
FROM pitcrew.run_turns t;

CALL pitcrew.describe('run_turns', 'Each message to a run, and its answer.',
    'job_id', 'The turn, and its job in ops.jobs.',
    'run_id', 'Its run.',
    'cause', 'opening, continue, follow_up (from chat), refire or retry.',
    'sender', 'Who asked, if that is known.',
    'message', 'What was asked, redacted.',
    'state', 'running (or waiting to), completed or failed.',
    'summary', 'The report in a few sentences.',
    'text', 'The report, redacted.',
    'error', 'Why it failed.',
    'verified', 'Each command that it cites ran, and each tool that its runbooks require was used.',
    'evidence', 'The commands that it cites and that ran.',
    'notes', 'What Pitcrew adds: that it is unverified, its context was compacted, or its alert has ended.',
    'verdict', 'The label of its VERDICT line, if that is an allowed one.',
    'model', 'The model that answered.',
    'cost_usd', 'Null if the cost of any model turn is unknown.',
    'created_at', 'When it was asked.',
    'finished_at', 'When it ended.');

CREATE VIEW ops.runs AS
SELECT r.id, r.session_key, r.status AS state,
       (SELECT error FROM pitcrew.run_turns WHERE job_id = r.last_turn) AS reason,
       r.origin, r.source, r.title, r.level, r.work_id,
       (SELECT summary FROM pitcrew.run_turns WHERE job_id = r.answer_turn) AS summary,
       (SELECT verified FROM pitcrew.run_turns WHERE job_id = r.answer_turn) AS verified,
       (SELECT count(*) FROM pitcrew.run_turns WHERE run_id = r.id) AS turns,
       r.last_turn AS job_id,
       (SELECT CASE WHEN count(m.cost_usd) = count(*) THEN coalesce(sum(m.cost_usd), 0) END
        FROM pitcrew.run_turns t JOIN pitcrew.model_turns m USING (job_id) WHERE t.run_id = r.id) AS cost_usd,
       (SELECT state FROM ops.reports WHERE run_id = r.id ORDER BY state = 'undelivered' DESC, job_id DESC LIMIT 1) AS return_status,
       r.refires, r.recovered_at, r.ruling, r.ruled_by, r.ruled_at, r.created_at, r.first_answered_at,
       (SELECT finished_at FROM pitcrew.run_turns WHERE job_id = r.last_turn) AS finished_at
FROM pitcrew.runs r;

CALL pitcrew.describe('runs', 'Each investigation or question.',
    'id', 'The run, and the job of its first turn.',
    'session_key', 'Its key in the API.',
    'state', 'That of its newest turn: running (or waiting to), completed or failed.',
    'reason', 'Why that turn failed.',
    'origin', 'The way in: agent, event, alertmanager or grafana.',
    'source', 'The event''s source; else the same as origin.',
    'title', 'The alert, or the beginning of the question.',
    'level', 'The alert''s severity.',
    'work_id', 'The caller''s name for the piece of work; else the session key.',
    'summary', 'Of its newest answer, which a failed turn does not erase.',
    'verified', 'Whether that answer''s evidence passed the check.',
    'turns', 'Its rows in ops.run_turns.',
    'job_id', 'The job of its newest turn.',
    'cost_usd', 'Null if the cost of any model turn is unknown.',
    'return_status', 'undelivered if any of its reports is; else the newest one''s state in ops.reports.',
    'refires', 'How often its alert fired again.',
    'recovered_at', 'When its alert ended. Null while it fires.',
    'ruling', 'useful or useless.',
    'ruled_by', 'Who said so.',
    'ruled_at', 'When.',
    'created_at', 'When it was asked.',
    'first_answered_at', 'When its first report was ready.',
    'finished_at', 'When its newest turn ended.');

CREATE VIEW ops.remediations AS
SELECT m.id, m.run_id, r.session_key,
       CASE WHEN m.state = 'proposed' AND m.expires_at < now() THEN 'expired' ELSE m.state END AS state,
       m.reason, m.steps,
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
       CASE WHEN m.outcome IS NOT NULL THEN m.finished_at + m.watch END AS watch_until
FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id;

CALL pitcrew.describe('remediations', 'Each procedure that a report proposed.',
    'id', 'The proposal.',
    'run_id', 'Its run.',
    'session_key', 'That run''s key.',
    'state', 'proposed, expired, rejected, superseded, running, executed, failed or outcome_unknown.',
    'reason', 'Why it ended so.',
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
    'watch_until', 'The end of its watch window.');

CREATE VIEW ops.gaps AS
SELECT kind, name, count(*) AS runs, (array_agg(answers ORDER BY answers = '', run_id DESC))[1] AS answers, max(run_id) AS last_run_id
FROM pitcrew.gaps GROUP BY kind, name ORDER BY runs DESC, last_run_id DESC;

CALL pitcrew.describe('gaps', 'What has blocked runs, the most frequent first.',
    'kind', 'credential, egress, question or probe.',
    'name', 'The variable, host, question or command.',
    'runs', 'How many runs it blocked, among those that retention has kept.',
    'answers', 'What granting it would answer, or how to grant it.',
    'last_run_id', 'The latest of them.');

CREATE FUNCTION pitcrew.unanswered(p_since timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN p_since < now() - interval '48 hours' THEN 'abandoned' ELSE 'needs_human' END;

-- The repairs whose follow-up timer is set.
CREATE VIEW pitcrew.follow_up_timers AS
SELECT CASE WHEN unique_key ~ '^[0-9]+$' THEN unique_key::bigint END AS id FROM pitcrew.unique_keys WHERE kind = 'follow_up';

-- Those whose end calls for CI's word or a person's. A fix is being verified for as long as a job waits for its CI.
CREATE VIEW pitcrew.unverified_repairs AS
SELECT id, repo, branch, created_at, finished_at, outcome, reason,
       live AND outcome IN ('published', 'pushed')
           AND id::text IN (SELECT unique_key FROM pitcrew.unique_keys WHERE kind = 'follow_up') AS awaits_ci
FROM pitcrew.repairs WHERE outcome IN ('commented', 'unfixed', 'published', 'pushed');

-- Most branches have a constant state, so that asking for another state skips them. A settled repair is blocked
-- for two days at most, so an old one can be passed over by its date alone.
CREATE VIEW pitcrew.repair_cards AS
SELECT id, repo, branch, created_at, 'done' AS state, reason,
       CASE WHEN (went_green AND outcome = 'merged') OR outcome IN ('verified', 'flaky', 'cancelled') THEN 'green_pipeline'
            WHEN outcome = 'declined' OR (outcome = 'merged' AND mode <> 'auto_merge') THEN 'ruling' END AS verified_by,
       finished_at AS updated_at,
       true AS answered,
       outcome = 'skipped' AS skipped,
       outcome IN ('flaky', 'cancelled') OR (went_green AND outcome = 'merged' AND mode = 'auto_merge')
           OR (outcome = 'verified' AND pull_request IS NULL) AS unattended,
       true AS settled
FROM pitcrew.repairs WHERE outcome IS NOT NULL AND outcome NOT IN ('commented', 'unfixed', 'published', 'pushed')
UNION ALL
SELECT id, repo, branch, created_at, 'needs_human', reason, NULL, finished_at, outcome <> 'unfixed', false, false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND finished_at >= now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'abandoned', reason, NULL, finished_at, outcome <> 'unfixed', false, false, true
FROM pitcrew.unverified_repairs WHERE NOT awaits_ci AND finished_at < now() - interval '48 hours'
UNION ALL
SELECT id, repo, branch, created_at, 'verifying', reason, NULL, finished_at, true, false, false, false
FROM pitcrew.unverified_repairs WHERE awaits_ci AND id = ANY (ARRAY(SELECT id FROM pitcrew.follow_up_timers))
UNION ALL
-- Found through their jobs, since an index of them would cost the receiver an entry for each.
SELECT id, repo, branch, r.created_at, j.state, j.last_error, NULL, coalesce(j.finished_at, r.created_at),
       CASE WHEN j.finished_at IS NOT NULL THEN false END, false, false, false
FROM (
    SELECT id, kind, 'in_flight' AS state, last_error, NULL::timestamptz AS finished_at FROM pitcrew.waiting_jobs
    UNION ALL
    SELECT id, kind, 'in_flight', NULL, NULL FROM pitcrew.running_jobs
    UNION ALL
    SELECT id, kind, CASE state WHEN 'dead' THEN pitcrew.unanswered(finished_at) ELSE 'done' END, last_error, finished_at
    FROM pitcrew.finished_jobs WHERE state <> 'done'
) j
JOIN pitcrew.repairs r USING (id) WHERE j.kind = 'repair' AND outcome IS NULL;

-- A person's ruling on the run answers whatever its remediation left open.
CREATE VIEW pitcrew.remediation_cards AS
SELECT m.id, m.run_id, r.session_key, r.title, m.created_at,
       CASE WHEN m.state = 'proposed' AND m.expires_at > now() THEN 'waiting_on_you'
            WHEN m.state = 'running' THEN 'in_flight'
            WHEN m.outcome = 'verifying' THEN 'verifying'
            WHEN is_open AND ruled IS NOT TRUE AND recovered IS NOT TRUE THEN pitcrew.unanswered(coalesce(m.finished_at, m.created_at))
            ELSE 'done' END AS state,
       CASE WHEN m.state = 'proposed' AND m.expires_at < now() THEN 'its procedure expired with no decision'
            WHEN m.state = 'proposed' THEN 'its procedure awaits approval'
            WHEN m.state = 'running' THEN 'its procedure is running'
            ELSE coalesce(m.outcome_reason, m.reason) END AS reason,
       CASE WHEN m.outcome = 'held' THEN 'remediation' WHEN is_open AND ruled THEN 'ruling'
            WHEN is_open AND recovered THEN 'recovery' END AS verified_by,
       coalesce(m.finished_at, m.decided_at, m.created_at) AS updated_at
FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id,
LATERAL (SELECT m.state IN ('failed', 'outcome_unknown') OR m.outcome = 'did_not_hold'
                    OR (m.state = 'proposed' AND m.expires_at <= now()) AS is_open,
                r.ruled_at > coalesce(m.finished_at, m.expires_at) AS ruled,
                r.recovered_at IS NOT NULL AND m.state <> 'outcome_unknown' AS recovered) facts;

CREATE VIEW pitcrew.run_cards AS
SELECT r.id, r.session_key, r.title, r.source, r.created_at,
       CASE WHEN r.status = 'running' THEN 'in_flight'
            WHEN m.state <> 'done' THEN m.state
            WHEN r.ruling IS NULL AND r.recovered_at IS NULL AND m.verified_by IS NULL AND (r.answer_turn IS NULL OR r.asks)
                THEN pitcrew.unanswered(r.updated_at)
            ELSE 'done' END AS state,
       CASE WHEN r.status = 'running' THEN NULL WHEN m.state <> 'done' THEN m.reason
            ELSE (SELECT summary FROM pitcrew.run_turns WHERE job_id = coalesce(r.answer_turn, r.last_turn)) END AS reason,
       CASE WHEN r.status = 'running' OR m.state <> 'done' THEN NULL WHEN r.ruling IS NOT NULL THEN 'ruling'
            WHEN m.verified_by = 'remediation' THEN 'remediation' WHEN r.recovered_at IS NOT NULL THEN 'recovery' END AS verified_by,
       r.updated_at,
       CASE WHEN r.answer_turn IS NOT NULL THEN true WHEN r.status = 'failed' THEN false END AS answered,
       r.status <> 'running' AND NOT r.attended AND r.ruling IS NULL AND r.recovered_at IS NOT NULL AS unattended
FROM pitcrew.runs r
-- Its newest procedure, unless an earlier one is still open.
LEFT JOIN (
    SELECT DISTINCT ON (run_id) run_id, state, reason, verified_by FROM pitcrew.remediation_cards
    ORDER BY run_id, state = 'waiting_on_you' DESC, state <> 'done' DESC, id DESC
) m ON m.run_id = r.id;

CREATE VIEW ops.board AS
SELECT 'repair' AS kind, id, repo || ' ' || branch AS title, state, reason, verified_by, repo AS source,
       NULL::text COLLATE "C" AS session_key, created_at, updated_at
FROM pitcrew.repair_cards
UNION ALL
SELECT 'run', id, title, state, reason, verified_by, source COLLATE "C", session_key, created_at, updated_at FROM pitcrew.run_cards
UNION ALL
SELECT 'remediation', id, title, state, reason, verified_by, NULL, session_key, created_at, updated_at FROM pitcrew.remediation_cards;

CALL pitcrew.describe('board', 'Every repair, run and remediation, and who must act on it.',
    'kind', 'repair, run or remediation. A run is in the state of its open remediation, if it has one.',
    'id', 'Its id in ops.repairs, ops.runs or ops.remediations. No two are equal, and later ones are greater.',
    'title', 'The repository and branch, or the alert.',
    'state', 'waiting_on_you (an approval), needs_human, in_flight, verifying, done, or abandoned (it needed a person for two days).',
    'reason', 'Why, or what was found.',
    'verified_by', 'For done: ruling, remediation, recovery or green_pipeline. Null if nothing verified it.',
    'source', 'The repository, or where the alert came from.',
    'session_key', 'The key of its run.',
    'created_at', 'When it began.',
    'updated_at', 'When it last changed.');

CREATE VIEW ops.board_figures AS
SELECT count(*) FILTER (WHERE state = 'waiting_on_you') AS waiting_on_you,
       count(*) FILTER (WHERE state = 'needs_human') AS needs_human,
       count(*) FILTER (WHERE state = 'in_flight') AS in_flight,
       count(*) FILTER (WHERE state = 'verifying') AS verifying,
       count(*) FILTER (WHERE state = 'done' AND is_recent) AS done,
       count(*) FILTER (WHERE state = 'abandoned' AND is_recent) AS abandoned,
       count(*) FILTER (WHERE state IN ('waiting_on_you', 'needs_human')) AS blocked,
       count(*) FILTER (WHERE is_recent AND unattended AND state = 'done') AS closed_unattended,
       avg((NOT answered)::integer::float8) FILTER (WHERE is_recent AND NOT skipped) AS failure_rate,
       (SELECT count(*) FROM ops.reports WHERE delivered_at IS NULL AND state = 'undelivered') AS undelivered_reports,
       (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', first_answered_at - created_at))
        FROM pitcrew.runs WHERE created_at > now() - interval '7 days') AS median_answer_seconds,
       (SELECT coalesce(sum(cost_usd), 0) FROM pitcrew.daily_spend WHERE day > (now() AT TIME ZONE 'UTC')::date - 7) AS cost_usd
FROM (
    SELECT state, answered, skipped, unattended, updated_at > now() - interval '168 hours' AS is_recent FROM pitcrew.repair_cards
    WHERE NOT settled OR updated_at > now() - interval '168 hours'
    UNION ALL
    SELECT state, answered, false, unattended, updated_at > now() - interval '7 days' FROM pitcrew.run_cards
) work;

CALL pitcrew.describe('board_figures', 'One row about repairs and runs. A remediation counts with its run.',
    'waiting_on_you', 'In that state now.',
    'needs_human', 'In that state now.',
    'in_flight', 'In that state now.',
    'verifying', 'In that state now.',
    'done', 'In the last seven days.',
    'abandoned', 'In the last seven days.',
    'blocked', 'Waiting on you, or needing a human, now.',
    'closed_unattended', 'Done and verified in the last seven days, with no act of any person.',
    'failure_rate', 'Of those that ended in the last seven days and were not skipped, the share without a fix, a comment or a report.',
    'undelivered_reports', 'Now. See ops.reports.',
    'median_answer_seconds', 'From an alert or question to its first report, in the last seven days.',
    'cost_usd', 'Of priced model turns, today and in the six days before.');
