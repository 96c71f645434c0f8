CREATE OR REPLACE VIEW pitcrew.skip_cures (cause, cure) AS VALUES
    ('not_served', 'Add the repository to PITCREW_REPOS.'),
    ('no_policy', 'Commit a policy with `pitcrew init`, or set PITCREW_DEFAULT_POLICY.'),
    ('invalid_policy', 'Mend it on the default branch. `pitcrew policy check` names the line.'),
    ('branch', 'Add the branch to allowedBranches.'),
    ('trigger', 'Add the event to triggers.'),
    ('ignored', 'Take it out of ignoredWorkflows or ignoredJobs.'),
    ('opted_out', 'Remove the label, or set repairDrafts.'),
    ('fork', 'Comment `/pitcrew` on the pull request, or set repairForks.'),
    ('status', 'Give the policy verificationCommands that run what that CI runs.'),
    ('attempts', 'Comment `/pitcrew`, or raise the maxAttempts keys of the policy.'),
    ('budget', 'Raise PITCREW_DAILY_BUDGET_USD or PITCREW_REPO_DAILY_BUDGET_USD.'),
    ('no_model', 'Set PITCREW_MODEL_API_KEY.'),
    ('cannot_run', 'Check the repository, which names what its sandbox lacks.'),
    ('infrastructure', 'Mend the runners, or add the job to rerunJobs.'),
    ('base_branch', 'Merge the fix for the base branch.'),
    ('merge_queue', 'Update the pull request from its base.'),
    ('moved_on', 'None is needed. If it is frequent, add workers.'),
    ('nothing_to_do', 'None is needed.'),
    ('other', 'Read the reason of each repair.');

CREATE OR REPLACE VIEW ops.skips AS
SELECT day, provider, repo, cause, cure, times
FROM (
    SELECT (finished_at AT TIME ZONE 'UTC')::date AS day, provider, repo, count(*) AS times,
           pitcrew.cause_of_skip(skip_cause, skip_kind) COLLATE "default" AS cause
    FROM pitcrew.repairs WHERE outcome = 'skipped' GROUP BY 1, 2, 3, 5
) counted LEFT JOIN pitcrew.skip_cures USING (cause);

CALL pitcrew.describe('skips', 'Why repairs were skipped, by day and repository.',
    'day', 'In UTC.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'cause', 'A word for the cause, such as no_policy. Each repair''s own reason is in ops.repairs.',
    'cure', 'What to do about it.',
    'times', 'How often.');
