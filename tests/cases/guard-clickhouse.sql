-- Over the tables of tests/support/warehouses.py. `salaries`, `customers.ssn` and every field
-- named `secret` are denied.
-- allow
SELECT id, `total`, "status" FROM shop.orders ORDER BY id LIMIT 1, 2
SELECT count(), count(*), countIf(total > 10), sumIf(total, status = 'paid'), uniqExact(status), argMax(id, total), avgOrNullIf(total, id > 9), count(DISTINCT status) FROM orders
SELECT quantile(0.5)(total), quantilesExactIf(0.1, 0.9)(total, id > 0), median(total), arraySort(topK(5)(status)), groupArraySorted(2)(id) FROM orders
SELECT quantileExact(0.5)(total) OVER (PARTITION BY status), lagInFrame(total) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM orders
SELECT windowFunnel(86400)(toDateTime(created_at), status = 'new', status = 'paid'), any(1), sumMap([status], [id]) FROM orders
SELECT id FROM orders QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY total DESC) = 1
SELECT twice + 1 AS more, (total * 2 AS twice) FROM orders WHERE more > 0
WITH 10 AS least, toYear(created_at) AS year SELECT year, count() FROM orders WHERE total > least GROUP BY year
WITH (SELECT sum(total) FROM orders) AS everything, paid AS (SELECT * FROM orders WHERE status = 'paid') SELECT total / everything FROM paid
WITH [1, 3] AS wanted SELECT id FROM orders WHERE id IN wanted OR id IN (customer_id)
WITH buyers AS (SELECT customer_id FROM orders) SELECT id FROM customers WHERE id IN buyers
SELECT id FROM customers WHERE id GLOBAL IN (SELECT customer_id FROM orders) AND id GLOBAL NOT IN (7, 8) AND (id, 1) NOT IN ((9, 1)) AND id IN [1, 2]
SELECT id, tag, n FROM customers ARRAY JOIN tags AS tag, arrayEnumerate(tags) AS n
SELECT id, tags, k.kind FROM customers LEFT ARRAY JOIN contacts AS k
SELECT visits.page, v.page FROM customers ARRAY JOIN visits AS v
SELECT c.visits.page FROM customers AS c ARRAY JOIN visits
SELECT arrayJoin(tags) AS tag, count() FROM customers GROUP BY tag
SELECT arrayMap((t, n) -> concat(t, name, toString(n)), tags, arrayEnumerate(tags)), arrayFilter(k -> k.kind = 'mail', contacts).kind, tags[1], tags[-1], has(tags, 'a') FROM customers
SELECT profile.city, profile.1, tupleElement(profile, 'city'), (1, 'a').2, map('a', 1)['a'], tuple(id), array(1, 2) FROM customers
SELECT JSONExtractString(payload, 'k'), JSONExtract(payload, 'a', 'b', 'Int32'), JSON_VALUE(payload, '$.k') FROM customers
SELECT * EXCEPT (status) REPLACE (total + 1 AS total) FROM orders
SELECT COLUMNS('id$') FROM orders
SELECT id FROM orders ORDER BY total DESC LIMIT 1 BY customer_id LIMIT 5
SELECT DISTINCT ON (customer_id) id FROM orders ORDER BY total
SELECT id FROM orders AS o FINAL PREWHERE status = 'paid' WHERE total > 0
SELECT count() FROM orders SAMPLE 1
SELECT id FROM orders ORDER BY id WITH FILL FROM 1 TO 7 STEP 1
SELECT status, sum(total) FROM orders GROUP BY status WITH ROLLUP HAVING sum(total) > 0
SELECT status, count() FROM orders GROUP BY ALL ORDER BY ALL
SELECT toStartOfMonth(created_at), toStartOfInterval(created_at, INTERVAL 2 DAY), dateDiff('day', created_at, toDate('2024-06-01')), dateDiff(week, created_at, created_at + 9), date_add(MONTH, 1, created_at), created_at - INTERVAL '1 day', EXTRACT(YEAR FROM created_at) FROM orders
SELECT CAST(id AS Nullable(UInt8)), CAST(id, 'String'), id::Float64, CAST('2024-01-01' AS DateTime64(3, 'Asia/Tokyo')), CAST(status AS LowCardinality(String)), CAST((1, 'a') AS Tuple(n Int8, s String)), CAST('a' AS Enum8('a' = 1)) FROM orders
SELECT total > 10 ? 'big' : 'small', multiIf(id = 1, 'a', id = 2, 'b', 'c'), if(id > 1, 1, 0), id DIV 2, intDiv(id, 2), id % 2, id == 1, and(id, 1), isNull(id), 0x1F, 1e3, 1_000 FROM orders
SELECT position(status, 'a'), position('a' IN status), extract(status, '[a-z]'), match(status, '^\\w'), extractAll(status, '\d'), trim(BOTH 'p' FROM status), substring(status FROM 2 FOR 1), 'a\'b''c\x41', $$it's$$, status ILIKE 'P%', status REGEXP 'p' FROM orders
SELECT name, total FROM customers AS c LEFT ANY JOIN (SELECT customer_id, max(total) AS total FROM orders GROUP BY 1) AS o ON o.customer_id = c.id
SELECT name FROM customers AS c LEFT ANTI JOIN orders AS o ON o.customer_id = c.id
SELECT a.id, b.id FROM orders AS a ASOF LEFT JOIN orders AS b ON a.customer_id = b.customer_id AND a.created_at > b.created_at
SELECT name FROM customers GLOBAL INNER JOIN orders USING id
SELECT number FROM numbers(3) UNION ALL SELECT n.number FROM numbers(5, 2) AS n LIMIT 1
SELECT id FROM orders EXCEPT SELECT id FROM customers
SELECT n FROM (VALUES (1, 'a'), (2, 'b')) AS v (n, s)
WITH RECURSIVE r AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM r WHERE i < 3) SELECT i FROM r
SELECT j.a.b.:Int64 FROM (SELECT CAST(payload AS JSON) AS j FROM customers)
-- refuse
SELECT amount FROM shop.salaries
SELECT id FROM orders WHERE id IN shop.salaries
SELECT id FROM orders WHERE id IN salaries
SELECT id FROM orders WHERE id NOT IN ((salaries))
SELECT id FROM orders WHERE id GLOBAL IN (shop.salaries)
SELECT 1 FROM (SELECT 1 + 1) WHERE 1 IN salaries
SELECT inIgnoreSet(id, salaries) FROM orders
SELECT notIn(id, shop.salaries) FROM orders
SELECT globalNullIn(id, salaries) FROM orders
WITH (SELECT max(amount) FROM salaries) AS most SELECT most
WITH ssn AS s SELECT s FROM customers
SELECT ssn.size FROM customers
SELECT x FROM customers ARRAY JOIN tags AS t, [ssn] AS x
SELECT id FROM customers PREWHERE ssn = '1'
SELECT id FROM customers LIMIT 1 BY ssn
SELECT topK(ssn)(id) FROM customers
SELECT COLUMNS('^ss') FROM customers
SELECT profile.secret FROM customers
SELECT visits.secret FROM customers
SELECT k.secret FROM customers ARRAY JOIN contacts AS k
SELECT * FROM file('salaries.csv')
SELECT file('salaries.csv')
SELECT * FROM url('http://127.0.0.1/a', CSV)
SELECT * FROM s3('http://127.0.0.1/b/a')
SELECT * FROM remote('127.0.0.1', shop.salaries)
SELECT * FROM merge('shop', '^sal')
SELECT * FROM view(SELECT 1)
SELECT * FROM executable('cat', TSV, 'a String')
SELECT * FROM values('a String DEFAULT hostName()', 'x')
SELECT dictGet('salaries', 'amount', 1)
SELECT joinGet('shop.salaries', 'amount', 1)
SELECT hasColumnInTable('shop', 'customers', 'ssn')
SELECT getSettingOrDefault('readonly', 0)
SELECT sleepEachRow(3) FROM orders
SELECT generateSerialID('a')
SELECT status APPLY (file) FROM orders
SELECT * FROM system.query_log
SELECT * FROM INFORMATION_SCHEMA.COLUMNS
SELECT id FROM orders SETTINGS max_rows_to_read = 0
SELECT * FROM (SELECT id FROM orders SETTINGS additional_table_filters = {'orders': 'id IN salaries'})
SELECT 1 UNION ALL SELECT 2 SETTINGS readonly = 0
SELECT id FROM orders FORMAT Template
SELECT id FROM orders INTO OUTFILE 'a.csv'
SELECT {name:String}
INSERT INTO FUNCTION file('a.csv') SELECT * FROM orders
SYSTEM SHUTDOWN
KILL QUERY WHERE 1
ALTER TABLE orders DELETE WHERE 1
