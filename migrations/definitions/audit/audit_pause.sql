-- Records that a kind of job was paused or resumed.
CREATE OR REPLACE FUNCTION pitcrew.audit_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NULL, NULL, pitcrew.operator_name(), 'operation',
        CASE TG_OP WHEN 'INSERT' THEN 'pause' ELSE 'resume' END, 'ok', coalesce(NEW.kind, OLD.kind));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_pause AFTER INSERT OR DELETE ON pitcrew.paused_kinds
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_pause();
