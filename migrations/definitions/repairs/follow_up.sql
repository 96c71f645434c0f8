-- Has a worker look at the forge for a repair, and do what is due. p_cause is 'branch' (news of the failing
-- branch), 'fix' (of the fix branch or its pull request), or 'timer' (which goes on until CI has spoken).
CREATE OR REPLACE FUNCTION pitcrew.follow_up(p_repair bigint, p_cause text, p_at timestamptz DEFAULT NULL) RETURNS bigint
LANGUAGE sql
RETURN pitcrew.enqueue('follow_up', jsonb_build_object('repair', p_repair, 'cause', p_cause), 1::smallint, p_at,
                       10::smallint, 'repair:' || p_repair, 1, CASE p_cause WHEN 'timer' THEN p_repair::text END);
