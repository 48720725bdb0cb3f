select pid, current_date as day from {{ ref('stg_people') }}
