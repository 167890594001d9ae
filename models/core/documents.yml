models:
  - name: documents
    description: One row per library, data set, story or other stored file.
    config:
      meta: {study_by: study_documents.document_id}
    data_tests:
      - unique_key:
          arguments: {columns: [document_id]}
    columns:
      - {name: document_id, description: A content hash.}
      - {name: kind, description: The document type.}
      - {name: content, description: The document's content.}
