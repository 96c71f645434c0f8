-- Records each change of a remediation's state.
CREATE OR REPLACE FUNCTION pitcrew.audit_remediation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.state = 'proposed' AND NEW.state = 'running' THEN
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NEW.decided_by, 'approval', 'approve', 'approved',
            nullif(concat_ws('. ', 'Cooldown overridden: ' || NEW.cooldown_override, NEW.note), ''));
    ELSIF NEW.state = 'rejected' THEN
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NEW.decided_by, 'approval', 'reject', 'rejected', NEW.note);
    ELSE
        PERFORM pitcrew.append_remediation_audit(NEW.id, NULL, NULL, 'outcome', 'remediation', NEW.state, NEW.reason);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_remediation AFTER UPDATE ON pitcrew.remediations
FOR EACH ROW WHEN (NEW.state <> OLD.state) EXECUTE FUNCTION pitcrew.audit_remediation();
