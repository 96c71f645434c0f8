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

-- Why a repair was skipped: moot, excluded or blocked. Earlier releases kept only the sentence.
ALTER TABLE pitcrew.repairs ADD skip_kind text COLLATE "C";
UPDATE pitcrew.repairs SET skip_kind = CASE
    WHEN reason COLLATE "C" LIKE ANY (ARRAY[
        'branch % has moved on to %',
        'branch % was deleted, or is a tag%',
        '% is a fix branch, and %',
        '% is open already, with a fix %',
        '% had a fix for this commit, and was %',
        '% was closed meanwhile',
        'a person closed %',
        'no pipeline is failing%',
        'repair % is at work on the commit %',
        'the failed jobs'' logs have expired%',
        'the fix''s pull request has been closed%',
        'the pipeline ran a fork''s code%',
        'the pipeline was rerun and is no longer failing%',
        'someone deleted the fix branch %',
        'the rerun was cancelled%'
    ]) THEN 'moot'
    WHEN reason COLLATE "C" LIKE ANY (ARRAY[
        'branch % is not allowed. %',
        '% was started by `%`, not by a push %',
        '% has the label %',
        '% is a draft. %',
        '% is not served. %',
        'the policy %. If that is a mistake, %',
        'all that failed is in the policy''s %'
    ]) THEN 'excluded'
    ELSE 'blocked'
END
WHERE outcome = 'skipped';
DROP FUNCTION pitcrew.end_repair;
