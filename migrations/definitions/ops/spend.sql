CREATE OR REPLACE VIEW ops.spend AS
SELECT day, provider, repo, model, turns, unpriced_turns, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
       CASE WHEN unpriced_turns < turns THEN cost_usd END AS cost_usd
FROM pitcrew.daily_spend;

CALL pitcrew.describe('spend', 'Model use by day, repository and model.',
    'day', 'In UTC, as the budgets count it.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'model', 'The model that was asked.',
    'turns', 'Finished model turns.',
    'unpriced_turns', 'Those whose cost is unknown: the model has no price, or the provider reported no usage.',
    'input_tokens', 'Reported input that was neither read from nor written to the cache.',
    'output_tokens', 'Reported output.',
    'cache_read_tokens', 'Reported input read from the provider''s cache.',
    'cache_write_tokens', 'Reported input written to it.',
    'cost_usd', 'The cost of the priced turns. Null if none was priced.');
