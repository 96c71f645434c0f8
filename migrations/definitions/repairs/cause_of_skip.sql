-- The word for why a repair was skipped. One that was stored without it has the nearest to its kind of skip.
CREATE OR REPLACE FUNCTION pitcrew.cause_of_skip(p_cause text, p_kind text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(p_cause, CASE p_kind WHEN 'moot' THEN 'nothing_to_do' ELSE 'other' END);
