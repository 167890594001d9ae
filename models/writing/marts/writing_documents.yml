models:
  - name: writing_documents
    description: This task's rows of `study_documents`, with repeats.
    columns:
      - {name: study, description: The study's name.}
      - {name: document_id, description: A content hash.}
