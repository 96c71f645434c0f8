CREATE OR REPLACE VIEW ops.model_turns AS
SELECT job_id, turn, repo, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
       cost_usd, finished_at, is_estimate AS cost_is_estimate
FROM pitcrew.model_turns;

CALL pitcrew.describe('model_turns', 'Each finished model turn. Null means unknown, never zero.',
    'job_id', 'The job that asked.',
    'turn', 'From 1.',
    'repo', 'The repository that it worked for.',
    'model', 'The model that was asked.',
    'input_tokens', 'Input that was neither read from nor written to the cache.',
    'output_tokens', 'Output, reasoning included.',
    'cache_read_tokens', 'Input read from the provider''s cache.',
    'cache_write_tokens', 'Input written to it.',
    'cost_usd', 'Tokens times the prices configured at the time.',
    'finished_at', 'When it was recorded.',
    'cost_is_estimate', 'Whether the model''s prices were unknown, or its provider reported no usage.');
