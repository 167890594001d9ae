{{ config(
    materialized='incremental',
    pre_hook=['{{ enable_zstd_compression() }}', '{{ load_patterns() }}'],
    post_hook={'sql': '{{ reset_compression() }}', 'transaction': false}
) }}

with attempts as (
    select
        * exclude (body),
        {{ strip_lone_surrogates('body') }} as body
    from {{ ref('stg_attempts') }}
    {% if is_incremental() %}
        where
            row_number >= {{ get_first_unparsed_row_number() }}
            and attempt_id not in (select existing.attempt_id from {{ this }} as existing)
    {% endif %}
),

-- A batch result line wraps the body that a direct request would have returned.
unwrapped as (
    select
        * exclude (body),
        {{ split_stream_chunks('body') }} as chunks,
        case
            when is_oversized then null
            when chunks is not null and envelope = 'openai' then {{ merge_stream_chunks('chunks') }}
            when batch_id is null then body
            when envelope = 'openai' then try(body ->> '$.response.body')
            when envelope = 'anthropic' then try(body ->> '$.result.message')
            when envelope = 'google' then try(body ->> '$.response')
        end as body
    from attempts
),

parsed as (
    select
        * exclude (body),
        if(envelope = 'embedding', body, null) as embedding_body,
        {{ parse_envelope('body') }} as payload
    from unwrapped
),

content_blocks as (
    select
        *,
        payload['choices'][1]['message'] as message,
        coalesce(message['content'], payload['choices'][1]['text'])::text as content,
        payload['usage'] as usage,
        payload['usageMetadata'] as metadata,
        case envelope
            when 'anthropic' then payload['content']
            when 'google'
                then
                    list_transform(
                        payload['candidates'][1]['content']['parts'],
                        lambda part: {
                            'type': if(part['thought'], 'thought', 'text'), 'text': part['text']
                        }
                    )
            when 'openai' then if(
                starts_with(content, '['),
                try(from_json(content, '[{"type": "text", "text": "text"}]')),
                null
            )
        end as blocks
    from parsed
),

fields as (
    select
        attempt_id,
        request_id,
        started_at,
        finished_at,
        envelope,
        failure,
        coalesce(payload['model'], payload['modelVersion']) as served_model,
        payload['error'] is null
        and (
            len(payload['choices']) > 0
            or payload['content'] is not null
            or len(payload['candidates']) > 0
        ) as has_answer,
        coalesce(
            payload['choices'][1]['finish_reason'],
            payload['stop_reason'],
            payload['candidates'][1]['finishReason'],
            payload['error']['code'],
            payload['code']
        ) as finish_reason,
        coalesce(
            nullif(message['refusal'], ''),
            nullif(array_to_string(payload['error']['metadata']['reasons'], ', '), ''),
            if(payload['error']['metadata']['flagged_input'] is null, null, 'flagged'),
            payload['promptFeedback']['blockReason'],
            if(payload['stop_reason'] = 'refusal', payload['stop_details']['category'], null)
        ) as refusal,
        case
            when envelope = 'embedding' then embedding_body
            when starts_with(content, '"') then content ->> '$'
            else array_to_string(
                list_transform(blocks, lambda block: if(block['type'] = 'text', block['text'], '')),
                ''
            )
        end as output_text,
        coalesce(nullif(message['reasoning_content'], ''), message['reasoning']) as reasoning_text,
        coalesce(
            usage['prompt_tokens_details']['cached_tokens'],
            usage['cache_read_input_tokens'],
            metadata['cachedContentTokenCount']
        )::bigint as cached_tokens,
        coalesce(
            usage['prompt_tokens_details']['cache_write_tokens'],
            usage['cache_creation_input_tokens']
        )::bigint as cache_write_tokens,
        coalesce(
            usage['completion_tokens_details']['reasoning_tokens'],
            usage['output_tokens_details']['thinking_tokens'],
            metadata['thoughtsTokenCount']
        )::bigint as reasoning_tokens,
        -- Anthropic reports cached input separately, and Google reports reasoning separately.
        case envelope
            when 'openai' then usage['prompt_tokens']
            when 'google' then metadata['promptTokenCount']
            when 'anthropic'
                then
                    usage['input_tokens'] + coalesce(cached_tokens, 0)
                    + coalesce(cache_write_tokens, 0)
        end as input_tokens,
        case envelope
            when 'openai'
                then greatest(usage['completion_tokens'], usage['total_tokens'] - input_tokens)
            when 'anthropic' then usage['output_tokens']
            when 'google' then if(
                input_tokens is null,
                null,
                coalesce(metadata['candidatesTokenCount'], 0) + coalesce(reasoning_tokens, 0)
            )
        end as output_tokens
    from content_blocks
),

-- Some servers return schema-constrained output in the reasoning field.
raw_texts as (
    select
        * exclude (output_text, reasoning_text),
        case
            when reasoning_text is null or regexp_matches(output_text, '\S') then output_text
            when json_valid(reasoning_text) and regexp_matches(reasoning_text, '^\s*[\[{]')
                then reasoning_text
            else output_text
        end as raw_text,
        coalesce(regexp_matches(raw_text, '^\s*[\[{]') and json_valid(raw_text), false) as is_json
    from fields
),

stripped as (
    select
        *,
        case
            when is_json then raw_text
            else {{ strip_reasoning('raw_text') }}
        end as text
    from raw_texts
)

select
    fields.attempt_id,
    fields.request_id,
    requests.arm_id,
    fields.started_at,
    fields.finished_at,
    fields.failure,
    fields.served_model,
    fields.finish_reason,
    fields.refusal,
    fields.text,
    nullif(fields.raw_text, fields.text) as marked_text,
    fields.is_json,
    coalesce(reasons.outcome = 'complete', false) as is_finished,
    fields.input_tokens,
    fields.cached_tokens,
    fields.cache_write_tokens,
    fields.output_tokens,
    fields.reasoning_tokens,
    case
        when fields.failure is not null then 'failed'
        when fields.envelope = 'embedding' then null
        when
            reasons.outcome is null and fields.refusal is null and (
                fields.has_answer is not true
                or regexp_matches(fields.finish_reason, {{ expand_pattern('<error_word>') }})
            )
            then 'failed'
        when
            arms.reports_model_name
            and fields.served_model not in ('', arms.requested_model)
            and fields.served_model not like '%.gguf'
            and not list_contains(arms.served_as, lower(fields.served_model))
            and not {{ is_same_model('arms.requested_model', 'fields.served_model') }}
            then 'wrong_model'
        -- No context window is below 1,000 tokens: such a count is zero or excludes cached tokens.
        when
            fields.input_tokens > 1000 and (
                fields.input_tokens < 0.9 * requests.prompt_words
                or fields.input_tokens < requests.prompt_chars / 8
                or (
                    arms.is_local
                    and 1 in (bit_count(fields.input_tokens), bit_count(fields.input_tokens + 1))
                    and fields.input_tokens < requests.prompt_chars / 5
                )
            )
            then 'prompt_cut'
        when fields.refusal is not null then 'refused'
        when reasons.outcome != 'complete' then reasons.outcome
        when not regexp_matches(coalesce(fields.text, ''), '[^\s\pZ]') then 'empty'
    end as fault,
    '{{ invocation_id }}' as build_id
from stripped as fields
left join {{ ref('stg_requests') }} as requests using (request_id)
left join {{ ref('int_expected_models') }} as arms on requests.arm_id = arms.arm_id
left join {{ ref('finish_reasons') }} as reasons
    on lower(fields.finish_reason) = reasons.finish_reason
