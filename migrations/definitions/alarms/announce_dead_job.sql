-- Raises the alarm for a dead job.
-- It is a trigger, because a job also dies where no worker of its own is left to tell of it.
CREATE OR REPLACE FUNCTION pitcrew.announce_dead_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.raise_alarm(
        format('dead-job:%s:%s', NEW.id, NEW.attempt),
        format('Job %s (%s) is dead: %s. When that is cured: pitcrew jobs retry %1$s',
               NEW.id, concat_ws(' for ', NEW.kind, NEW.key), NEW.last_error));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER announce_dead_job AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state = 'dead' AND NEW.kind <> 'alarm') EXECUTE FUNCTION pitcrew.announce_dead_job();
