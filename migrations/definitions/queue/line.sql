-- The number by which the claim indexes know a line.
-- The claim indexes hold hashes: a probe reads a whole index page, and integers compare several times
-- faster than text. A line is a kind and a lane. Two keys with one 64-bit hash would share a limit.
CREATE OR REPLACE FUNCTION pitcrew.line(p_kind text, p_lane smallint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN hashtextextended(p_kind COLLATE "C", p_lane);
