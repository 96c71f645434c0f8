-- Records a ruling, since it closes a card and can draft a runbook.
CREATE OR REPLACE FUNCTION pitcrew.audit_ruling() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NULL, NEW.session_key, coalesce(NEW.ruled_by, pitcrew.operator_name()), 'operation',
                                 'ruling', coalesce(NEW.ruling, 'cleared'), 'Run ' || NEW.id);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_ruling AFTER UPDATE OF ruling ON pitcrew.runs
FOR EACH ROW WHEN (NEW.ruling IS DISTINCT FROM OLD.ruling) EXECUTE FUNCTION pitcrew.audit_ruling();
