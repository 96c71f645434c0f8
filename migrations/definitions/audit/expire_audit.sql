-- Deletes a batch of old entries from the chain's start, and says so in the chain: a start that no entry
-- vouches for was cut by someone else. Returns how many.
CREATE OR REPLACE FUNCTION pitcrew.expire_audit(p_days integer) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    v_base bigint := (SELECT base_seq FROM pitcrew.audit_ends FOR UPDATE);
    last record;
BEGIN
    SELECT seq, hash INTO last FROM (
        SELECT seq, hash, max(at) OVER (ORDER BY seq) AS newest FROM pitcrew.audit
        WHERE seq > v_base ORDER BY seq LIMIT 10000
    ) oldest
    WHERE newest < now() - make_interval(days => p_days) ORDER BY seq DESC LIMIT 1;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    DELETE FROM pitcrew.audit WHERE seq > v_base AND seq <= last.seq;
    UPDATE pitcrew.audit_ends SET base_seq = last.seq, base_hash = last.hash;
    PERFORM pitcrew.append_audit(NULL, NULL, NULL, 'retention', 'expire', format('older than %s days', p_days),
                                 last.seq || ':' || encode(last.hash, 'hex'));
    RETURN last.seq - v_base;
END $$;
