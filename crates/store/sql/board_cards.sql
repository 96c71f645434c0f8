-- A page of the board. Its ids are found first, so that only its own rows cost a look-up. Where any state will
-- do, the newest repairs come straight from their table, in order, and the rest are never read.
-- With a state, it looks no further back than the id $6. With $7, the page is of those ids.
SELECT to_jsonb(item) || jsonb_build_object(
           'work_id', r.work_id,
           'awaits_ruling', r.answer_turn IS NOT NULL AND r.ruling IS NULL,
           'cost_usd', (
               SELECT CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END FROM pitcrew.charges
               WHERE job_id = ANY (item.id || ARRAY(SELECT job_id FROM pitcrew.run_turns WHERE run_id = item.id))))
       AS "row!: Json<Card>"
FROM ops.board item
LEFT JOIN pitcrew.runs r ON r.id = item.id
WHERE item.id = ANY (coalesce($7::bigint[], ARRAY(
    (SELECT id FROM pitcrew.repairs
     WHERE $1::text IS NULL AND coalesce($2::text, 'repair') = 'repair' AND id < $4
       AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
       AND ($3::text IS NULL OR strpos(lower(repo || ' ' || branch), (SELECT lower($3))) > 0)
     ORDER BY id DESC LIMIT $5)
    UNION ALL
    (SELECT id FROM ops.board
     WHERE id >= $6 AND id < $4 AND (state = $1 OR ($1 IS NULL AND kind <> 'repair'))
       AND (kind = $2 OR ($2 IS NULL AND kind <> 'remediation'))
       AND ($3 IS NULL OR strpos(lower(title), (SELECT lower($3))) > 0)
     ORDER BY id DESC LIMIT $5)
    ORDER BY id DESC LIMIT $5)))
ORDER BY item.id DESC
