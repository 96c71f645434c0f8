-- Records that a token was created, changed or revoked.
CREATE OR REPLACE FUNCTION pitcrew.audit_token() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.tokens := coalesce(NEW, OLD);
BEGIN
    -- Only the command line changes tokens, and the database's user is all that it is known by.
    PERFORM pitcrew.append_audit(NULL, NULL, session_user, 'token', it.role,
        CASE TG_OP WHEN 'INSERT' THEN 'created' WHEN 'DELETE' THEN 'revoked' ELSE 'changed' END,
        concat_ws(', for ', it.name, it.repos));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_token AFTER INSERT OR UPDATE OR DELETE ON pitcrew.tokens
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_token();
