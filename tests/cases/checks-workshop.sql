-- Each query follows the kinds of warning that it must draw, and perhaps its question.
-- fan_out
SELECT SUM(cost) FROM repairs r JOIN repair_items i ON i.repair_id = r.id WHERE part = 'x';
-- nothing
SELECT store, SUM(price) FROM sales JOIN items ON items.id = item_id GROUP BY 1;
-- nothing
SELECT strftime('%Y-%m', sale_date), COUNT(*) FROM sales GROUP BY 1;
-- duplicate_rows
SELECT SUM(amount), COUNT(id) FROM ledger_tx;
-- duplicate_rows
SELECT SUM(amount) FROM transactions WHERE amount > 3;
-- duplicate_rows
SELECT SUM(amount) FROM donations;
-- duplicate_rows
SELECT sensor, SUM(kwh) FROM readings GROUP BY sensor;
-- duplicate_rows
SELECT SUM(amount) FROM refunds;
-- nothing
SELECT SUM(qty) FROM repair_items;
-- nothing
SELECT COUNT(*) FROM staff_teams;
-- nothing
SELECT SUM(saved) FROM cart_coupons;
-- deleted_rows split_groups
SELECT dept, COUNT(*) FROM staff GROUP BY dept;
-- history_join
SELECT h.dept, SUM(gross) FROM payslips p JOIN staff s USING (emp_no) JOIN dept_history h ON h.emp_no = s.emp_no GROUP BY 1;
-- history_join
SELECT h.dept, SUM(gross) FROM payslips p JOIN dept_history h ON h.emp_no = p.emp_no AND h.start_date <= p.pay_date GROUP BY 1;
-- nothing
SELECT s.emp_no, COUNT(*), SUM(days) FROM staff s JOIN leave l ON l.emp_no = s.emp_no GROUP BY 1;
-- nothing
SELECT substr(pay_date, 1, 7), SUM(gross) FROM payslips GROUP BY 1;
-- lossy_cast
SELECT SUM(value) FROM deals;
-- text_order tie
SELECT id FROM deals ORDER BY value LIMIT 1;
-- missed_spellings
SELECT id FROM deals WHERE state IN ('CA', 'NY') AND status != 'cancelled';
-- unread_dates
SELECT strftime('%m', closed), COUNT(*) FROM deals GROUP BY 1;
-- text_order
SELECT MAX(closed) FROM deals;
-- text_order
SELECT id FROM deals WHERE closed >= '2024-06-01';
-- mixed_units
SELECT SUM(amount) FROM carts c JOIN cart_lines l ON l.cart_id = c.id;
-- nothing
SELECT SUM(amount) FROM carts c JOIN cart_lines l ON l.cart_id = c.id WHERE currency = 'USD';
-- nothing
SELECT SUM(salary), MAX(zip), MAX(app_version) FROM staff_costs;
-- integer_division
SELECT 100 * SUM(CASE WHEN part = 'x' THEN 1 ELSE 0 END) / COUNT(*) FROM repair_items;
-- integer_division
SELECT (SELECT COUNT(*) FROM sales WHERE store = 'A') / (SELECT COUNT(*) FROM sales);
-- nothing
SELECT cost / 100 * 100 AS bucket, COUNT(*) FROM repairs GROUP BY 1;
