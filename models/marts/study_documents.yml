models:
  - name: study_documents
    description: >
      One row per study and document that it depends on: its subjects, what its task names, and any
      JSON object whose `study` is this one.
    data_tests:
      - unique_key:
          arguments: {columns: [study, document_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: document_id, description: A content hash.}
