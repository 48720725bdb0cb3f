select pid, name from {{ ref('stg_people') }}
