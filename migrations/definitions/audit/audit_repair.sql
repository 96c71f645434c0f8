-- Records a repair's outcome, and the hosts that its sandbox was refused.
CREATE OR REPLACE FUNCTION pitcrew.audit_repair() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.append_audit(NEW.id, 'repair:' || NEW.id, NULL, 'refusal', 'connect', 'refused', host)
    FROM unnest(NEW.refused_hosts) host WHERE host <> ALL (coalesce(OLD.refused_hosts, '{}'));
    IF NEW.outcome IS DISTINCT FROM OLD.outcome THEN
        PERFORM pitcrew.append_audit(
            NEW.id, 'repair:' || NEW.id, NULL,
            CASE WHEN NEW.outcome IN ('published', 'pushed', 'commented') AND OLD.outcome IS NULL THEN 'publish'
                 WHEN NEW.outcome = 'merged' THEN 'merge'
                 WHEN NEW.outcome = 'skipped' THEN 'refusal'
                 ELSE 'outcome' END,
            'repair', coalesce(NEW.outcome::text, 'reopened'),
            format('%s:%s %s %s: %s', NEW.provider, NEW.repo, NEW.branch, NEW.sha, NEW.reason));
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER audit_repair AFTER UPDATE ON pitcrew.repairs
FOR EACH ROW WHEN ((NEW.outcome, NEW.refused_hosts) IS DISTINCT FROM (OLD.outcome, OLD.refused_hosts))
EXECUTE FUNCTION pitcrew.audit_repair();
