-- The size and hash, as JSON, of what the code wrote. Null unless the download differs from it.
ALTER TABLE files ADD COLUMN original TEXT;
