# cEHRNER of ChineseBLUE: passages of Chinese health records, with no ids.
tables:
  passages:
    file: [train.json*, dev.json, test.json]
    text: text
    leave_out: [mention_data]
