-- The first job of what a number ($1) or a session key ($2) names. All these ids come from one sequence.
SELECT coalesce(
    (SELECT id FROM ops.jobs WHERE id = $1 LIMIT 1),
    (SELECT id FROM pitcrew.runs WHERE id = $1),
    (SELECT job_id FROM pitcrew.remediations WHERE id = $1),
    (SELECT id FROM pitcrew.runs WHERE session_key = $2))
