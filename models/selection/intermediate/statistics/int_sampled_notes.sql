{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where status = 'valid' and variant = 'default' and not has_decoder_bias
    -- The baseline, so that picks agree with the constraint tests. All runs if there is none.
    qualify is_baseline or not bool_or(is_baseline) over (partition by study)
),

sampled as (
    select
        runs.study,
        runs.run_id,
        runs.model,
        runs.instruction,
        row_number() over (
            partition by runs.study, runs.model, runs.instruction order by hash(runs.run_id)
        ) as sample_rank,
        count(*) over (partition by runs.study) as n_notes
    from {{ ref('compatibility_notes') }} as notes
    inner join runs on notes.run_id = runs.run_id
    qualify sample_rank <= 20
),

picks as (
    select
        run_id,
        string_agg(constraint_id, ', ' order by pick_number) as picks
    from {{ ref('selections') }}
    semi join sampled using (run_id)
    group by run_id
)

select
    sampled.*,
    notes.compatibility,
    coalesce(picks.picks, 'none') as picks
from sampled
inner join {{ ref('compatibility_notes') }} as notes using (run_id)
left join picks using (run_id)
