-- Locks a remediation and returns it. Its run is locked first, as every writer does.
CREATE OR REPLACE FUNCTION pitcrew.lock_remediation(p_id bigint) RETURNS pitcrew.remediations LANGUAGE sql AS $$
    SELECT FROM pitcrew.runs WHERE id = (SELECT run_id FROM pitcrew.remediations WHERE id = p_id) FOR NO KEY UPDATE;
    SELECT * FROM pitcrew.remediations WHERE id = p_id
$$;
