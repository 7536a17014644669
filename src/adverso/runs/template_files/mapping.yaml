# A mapping says how to read tables of your own:  adverso ingest SOURCE STORE --mapping THIS_FILE
# `adverso new mapping FILE` drafts one from a file or a folder. Keep the tables that you have, under any names.
missing: ["?", unknown]          # words that mean no value, besides an empty cell, NULL and NA
dates: day-first                 # or month-first; needed only where dates like 01/02/2024 leave it open
tables:
  patients:
    file: patients.csv
    subject_id: patient_no       # the column that says who the patient is; or `file name`, for a file each
    lists_everyone: true         # rows of anyone else, in any table, are set aside
    columns:
      born: birth_date           # or age, or birth_year
      gender: {holds: sex, values: {1: male, 2: female}}
      died: death_date

  stays:                         # a wide table: each column is one thing
    file: stays.csv
    subject_id: patient_no
    visit_id: stay_no
    visit_start: admitted
    visit_end: discharged        # with no `time`, a column is known at the visit's end
    columns:
      weight: {unit: kg, known: visit_start}                  # a result: a number, or words such as >6
      ward: category                                          # each word becomes a code, such as ward//surgery
      diagnosis_1, diagnosis_2: {holds: code, system: ICD10}  # each cell is a code
      dialysis: {holds: yes_no, domain: procedure}            # an event where it says yes
      fell_on: {holds: date, code: fall}                      # an event on that date
    leave_out: [readmitted]      # outcomes belong in a labels table

  labs:                          # a long table: each row is one event
    file: labs-*.csv             # several files, with the same columns
    subject_id: patient_no
    time: {date: day, clock: hour}
    code: test
    value: result
    unit: unit
    codes:                       # any other code keeps its own name
      HB: {code: LOINC/718-7, name: Haemoglobin, missing: [0]}

  drugs:
    file: drugs.csv
    visit_id: stay_no            # the visit says who the patient is
    time: {offset: hours_in, unit: hours, since: visit_start}  # or since a date or a column; 26:30 is read too
    # time: {order: line_no}     # where there is only an order
    code: atc
    dose: dose
    route: route
    defaults: {system: ATC}      # for every code of the table
    leave_out_rows: {state: [cancelled]}

  letters:
    file: letters.csv
    subject_id: patient_no
    note_id: letter_no
    time: written
    text: body
