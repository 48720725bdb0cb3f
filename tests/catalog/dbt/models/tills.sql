select 1 as till
