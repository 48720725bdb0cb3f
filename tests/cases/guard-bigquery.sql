-- Over the tables of tests/support/warehouses.py. `salaries`, `customers.ssn` and every field
-- named `secret` are denied.
-- allow
SELECT id, total FROM `acme-prod.shop.orders` WHERE status = "paid" LIMIT 10 OFFSET 2
SELECT o.id FROM acme-prod.shop.orders o JOIN shop.customers AS c ON c.id = o.customer_id
SELECT id FROM orders WHERE TRUE QUALIFY ROW_NUMBER() OVER w = 1 WINDOW w AS (PARTITION BY customer_id ORDER BY total DESC NULLS FIRST)
SELECT DATE_TRUNC(created_at, WEEK(MONDAY)), TIMESTAMP_TRUNC(created_at, MONTH, 'UTC'), LAST_DAY(created_at, ISOYEAR) FROM orders
SELECT DATE_DIFF(CURRENT_DATE(), created_at, DAY), DATE_ADD(created_at, INTERVAL -1 MONTH), DATE_SUB(created_at, INTERVAL id + 1 DAY) FROM orders
SELECT EXTRACT(DAYOFWEEK FROM created_at), EXTRACT(WEEK(SUNDAY) FROM created_at), EXTRACT(DATE FROM created_at AT TIME ZONE 'Asia/Tokyo') FROM orders
SELECT CURRENT_DATE, CURRENT_DATETIME, CURRENT_TIMESTAMP(), CURRENT_DATE('UTC'), DATETIME '2024-01-01 10:00:00', NUMERIC '1.5', JSON '{"a": 1}'
SELECT SAFE_CAST(status AS INT64), CAST(created_at AS STRING FORMAT 'YYYY'), CAST(total AS BIGNUMERIC), SAFE_DIVIDE(total, id), DIV(id, 2), MOD(id, 2) FROM orders
SELECT SAFE.PARSE_DATE('%Y%m%d', status), NET.HOST(status), SAFE.DATE_DIFF(created_at, created_at, DAY) FROM orders
SELECT HLL_COUNT.EXTRACT(HLL_COUNT.INIT(id)), APPROX_QUANTILES(total, 100)[OFFSET(50)], APPROX_TOP_COUNT(status, 2)[SAFE_ORDINAL(1)].value FROM orders
SELECT ARRAY_AGG(DISTINCT status IGNORE NULLS ORDER BY status DESC LIMIT 3), STRING_AGG(DISTINCT status, ', ' ORDER BY status), ANY_VALUE(id HAVING MAX total) FROM orders
SELECT ARRAY_AGG(STRUCT(id, total AS amount) ORDER BY total DESC LIMIT 1)[OFFSET(0)].* FROM orders
SELECT LAST_VALUE(status IGNORE NULLS) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), PERCENTILE_CONT(total, 0.5) OVER () FROM orders
SELECT tag, n FROM customers, UNNEST(tags) AS tag WITH OFFSET AS n ORDER BY n
SELECT c.id, k.kind, kind FROM customers c LEFT JOIN UNNEST(c.contacts) AS k ON k.kind = 'mail'
SELECT k.kind, tags FROM customers AS c, c.contacts AS k LEFT JOIN c.tags
SELECT (SELECT kind FROM UNNEST(contacts) WHERE kind = 'mail' LIMIT 1), (SELECT COUNT(*) FROM c.tags), ARRAY(SELECT AS STRUCT t, 1 AS n FROM UNNEST(tags) t) FROM customers c
SELECT id FROM customers WHERE 'a' IN UNNEST(tags) AND 'b' NOT IN UNNEST(tags) AND EXISTS (SELECT 1 FROM UNNEST(contacts) k WHERE k.kind LIKE 'm%')
SELECT profile.city, c.profile.city AS again, profile.*, TO_JSON_STRING(c) FROM customers c
SELECT * EXCEPT (email) REPLACE (UPPER(name) AS name) FROM customers
SELECT AS VALUE STRUCT(id, total) FROM orders
SELECT [1, 2][0], ARRAY<INT64>[1, 2], STRUCT<a INT64, b STRING>(1, 'x'), (1, 'x'), CAST(NULL AS ARRAY<STRUCT<a DATETIME>>)
SELECT a, b FROM UNNEST([STRUCT(1 AS a, 'x' AS b), (2, 'y')])
SELECT day FROM UNNEST(GENERATE_DATE_ARRAY('2024-01-01', '2024-02-01', INTERVAL 1 WEEK)) day LEFT JOIN orders ON created_at = day
SELECT name, COUNT(*) FROM `acme-prod.shop.events_*` WHERE _TABLE_SUFFIX BETWEEN '20240101' AND '20240131' GROUP BY 1
SELECT e._table_suffix, name FROM shop.events_2024* AS e WHERE PARSE_DATE('%m%d', _table_suffix) > '1970-01-01'
SELECT * FROM `shop.events_*` WHERE _TABLE_SUFFIX >= FORMAT_DATE('%Y%m%d', DATE_SUB(CURRENT_DATE(), INTERVAL 7 DAY))
SELECT id FROM orders WHERE _PARTITIONDATE = '2024-01-01' AND DATE(_PARTITIONTIME) < CURRENT_DATE()
SELECT * FROM (SELECT customer_id, status, total FROM orders) PIVOT (SUM(total) AS s, COUNT(*) n FOR status IN ('paid', 'new' AS fresh))
SELECT what, amount FROM (SELECT id, customer_id FROM orders) UNPIVOT INCLUDE NULLS (amount FOR what IN (id AS 'own', customer_id AS 'other'))
SELECT REGEXP_EXTRACT(status, r'(\d+)\.'), REGEXP_CONTAINS(status, r"it's"), '''a'b''', b'\x00a', 0x1F, 'a\nb', NORMALIZE(status, NFKC) FROM orders
SELECT JSON_VALUE(payload, '$.a'), payload.a.b[0], payload['k'], JSON_OBJECT('a', 1), PARSE_JSON('1', wide_number_mode => 'round') FROM customers
SELECT IF(total > 1, 'a', NULL), IFNULL(total, 0), COUNTIF(total IS NOT NULL), LEFT(status, 1), TRIM(status, 'x'), SUBSTR(status, 2), id << 1 | 2 FROM orders GROUP BY ALL
SELECT status, SUM(total), FROM orders GROUP BY ROLLUP (status) HAVING SUM(total) > 0
SELECT id FROM orders UNION DISTINCT SELECT id FROM customers
(SELECT id FROM orders ORDER BY id LIMIT 1) EXCEPT DISTINCT (SELECT id FROM customers)
SELECT id, status FROM orders FULL OUTER UNION ALL BY NAME SELECT id FROM customers
WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n
SELECT id FROM orders TABLESAMPLE SYSTEM (10 PERCENT) WHERE status LIKE ANY ('a%', 'b%') AND status IS DISTINCT FROM 'x' AND total = NULL
SELECT ST_DISTANCE(ST_GEOGPOINT(1, 2), ST_GEOGFROMTEXT('POINT(1 1)')), MAKE_INTERVAL(1, day => 2), INTERVAL '1:30' HOUR TO MINUTE, RANGE<DATE> '[2024-01-01, 2024-02-01)'
SELECT COUNT(*) AS offset, MAX(id) AS date, MIN(id) AS model FROM orders # a comment
SELECT CAST(status AS DATE FORMAT 'DD MONTH YYYY'), SUM(total) OVER (ORDER BY id ROWS 2 PRECEDING) FROM orders
-- refuse
SELECT amount FROM `acme-prod.shop.salaries`
SELECT amount FROM `acme-prod`.shop.salaries
SELECT * FROM `acme-prod.shop.sal*`
SELECT * FROM `acme-prod.shop.*`
SELECT ssn FROM `shop.cust*`
SELECT (SELECT MAX(amount) FROM shop.salaries) FROM orders
SELECT id FROM orders WHERE id IN UNNEST(ARRAY(SELECT employee_id FROM salaries))
SELECT STRUCT(ssn AS x).x FROM customers
SELECT c.ssn FROM customers c
SELECT x FROM customers, UNNEST([ssn]) x
SELECT * REPLACE (ssn AS name) FROM customers
SELECT id FROM customers QUALIFY ROW_NUMBER() OVER (ORDER BY ssn) = 1
SELECT ANY_VALUE(id HAVING MAX ssn) FROM customers
SELECT * FROM customers UNPIVOT (v FOR k IN (name, ssn))
SELECT profile.secret FROM customers
SELECT k.secret FROM customers c, c.contacts k
SELECT (SELECT MAX(secret) FROM UNNEST(contacts)) FROM customers
SELECT contacts[OFFSET(0)].secret FROM customers
SELECT * FROM shop.INFORMATION_SCHEMA.COLUMNS
SELECT * FROM `region-us`.INFORMATION_SCHEMA.JOBS_BY_PROJECT
SELECT * FROM `acme-prod.shop.INFORMATION_SCHEMA.VIEWS`
SELECT * FROM shop.__TABLES__
SELECT * FROM EXTERNAL_QUERY('us.connection', 'SELECT 1')
SELECT * FROM ML.PREDICT(MODEL shop.m, TABLE shop.salaries)
SELECT AI.GENERATE(name, connection_id => 'us.c') FROM customers
SELECT * FROM APPENDS(TABLE shop.salaries, NULL, NULL)
SELECT * FROM VECTOR_SEARCH(TABLE salaries, 'amount', TABLE orders)
SELECT `acme-prod`.shop.remote_call(name) FROM customers
SELECT `acme-prod.shop.lower`(name) FROM customers
SELECT SAFE.shop.lower(name) FROM customers
SELECT SESSION_USER()
SELECT KEYS.KEYSET_CHAIN('gcp-kms://k', b'')
SELECT @@project_id
SELECT id FROM orders WHERE id = @id
SELECT * FROM orders FOR SYSTEM_TIME AS OF TIMESTAMP '2024-01-01'
EXPORT DATA OPTIONS (uri = 'gs://b/*.csv', format = 'CSV') AS SELECT * FROM orders
EXECUTE IMMEDIATE 'SELECT amount FROM shop.salaries'
DECLARE x INT64; SELECT x
CREATE TEMP FUNCTION f() RETURNS INT64 LANGUAGE js AS 'return 1'; SELECT f()
BEGIN DELETE FROM orders WHERE TRUE; END
CALL BQ.ABORT_SESSION()
LOAD DATA INTO orders FROM FILES (uris = ['gs://b/a'])
ASSERT (SELECT MAX(amount) FROM salaries) > 1
MERGE orders USING customers ON FALSE WHEN NOT MATCHED BY SOURCE THEN DELETE
FROM salaries |> SELECT amount
