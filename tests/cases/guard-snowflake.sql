-- Over the tables of tests/support/warehouses.py, whose names are in upper case here.
-- `salaries`, `customers.ssn` and every field named `secret` are denied.
-- allow
SELECT id, "TOTAL", o.Status FROM acme.shop.orders o LIMIT 10 OFFSET 2
SELECT TOP 3 id FROM "ACME"."SHOP"."ORDERS" ORDER BY total DESC NULLS LAST, id NULLS LAST
SELECT id FROM orders QUALIFY ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY total DESC) = 1
SELECT total * 2 AS twice, twice + 1 AS more FROM orders WHERE twice > 0
SELECT DATEADD(day, -7, created_at), DATEDIFF(mm, created_at, CURRENT_DATE), DATE_TRUNC(quarter, created_at), LAST_DAY(created_at, week), TIMESTAMPDIFF('hour', created_at, SYSDATE()) FROM orders
SELECT DATE_PART(epoch_second, created_at), DATE_PART('dow', created_at), EXTRACT(year FROM created_at), DATE_PART(yearofweekiso, created_at) FROM orders
SELECT created_at + INTERVAL '1 year, 2 months', created_at - INTERVAL '7 days', DATE '2024-01-01', CURRENT_TIMESTAMP(3), CURRENT_TIME FROM orders
SELECT total::NUMBER(10, 2), TRY_CAST(status AS INT), created_at::TIMESTAMP_NTZ, TRY_TO_NUMBER(status), TO_CHAR(created_at, 'YYYY-MM') FROM orders
SELECT payload:a.b::STRING, payload:"Mixed Case"[0].c, payload['k']['j'], payload:items[id].name, c.payload:select FROM customers c
SELECT SUBSTR(payload:a, 1, 2), LISTAGG(payload:b::STRING, ', ') WITHIN GROUP (ORDER BY id), GET_PATH(payload, 'a.b'), PARSE_JSON(name):x FROM customers GROUP BY ALL
SELECT f.value:kind::STRING, f.index FROM customers c, LATERAL FLATTEN(input => c.payload:contacts, outer => TRUE) f
SELECT g.value, f.key FROM customers, TABLE(FLATTEN(payload, recursive => TRUE, mode => 'object')) f, LATERAL FLATTEN(f.value) AS g
SELECT value, seq FROM customers LEFT JOIN LATERAL FLATTEN(input => tags, path => 'a')
SELECT s.value FROM customers, LATERAL SPLIT_TO_TABLE(name, ' ') s
SELECT DATEADD(day, SEQ4(), '2024-01-01') AS day FROM TABLE(GENERATOR(ROWCOUNT => 10))
SELECT column1, $2 FROM VALUES (1, 'a'), (2, 'b')
SELECT v.n FROM orders, (VALUES (1), (2)) AS v (n)
SELECT * EXCLUDE (email) RENAME (name AS who) FROM customers
SELECT * ILIKE '%id%' FROM orders
SELECT OBJECT_CONSTRUCT(*), OBJECT_CONSTRUCT_KEEP_NULL('a', name), {'a': 1, 'b': [1, 2]}, {*}, HASH(*) FROM customers
SELECT FILTER(tags, t -> t <> 'a'), TRANSFORM(tags, t INT -> t * id), REDUCE([1, 2], 0, (sum, x) -> sum + x) FROM customers
SELECT ARRAY_AGG(DISTINCT status) WITHIN GROUP (ORDER BY status), PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY total), COUNT(DISTINCT id, status), COUNT_IF(total > 1), MAX_BY(id, total) FROM orders
SELECT LAG(total) IGNORE NULLS OVER (ORDER BY id), RATIO_TO_REPORT(total) OVER (), SUM(total) OVER (ORDER BY created_at RANGE BETWEEN INTERVAL '7 days' PRECEDING AND CURRENT ROW) FROM orders
SELECT NTH_VALUE(total, 2) FROM LAST OVER (ORDER BY id) FROM orders
SELECT "'paid'" FROM (SELECT customer_id, status, total FROM orders) PIVOT (SUM(total) FOR status IN ('paid', 'new')) AS p
SELECT * FROM orders PIVOT (SUM(total) FOR status IN (ANY ORDER BY status) DEFAULT ON NULL (0))
SELECT what, amount FROM orders UNPIVOT (amount FOR what IN (id, customer_id)) ORDER BY amount
SELECT IFF(total > 1, 'a', 'b'), DECODE(status, 'paid', 1, 0), NVL(total, 0), DIV0(total, id), ZEROIFNULL(total), id % 2, POSITION('a' IN status), POSITION('a', status, 2) FROM orders
SELECT id FROM orders WHERE status ILIKE ANY ('a%', 'b%') AND status RLIKE 'a.*' AND status NOT REGEXP $$\d+$$ AND status LIKE 'a^%' ESCAPE '^' AND id NOT IN (SELECT id FROM customers)
SELECT REGEXP_SUBSTR(status, '(\\d+)', 1, 1, 'e', 1), 'it''s', 'a\'b', TRIM(status, '"'), INSERT(status, 1, 1, 'x'), LEFT(status, 1), COLLATE(status, 'en-ci') FROM orders
SELECT id FROM orders MINUS SELECT id FROM customers
SELECT id FROM orders UNION ALL BY NAME SELECT id FROM customers
WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n
SELECT id, LEVEL, CONNECT_BY_ROOT id FROM orders START WITH id = 1 CONNECT BY customer_id = PRIOR id
SELECT a.id FROM orders a ASOF JOIN orders b MATCH_CONDITION (a.created_at >= b.created_at) ON a.customer_id = b.customer_id
SELECT o.id FROM orders o, customers c WHERE o.customer_id = c.id(+)
SELECT id FROM orders SAMPLE (10 ROWS)
SELECT id FROM customers TABLESAMPLE BERNOULLI (10) SEED (1)
SELECT status, GROUPING(status), SUM(total) FROM orders GROUP BY GROUPING SETS ((status), ()) ORDER BY 1 FETCH FIRST 5 ROWS ONLY
SELECT ST_DISTANCE(TO_GEOGRAPHY('POINT(1 1)'), ST_MAKEPOINT(1, 2)), HAVERSINE(1, 2, 3, 4) FROM dual // a comment
SELECT c.id, x.n FROM customers c, LATERAL (SELECT COUNT(*) AS n FROM orders o WHERE o.customer_id = c.id) x
-- refuse
SELECT amount FROM acme.shop.salaries
SELECT amount FROM "SALARIES"
WITH "salaries" AS (SELECT 1 AS amount) SELECT amount FROM salaries
SELECT "SSN" FROM customers
SELECT $4 FROM customers
SELECT {'a': ssn} FROM customers
SELECT f.value FROM customers, LATERAL FLATTEN(input => SPLIT(ssn, '-')) f
SELECT payload[ssn] FROM customers
SELECT * RENAME ssn AS x FROM customers
SELECT FILTER(tags, t -> t = ssn) FROM customers
SELECT id FROM customers START WITH ssn = '1' CONNECT BY id = PRIOR id
SELECT * FROM orders PIVOT (SUM(total) FOR id IN (SELECT amount FROM salaries))
SELECT a.id FROM orders a ASOF JOIN customers c MATCH_CONDITION (a.status >= c.ssn)
SELECT profile:city FROM customers
SELECT * FROM IDENTIFIER('salaries')
SELECT IDENTIFIER('ssn') FROM customers
SELECT c.IDENTIFIER('ssn') FROM customers c
SELECT * FROM TABLE('salaries')
SELECT * FROM TABLE($name)
SELECT * FROM TABLE(TO_QUERY('SELECT amount FROM salaries'))
SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))
SELECT * FROM TABLE(information_schema.query_history())
SELECT * FROM TABLE(acme.shop.flatten(1))
SELECT $1 FROM @stage/file.csv
SELECT $1 FROM '@~/file.csv' (FILE_FORMAT => 'f')
SELECT * FROM DIRECTORY(@stage)
SELECT GET_PRESIGNED_URL(@stage, 'a')
SELECT SYSTEM$CANCEL_ALL_QUERIES(1)
SELECT "SYSTEM$WAIT"(100)
SELECT GET_DDL('table', 'salaries')
SELECT SNOWFLAKE.CORTEX.COMPLETE('m', name) FROM customers
SELECT AI_COMPLETE('m', name) FROM customers
SELECT model!PREDICT(name) FROM customers
SELECT numbers.NEXTVAL
SELECT * FROM TABLE(GETNEXTVAL(numbers))
SELECT $variable
SELECT CURRENT_ACCOUNT()
SELECT * FROM snowflake.account_usage.query_history
SELECT * FROM information_schema.columns
SELECT * FROM orders AT (OFFSET => -60)
SELECT * FROM orders CHANGES (INFORMATION => DEFAULT) AT (OFFSET => -60)
SELECT 1 ->> (SELECT 2)
SELECT * FROM orders ->> DELETE FROM orders
COPY INTO @stage FROM orders
PUT file:///tmp/a @stage
EXECUTE IMMEDIATE $$ DELETE FROM orders $$
WITH p AS PROCEDURE () RETURNS INT LANGUAGE SQL AS $$ BEGIN RETURN 1; END $$ CALL p()
UNDROP TABLE salaries
USE ROLE accountadmin
