select pid, name from {{ source('raw', 'people') }}
