-- Each query follows the kinds of warning that it must draw, and perhaps its question.
-- fan_out
SELECT SUM(shipping_fee) FROM orders, order_items WHERE orders.id = order_id;
-- fan_out
SELECT channel, ROUND(SUM(total), 2) AS total, SUM(quantity) q FROM order_items i JOIN orders o ON o.id = i.order_id GROUP BY channel HAVING SUM(total) > 5 ORDER BY total DESC;
-- fan_out
WITH a AS (SELECT * FROM orders), b AS (SELECT a.*, i.quantity FROM a JOIN order_items i ON i.order_id = a.id) SELECT SUM(shipping_fee) FROM b;
-- fan_out
SELECT SUM(x) FROM (SELECT o.total + o.shipping_fee AS x FROM orders o LEFT JOIN order_items i ON i.order_id = o.id);
-- fan_out
SELECT SUM(DISTINCT o.total) FROM orders o JOIN order_items i ON i.order_id = o.id;
-- fan_out
SELECT SUM(CASE WHEN i.product_id < 5 THEN o.total ELSE 0 END) FROM orders o JOIN order_items i ON i.order_id = o.id;
-- fan_out
SELECT SUM(o.total) FILTER (WHERE i.product_id < 5) FROM orders o JOIN order_items i ON i.order_id = o.id;
-- fan_out
SELECT COUNT(*) AS n_orders FROM orders o JOIN order_items i ON i.order_id = o.id WHERE i.quantity > 1;
-- fan_out: How many orders have an item with quantity above 1?
SELECT COUNT(*) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE i.quantity > 1;
-- fan_out
SELECT (SELECT SUM(o.total) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.customer_id = c.id) FROM customers c WHERE c.id = 2;
-- fan_out
SELECT SUM(t.s) FROM (SELECT customer_id, SUM(total) s FROM orders GROUP BY 1) t JOIN invoices v ON v.customer_id = t.customer_id;
-- fan_out
SELECT c.id, COUNT(o.id), COUNT(v.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id LEFT JOIN invoices v ON v.customer_id = c.id GROUP BY c.id;
-- fan_out minor_units
SELECT SUM(amount) FROM refunds JOIN order_items USING (order_id);
-- fan_out
SELECT SUM(o.total) FROM orders o JOIN payments p ON p.order_id = o.id;
-- fan_out
SELECT 'a', SUM(o.total) FROM orders o JOIN order_items i ON i.order_id = o.id UNION ALL SELECT 'b', SUM(o.shipping_fee) FROM orders o JOIN order_items i ON i.order_id = o.id;
-- nothing
SELECT SUM(p.price) FROM order_items i JOIN products p ON p.id = i.product_id;
-- nothing
SELECT p.category, SUM(i.quantity * p.price) FROM order_items i JOIN products p ON p.id = i.product_id JOIN orders o ON o.id = i.order_id GROUP BY 1;
-- nothing
SELECT i.product_id, SUM(o.total) FROM order_items i JOIN orders o ON o.id = i.order_id GROUP BY 1;
-- nothing
SELECT o.id, COUNT(o.id) FROM order_items i JOIN orders o ON o.id = i.order_id GROUP BY 1;
-- nothing
SELECT SUM(o.total) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE i.product_id = 3;
-- nothing
SELECT SUM(total) FROM (SELECT o.total, ROW_NUMBER() OVER (PARTITION BY o.id ORDER BY i.id) rn FROM orders o JOIN order_items i ON i.order_id = o.id) t WHERE rn = 1;
-- nothing
SELECT SUM(o.shipping_fee * 1.0 / n.k) FROM orders o JOIN order_items i ON i.order_id = o.id JOIN (SELECT order_id, COUNT(*) k FROM order_items GROUP BY 1) n ON n.order_id = o.id;
-- nothing
SELECT SUM(o.shipping_fee * i.quantity * i.unit_price / o.total) FROM orders o JOIN order_items i ON i.order_id = o.id;
-- nothing
SELECT COUNT(*) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.channel = 'web';
-- nothing
SELECT SUM(o.total * 1.0 / t.s) FROM orders o, (SELECT SUM(total) s FROM orders) t;
-- nothing
SELECT SUM(amount) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY payment_id ORDER BY paid_at) rn FROM payments) WHERE rn = 1;
-- nothing
SELECT COUNT(DISTINCT payment_id) FROM payments;
-- nothing
SELECT event, COUNT(*) FROM events GROUP BY 1;
-- nothing
SELECT COUNT(*) FROM order_items;
-- nothing
SELECT s.segment, COUNT(*) FROM customers c JOIN customer_segments s ON s.customer_id = c.id AND s.valid_to IS NULL GROUP BY 1;
-- history_join
SELECT s.segment, COUNT(*) FROM customers c JOIN customer_segments s ON s.customer_id = c.id GROUP BY 1;
-- history_join
WITH j AS (SELECT segment, total FROM orders JOIN customer_segments USING (customer_id)) SELECT segment, SUM(total) FROM j GROUP BY 1;
-- history_join
WITH s AS (SELECT customer_id, segment FROM customer_segments) SELECT SUM(total) FROM s, orders o WHERE o.customer_id = s.customer_id AND segment = 'SMB';
-- history_join
SELECT s.segment, SUM(o.total) FROM orders o LEFT JOIN customer_segments s ON s.customer_id = o.customer_id GROUP BY 1;
-- history_join
SELECT s.segment, SUM(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id JOIN customer_segments s ON s.customer_id = c.id WHERE c.id > 0 GROUP BY 1;
-- dropped_rows split_groups
SELECT country, SUM(total) FROM customers c, orders o WHERE c.id = o.customer_id GROUP BY country;
-- dropped_rows
SELECT SUM(total) FROM orders o JOIN customers c ON c.id = o.customer_id;
-- dropped_rows
SELECT COUNT(*) FROM orders o JOIN customers c ON c.id = o.customer_id;
-- idle_join
SELECT COUNT(*) FROM orders o JOIN order_items i ON o.id = i.order_id;
-- nothing
SELECT SUM(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.country = 'DE';
-- duplicate_rows
WITH p AS (SELECT * FROM payments WHERE amount > 10) SELECT o.channel, COUNT(*), AVG(p.amount) FROM p JOIN orders o ON o.id = p.order_id GROUP BY 1;
-- duplicate_rows
SELECT SUM(a) FROM (SELECT amount a FROM payments UNION ALL SELECT -total FROM orders WHERE status = 'cancelled') t;
-- deleted_rows
WITH c AS (SELECT id, name FROM customers) SELECT COUNT(DISTINCT id) FROM c;
-- missed_spellings
SELECT name FROM (SELECT * FROM customers) WHERE upper(country) IN ('US', 'DE');
-- missed_spellings
SELECT SUM(CASE WHEN 'US' = country THEN 1 ELSE 0 END) FROM customers;
-- missed_spellings
SELECT COUNT(*) FROM customers WHERE country <> 'US';
-- missed_spellings
SELECT COUNT(*) FROM customers WHERE country LIKE 'US';
-- split_groups
SELECT COUNT(DISTINCT country) FROM customers;
-- split_groups
SELECT c.country AS k, COUNT(*) FROM customers c GROUP BY k ORDER BY 2 DESC;
-- text_order
SELECT id, amount FROM invoices ORDER BY amount DESC LIMIT 5;
-- text_order
SELECT id FROM invoices WHERE amount = (SELECT MAX(amount) FROM invoices);
-- text_order
SELECT COUNT(*) FROM invoices WHERE amount > '500';
-- text_order
WITH v AS (SELECT amount AS a, RANK() OVER (ORDER BY amount DESC) r FROM invoices) SELECT a FROM v WHERE r = 1;
-- lossy_cast
SELECT COUNT(*) FROM invoices WHERE TRY_CAST(amount AS DOUBLE) > 500;
-- lossy_cast
WITH v AS (SELECT customer_id, TRY_CAST(amount AS DOUBLE) a FROM invoices) SELECT customer_id, AVG(a) FROM v GROUP BY 1;
-- nothing
SELECT SUM(TRY_CAST(amount AS DOUBLE)) FROM invoices WHERE id < 10;
-- not_in_null
WITH b AS (SELECT DISTINCT customer_id FROM orders) SELECT id FROM customers WHERE NOT (id IN (SELECT * FROM b));
-- nothing
SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders WHERE id < 50);
-- dropped_nulls
SELECT COUNT(*) FROM orders WHERE status = 'completed' AND coupon NOT IN ('WELCOME', 'X');
-- dropped_nulls
SELECT id FROM orders WHERE NOT (coupon = 'WELCOME');
-- dropped_nulls
SELECT COUNT(*) FROM orders WHERE coupon NOT LIKE 'W%';
-- nothing
SELECT COUNT(*) FROM orders WHERE coupon <> 'WELCOME' AND coupon IS NOT NULL;
-- outer_join_filter
SELECT c.name, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.status = 'cancelled' AND c.id < 300 GROUP BY c.name;
-- nothing
SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL;
-- last_day
SELECT COUNT(*) FROM orders WHERE ordered_at >= '2026-01-01' AND '2026-01-31' >= ordered_at;
-- last_day
SELECT COUNT(*) FROM orders WHERE ordered_at = '2026-01-15';
-- last_day
SELECT COUNT(*) FROM (SELECT ordered_at t FROM orders) WHERE t BETWEEN DATE '2026-01-05' AND DATE '2026-01-11';
-- last_day
SELECT COUNT(*) FROM orders WHERE ordered_at > '2025-12-31';
-- last_day: How many orders came after 15 January 2026?
SELECT COUNT(*) FROM orders WHERE DATE '2026-01-15' < ordered_at;
-- nothing: How many orders came since the last day of January?
SELECT COUNT(*) FROM orders WHERE ordered_at > '2026-01-31';
-- nothing: How many orders came since 31 January 2026?
SELECT COUNT(*) FROM orders WHERE ordered_at > '2026-01-31';
-- nothing
SELECT COUNT(*) FROM orders WHERE ordered_at > '2026-01-01';
-- nothing
SELECT COUNT(*) FROM orders WHERE ordered_at > '2026-01-31 23:59:59';
-- nothing
SELECT COUNT(*) FROM invoices WHERE issued_on > '2026-01-31';
-- outer_join_count
SELECT c.name, COUNT(1) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.name;
-- outer_join_count
SELECT c.name FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id GROUP BY c.name HAVING COUNT(*) = 0;
-- outer_join_count
WITH j AS (SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id) SELECT name, COUNT(*) FROM j GROUP BY name;
-- outer_join_count
SELECT o.channel, COUNT(*) AS refunds FROM orders o LEFT JOIN refunds r ON r.order_id = o.id GROUP BY 1;
-- outer_join_count
SELECT c.id, COUNT(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id LEFT JOIN order_items i ON i.order_id = o.id GROUP BY 1;
-- nothing
SELECT o.channel, COUNT(*), COUNT(r.id) FROM orders o LEFT JOIN refunds r ON r.order_id = o.id GROUP BY 1;
-- nothing
SELECT o.channel, COUNT(*), MAX(c.created_at) FROM orders o LEFT JOIN customers c ON o.customer_id = c.id GROUP BY 1;
-- nothing
SELECT COUNT(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL;
-- nothing
SELECT c.name, COUNT(*) FILTER (WHERE o.id IS NULL) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY 1;
-- nothing
SELECT COUNT(*) FROM (SELECT c.id, o.id AS sold FROM customers c LEFT JOIN orders o ON o.customer_id = c.id) WHERE sold IS NULL;
-- nothing
SELECT o.status, COUNT(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY 1;
-- fan_out
SELECT o.*, SUM(o.total) OVER () FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200;
-- fan_out
SELECT i.id, AVG(o.total) OVER w FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200 WINDOW w AS (PARTITION BY o.channel);
-- fan_out
SELECT o.id, SUM(o.total) OVER (ORDER BY o.id ROWS 2 PRECEDING) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200;
-- fan_out
WITH j AS (SELECT o.channel, o.total FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200) SELECT DISTINCT channel, SUM(total) OVER (PARTITION BY channel) FROM j;
-- nothing
SELECT i.id, SUM(i.quantity) OVER (PARTITION BY o.id), COUNT(*) OVER (), COUNT(o.id) OVER (PARTITION BY o.id) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200;
-- nothing
SELECT i.id, AVG(o.total) OVER (PARTITION BY o.id), SUM(o.total) OVER (PARTITION BY i.product_id) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200;
-- nothing
SELECT o.id, SUM(o.total) OVER (), MAX(i.quantity) FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id < 200 GROUP BY o.id, o.total;
-- nothing
SELECT COUNT(*) FROM orders WHERE date(ordered_at) BETWEEN '2026-01-01' AND '2026-01-31';
-- nothing
SELECT COUNT(*) FROM invoices WHERE issued_on BETWEEN '2026-01-01' AND '2026-01-31';
-- partial_period
SELECT COUNT(*) FROM orders WHERE ordered_at >= '2026-06-01' AND ordered_at < '2026-07-01';
-- partial_period
SELECT COUNT(*) FROM orders WHERE ordered_at >= '2026-06-01' AND ordered_at < '2026-07-01' AND channel = 'web';
-- partial_period
SELECT SUM(CASE WHEN ordered_at >= '2026-06-01' THEN 1 ELSE 0 END) j, SUM(CASE WHEN ordered_at >= '2026-05-01' AND ordered_at < '2026-06-01' THEN 1 ELSE 0 END) m FROM orders;
-- partial_period
WITH m AS (SELECT strftime('%Y-%m', ordered_at) mo, total FROM orders), t AS (SELECT mo, SUM(total) s FROM m GROUP BY mo) SELECT mo, s - LAG(s) OVER (ORDER BY mo) FROM t;
-- partial_period
SELECT strftime('%Y', ordered_at), SUM(total) FROM orders GROUP BY 1;
-- partial_period
SELECT strftime('%Y-%m', ordered_at) m, SUM(total) FROM orders WHERE strftime('%Y-%m', ordered_at) IN ('2025-12', '2026-06') GROUP BY 1;
-- tie
SELECT * FROM orders ORDER BY shipping_fee DESC LIMIT 3;
-- tie
SELECT name FROM products WHERE id = (SELECT product_id FROM order_items ORDER BY quantity DESC LIMIT 1);
-- tie
SELECT DISTINCT channel, shipping_fee FROM orders ORDER BY 2 DESC LIMIT 1;
-- nothing
SELECT shipping_fee FROM orders ORDER BY shipping_fee DESC LIMIT 3;
