-- The newest repairs and runs with ids from $1 to below $2, of state $3 and kind $4 if given. A search has
-- the text $5, which may also be the id $6. A repair's title is lowered in the collation C,
-- which is much the quicker.
SELECT id AS "id!" FROM ops.board
WHERE id >= $1 AND id < $2 AND kind <> 'remediation' AND ($3::text IS NULL OR state = $3) AND ($4::text IS NULL OR kind = $4)
  AND ($5::text IS NULL OR id = $6 OR strpos(lower(title), (SELECT lower($5 COLLATE "C"))) > 0
       OR (kind = 'run' AND strpos(lower(concat_ws(' ', title, source) COLLATE "default"), lower($5)) > 0))
ORDER BY id DESC LIMIT $7
