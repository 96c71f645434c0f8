-- The head as SEQ:HASH, for publishing; null while nothing is sealed. It seals first, so that the head
-- covers what the caller has committed. Call it in a statement that holds no other lock.
CREATE OR REPLACE FUNCTION pitcrew.audit_head() RETURNS text LANGUAGE plpgsql
SET lock_timeout = '1s'
AS $$
BEGIN
    PERFORM pitcrew.audit_interrupted_calls();
    IF EXISTS (SELECT FROM pitcrew.audit_inbox) THEN
        BEGIN
            PERFORM FROM pitcrew.audit_ends FOR UPDATE;
            PERFORM pitcrew.seal_audit();
        EXCEPTION WHEN lock_not_available THEN
            -- An older head is better than a report that is held up.
            NULL;
        END;
    END IF;
    RETURN (SELECT head_seq || ':' || encode(head_hash, 'hex') FROM pitcrew.audit_ends WHERE head_seq > 0);
END $$;
