-- Notes how long a branch was red: until its fix was merged, or it passed with or without one.
CREATE OR REPLACE FUNCTION pitcrew.note_red_time() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.outcome IN ('merged', 'flaky') OR (NEW.outcome = 'verified' AND NEW.pull_request IS NULL)
        OR (NEW.outcome IN ('cancelled', 'closed') AND NEW.reason LIKE '% turned green at %')
    THEN
        SELECT extract(epoch FROM now() - min(created_at)) INTO NEW.red_seconds FROM pitcrew.repairs
        WHERE (sha, repo, branch, provider) = (NEW.sha, NEW.repo, NEW.branch, NEW.provider);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER note_red_time BEFORE UPDATE OF outcome ON pitcrew.repairs
FOR EACH ROW WHEN (NEW.outcome IS DISTINCT FROM OLD.outcome AND OLD.red_seconds IS NULL)
EXECUTE FUNCTION pitcrew.note_red_time();
