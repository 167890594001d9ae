with study_prices as (
    select
        study,
        unnest(from_json(definition -> 'models', '[{"name": "text", "price": {
            "input": "double", "output": "double", "cached_input": "double", "cache_write": "double"
        } }]')) as model
    from {{ ref('studies') }}
),

list_prices as (
    select
        provider,
        model,
        {
            'input': input_usd,
            'output': output_usd,
            'cached_input': cached_input_usd,
            'cache_write': cache_write_usd
        } as price
    from {{ ref('prices') }}
),

-- The current price is the fallback for attempts that were recorded without one.
arms as (
    select
        arms.arm_id,
        arms.study,
        arms.model,
        arms.provider,
        arms.requested_model,
        arms.is_synthetic,
        arms.settings,
        coalesce(study_prices.model['price'], exact_prices.price, alias_prices.price) as price
    from {{ ref('stg_arms') }} as arms
    left join study_prices
        on arms.study = study_prices.study and arms.model = study_prices.model['name']
    left join list_prices as exact_prices
        on arms.provider = exact_prices.provider and arms.requested_model = exact_prices.model
    left join list_prices as alias_prices
        on
            arms.provider = alias_prices.provider
            and regexp_replace(arms.requested_model, '-(\d{4}-\d\d-\d\d|\d{8})$', '')
            = alias_prices.model
),

all_attempts as (
    select
        attempt_id,
        coalesce(finished.request_id, intents.request_id) as request_id,
        coalesce(finished.arm_id, intents.arm_id) as arm_id,
        coalesce(finished.started_at, intents.created_at) as started_at,
        finished.finished_at,
        coalesce(finished.batch_id, intents.batch_id) as batch_id,
        case
            when finished.is_oversized then coalesce(finished.failure, 'too_large')
            when finished.finished_at is not null then finished.failure
            when intents.batch_id is not null then 'in_batch'
            else 'unresolved'
        end as failure,
        finished.http_status,
        finished.endpoint,
        finished.sent,
        finished.price,
        coalesce(finished.charged_usd, intents.reserved_usd) as charged_usd,
        coalesce(intents.is_paid, false) as is_paid,
        finished.billed_input_tokens = 0 as is_unbilled
    from {{ ref('stg_attempts') }} as finished
    full join {{ ref('stg_intents') }} as intents using (attempt_id)
),

priced as (
    select
        all_attempts.* exclude (price),
        arms.* exclude (arm_id, price),
        responses.served_model,
        responses.finish_reason,
        responses.fault,
        responses.input_tokens,
        responses.cached_tokens,
        responses.cache_write_tokens,
        responses.output_tokens,
        responses.reasoning_tokens,
        coalesce(all_attempts.price, arms.price) as unit_price
    from all_attempts
    left join arms on all_attempts.arm_id = arms.arm_id
    left join {{ ref('responses') }} as responses on all_attempts.attempt_id = responses.attempt_id
)

select
    attempt_id,
    request_id,
    study,
    model,
    is_synthetic,
    provider,
    requested_model,
    served_model,
    settings::text as requested,
    sent,
    endpoint,
    started_at,
    finished_at,
    http_status,
    failure,
    finish_reason,
    fault,
    input_tokens,
    cached_tokens,
    cache_write_tokens,
    output_tokens,
    reasoning_tokens,
    batch_id is not null as is_batch,
    batch_id,
    case
        when provider = 'imported' then null
        when is_unbilled or (unit_price is null and not is_paid) then 0
        when input_tokens > 0 then (
            greatest(input_tokens - coalesce(cached_tokens, 0) - coalesce(cache_write_tokens, 0), 0)
            * unit_price['input']
            + coalesce(cached_tokens, 0)
            * coalesce(unit_price['cached_input'], unit_price['input'])
            + coalesce(cache_write_tokens, 0)
            * coalesce(unit_price['cache_write'], unit_price['input'])
            + output_tokens * unit_price['output']
        ) / 1e6 * if(is_batch, 0.5, 1)
    end as cost_usd,
    charged_usd
from priced
