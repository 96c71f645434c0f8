-- The newest repairs with ids below $1, of state $2 and repository $3 if given. A state is an outcome, or else
-- comes from the repair's job; only `cancelled` can be either.
(SELECT id AS "id!" FROM pitcrew.repairs
 WHERE coalesce($2::text, '') NOT IN ('queued', 'running', 'waiting', 'failed')
   AND id < $1 AND ($2 IS NULL OR outcome = $2) AND ($3::text IS NULL OR repo = $3)
 ORDER BY id DESC LIMIT $4)
UNION ALL
SELECT id FROM ops.jobs j JOIN pitcrew.repairs USING (id)
WHERE j.state = CASE $2 WHEN 'queued' THEN 'ready' WHEN 'waiting' THEN 'scheduled' WHEN 'failed' THEN 'dead' ELSE $2 END
  AND j.kind = 'repair' AND outcome IS NULL AND id < $1 AND ($3 IS NULL OR repo = $3)
ORDER BY 1 DESC LIMIT $4
