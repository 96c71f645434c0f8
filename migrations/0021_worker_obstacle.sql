-- Why a worker leaves some of its kinds to others just now. Its `kinds` are then only those that it still takes.
ALTER TABLE pitcrew.workers ADD COLUMN obstacle text;
