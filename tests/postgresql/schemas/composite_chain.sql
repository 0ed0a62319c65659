-- key: orders.id
CREATE TABLE orders (tenant int, id :serial, PRIMARY KEY (tenant, id));
CREATE TABLE lines (tenant int, order_id :int, line int, PRIMARY KEY (tenant, order_id, line), FOREIGN KEY (tenant, order_id) REFERENCES orders MATCH FULL);
CREATE TABLE refunds (tenant int, order_id :int, line int, FOREIGN KEY (tenant, order_id, line) REFERENCES lines ON DELETE SET NULL (order_id, line));
INSERT INTO orders SELECT n % 7 FROM generate_series(1, 5000) n;
INSERT INTO lines SELECT *, 1 FROM orders;
INSERT INTO refunds SELECT * FROM lines;
-- writer
WITH o AS (INSERT INTO orders (tenant) VALUES (1) RETURNING tenant, id) INSERT INTO lines (tenant, order_id, line) SELECT *, 1 FROM o;
