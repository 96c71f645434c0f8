-- One column as the hash takes it.
-- That is its length in four bytes, or -1 for null, and then its bytes: no text can move from one column to the next.
CREATE OR REPLACE FUNCTION pitcrew.audit_field(p_value bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN coalesce(int4send(length(p_value)) || p_value, int4send(-1));
