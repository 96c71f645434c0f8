-- Adds the event for the start of an attempt.
CREATE OR REPLACE FUNCTION pitcrew.announce_start() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.announce(NEW.id, 'state_change', json_build_object('state', 'running', 'worker', NEW.worker),
                             NEW.attempt, NEW.lease);
    RETURN NULL;
END $$;

-- Triggers, because a job also changes state where no worker of its own is left to tell of it. The kinds are
-- spelled out, and a new job is left out, so that a plain job and the receiver pay only for a comparison.
CREATE OR REPLACE TRIGGER announce_start AFTER INSERT ON pitcrew.running_jobs FOR EACH ROW
WHEN (NEW.kind = ANY ('{repair,run,remediation,request,follow_up}'))
EXECUTE FUNCTION pitcrew.announce_start();
