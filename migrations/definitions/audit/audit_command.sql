-- Records a remediation's command. Its start is an entry of its own, since no result may ever come.
CREATE OR REPLACE FUNCTION pitcrew.audit_command() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_remediation_audit(NEW.remediation_id, NEW.number, NEW.worker, 'command', 'command',
                                             coalesce('exit ' || NEW.exit, 'started'), NULL);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_command AFTER INSERT OR UPDATE OF exit ON pitcrew.remediation_commands
FOR EACH ROW EXECUTE FUNCTION pitcrew.audit_command();
