# Case reports from PubMed Central and F1000Research. With no subject_id, each note is a patient of its own.
tables:
  narratives:
    file: patient-narratives.jsonl*
    note_id: id
    text: text
  articles:
    file: full-articles.jsonl*
    note_id: id
    title: title
    text: text
    leave_out: [authors, license]
