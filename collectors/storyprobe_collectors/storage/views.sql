-- Temporary views over `raw`, for the questions that must be answered without a dbt build.

create or replace temp view raw_current_plans as
select
    *,
    (definition ->> 'removed') is not null as is_removed
from raw.plans
qualify row_number() over (partition by study order by planned_at desc, plan_id asc) = 1;

create or replace temp view raw_arm_attempts as
select
    attempts.*,
    attempts.rowid as load_order,
    split_part(attempts.request_id, '-', 2) as unit,
    arms.arm_id,
    arms.study,
    arms.model,
    arms.provider
from raw.attempts
inner join raw.arms on arms.arm_id = split_part(attempts.request_id, '-', 1);

create or replace temp view raw_arm_intents as
select
    intents.*,
    arms.arm_id,
    arms.study,
    arms.model
from raw.intents
inner join raw.arms on arms.arm_id = split_part(intents.request_id, '-', 1);

-- Batch items that have no outcome yet.
create or replace temp view raw_open_intents as
select * from raw_arm_intents
anti join (select attempt_id from raw.attempts where batch_id is not null) using (attempt_id)
where batch_id is not null;

create or replace temp view raw_attempt_costs as
select
    attempt_id,
    intents.study,
    intents.model,
    attempts.billed_output_tokens,
    case
        when attempts.billed_input_tokens is not null then 'billed'
        when attempts.attempt_id is null and intents.batch_id is not null then 'reserved'
        else 'presumed'
    end as cost_kind,
    intents.batch_id is not null as is_batch,
    if(attempts.attempt_id is null, intents.reserved_usd is not null, attempts.price is not null)
        as has_price,
    coalesce(attempts.charged_usd, intents.reserved_usd, 0) as usd,
    coalesce(attempts.billed_input_tokens, intents.reserved_input_tokens, 0) as input_tokens,
    coalesce(attempts.billed_output_tokens, intents.reserved_output_tokens, 0) as output_tokens,
    intents.is_paid and attempts.billed_input_tokens is distinct from 0 as is_billable
from raw_arm_intents as intents
left join raw.attempts using (attempt_id);

create or replace temp view raw_latest_bills as
select * from (
    select unnest(try(from_json(
        content,
        '{"study": "text", "number": "integer", "usd": "double", "reported_usd": "double",
        "covers": ["text"]}'
    )))
    from raw.documents
    where kind = 'bill'
)
where isfinite(usd - reported_usd) and number > 0
qualify row_number() over (partition by study order by number desc, usd desc, reported_usd asc) = 1;
