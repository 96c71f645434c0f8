-- The silence that counts as a gap: two and a half heartbeats.
CREATE OR REPLACE FUNCTION pitcrew.gap(p_lease interval) RETURNS interval LANGUAGE sql IMMUTABLE
RETURN least(interval '1 s', p_lease / 8) * 2.5;
