-- Adds an entry on a remediation.
-- With p_number it is about one of its commands; else about all of them, as the person saw them.
CREATE OR REPLACE FUNCTION pitcrew.append_remediation_audit(
    p_id bigint, p_number integer, p_actor text, p_kind text, p_action text, p_outcome text, p_remark text
) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.append_audit(m.job_id, r.session_key, p_actor, p_kind, p_action, p_outcome, concat_ws(E'\n',
        concat_ws(': ', 'Remediation ' || m.id, left(p_remark, 1000)),
        (SELECT string_agg(format('%s. %s', n, step ->> 'command'), E'\n' ORDER BY n)
         FROM jsonb_array_elements(m.steps) WITH ORDINALITY steps (step, n) WHERE n = coalesce(p_number, n))))
    FROM pitcrew.remediations m JOIN pitcrew.runs r ON r.id = m.run_id WHERE m.id = p_id
$$;
