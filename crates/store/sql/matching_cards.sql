-- The newest repairs and runs with ids from $1 to below $2, of state $3 and kind $4 if given. A search has
-- the text $5, which may also be the id $6. A repair's title is lowered in the collation C, which is much the
-- quicker. Where any state will do, repairs come from their table, which the board reads once for each state.
-- A fix's branch is searched only for a text with a slash, since all those branches begin alike.
(SELECT id AS "id!" FROM pitcrew.repairs
 WHERE id >= $1 AND id < $2 AND $3::text IS NULL AND coalesce($4::text, 'repair') = 'repair'
   AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
   AND ($5::text IS NULL OR id = $6 OR strpos(lower(repo || ' ' || branch), (SELECT lower($5 COLLATE "C"))) > 0
        OR (strpos($5, '/') > 0 AND strpos(lower(fix_branch), (SELECT lower($5 COLLATE "C"))) > 0))
 ORDER BY id DESC LIMIT $7)
UNION ALL
(SELECT id FROM ops.board
 WHERE id >= $1 AND id < $2 AND kind <> 'remediation' AND (state = $3 OR ($3 IS NULL AND kind = 'run'))
   AND ($4 IS NULL OR kind = $4)
   AND ($5 IS NULL OR id = $6 OR strpos(lower(title), (SELECT lower($5 COLLATE "C"))) > 0
        OR (kind = 'run' AND strpos(lower(concat_ws(' ', title, source) COLLATE "default"), lower($5)) > 0)
        OR (strpos($5, '/') > 0 AND id IN (
            SELECT id FROM pitcrew.repairs
            WHERE id >= $1 AND id < $2 AND strpos(lower(fix_branch), (SELECT lower($5 COLLATE "C"))) > 0)))
 ORDER BY id DESC LIMIT $7)
ORDER BY 1 DESC LIMIT $7
