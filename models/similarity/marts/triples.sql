select
    study,
    triple_row,
    anchor_id,
    a_id,
    b_id,
    label,
    has_texts,
    key,
    swapped_key,
    columns,
    is_synthetic
from {{ ref('int_triples') }}
