-- The cards of the runs whose work_id is in $1.
SELECT to_jsonb(card) || jsonb_build_object(
           'work_id', r.work_id,
           'awaits_ruling', r.answer_turn IS NOT NULL AND r.ruling IS NULL,
           'cost_usd', (
               SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END FROM pitcrew.model_turns
               WHERE job_id = ANY (card.id || ARRAY(SELECT job_id FROM pitcrew.run_turns WHERE run_id = card.id))))
       AS "row!: Json<Card>"
FROM ops.board card
JOIN pitcrew.runs r ON r.id = card.id
WHERE card.kind = 'run' AND card.id = ANY (ARRAY(SELECT id FROM pitcrew.runs WHERE work_id = ANY ($1)))
ORDER BY card.id DESC
