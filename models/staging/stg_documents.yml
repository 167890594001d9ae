models:
  - name: stg_documents
    description: One row per library, data set or story.
    columns:
      - {name: document_id, description: A content hash.}
      - {name: kind, description: The document type.}
      - {name: content, description: The document's content.}
