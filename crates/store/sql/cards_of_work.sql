-- The cards of the runs whose work_id is in $1.
SELECT to_jsonb(item) || jsonb_build_object(
           'work_id', r.work_id,
           'awaits_ruling', r.answer_turn IS NOT NULL AND r.ruling IS NULL,
           'cost_usd', (
               SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END FROM pitcrew.charges
               WHERE job_id = ANY (item.id || ARRAY(SELECT job_id FROM pitcrew.run_turns WHERE run_id = item.id))))
       AS "row!: Json<Card>"
FROM ops.board item
JOIN pitcrew.runs r ON r.id = item.id
WHERE item.kind = 'run' AND item.id = ANY (ARRAY(SELECT id FROM pitcrew.runs WHERE work_id = ANY ($1)))
ORDER BY item.id DESC
