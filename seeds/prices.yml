seeds:
  - name: prices
    description: >
      One row per hosted model: US dollars per million tokens for direct requests with prompts of
      ordinary length. A dated snapshot takes its alias's row, and a study's `price` overrides both.
    config:
      column_types:
        input_usd: double
        output_usd: double
        cached_input_usd: double
        cache_write_usd: double
        as_of: date
    columns:
      - {name: provider, description: The provider as a study file names it.}
      - {name: model, description: The provider's name for the model.}
      - {name: input_usd, description: Uncached input.}
      - {name: output_usd, description: "Output, reasoning included."}
      - {name: cached_input_usd, description: Input read from a cache. Null means the input price.}
      - {name: cache_write_usd, description: Input written to a cache. Null means the input price.}
      - {name: as_of, description: The day on which the source gave this price.}
      - {name: source, description: Where the figures come from.}
