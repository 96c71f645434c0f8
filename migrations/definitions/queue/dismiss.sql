-- Strikes a worker off and puts its jobs back in line. Returns how many there were.
CREATE OR REPLACE FUNCTION pitcrew.dismiss(p_worker bigint, p_setback pitcrew.setback, p_reason text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_jobs bigint;
BEGIN
    DELETE FROM pitcrew.workers WHERE id = p_worker;
    SELECT count(pitcrew.requeue(id, lease, p_setback, interval '0', p_reason)::text) INTO v_jobs
    FROM pitcrew.running_jobs WHERE worker_id = p_worker;
    RETURN v_jobs;
END $$;
