-- Returns the suggestion's new state, or unknown, decided, or full (the memory has no room for it).
CREATE OR REPLACE FUNCTION pitcrew.decide_memory(p_id bigint, p_accept boolean, p_by text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.memory_suggestions;
BEGIN
    SELECT * INTO it FROM pitcrew.memory_suggestions WHERE id = p_id FOR UPDATE;
    IF NOT FOUND THEN
        RETURN 'unknown';
    ELSIF it.state <> 'open' THEN
        RETURN 'decided';
    ELSIF p_accept THEN
        INSERT INTO pitcrew.knowledge AS k (kind, name, description, content, updated_by)
        VALUES ('memory', '', '', format(E'- %s\n', it.line), p_by)
        ON CONFLICT (kind, name) DO UPDATE
        SET content = ltrim(rtrim(k.content, E'\n') || E'\n', E'\n') || excluded.content, updated_by = p_by, updated_at = now()
        WHERE octet_length(k.content) + octet_length(excluded.content) < 256 * 1024;
        IF NOT FOUND THEN
            RETURN 'full';
        END IF;
    END IF;
    UPDATE pitcrew.memory_suggestions
    SET state = CASE WHEN p_accept THEN 'accepted' ELSE 'dismissed' END, decided_by = p_by, decided_at = now()
    WHERE id = p_id RETURNING state INTO it.state;
    RETURN it.state;
END $$;
