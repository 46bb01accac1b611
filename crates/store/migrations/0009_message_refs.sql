-- The id and arguments, as JSON, of the sentence in the column beside each. Null for a person's words.
ALTER TABLE files ADD COLUMN review_reason_ref TEXT;
ALTER TABLE approvals ADD COLUMN reason_ref TEXT;
