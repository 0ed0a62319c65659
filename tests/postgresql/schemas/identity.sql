-- key: accounts.id
CREATE TABLE accounts (id :int GENERATED ALWAYS AS IDENTITY (START 100 INCREMENT 3 CACHE 5) CONSTRAINT the_key PRIMARY KEY, name text);
CREATE TABLE logins (account :int REFERENCES accounts ON UPDATE CASCADE ON DELETE SET NULL, at int);
COMMENT ON SEQUENCE accounts_id_seq IS 'It''s counted';
GRANT USAGE ON SEQUENCE accounts_id_seq TO clerk;
ALTER DEFAULT PRIVILEGES GRANT UPDATE ON SEQUENCES TO clerk, PUBLIC;
INSERT INTO accounts (name) SELECT n FROM generate_series(1, 5000) n;
INSERT INTO logins SELECT nullif(id, 103), 1 FROM accounts;
-- writer
WITH a AS (INSERT INTO accounts (name) VALUES ('new') RETURNING id) INSERT INTO logins (account) SELECT id FROM a;
