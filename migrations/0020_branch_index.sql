-- Only pitcrew.successor_of and pitcrew.repaired_repos spell this expression out. On plain columns the index also fitted
-- every search for a commit's repairs, and a plan made for a small table then walked all of the branch's history for
-- each webhook.
DROP INDEX pitcrew.repairs_branch;
CREATE INDEX repairs_branch ON pitcrew.repairs (((repo || ' ' || branch) COLLATE "C"), id);
