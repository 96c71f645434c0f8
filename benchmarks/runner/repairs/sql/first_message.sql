-- The step `brief` holds the prompt and the first message.
SELECT step.result::json ->> 1
FROM ops.repairs repair JOIN pitcrew.job_steps step ON step.job_id = repair.id AND step.name = 'brief'
WHERE repair.repo = $1 ORDER BY repair.id LIMIT 1
