-- What each unfinished turn waits for, unless it has got on since.
CREATE OR REPLACE VIEW pitcrew.waiting_turns AS
SELECT job_id, waits_for FROM pitcrew.run_turns t
WHERE finished_at IS NULL AND waits_for IS NOT NULL
  AND NOT EXISTS (SELECT FROM pitcrew.job_steps s WHERE s.job_id = t.job_id AND s.finished_at > t.waits_since);

-- Each run as a card of the board. The rules have placed it, and only its code fixes and the passing of time are added here.
CREATE OR REPLACE VIEW pitcrew.run_cards AS
SELECT r.id, r.session_key, r.title, r.source, r.created_at,
       coalesce(fix[1], own_state) AS state,
       CASE WHEN fix IS NOT NULL THEN fix[2]
            WHEN r.card_until <= now() THEN 'its procedure expired with no decision'
            WHEN r.card_reason IS NOT NULL THEN r.card_reason
            WHEN r.status = 'running' THEN (SELECT waits_for FROM pitcrew.waiting_turns WHERE job_id = r.last_turn)
            ELSE (SELECT summary FROM pitcrew.run_turns WHERE job_id = CASE
                      WHEN r.card = 'needs_human' AND r.status = 'failed' THEN r.last_turn ELSE coalesce(r.answer_turn, r.last_turn) END)
       END AS reason,
       CASE WHEN fix IS NULL THEN r.verified_by END AS verified_by, r.updated_at,
       CASE WHEN r.answer_turn IS NOT NULL THEN true WHEN r.status = 'failed' THEN false END AS answered,
       r.status <> 'running' AND NOT r.attended AND r.ruling IS NULL AND r.recovered_at IS NOT NULL AS unattended,
       CASE WHEN r.is_alert THEN r.recovered_at IS NULL END AS is_firing,
       r.work_id
FROM pitcrew.runs r,
LATERAL (SELECT CASE WHEN r.card_until <= now() THEN pitcrew.unanswered(r.card_until)
                     WHEN r.card = 'needs_human' THEN pitcrew.unanswered(r.updated_at)
                     ELSE r.card END AS own_state) own,
LATERAL (SELECT CASE WHEN r.has_code_fix THEN pitcrew.code_fix_card(r.id, own_state) END AS fix) code;
