-- Starts the repair of an approved code fix, once, and returns it. It waits for no other repair of its commit.
CREATE OR REPLACE FUNCTION pitcrew.start_code_fix(
    p_fix bigint, p_provider text, p_repo text, p_branch text, p_sha text,
    p_payload jsonb, p_max_failures smallint, p_key text, p_key_limit integer
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint;
BEGIN
    SELECT repair_id INTO v_id FROM pitcrew.code_fixes WHERE id = p_fix FOR UPDATE;
    IF FOUND AND v_id IS NULL THEN
        v_id := pitcrew.enqueue('repair', p_payload, 1::smallint, NULL, p_max_failures, p_key, p_key_limit, NULL);
        INSERT INTO pitcrew.repairs (id, provider, repo, branch, sha) VALUES (v_id, p_provider, p_repo, p_branch, p_sha);
        UPDATE pitcrew.code_fixes SET repair_id = v_id WHERE id = p_fix;
        PERFORM pg_notify('pitcrew_jobs', '');
    END IF;
    RETURN v_id;
END $$;
