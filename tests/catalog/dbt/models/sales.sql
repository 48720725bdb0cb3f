select 1 as buyer, 1 as seller, 1 as till, 1 as basket, 1 as visitor, current_date as day
