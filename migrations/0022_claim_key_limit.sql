-- Its definition returns one more column.
DROP FUNCTION pitcrew.claim;
