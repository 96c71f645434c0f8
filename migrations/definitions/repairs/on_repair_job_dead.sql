-- Ends the wait of those who depend on a repair whose job is over.
-- A repair that dies or is cancelled has no worker left to tell those who wait for it, or to record a pull
-- request that it was opening.
CREATE OR REPLACE FUNCTION pitcrew.on_repair_job_dead() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.give_up_lead(NEW.id);
    PERFORM pitcrew.follow_up(id, 'branch') FROM pitcrew.repairs
    WHERE id = NEW.id AND live AND outcome IS NULL AND (audience IS NOT NULL OR fix_branch IS NOT NULL);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER on_repair_job_dead AFTER INSERT ON pitcrew.finished_jobs
FOR EACH ROW WHEN (NEW.state <> 'done' AND NEW.kind = 'repair') EXECUTE FUNCTION pitcrew.on_repair_job_dead();
