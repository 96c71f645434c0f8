-- Adds the job for a run's turn. A turn that a person waits for goes ahead of a storm of alerts.
CREATE OR REPLACE FUNCTION pitcrew.enqueue_turn(p_for_person boolean) RETURNS bigint LANGUAGE sql AS $$
    SELECT pitcrew.enqueue('run', '{}', (CASE WHEN p_for_person THEN 1 ELSE 2 END)::smallint, NULL, 8::smallint, NULL, NULL, NULL)
    FROM pg_notify('pitcrew_jobs', '')
$$;
