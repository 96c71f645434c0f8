-- Ends a remediation whose command was started, and whose result nobody saw.
CREATE OR REPLACE FUNCTION pitcrew.lose_command(p_id bigint, p_number integer, p_cause text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.end_remediation(p_id, 'outcome_unknown', format(
        'outcome unknown: %s during step %s, which is not run again. Look at whether `%s` took effect',
        p_cause, p_number, steps->(p_number - 1)->>'command'))
    FROM pitcrew.remediations WHERE id = p_id
$$;
