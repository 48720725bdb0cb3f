select 1 as badge
