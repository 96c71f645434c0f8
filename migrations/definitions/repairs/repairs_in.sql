-- The repairs of these repositories, each written forge:owner/name. That of a code fix is left out, since it holds
-- an incident's report.
CREATE OR REPLACE FUNCTION pitcrew.repairs_in(p_repos text[]) RETURNS SETOF pitcrew.repairs LANGUAGE sql STABLE AS $$
    SELECT * FROM pitcrew.repairs
    WHERE repo = ANY (ARRAY(SELECT split_part(name, ':', 2) FROM unnest(p_repos) name))
      AND provider || ':' || repo IN (SELECT unnest(p_repos))
      AND id NOT IN (SELECT repair_id FROM pitcrew.code_fixes WHERE repair_id IS NOT NULL)
$$;
