-- key: orders.id
CREATE TABLE orders (id :serial PRIMARY KEY, customer int, CHECK (id > 0));
CREATE INDEX ON orders (customer, id DESC);
CREATE TABLE order_lines (order_id :int NOT NULL REFERENCES orders ON DELETE CASCADE, line int, PRIMARY KEY (order_id, line));
INSERT INTO orders (customer) SELECT n % 100 FROM generate_series(1, 20000) n;
INSERT INTO order_lines SELECT id, line FROM orders, generate_series(1, 2) line;
-- writer
BEGIN;
INSERT INTO orders (customer) VALUES (-1) RETURNING id \gset
INSERT INTO order_lines (order_id, line) VALUES (:id, 1);
COMMIT;
INSERT INTO order_lines (order_id, line) VALUES (:id, 2);
DELETE FROM orders WHERE id = :id AND id % 3 = 0;
