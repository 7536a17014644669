# MTS-Dialog: sections of sample clinical notes. Each file counts its ids from 0, so the rows are numbered afresh.
tables:
  sections:
    file: MTS-Dialog-*
    title: section_header
    text: section_text
    leave_out: [ID, dialogue]
