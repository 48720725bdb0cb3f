# manifest.json is what `dbt parse` (1.12) makes of this project, cut to the keys that are read.
name: keys
profile: keys
