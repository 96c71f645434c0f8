-- The newest repairs of the repositories $1 with ids below $5, of the board's state $2 and the kind $3 if given.
-- The text $4 is part of a title or a fix's branch, the start of a commit, or an id.
WITH matching AS NOT MATERIALIZED (
    SELECT id FROM pitcrew.repairs_in($1)
    WHERE id < $5 AND coalesce($3::text, 'repair') = 'repair'
      AND ($4::text IS NULL OR id::text = ltrim($4, '#')
           OR strpos(lower(repo || ' ' || branch), (SELECT lower($4 COLLATE "C"))) > 0
           OR (strpos($4, '/') > 0 AND strpos(fix_branch, $4) > 0)
           OR (length($4) >= 7 AND (starts_with(sha, lower($4)) OR starts_with(fix_sha, lower($4)))))
)
(SELECT id AS "id!" FROM matching WHERE $2::text IS NULL ORDER BY id DESC LIMIT $6)
UNION ALL
-- Most repairs are done, so the newest few fill a page. Those of any other state are found by that state.
(SELECT id FROM (SELECT id FROM matching WHERE $2 = 'done' ORDER BY id DESC OFFSET 0) newest
 WHERE EXISTS (SELECT FROM pitcrew.repair_cards WHERE id = newest.id AND state = 'done' OFFSET 0) ORDER BY id DESC LIMIT $6)
UNION ALL
(SELECT id FROM pitcrew.repair_cards WHERE $2 <> 'done' AND state = $2 AND id IN (SELECT id FROM matching) ORDER BY id DESC LIMIT $6)
