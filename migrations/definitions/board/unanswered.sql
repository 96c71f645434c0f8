-- The column for work that has needed a person since p_since.
CREATE OR REPLACE FUNCTION pitcrew.unanswered(p_since timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN p_since < now() - interval '48 hours' THEN 'abandoned' ELSE 'needs_human' END;
