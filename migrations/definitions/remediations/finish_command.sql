-- The one write for a job that needs no live lease: only who began a command knows its result, however late.
CREATE OR REPLACE FUNCTION pitcrew.finish_command(p_id bigint, p_number integer, p_lease bigint, p_exit integer, p_ms bigint, p_output text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
    v_is_whole boolean := p_exit = 0 AND p_number = jsonb_array_length(it.steps);
BEGIN
    UPDATE pitcrew.remediation_commands SET finished_at = now(), exit = p_exit, ms = p_ms, output = p_output
    WHERE (remediation_id, number, lease) = (p_id, p_number, p_lease) AND finished_at IS NULL;
    IF FOUND THEN
        PERFORM pitcrew.wake(ARRAY[it.job_id]);
        PERFORM pitcrew.end_remediation(p_id, CASE WHEN v_is_whole THEN 'executed' ELSE 'failed' END,
            format('the result of step %s came late: exit %s. No later step was run', p_number, p_exit), true);
    END IF;
END $$;
