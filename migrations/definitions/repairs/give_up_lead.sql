-- Lets the repairs go on that wait for this one's patch.
CREATE OR REPLACE FUNCTION pitcrew.give_up_lead(p_repair bigint) RETURNS void LANGUAGE sql AS $$
    WITH freed AS (DELETE FROM pitcrew.failure_leads WHERE repair_id = p_repair RETURNING waiting)
    SELECT pitcrew.wake(waiting) FROM freed
$$;
