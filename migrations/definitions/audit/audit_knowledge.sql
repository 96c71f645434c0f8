-- Records a change of a prompt, memory, runbook or role.
-- The hash says which text it was, and the text itself stays out. Who deletes a row says so in pitcrew.actor.
CREATE OR REPLACE FUNCTION pitcrew.audit_knowledge() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.knowledge := coalesce(NEW, OLD);
BEGIN
    PERFORM pitcrew.append_audit(
        NULL, NULL, coalesce(NEW.updated_by, nullif(current_setting('pitcrew.actor', true), '')), 'knowledge', it.kind,
        CASE WHEN TG_OP = 'DELETE' THEN 'deleted' WHEN it.is_draft THEN 'drafted' ELSE 'saved' END,
        concat_ws(', ', nullif(it.name, ''), octet_length(it.content) || ' bytes',
                  'SHA-256 ' || encode(sha256(convert_to(it.content, 'UTF8')), 'hex')));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_knowledge AFTER INSERT OR UPDATE OR DELETE ON pitcrew.knowledge
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_knowledge();
