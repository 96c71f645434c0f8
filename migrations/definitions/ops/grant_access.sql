-- Lets a role read schema ops and nothing else. With p_operate it may also retry, cancel, pause and resume.
CREATE OR REPLACE PROCEDURE ops.grant_access(p_role name, p_operate boolean DEFAULT false) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA ops TO %I', p_role);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA ops TO %I', p_role);
    EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA ops GRANT SELECT ON TABLES TO %I', p_role);
    IF p_operate THEN
        EXECUTE format('GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA ops TO %I', p_role);
    END IF;
END $$;

COMMENT ON PROCEDURE ops.grant_access IS
    'Lets a role read schema ops, and with a second argument of true call its functions too. For the database''s owner.';

REVOKE ALL ON PROCEDURE ops.grant_access FROM PUBLIC;
