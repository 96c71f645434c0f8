-- Finds the next repair that answers for a repair's branch, if there is one. A later repair of another commit does
-- not count if it was skipped and needs nobody, since a late webhook of an old commit leads to one.
-- As a subquery it would make the board's plans look so dear that Postgres compiles them, which takes far longer
-- than running them. It has its owner's rights, so that a role which sees only `ops` can read the board.
CREATE OR REPLACE FUNCTION pitcrew.successor_of(p_repair pitcrew.repairs) RETURNS bigint
LANGUAGE sql STABLE STRICT COST 20 SECURITY DEFINER
RETURN (
    SELECT id FROM pitcrew.repairs
    WHERE (repo || ' ' || branch) COLLATE "C" = p_repair.repo || ' ' || p_repair.branch
      AND provider = p_repair.provider AND id > p_repair.id
      AND NOT EXISTS (SELECT FROM pitcrew.code_fixes f WHERE f.repair_id IN (repairs.id, p_repair.id))
      AND (sha = p_repair.sha OR outcome IS DISTINCT FROM 'skipped' OR skip_kind = 'blocked')
    ORDER BY id LIMIT 1
);
