-- The repairs whose follow-up timer is set.
CREATE OR REPLACE VIEW pitcrew.follow_up_timers AS
SELECT CASE WHEN unique_key ~ '^[0-9]+$' THEN unique_key::bigint END AS id FROM pitcrew.unique_keys WHERE kind = 'follow_up';
