"""Mentions as rows of OMOP's NOTE_NLP table."""

from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from adverso import __version__
from adverso.table_files import for_spreadsheets

_LONGEST = 250  # of a snippet or a term, with room for a guard against formulas
# The model counts an uncertain term as one that exists, and says so in its modifiers. No drug named as an allergy does.
_ROWS = f"""
select note_nlp_id, note_id, 0 as section_concept_id, left(snippet, {_LONGEST - 1}) as snippet, start::text as "offset",
       left(coalesce(text, batch.name), {_LONGEST - 1}) as lexical_variant,
       coalesce(concept_id, 0) as note_nlp_concept_id, coalesce(source_concept_id, 0) as note_nlp_source_concept_id,
       'Adverso {__version__}' as nlp_system, $today::date as nlp_date, null::timestamp as nlp_datetime,
       if(assertion in ('present', 'possible') and experiencer = 'patient' and not allergy, 'Y', 'N') as term_exists,
       if(historical or stopped, 'past', 'present') as term_temporal,
       concat_ws(';', 'negation=' || (assertion = 'absent'), 'subject=' || experiencer,
                 'conditional=' || (assertion = 'hypothetical'), 'uncertain=' || (assertion = 'possible'),
                 'code=' || source_code, 'section=' || nullif(section, ''), if(allergy, 'allergy=true', null),
                 if(stopped, 'stopped=true', null), 'dose=' || dose, 'unit=' || nullif(unit, ''),
                 'route=' || nullif(route, ''), 'frequency=' || nullif(frequency, '')) as term_modifiers
from batch left join note_concepts using (system, code, kind) order by note_nlp_id
"""


def write_note_nlp(database: duckdb.DuckDBPyConnection, mentions: Path, path: Path, today: date) -> None:
    """The database has `note_concepts`. Row n stands for the nth mention."""
    with pq.ParquetFile(mentions) as file, path.open("wb") as out:
        done = 0
        groups = map(file.read_row_group, range(file.num_row_groups))
        for batch in groups if file.num_row_groups else [file.schema_arrow.empty_table()]:
            batch = batch.append_column("note_nlp_id", pa.array(np.arange(done + 1, done + 1 + len(batch))))
            rows = database.register("batch", batch).sql(_ROWS, params={"today": today}).to_arrow_table()
            for name in ("note_id", "snippet", "lexical_variant"):
                cells = rows[name]
                for line_end in "\r\n":  # many loaders take a row to be a line
                    cells = pc.replace_substring(cells, line_end, " ")
                rows = rows.set_column(rows.schema.get_field_index(name), name, for_spreadsheets(cells))
            pyarrow.csv.write_csv(rows, out, pyarrow.csv.WriteOptions(include_header=not done))
            done += len(batch)
