-- Refuses a worker that was built for another version of the schema. It stops with this message.
CREATE OR REPLACE FUNCTION pitcrew.refuse_old_worker() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    v_version bigint := (SELECT max(version) FROM pitcrew.migrations);
BEGIN
    IF NEW.schema_version IS DISTINCT FROM v_version THEN
        RAISE 'this binary is older than the database, which now has schema version %. Its jobs are back in line. Run the newer Pitcrew that migrated it', v_version;
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER refuse_old_worker BEFORE INSERT ON pitcrew.workers
FOR EACH ROW EXECUTE FUNCTION pitcrew.refuse_old_worker();
