-- Triggers that note what must never happen. They share no code with the guards that they watch.
CREATE TABLE witness (breach text NOT NULL, job bigint NOT NULL);

CREATE FUNCTION witness_step() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pitcrew.running_jobs WHERE id = NEW.job_id AND worker = NEW.worker) THEN
        INSERT INTO witness VALUES ('stale write', NEW.job_id);
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER witness BEFORE INSERT ON pitcrew.job_steps FOR EACH ROW EXECUTE FUNCTION witness_step();

CREATE FUNCTION witness_claim() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM pitcrew.running_jobs WHERE key = NEW.key) > NEW.key_limit THEN
        INSERT INTO witness VALUES ('over limit', NEW.id);
    END IF;
    RETURN NULL;
END $$;
-- Deferred, so that it looks as late as it can, and sees what a racing claim has committed.
CREATE CONSTRAINT TRIGGER witness AFTER INSERT ON pitcrew.running_jobs DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION witness_claim();
