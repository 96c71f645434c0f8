-- Links a batch of the inbox, unless another sealer is at it. Returns how many entries that was.
-- It pins its plans, as the queue's functions do: they are made while the inbox is nearly empty.
CREATE OR REPLACE FUNCTION pitcrew.seal_audit() RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    entry pitcrew.audit;
    v_sealed pitcrew.audit[] := '{}';
    v_seq bigint;
    v_hash bytea;
BEGIN
    PERFORM pitcrew.audit_interrupted_calls();
    -- Locking a row is a write, which an idle fleet should not make.
    IF NOT EXISTS (SELECT FROM pitcrew.audit_inbox) THEN
        RETURN 0;
    END IF;
    SELECT head_seq, head_hash INTO v_seq, v_hash FROM pitcrew.audit_ends FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    -- A row that someone put past the head is for verification to report, and must not stop the sealing.
    v_seq := greatest(v_seq, (SELECT max(seq) FROM pitcrew.audit));
    FOR entry IN
        WITH taken AS (
            DELETE FROM pitcrew.audit_inbox
            WHERE id <= (SELECT max(id) FROM (SELECT id FROM pitcrew.audit_inbox ORDER BY id LIMIT 5000) batch)
            RETURNING *
        )
        SELECT id, at, job_id, session, actor, kind, action, outcome, detail, NULL FROM taken ORDER BY id
    LOOP
        v_seq := v_seq + 1;
        entry.seq := v_seq;
        v_hash := pitcrew.audit_link(v_hash, entry);
        entry.hash := v_hash;
        v_sealed := v_sealed || entry;
    END LOOP;
    INSERT INTO pitcrew.audit SELECT * FROM unnest(v_sealed);
    UPDATE pitcrew.audit_ends SET head_seq = v_seq, head_hash = v_hash;
    RETURN cardinality(v_sealed);
END $$;
