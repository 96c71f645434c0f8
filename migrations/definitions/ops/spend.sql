CREATE OR REPLACE VIEW ops.spend AS
SELECT day, provider, repo, model, turns, unpriced_turns, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
       CASE WHEN unpriced_turns < turns OR cost_usd > 0 THEN cost_usd END AS cost_usd, lost_requests
FROM pitcrew.daily_spend;

CALL pitcrew.describe('spend', 'Model use by day, repository and model.',
    'day', 'In UTC, as the budgets count it.',
    'provider', 'The forge.',
    'repo', 'owner/name.',
    'model', 'The model that was asked.',
    'turns', 'Finished model turns.',
    'unpriced_turns', 'Those whose cost is an estimate: the model has no price, or the provider reported no usage.',
    'input_tokens', 'Input that was neither read from nor written to the cache.',
    'output_tokens', 'Output.',
    'cache_read_tokens', 'Input read from the provider''s cache.',
    'cache_write_tokens', 'Input written to it.',
    'cost_usd', 'The cost, with estimates. Null if an earlier release knew none of it.',
    'lost_requests', 'Requests on which the model worked and that gave no reply. Their estimated use is in the other columns.');
