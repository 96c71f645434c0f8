-- Each remediation as a card of the board.
-- A person's ruling on the run answers whatever its remediation left open.
CREATE OR REPLACE VIEW pitcrew.remediation_cards AS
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
