-- Withdraws a run's open proposals.
CREATE OR REPLACE FUNCTION pitcrew.supersede(p_run bigint, p_reason text) RETURNS void LANGUAGE sql AS $$
    UPDATE pitcrew.remediations SET state = 'superseded', reason = p_reason, finished_at = now()
    WHERE run_id = p_run AND state = 'proposed'
$$;
