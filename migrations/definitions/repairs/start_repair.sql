-- Starts a repair that no failure's webhook asked for, once for each starting job. Null while another
-- is at work on the commit.
CREATE OR REPLACE FUNCTION pitcrew.start_repair(
    p_provider text, p_repo text, p_branch text, p_sha text, p_parent bigint, p_started_by bigint,
    p_kind text, p_payload jsonb, p_priority smallint, p_max_failures smallint, p_key text, p_key_limit integer
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_other bigint := pitcrew.repair_at_work(p_provider, p_repo, p_branch, p_sha);
    v_id bigint := (SELECT id FROM pitcrew.repairs WHERE started_by = p_started_by);
BEGIN
    IF v_id IS NULL AND v_other IS NULL THEN
        v_id := pitcrew.enqueue(p_kind, p_payload, p_priority, NULL, p_max_failures, p_key, p_key_limit, NULL);
        INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha, parent_id, started_by)
        VALUES (v_id, p_provider, p_repo, p_branch, p_sha, p_parent, p_started_by);
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    RETURN v_id;
END $$;
