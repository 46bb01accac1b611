-- Null allows every profile of the sign-in's key.
ALTER TABLE sign_ins ADD COLUMN profiles TEXT;
