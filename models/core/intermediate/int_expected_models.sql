{% set private_hosts = [
    '^[^.:]*$',
    '^(10|192\\.168|169\\.254|172\\.(1[6-9]|2\\d|3[01]))\\.[\\d.]+$',
    '^100\\.(6[4-9]|[7-9]\\d|1[01]\\d|12[0-7])\\.[\\d.]+$',
    '^f[cde][0-9a-f]{2}:',
    '\\.(local|localhost|lan|internal|home\\.arpa|ts\\.net)$',
] %}

select
    arms.arm_id,
    arms.requested_model,
    arms.provider = 'openai-compatible'
    and regexp_matches(coalesce(arms.settings ->> 'host', ''), '{{ private_hosts | join("|") }}')
        as is_local,
    -- A local or private-network server reports a file name or an alias as its model.
    arms.provider not in ('simulated', 'imported', 'transformers') and not is_local
        as reports_model_name,
    from_json(studies.definition -> '$.reading.served_as', '"map(text, text[])"')
        as served_as_by_model,
    list_transform(coalesce(served_as_by_model[arms.model], []), lambda name: lower(name))
        as served_as
from {{ ref('stg_arms') }} as arms
left join {{ ref('studies') }} as studies using (study)
