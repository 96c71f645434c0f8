-- What runs are told, shared by all replicas.

-- The prompt addition and the memory are one row each, with an empty name.
CREATE TABLE pitcrew.knowledge (
    kind        text NOT NULL CHECK (kind IN ('prompt', 'memory', 'runbook', 'role')),
    name        text COLLATE "C" NOT NULL,
    description text NOT NULL,
    content     text NOT NULL,
    -- No run sees a draft until a person has saved it.
    is_draft    boolean NOT NULL DEFAULT false,
    updated_by  text NOT NULL,
    updated_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, name)
);

-- What each file held when it was last imported at a start, so that only a changed one undoes a person's edit.
CREATE TABLE pitcrew.knowledge_imports (
    kind text NOT NULL,
    name text COLLATE "C" NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE pitcrew.memory_suggestions (
    id         bigint PRIMARY KEY DEFAULT nextval('pitcrew.job_ids'),
    run_id     bigint NOT NULL REFERENCES pitcrew.runs ON DELETE CASCADE,
    line       text NOT NULL,
    state      text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'accepted', 'dismissed')),
    created_at timestamptz NOT NULL DEFAULT now(),
    decided_by text,
    decided_at timestamptz
);

-- A line that was accepted or dismissed is not asked about again.
CREATE UNIQUE INDEX memory_suggestions_line ON pitcrew.memory_suggestions (md5(lower(line)));
CREATE INDEX memory_suggestions_run ON pitcrew.memory_suggestions (run_id);
CREATE INDEX memory_suggestions_open ON pitcrew.memory_suggestions (id) WHERE state = 'open';

-- Returns the suggestion's new state, or unknown, decided, or full (the memory has no room for it).
CREATE FUNCTION pitcrew.decide_memory(p_id bigint, p_accept boolean, p_by text) RETURNS text LANGUAGE plpgsql AS $$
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

CREATE FUNCTION pitcrew.suggest_memory(p_run bigint, p_line text, p_accept boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_id bigint;
BEGIN
    INSERT INTO pitcrew.memory_suggestions (run_id, line) VALUES (p_run, p_line) ON CONFLICT DO NOTHING RETURNING id INTO v_id;
    IF FOUND AND p_accept THEN
        PERFORM pitcrew.decide_memory(v_id, true, 'PITCREW_MEMORY_AUTO_APPLY');
    END IF;
END $$;
