def compute_tables(db, study):
    query = """select model, value as text from calls join answer_fields using (attempt_id)
        where study = ? and step = 'sign' order by all"""
    yield "signed", db.execute(query, [study]).df()
