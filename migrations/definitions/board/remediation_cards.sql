-- Each remediation as a card of the board. The rules have placed it, and only the passing of time is added here.
CREATE OR REPLACE VIEW pitcrew.remediation_cards AS
SELECT m.id, m.run_id, r.session_key, r.title, m.created_at,
       CASE WHEN m.card_until <= now() THEN pitcrew.unanswered(m.card_until)
            WHEN m.card = 'needs_human' THEN pitcrew.unanswered(coalesce(m.finished_at, m.created_at))
            ELSE m.card END AS state,
       CASE WHEN m.card_until <= now() THEN 'its procedure expired with no decision' ELSE m.card_reason END AS reason,
       m.verified_by, coalesce(m.finished_at, m.decided_at, m.created_at) AS updated_at,
       CASE WHEN r.is_alert THEN r.recovered_at IS NULL END AS is_firing
FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id;
