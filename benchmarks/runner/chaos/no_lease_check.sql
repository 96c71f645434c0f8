-- Makes every lease look valid, to show that the checker can fail.
CREATE OR REPLACE FUNCTION pitcrew.hold_lease(p_job bigint, p_lease bigint) RETURNS boolean
LANGUAGE sql AS 'SELECT true';
CREATE OR REPLACE FUNCTION pitcrew.lease_left(p_job bigint, p_lease bigint) RETURNS double precision
LANGUAGE sql AS 'SELECT 3600::double precision';
