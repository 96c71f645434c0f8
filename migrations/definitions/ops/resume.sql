CREATE OR REPLACE FUNCTION ops.resume(kind text) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM pg_notify('pitcrew_jobs', '');
    DELETE FROM pitcrew.paused_kinds p WHERE p.kind = resume.kind;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION ops.resume IS 'Ends the pause of a kind. False if it was not paused.';

REVOKE ALL ON FUNCTION ops.resume FROM PUBLIC;
