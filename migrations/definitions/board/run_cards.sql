-- Each run as a card of the board.
CREATE OR REPLACE VIEW pitcrew.run_cards AS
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
