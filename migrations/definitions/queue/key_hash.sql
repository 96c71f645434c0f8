-- The hash by which the claim indexes know a concurrency key.
CREATE OR REPLACE FUNCTION pitcrew.key_hash(p_key text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(p_key COLLATE "C", 0);
