"""The commands that created the stored warehouse of 98a0843, and a digest of any table."""

import re

SIMULATED_STUDIES = ["selection.toml", "similarity.toml", "writing.toml"]
IMPORTS = [
    ["survey.csv", "--study", "selection.toml"],
    ["answers.csv", "--study", "imported.toml"],
    ["predictions.csv", "--study", "similarity.toml"],
    ["stories.csv", "--study", "hosted-writing.toml"],
]
# Columns whose values differ between two collections of one study.
VOLATILE_COLUMN = re.compile(r"(.*_)?(attempt_ids?|build_id|plan_id|at|day|seconds|logic_version)")


def summarize_tables(db, is_volatile):
    """Summarize every mart and results table, independently of row order.

    Floating-point columns are summed with weights drawn from the other columns, so that they can be
    compared within a tolerance and still depend on their rows.
    """
    tables = db.execute(
        """select schema_name || '.' || table_name,
            list([column_name, data_type] order by column_name)
        from duckdb_columns()
        where database_name = current_database() and schema_name in ('main', 'results')
            and table_name != 'build_info'
        group by all order by all"""
    ).fetchall()
    summaries = {}
    for table, all_columns in tables:
        columns = {name: type_ for name, type_ in all_columns if not is_volatile(table, name)}
        float_names = [name for name, type_ in columns.items() if type_ in ("DOUBLE", "FLOAT")]
        exact_columns = [f'to_json("{name}")' for name in columns if name not in float_names]
        sum_expressions = [
            f'coalesce(sum((1 + row_hash % 97) * "{name}") filter (isfinite("{name}")), 0)'
            for name in float_names
        ]
        row_count, digest, *float_sums = db.execute(
            f"""select {", ".join(["count(*)", "md5(sum(row_hash)::text)[:12]", *sum_expressions])}
            from (
                select *, md5_number_lower(concat_ws('|', '', {", ".join(exact_columns) or "''"}))
                    as row_hash
                from {table}
            )"""
        ).fetchone()
        if row_count:
            summaries[table] = {"columns": " ".join(name for name, _ in all_columns)}
            summaries[table] |= {"row_count": row_count, "digest": digest}
            summaries[table] |= {
                name: float(f"{total:.10g}")
                for name, total in zip(float_names, float_sums, strict=True)
            }
    return summaries
