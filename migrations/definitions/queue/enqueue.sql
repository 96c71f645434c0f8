-- Adds a job and returns its id, or null if an unfinished job has the same kind and unique key.
CREATE OR REPLACE FUNCTION pitcrew.enqueue(
    p_kind text, p_payload jsonb, p_priority smallint, p_run_at timestamptz,
    p_max_failures smallint, p_key text, p_key_limit integer, p_unique_key text
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint := nextval('pitcrew.job_ids');
BEGIN
    IF p_unique_key IS NOT NULL THEN
        INSERT INTO pitcrew.unique_keys VALUES (p_kind, p_unique_key, v_id) ON CONFLICT DO NOTHING;
        IF NOT FOUND THEN
            RETURN NULL;
        END IF;
    END IF;
    INSERT INTO pitcrew.waiting_jobs
        (id, place, run_at, key_limit, priority, lane, max_failures, kind, key, unique_key, payload)
    VALUES
        (v_id, CASE WHEN p_run_at IS NULL OR p_run_at <= now() THEN v_id END, coalesce(p_run_at, now()),
         p_key_limit, p_priority, p_priority, p_max_failures, p_kind, p_key, p_unique_key, p_payload);
    RETURN v_id;
END $$;
