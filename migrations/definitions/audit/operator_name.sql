-- The name that the audit chain gives to whoever runs this statement.
-- The API names its caller in pitcrew.actor. A role that sees ops alone cannot claim another's name that way.
CREATE OR REPLACE FUNCTION pitcrew.operator_name() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        CASE WHEN has_table_privilege(session_user, 'pitcrew.audit_inbox'::text, 'INSERT')
             THEN nullif(current_setting('pitcrew.actor', true), '') END,
        session_user::text)
$$;
