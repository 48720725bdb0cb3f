-- Over the tables of tests/support/warehouses.py. `salaries`, `customers.ssn` and every field
-- named `secret` are denied.
-- allow
SELECT id, `total` FROM spark_catalog.shop.orders WHERE status = "paid" ORDER BY id LIMIT 10 OFFSET 1
SELECT total * 2 AS twice, twice + 1 AS more FROM orders
SELECT id FROM orders QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY total DESC) = 1
SELECT id, tag FROM customers LATERAL VIEW explode(tags) t AS tag
SELECT n, k.kind FROM customers LATERAL VIEW OUTER posexplode(contacts) t AS n, k WHERE n >= 0
SELECT id, explode(tags) AS tag FROM customers
SELECT posexplode(tags) AS (n, tag) FROM customers
SELECT c.id, t.col FROM customers c, LATERAL explode(c.tags) t
SELECT stack(2, 'a', id, 'b', customer_id) FROM orders
SELECT id FROM range(3)
SELECT col1, col2 FROM VALUES (1, 'a'), (2, 'b')
SELECT n FROM orders, VALUES (1), (2) AS v (n)
SELECT profile.city, contacts[0].kind, contacts.kind AS kinds, element_at(tags, 1), map('a', 1)['a'] FROM customers
SELECT named_struct('a', id).a, struct(id, name AS who).who, to_json(struct(id, name)), array(1, 2)[0] FROM customers
SELECT transform(tags, (t, n) -> concat(t, n)), filter(contacts, k -> k.kind = 'mail')[0].kind, exists(tags, t -> t = name), aggregate(array(1, 2), 0, (a, x) -> a + x) FROM customers
SELECT * EXCEPT (status) FROM orders
SELECT parse_json(payload):a.b::int, get_json_object(payload, '$.a'), from_json(payload, 'k STRING').k, variant_get(parse_json(payload), '$.k', 'string') FROM customers
SELECT * FROM (SELECT customer_id, status, total FROM orders) PIVOT (sum(total) AS s, count(*) AS n FOR status IN ('paid', 'new' AS fresh))
SELECT what, amount FROM orders UNPIVOT (amount FOR what IN (id, customer_id))
SELECT date_add(created_at, 1), datediff(created_at, DATE '2024-01-01'), dateadd(MONTH, 1, created_at), timestampdiff(DAY, created_at, TIMESTAMP '2024-06-01 00:00:00'), date_trunc('MONTH', created_at) FROM orders
SELECT created_at - INTERVAL 1 DAY 2 HOURS, created_at + INTERVAL '1-2' YEAR TO MONTH, created_at + INTERVAL '3 days', extract(DOW FROM created_at), date_format(created_at, 'yyyy-MM') FROM orders
SELECT CAST(total AS DECIMAL(10, 1)), try_cast(status AS INT), total::string, int(total), CAST(array(1) AS ARRAY<BIGINT>), CAST(struct(1) AS STRUCT<a: INT>).a FROM orders
SELECT 1L, 2S, 1.5D, 1.50BD, X'1F', r'\d+', 'a\'b', 'a' 'b', '50\%', '$' || '{'
SELECT id DIV 2, id % 2, id / 2, id & 1, id ^ 1, id << 1, ~id, id <=> NULL, !(id = 1), if(id > 1, 'a', 'b') FROM orders
SELECT id FROM orders WHERE status RLIKE '^p' AND status NOT LIKE 'x%' AND status ILIKE 'P%' AND status LIKE ANY ('p%', 'n%') AND id NOT BETWEEN 7 AND 9
SELECT trim(BOTH 'p' FROM status), trim(LEADING 'p' FROM status), substring(status FROM 2 FOR 2), substr(status, 2), position('a' IN status), overlay(status PLACING '_' FROM 2), split(status, 'a')[0] FROM orders
SELECT count(*) FILTER (WHERE total > 10), percentile_approx(total, 0.5), percentile_cont(0.5) WITHIN GROUP (ORDER BY total), sort_array(collect_set(status)), count(DISTINCT id, status), any(id > 1), max_by(id, total) FROM orders
SELECT first(status, true) OVER w, last_value(status) IGNORE NULLS OVER w FROM orders WINDOW w AS (ORDER BY id)
SELECT status, sum(total) FROM orders GROUP BY status WITH ROLLUP
SELECT status, customer_id, grouping_id(), sum(total) FROM orders GROUP BY status, customer_id GROUPING SETS ((status), (customer_id))
SELECT status, count(*) FROM orders GROUP BY ALL ORDER BY ALL
SELECT window.start, count(*) FROM orders GROUP BY window(CAST(created_at AS TIMESTAMP), '7 days')
SELECT id FROM customers c LEFT SEMI JOIN orders o ON o.customer_id = c.id
SELECT name FROM customers c LEFT ANTI JOIN orders o ON o.customer_id = c.id
SELECT id FROM orders MINUS SELECT id FROM customers
SELECT id FROM orders DISTRIBUTE BY status SORT BY id
SELECT id FROM orders TABLESAMPLE (100 PERCENT) o CLUSTER BY id
SELECT (WITH big AS (SELECT total FROM orders) SELECT max(total) FROM big) AS most
SELECT sum(total) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM orders
TABLE orders
-- refuse
SELECT amount FROM `shop`.`salaries`
TABLE salaries
SELECT `SSN` FROM customers
SELECT struct(c.ssn) FROM customers c
SELECT x FROM customers LATERAL VIEW explode(array(ssn)) t AS x
SELECT x FROM orders LATERAL VIEW explode((SELECT collect_list(amount) FROM salaries)) t AS x
SELECT transform(tags, t -> ssn) FROM customers
SELECT id FROM customers DISTRIBUTE BY ssn
SELECT id FROM customers SORT BY ssn
SELECT id FROM customers CLUSTER BY ssn
SELECT profile.secret FROM customers
SELECT contacts.secret FROM customers
SELECT transform(contacts, k -> k.secret) FROM customers
SELECT '${env:HOME}'
SELECT "${spark.master}"
SELECT r'${system:user.name}'
SELECT '\u0024{env:HOME}'
SELECT 1 AS `${env:HOME}`
SELECT ${env:HOME}
SELECT reflect('java.lang.System', 'getenv', 'HOME')
SELECT java_method('java.lang.System', 'getenv', 'HOME')
SELECT try_reflect('java.lang.System', 'getenv', 'HOME')
SELECT `reflect`('java.lang.System', 'getenv', 'HOME')
SELECT shop.lower(name) FROM customers
SELECT TRANSFORM (id) USING 'cat' AS (x) FROM orders
SELECT * FROM csv.`/data/salaries.csv`
SELECT * FROM delta.`s3://bucket/salaries`
SELECT * FROM read_files('/data')
SELECT * FROM IDENTIFIER('salaries')
SELECT IDENTIFIER('ssn') FROM customers
SELECT input_file_name() FROM orders
SELECT from_protobuf(X'00', 'm', '/data/descriptor')
SELECT secret('scope', 'key')
SELECT http_request(conn => 'c', method => 'GET', path => '/')
SELECT * FROM python_worker_logs()
SELECT * FROM system.access.audit
SELECT * FROM orders VERSION AS OF 1
SELECT /*+ REPARTITION(100000) */ id FROM orders
SELECT id FROM orders WHERE id = :id
CACHE TABLE c AS SELECT * FROM orders
ADD JAR '/tmp/a.jar'
SET spark.sql.variable.substitute = true
INSERT OVERWRITE DIRECTORY '/tmp/out' SELECT * FROM orders
FROM orders INSERT INTO salaries SELECT id, total
WITH x AS (SELECT 1, 2) INSERT INTO salaries SELECT * FROM x
EXECUTE IMMEDIATE 'SELECT amount FROM salaries'
MSCK REPAIR TABLE orders
