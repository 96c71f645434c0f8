-- One card for each piece of work: that of its most pressing run, and of those the newest.
CREATE OR REPLACE VIEW pitcrew.work_cards AS
SELECT DISTINCT ON (work_id) id, work_id, state, updated_at, answered, unattended FROM pitcrew.run_cards
ORDER BY work_id, pitcrew.urgency(state), id DESC;
