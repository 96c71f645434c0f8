-- Whether this is the first call for p_scope within p_period.
CREATE OR REPLACE FUNCTION pitcrew.first_in(p_scope text, p_period interval) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pitcrew.rate_limits AS h VALUES (p_scope, now() + p_period)
    ON CONFLICT (scope) DO UPDATE SET until = excluded.until WHERE h.until < now();
    RETURN FOUND;
END $$;
