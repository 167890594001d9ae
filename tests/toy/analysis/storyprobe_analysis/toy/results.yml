tables:
  signed:
    title: Signed texts
    description: One row per text that went through all three steps.
    columns: model text
    own:
      text: {type: text, heading: Text, description: The text as it was signed.}
