-- Stores a line that a run suggests for the memory, and accepts it if p_accept says so.
CREATE OR REPLACE FUNCTION pitcrew.suggest_memory(p_run bigint, p_line text, p_accept boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint;
BEGIN
    INSERT INTO pitcrew.memory_suggestions (run_id, line) VALUES (p_run, p_line) ON CONFLICT DO NOTHING RETURNING id INTO v_id;
    IF FOUND AND p_accept THEN
        PERFORM pitcrew.decide_memory(v_id, true, 'PITCREW_MEMORY_AUTO_APPLY');
    END IF;
END $$;
