-- The corrected answer as searches compare it. Few ratings have one, so the index is small.
ALTER TABLE entries ADD COLUMN folded_better TEXT;
UPDATE entries SET folded_better = fold(better) WHERE better IS NOT NULL;
CREATE INDEX corrected_answers ON entries (id) WHERE folded_better IS NOT NULL;
