-- The remediation with one of these targets or commands that holds others back longest.
CREATE OR REPLACE FUNCTION pitcrew.cooling(p_keys text[]) RETURNS TABLE (id bigint, until timestamptz) LANGUAGE sql STABLE AS $$
    SELECT id, coalesce(finished_at, now()) + cooldown FROM pitcrew.remediations
    WHERE job_id IS NOT NULL AND cooldown_keys && p_keys AND state <> 'superseded'
      AND coalesce(finished_at, now()) + cooldown > now()
    ORDER BY 2 DESC LIMIT 1
$$;
