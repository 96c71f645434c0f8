-- A page of the board. What costs a look-up is added only to the rows of that page.
SELECT to_jsonb(card) || jsonb_build_object(
           'work_id', r.work_id,
           'awaits_ruling', r.answer_turn IS NOT NULL AND r.ruling IS NULL,
           'cost_usd', (
               SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END FROM pitcrew.model_turns
               WHERE job_id = ANY (card.id || ARRAY(SELECT job_id FROM pitcrew.run_turns WHERE run_id = card.id))))
       AS "row!: Json<Card>"
FROM (
    SELECT * FROM ops.board
    WHERE id < $4 AND ($1::text IS NULL OR state = $1) AND (kind = $2 OR ($2 IS NULL AND kind <> 'remediation'))
      AND ($3::text IS NULL OR strpos(lower(title), lower($3)) > 0)
    ORDER BY id DESC LIMIT $5
) card
LEFT JOIN pitcrew.runs r ON r.id = card.id
ORDER BY card.id DESC
