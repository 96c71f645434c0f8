-- What the console needs to show refused webhooks, to tell which repair followed another, and to find a fix.

-- One row for each route, however many webhooks it refuses.
CREATE TABLE pitcrew.refused_webhooks (
    route          text COLLATE "C" PRIMARY KEY,
    times          integer NOT NULL,
    last_at        timestamptz NOT NULL,
    -- What was wrong with the last one, and what its sender was told. Neither holds anything that was sent.
    cause          text NOT NULL,
    cure           text NOT NULL,
    accepted_since boolean NOT NULL
);

CREATE INDEX repairs_branch ON pitcrew.repairs (repo, branch, id);
CREATE INDEX repairs_fix_commit ON pitcrew.repairs (fix_sha COLLATE "C") WHERE fix_sha IS NOT NULL;
