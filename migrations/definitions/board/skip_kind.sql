-- Sorts the reason for which a repair was skipped:
--   final     there is nothing to repair, and asking again would change nothing
--   excluded  a policy, a label or a setting leaves the failure out, as its author meant
--   blocked   the failure would be repaired if a person cured the cause, such as a missing policy or a spent budget
-- A reason that is not listed counts as blocked, so that no failure drops out of sight.
CREATE OR REPLACE FUNCTION pitcrew.skip_kind(p_reason text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN p_reason COLLATE "C" LIKE ANY (ARRAY[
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
    ]) THEN 'final'
    WHEN p_reason COLLATE "C" LIKE ANY (ARRAY[
        'branch % is not allowed. %',
        '% was started by `%`, not by a push %',
        '% has the label %',
        '% is a draft. %',
        '% is not served. %',
        'the policy %. If that is a mistake, %',
        'all that failed is in the policy''s %'
    ]) THEN 'excluded'
    ELSE 'blocked'
END;
