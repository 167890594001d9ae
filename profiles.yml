storyprobe:
  target: local
  outputs:
    local:
      type: duckdb
      # storyprobe/dbt_plugin.py attaches warehouse.duckdb, or STORYPROBE_DB, as `warehouse`. The
      # `attach` entry only declares that alias to dbt.
      plugins:
        - module: storyprobe.dbt_plugin
      path: ":memory:"
      database: warehouse
      attach:
        - {alias: warehouse, path: warehouse.duckdb}
      # DuckDB already parallelizes each query across all CPU cores.
      threads: 1
      config_options: {preserve_insertion_order: false}
