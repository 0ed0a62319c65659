-- key: invoices.id
CREATE SEQUENCE documents AS :int INCREMENT 50;
CREATE TABLE invoices (id :int PRIMARY KEY DEFAULT nextval('documents'), total numeric, doubled numeric GENERATED ALWAYS AS (total * 2) STORED);
CREATE TABLE receipts (id bigint PRIMARY KEY DEFAULT nextval('documents'), invoice :int UNIQUE REFERENCES invoices);
ALTER TABLE invoices ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON invoices USING (total < 100);
CREATE VIEW totals AS SELECT sum(total) FROM invoices;
INSERT INTO invoices (total) SELECT generate_series(1, 3000);
INSERT INTO receipts (invoice) SELECT id FROM invoices;
-- writer
BEGIN;
SELECT nextval('documents') AS id \gset
INSERT INTO invoices (id, total) VALUES (:id, 1);
COMMIT;
