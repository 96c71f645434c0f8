CREATE OR REPLACE FUNCTION ops.pause(kind text) RETURNS boolean LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    INSERT INTO pitcrew.paused_kinds VALUES (pause.kind) ON CONFLICT DO NOTHING;
    RETURN FOUND;
END $$;

COMMENT ON FUNCTION ops.pause IS 'Stops the fleet from starting jobs of a kind; running ones go on. False if it was paused already.';

REVOKE ALL ON FUNCTION ops.pause FROM PUBLIC;
