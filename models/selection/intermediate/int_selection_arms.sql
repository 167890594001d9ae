select
    arms.arm_id,
    arms.study,
    coalesce(arms.factors ->> 'library', arms.terms ->> 'the library') as library_id,
    coalesce(arms.factors ->> 'model', arms.model) as model,
    coalesce(arms.factors ->> 'variant', 'default') as variant,
    arms.model as model_label,
    arms.factors ->> 'instruction' as instruction,
    arms.factors ->> 'condition' as condition,
    arms.factors ->> 'element' as element,
    (arms.factors ->> 'stage')::integer as stage,
    (arms.factors ->> 'budget')::integer as budget,
    (arms.factors ->> 'quota')::integer as quota,
    arms.prompt_id,
    arms.is_synthetic,
    coalesce(arms.factors ->> 'is_person', '') = 'true' as is_person,
    -- A hosted provider receives only the response format, not the enumerated list.
    arms.response_schema is not null and arms.provider in ('transformers', 'openai-compatible')
    and ((arms.settings ->> 'host') is null or contains(arms.response_schema, 'minItems'))
        as is_constrained,
    coalesce(arms.factors ->> 'answer_format', 'text') as answer_format,
    -- Constrained decoding over constraint texts weights each branch of their prefix tree equally.
    is_constrained and answer_format = 'text' as has_decoder_bias,
    arms.planned_calls as replications
from {{ ref('arms') }} as arms
where arms.task = 'selection'
