-- The lower this is, the more a column of the board presses.
CREATE OR REPLACE FUNCTION pitcrew.urgency(p_state text) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN array_position('{waiting_on_you, needs_human, in_flight, verifying, abandoned, done}'::text[], p_state);

-- The column and the reason of a run's most pressing code fix, if that presses more than the run's own column p_own.
-- It is a function for the same reasons as successor_of.
CREATE OR REPLACE FUNCTION pitcrew.code_fix_card(p_run bigint, p_own text) RETURNS text[]
LANGUAGE sql STABLE COST 20 SECURITY DEFINER SET jit = off
RETURN (
    SELECT ARRAY[state, reason] FROM (
        SELECT CASE WHEN created_at < now() - interval '48 hours' THEN 'abandoned' ELSE 'waiting_on_you' END AS state,
               'its code fix awaits approval' AS reason
        FROM pitcrew.code_fixes WHERE run_id = p_run AND state = 'proposed'
        UNION ALL
        SELECT CASE WHEN j.id IS NULL THEN 'in_flight' ELSE pitcrew.unanswered(j.finished_at) END,
               coalesce(j.last_error, 'its code fix is being made')
        FROM pitcrew.code_fixes f LEFT JOIN pitcrew.finished_jobs j ON j.id = f.job_id
        WHERE f.run_id = p_run AND f.state = 'approved' AND f.repair_id IS NULL AND j.state IS DISTINCT FROM 'cancelled'
        UNION ALL
        -- A fix that has passed its CI still wants a person's review.
        SELECT CASE WHEN r.outcome = 'verified' THEN pitcrew.unanswered(r.finished_at) ELSE c.state END,
               coalesce(c.reason, 'its code fix is being made')
        FROM pitcrew.code_fixes f JOIN pitcrew.repairs r ON r.id = f.repair_id,
             LATERAL (SELECT state, reason FROM pitcrew.repair_cards WHERE id = f.repair_id LIMIT 1) c
        WHERE f.run_id = p_run
    ) cards
    WHERE pitcrew.urgency(state) < pitcrew.urgency(p_own) ORDER BY pitcrew.urgency(state) LIMIT 1
);
