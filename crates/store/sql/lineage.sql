-- A job, the job that it follows from, and the first of that line.
WITH RECURSIVE line (id, created_at, parent, depth) AS (
    SELECT NULL::bigint, NULL::timestamptz, $1::bigint, -1
    UNION ALL
    SELECT j.id, j.created_at,
           CASE j.kind
               WHEN 'repair' THEN (SELECT started_by FROM pitcrew.repairs WHERE id = j.id)
               WHEN 'follow_up' THEN (j.payload ->> 'repair')::bigint
               WHEN 'run' THEN (SELECT nullif(run_id, j.id) FROM pitcrew.run_turns WHERE job_id = j.id)
               WHEN 'report' THEN (SELECT coalesce(turn_id, run_id) FROM pitcrew.reports WHERE job_id = j.id)
               WHEN 'remediation' THEN (SELECT turn_id FROM pitcrew.remediations WHERE job_id = j.id)
               WHEN 'watch' THEN (SELECT job_id FROM pitcrew.remediations WHERE id = (j.payload ->> 'remediation')::bigint)
           END,
           depth + 1
    FROM line, LATERAL (
        SELECT id, kind, created_at, payload FROM pitcrew.running_jobs WHERE id = line.parent
        UNION ALL SELECT id, kind, created_at, payload FROM pitcrew.waiting_jobs WHERE id = line.parent
        UNION ALL SELECT id, kind, created_at, payload FROM pitcrew.finished_jobs WHERE id = line.parent
        LIMIT 1
    ) j
    WHERE depth < 100
)
SELECT j.kind AS "kind!", j.concurrency_key AS "key?", j.attempt AS "attempt!", j.worker AS "worker?",
       j.created_at AS "created_at!", j.run_at AS "run_at!", j.started_at AS "started_at?",
       j.last_error IS NULL AND j.attempt = 1 AS "is_first!",
       (SELECT run_id FROM pitcrew.run_turns WHERE job_id = $1) AS "run?: RunId",
       (SELECT id FROM line WHERE depth = 1) AS "parent?: JobId", root.id AS "root!", root.created_at AS "root_created_at!"
FROM (SELECT * FROM ops.jobs WHERE id = $1 LIMIT 1) j, (SELECT * FROM line ORDER BY depth DESC LIMIT 1) root
