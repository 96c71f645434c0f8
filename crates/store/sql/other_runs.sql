-- Other runs on the alert of a run or a turn, each with its newest remediation.
SELECT concat(
    'Run ', r.id, ', begun ', to_char(r.created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'), ', is ', r.status,
    CASE WHEN r.status = 'running' THEN
        ', after the step ' || (SELECT name FROM ops.steps WHERE job_id = r.last_turn ORDER BY finished_at DESC LIMIT 1) END,
    ': ' || (SELECT left(coalesce(summary, error), 300) FROM pitcrew.run_turns WHERE job_id = coalesce(r.answer_turn, r.last_turn)),
    '. A person ruled it ' || r.ruling,
    (SELECT format('. Its remediation %s is %s', id, concat_ws(', ', state, outcome))
     FROM pitcrew.remediations WHERE run_id = r.id ORDER BY id DESC LIMIT 1)
) AS "line!"
FROM pitcrew.run_turns turn
JOIN pitcrew.runs own ON own.id = turn.run_id
JOIN LATERAL (
    SELECT * FROM pitcrew.runs WHERE topics && own.topics AND id <> own.id ORDER BY id DESC LIMIT $2
) r ON true
WHERE turn.job_id = $1
ORDER BY r.id DESC
