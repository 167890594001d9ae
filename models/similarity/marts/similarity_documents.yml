models:
  - name: similarity_documents
    description: This task's rows of `study_documents`.
    data_tests:
      - unique_key:
          arguments: {columns: [study, document_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: document_id, description: A content hash.}
