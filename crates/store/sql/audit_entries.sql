-- The newest entries, of one session or of all. Each case has a branch of its own, and so its own index.
SELECT seq AS "seq?", at AS "at!", job_id AS "job_id: JobId", session, actor, kind AS "kind!", action AS "action!",
       outcome AS "outcome!", detail AS "detail!"
FROM (
    (SELECT NULL::bigint AS seq, id AS place, at, job_id, session, actor, kind, action, outcome, detail
     FROM pitcrew.audit_inbox WHERE $2::bigint IS NULL AND ($1::text IS NULL OR session = $1)
     ORDER BY id DESC LIMIT $3)
    UNION ALL
    (SELECT seq, seq, at, job_id, session, actor, kind, action, outcome, detail
     FROM pitcrew.audit WHERE $1 IS NULL AND seq < coalesce($2, 9223372036854775807) ORDER BY 1 DESC LIMIT $3)
    UNION ALL
    (SELECT seq, seq, at, job_id, session, actor, kind, action, outcome, detail
     FROM pitcrew.audit WHERE session = $1 AND seq < coalesce($2, 9223372036854775807) ORDER BY 1 DESC LIMIT $3)
) entries
ORDER BY seq IS NULL DESC, place DESC LIMIT $3
